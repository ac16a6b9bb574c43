"""Imported transcripts: building their entries, and reading back what they first said."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from agentnb.records.messages import Call, Usage
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in_json
from agentnb.records.safe_text import storable_text
from agentnb.records.status import Status
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.packing import Packed, from_bytes, pack, to_bytes, unpack
from agentnb.store import rows
from agentnb.store.calls import CallResult, StoredCall
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.entries import (
    Barrier,
    Entry,
    ImportHeader,
    MessageInserted,
    ModelReply,
    Stop,
    SystemPrompt,
    Turn,
)
from agentnb.store.excerpt import Excerpt
from agentnb.store.nodes import ROOT, Node
from agentnb.store.replies import stored_calls, usage_of

Kept = Mapping[str, Any] | None  # what an export gives back of a message; the store only keeps it

_JSON_SCALAR = str | int | float | None


class ImportBuilder:
    """Builds a conversation from messages that were recorded elsewhere.

    Add the messages in order, and give every call of a reply its result before adding anything
    else. The builder divides them into turns and batches. A turn that ends with no answer counts as
    cancelled. Times are seconds since the epoch.

    >>> builder = ImportBuilder()
    >>> builder.add_user("Hello.")
    >>> builder.add_reply("Hi.")
    ()
    >>> from agentnb.store.log import Log
    >>> Log().create(beginning=builder.finish(record={}, columns={})).head.text
    'Hi.'
    """

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._forms: list[tuple[int, int, Packed]] = []  # see `ImportHeader.forms`
        self._status: Status | None = None  # how the open turn would end, if it ended here
        self._n_open_calls = 0
        self._results: dict[int, CallResult] = {}  # of the open calls, by position
        self._starts: dict[int, float] = {}  # of those whose start is known

    def add_system(self, text: str, kept: Kept = None) -> None:
        """Add to the system prompt."""
        self._entries.append(SystemPrompt(text))
        self._keep(kept, len(self._entries))

    def add_user(self, text: str, kept: Kept = None, at: float | None = None) -> None:
        """Add a user's message, which starts a turn."""
        self._start_turn(text, at)
        self._keep(kept, len(self._entries))

    def add_inserted(self, text: str, kept: Kept = None) -> None:
        """Add what a program said in the user's name, within a turn."""
        if self._status is None:
            self._start_turn(None)
        self._entries.append(MessageInserted("user", text))
        self._keep(kept, len(self._entries))
        self._status = Status.CANCELLED

    def note_answer(self) -> None:
        """Note that a call of the latest reply gave the turn's answer."""
        self._status = Status.COMPLETED

    def add_reply(
        self,
        text: str,
        calls: Sequence[Call] = (),
        kept: Kept = None,
        *,
        model: str | None = None,
        usage: Usage | None = None,
        started: float | None = None,
        seconds: float | None = None,
    ) -> Sequence[StoredCall]:
        """Add an assistant's message. Return its calls as stored, each of which needs a result."""
        if self._status is None:
            self._start_turn(None)
        reply = ModelReply(
            text,
            stored_calls(calls) if calls else (),
            model=None if model is None else storable_text(str(model)),
            at=started,
            seconds=seconds,
            usage=None if usage is None else usage_of(*usage),
            is_recorded=True,
        )
        self._entries.append(reply)
        self._keep(kept, len(self._entries))
        self._n_open_calls = len(reply.calls)
        self._status = Status.CANCELLED if reply.calls else Status.COMPLETED
        return reply.calls

    def add_result(
        self, position: int, result: CallResult, kept: Kept = None, started: float | None = None
    ) -> None:
        """Add the result of one call of the latest reply. Results may come in any order."""
        self._results[position] = result
        if started is not None:
            self._starts[position] = started
        self._keep(kept, len(self._entries) + 1, position)  # the number that the barrier will have
        if len(self._results) == self._n_open_calls:
            self._entries.append(_barrier(self._results, self._starts))
            self._results = {}
            self._starts = {}

    def finish(self, record: Mapping[str, Any], columns: Mapping[str, Any]) -> Excerpt:
        """Return the whole conversation, with its record's fields and those that are columns."""
        if columns and self._status is None:  # a run that failed at once still has a reward
            self._start_turn(None)
        self._end_turn()
        fields = pack(dict(columns))
        record_json = _as_json(dict(record))
        if keys := list(keys_in_json(record_json)):  # a record may hold a model's whole settings
            redactor = Redactor(keys)
            fields = redactor.mask(fields)
            record_json = redactor.mask(record_json)
        forms = to_bytes(self._forms)
        header = ImportHeader(len(self._entries), fields, forms, record_json.encode())
        return Excerpt([header, *self._entries])

    def _keep(self, kept: Kept, entry_number: int, position: int = 0) -> None:
        self._forms.append((entry_number, position, pack(dict(kept)) if kept else None))

    def _start_turn(self, text: str | None, at: float | None = None) -> None:
        self._end_turn()
        self._entries.append(Turn(text, at))
        self._status = Status.CANCELLED

    def _end_turn(self) -> None:
        if self._status is not None:
            self._entries.append(Stop(self._status))


def _barrier(results: Mapping[int, CallResult], starts: Mapping[int, float]) -> Barrier:
    """Close a recorded batch, with its calls' starts counted from the earliest."""
    ordered = [results[position] for position in range(len(results))]
    if not starts:
        return Barrier(ordered, seconds=ordered[0].seconds if len(ordered) == 1 else None)
    began = min(starts.values())
    ends = []
    for position, started in starts.items():
        result = replace(ordered[position], start=started - began)
        ordered[position] = result
        if result.seconds is not None:
            ends.append(started - began + result.seconds)
    return Barrier(ordered, at=began, seconds=max(ends) if len(ends) == len(ordered) else None)


def _as_json(record: dict[str, Any]) -> str:
    try:
        return json.dumps(record, default=_as_json_data, check_circular=False)
    except TypeError:  # for a key, such as a tuple. Most records have none, and need no copy.
        return json.dumps(_with_text_keys(record))


def _with_text_keys(value: Any) -> Any:
    """Return a value as JSON data, where a key that JSON has no form for becomes its text."""
    if isinstance(value, dict):
        return {
            key if isinstance(key, _JSON_SCALAR) else str(key): _with_text_keys(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_text_keys(item) for item in value]
    return value if isinstance(value, _JSON_SCALAR) else _with_text_keys(_as_json_data(value))


def _as_json_data(value: Any) -> Any:
    """Stand in for a value of a record that JSON has no form for."""
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return dict(value) if isinstance(value, Mapping) else str(value)


class ImportedMessage(NamedTuple):
    """One message of an import, and what `ImportBuilder` kept of it.

    Attributes:
        number: Its number in the history, or None for a system message.
    """

    number: int | None
    text: str
    kept: dict[str, Any]


def imported_messages(head: Node) -> list[ImportedMessage] | None:
    """Return a history's messages in their first order, or None if it is not just an import."""
    nodes = head.since(ROOT)
    header = _header_over(head, nodes[0]) if nodes else None
    if header is None:
        return None
    return [
        _imported_message(nodes[number], position, unpack(kept) or {})
        for number, position, kept in from_bytes(header.forms)
        if number < len(nodes)  # the rest were rolled back, or left out of a fork
    ]


def _imported_message(node: Node, position: int, kept: dict[str, Any]) -> ImportedMessage:
    if type(node.entry) is SystemPrompt:
        return ImportedMessage(None, node.entry.text, kept)
    number = len(node.parent.history) + position
    return ImportedMessage(number, node.history[number].text, kept)


def imported_record(head: Checkpoint) -> dict[str, Any]:
    """Return all the fields of the record that a branch was imported from, if it was."""
    first = _first_own_node(head)
    if first is None or type(first.entry) is not ImportHeader:
        return {}
    header = first.entry
    record: dict[str, Any] = json.loads(header.record) if header.record else unpack(header.fields)
    return record


def imported_fields(end: Checkpoint) -> Mapping[str, Any]:
    """Return the columns of the record that a turn was imported from, such as its reward.

    A fork has none, even on the turns that it inherits: the reward was for another continuation.
    """
    first = _first_own_node(end)
    header = None if first is None else _header_over(end.node, first)
    return EMPTY if header is None else unpack(header.fields)


def _first_own_node(end: Checkpoint) -> Node | None:
    """Return the first node that a branch added, or None if that was a rollback, or it has none."""
    own_nodes = end.branch.nodes
    if own_nodes and own_nodes[0].id == rows.first_id(end.branch.key):
        return own_nodes[0]
    return None


def _header_over(node: Node, first: Node) -> ImportHeader | None:
    """Return the header at `first`, if it has one and `node` is part of that import."""
    header = first.entry
    if type(header) is ImportHeader and 0 <= node.id - first.id <= header.length:
        return header
    return None
