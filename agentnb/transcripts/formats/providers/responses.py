"""OpenAI's Responses API: lists of items, request bodies and responses.

An item is a message, some reasoning, a call or a result. One reply of the model is several items.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats import chat
from agentnb.transcripts.formats.providers.openai_objects import as_plain_data
from agentnb.transcripts.formats.providers.response_items import (
    HOSTED,
    Item,
    as_chat_message,
    call_of,
    hosted_result_of,
    is_call,
    is_result,
    result_of,
)
from agentnb.transcripts.formats.rounds import Round, Rounds
from agentnb.transcripts.formats.token_counts import read_usage
from agentnb.transcripts.transcript import (
    AssistantMessage,
    Format,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

_LIST_KEYS = ("messages", "traj", "items", "input")  # where a record may keep its items
_BOOKKEEPING = (
    "additional_tools",
    "compaction",
    "compaction_summary",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "mcp_list_tools",
    "reasoning_deadline",
)


def recognises(document: Any) -> bool:
    """Whether this is a request, a response, or has items that chat messages cannot be."""
    if isinstance(document, list):
        return _has_items(document)
    if document.get("object") == "response":
        return "output" in document
    if "role" in document or "type" in document:
        return False
    if any(_has_items(document.get(key)) for key in (*_LIST_KEYS, "output")):
        return True
    if chat.recognises(document) or not isinstance(document.get("output"), list | None):
        return False
    match document.get("input"):
        case [{"role": _}, *_]:
            return True
        case str():
            return "model" in document
    return False


def _has_items(value: object) -> bool:
    return isinstance(value, list) and any(
        _is_item(item) for item in value if isinstance(item, dict) and "role" not in item
    )


def _is_item(item: Item) -> bool:
    kind = item.get("type")
    if not isinstance(kind, str):
        return item.get("object") == "response"
    if kind == "reasoning":
        return "summary" in item
    if is_call(kind) or is_result(kind):
        return "call_id" in item or kind in HOSTED or kind.startswith("mcp_")
    return kind in _BOOKKEEPING or kind == "item_reference"


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the one transcript of a list of items, a request, a response, or both in one."""
    if isinstance(document, list):
        yield Transcript(read_items(document, cursor), {})
        return
    record = dict(document)
    keys = [key for key in _LIST_KEYS if isinstance(record.get(key), list)]
    if not keys and record.keys().isdisjoint(("input", "output")):
        raise ValueError(f'it has no "input" or "output", only the keys {list(record)!r:.200}.')
    reader = ItemReader()
    for prompt in "system", "instructions":
        reader.add_all(_as_items(record.pop(prompt, None), "system"), cursor)
    reader.add_all(_as_items(record.pop(keys[0] if keys else "input", None), "user"), cursor)
    if isinstance(record.get("output"), list):
        reader.add_response(record, cursor)
        del record["output"]
    yield Transcript(reader.rounds, record)


def _as_items(given: Any, role: str) -> Any:
    if isinstance(given, str) and given:
        return [{"role": role, "content": given}]
    return given or []


def read_items(items: Iterable[Any], cursor: Cursor) -> Iterator[TranscriptMessage]:
    """Read a list of items. A whole response may stand in it for its output, and brings usage."""
    reader = ItemReader()
    reader.add_all(items, cursor)
    return iter(reader.rounds)


class ItemReader:
    """Gathers items into messages.

    Attributes:
        rounds: The messages so far.
        latest: The latest reply since the user last spoke.
        model: The name to give the replies that follow.
    """

    def __init__(self) -> None:
        self.rounds = Rounds()
        self.latest: Round | None = None
        self.model: str | None = None
        self._growing: Round | None = None  # the reply that the model's next item is part of

    def add_all(self, items: Iterable[Any], cursor: Cursor) -> None:
        """Add each item or response of a list."""
        for item in cursor.each(items, "item"):
            if not isinstance(item, dict):
                raise ValueError(f"it is a {type(item).__name__}, not a dict.")
            if item.get("object") == "response":
                self.add_response(item, cursor)
            else:
                self.add(item)

    def add_response(self, response: Item, cursor: Cursor) -> None:
        """Add a response's output. If hosted calls divide it, its last reply has the usage."""
        self.end_reply()
        self.latest = None
        self.model = response.get("model")
        self.add_all(response["output"], cursor)
        usage = read_usage(response.get("usage"))
        if usage is not None:
            (self.latest or self._reply(None)).usage = usage
        self.model = None
        self.end_reply()

    def add(self, item: Item, at: float | None = None) -> None:
        """Add one item, which was complete at the given time."""
        kind = item.get("type") or "message"
        if kind == "message":
            self._add_message(item, at)
        elif kind == "reasoning":
            parts = item.get("content") or item.get("summary") or ()
            self._reply_to_speak_in(at).reasoning.extend(part["text"] for part in parts)
        elif is_call(kind):
            self._add_call(item, at)
        elif is_result(kind):
            self.add_message(result_of(item, at))
        elif kind == "mcp_approval_response":
            self._add_approval(item)
        elif kind == "item_reference":
            raise ValueError(
                f"it only refers to the item {item.get('id')!r:.100}, which the provider keeps. "
                "Put that item in its place."
            )
        elif kind not in _BOOKKEEPING:
            raise ValueError(f"its type is {kind!r:.100}, which is not a known type of item.")

    def add_message(self, message: TranscriptMessage) -> None:
        """Add what the model did not write."""
        self.rounds.add(message)
        self.end_reply()
        if isinstance(message, UserMessage):
            self.latest = None

    def end_reply(self) -> None:
        """Make the model's next item begin a new reply."""
        self._growing = None

    def _add_message(self, item: Item, at: float | None) -> None:
        for message in chat.read_message(as_chat_message(item)):
            if isinstance(message, AssistantMessage):
                reply = self._reply_to_speak_in(at)
                reply.texts.append(message.text)
                for call in message.calls:
                    self.rounds.add_call(reply, call)
            else:
                self.add_message(replace(message, ended=at))

    def _add_call(self, item: Item, at: float | None) -> None:
        call_id = item.get("approval_request_id") or ""
        if not (call_id and self.rounds.is_waiting(call_id)):  # or else the request was the call
            call = call_of(item)
            self.rounds.add_call(self._reply(at), call)
            call_id = call.id
        if item["type"] in HOSTED:
            result = hosted_result_of(item, call_id)
            if result is not None:
                self.rounds.add(result)

    def _add_approval(self, item: Item) -> None:
        if not item["approve"]:
            reason = item.get("reason") or ""
            self.add_message(ToolResult(reason, item["approval_request_id"], outcome="rejected"))
        self.end_reply()

    def _reply_to_speak_in(self, at: float | None) -> Round:
        """Return the reply for text or reasoning, which is a new one after hosted calls."""
        reply = self._growing
        if reply and reply.calls and len(reply.results) == len(reply.calls):
            self.end_reply()
        return self._reply(at)

    def _reply(self, at: float | None) -> Round:
        if self._growing is None:
            self._growing = self.rounds.begin()
            self._growing.model = self.model
            self.latest = self._growing
        self._growing.ended = at
        return self._growing


def from_objects(value: Any) -> Any:
    """Turn objects of `openai` or the Agents SDK into a document, if they are of this API."""
    document = as_plain_data(value)
    return document if document is not None and recognises(document) else None


FORMAT = Format("openai-responses", recognises, read, from_objects)
