"""Excerpt: a piece of history that belongs to no store, and that a branch can begin with."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import convert, msgpack

from agentnb.records.redaction.redactor import Redactor
from agentnb.records.values.frozen import EMPTY
from agentnb.state.files.content import Content
from agentnb.state.files.entries import FileEntry, path_bytes, path_text
from agentnb.state.files.slot import FirstTree
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.first_value import FirstValue
from agentnb.store.calls import Attribution, Attributions, RoleRequest, Verdict
from agentnb.store.decisions import with_each_verdict
from agentnb.store.entries import Entry, FirstValues, OwnDecisions, Rollback, UserAsked
from agentnb.store.nodes import ROOT, Node


class Excerpt:
    """Some entries in order, for `Log.create` or `Log.restart`.

    Code outside the store carries history from one store or process to another in these, and
    never looks inside.
    """

    __slots__ = ("entries",)

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries

    @classmethod
    def up_to(cls, end: Node, after: Node = ROOT, attributions: Attributions = EMPTY) -> "Excerpt":
        """Export what happened after one node, up to and including another.

        With an arm's `attributions`, the verdicts that it shared are exported as it made them.
        """
        entries = [node.entry for node in end.since(after)]
        if attributions:
            as_own = partial(Verdict.as_made_in, attributions=attributions)
            entries = [with_each_verdict(entry, as_own) for entry in entries]
        return cls(entries)

    @classmethod
    def of_own_decisions(cls, attributions: dict[int, Attribution], base: Node) -> "Excerpt":
        """Make the beginning of an arm that leaves a shared branch at `base`."""
        return cls([OwnDecisions(attributions), Rollback(base.id)] if attributions else [])

    @classmethod
    def of_user_requests(cls, requests: tuple[RoleRequest, ...]) -> "Excerpt":
        """Make the record of what a simulated user asked its model before the first turn."""
        return cls([UserAsked(requests)] if requests else [])

    @classmethod
    def of_first_values(cls, first_values: FirstValues) -> "Excerpt":
        """Make the beginning of a conversation whose slots start from these values."""
        return cls([first_values])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Excerpt":
        """Read what `to_bytes` wrote."""
        return cls(msgpack.decode(data, type=list[Entry], dec_hook=_decode_whole))

    def to_bytes(self) -> bytes:
        """Encode it for another process. Unlike a row of the log, this holds large values too."""
        return msgpack.encode(self.entries, enc_hook=_encode_whole)

    def masked(self, redactor: Redactor) -> "Excerpt":
        """Return it with the redactor's keys masked, wherever they are."""
        if not redactor.secrets:
            return self
        data = self.to_bytes()
        if not redactor.may_be_in(data):
            return self
        return Excerpt.from_bytes(msgpack.encode(redactor.mask(msgpack.decode(data))))

    def __add__(self, other: "Excerpt") -> "Excerpt":
        return Excerpt([*self.entries, *other.entries])

    def __len__(self) -> int:
        return len(self.entries)


NO_HISTORY = Excerpt(())


def _encode_whole(value: FirstValue | Content) -> Any:
    if isinstance(value, Content):
        return [value.digest, value.size, value.compressed()]
    if isinstance(value, FirstTree):
        return {path_bytes(path): entry for path, entry in value.base.entries().items()}
    return value.body


def _decode_whole(cls: type, encoded: Any) -> FirstValue | Content:
    if cls is Content:
        return Content(*encoded)
    if isinstance(encoded, bytes):
        return FirstValue(encoded)
    entries = convert(encoded, dict[bytes, FileEntry], dec_hook=_decode_whole)
    return FirstTree(Snapshot({path_text(path): entry for path, entry in entries.items()}))
