"""Annotations: what people and judges say about a conversation. They are no part of its history."""

from functools import cached_property

from msgspec import msgpack
from msgspec.structs import replace

from agentnb.records.errors import NoSuchConversation
from agentnb.records.stored import Stored
from agentnb.records.values.packing import Packed
from agentnb.store.branch import Branch
from agentnb.store.database import Conflict, Database, with_checksum
from agentnb.store.nodes import Node

_SELECT = "SELECT conversation, number, body, checksum FROM annotations"


class Annotation(Stored, frozen=True):
    """All that one annotator says about a conversation, or about one of its messages.

    Attributes:
        by: Who says it.
        message: The message's number, or None for the whole conversation.
        values: What is said, by name.
        at: When it was last changed, in seconds since the epoch.
        turn: The message's turn, or else the conversation's latest.
        node_id: The message's node, or else the conversation's head, as it then was.
    """

    by: str
    message: int | None
    values: dict[str, Packed]
    at: float
    turn: int
    node_id: int


class Present:
    """A conversation as it now stands, against which its annotations are checked."""

    def __init__(self, head: Node) -> None:
        self._head = head

    def outdates(self, annotation: Annotation) -> bool:
        """Whether the conversation has moved on since, or the message has been rolled back."""
        if annotation.message is None:
            return annotation.node_id != self._head.id
        return annotation.node_id not in self._node_ids

    @cached_property
    def _node_ids(self) -> set[int]:
        return {node.id for node in self._head.back()}


_decode = msgpack.Decoder(Annotation).decode


def annotations_of(branch: Branch) -> list[Annotation]:
    """Return a conversation's annotations, oldest first."""
    branch.database.check_whole("annotations")
    sql = f"{_SELECT} WHERE conversation = ? ORDER BY number"
    return [_decode(body) for _, _, body in branch.database.query_checked(sql, [branch.key])]


def all_annotations(database: Database) -> dict[int, list[Annotation]]:
    """Return the annotations of each conversation that has any, by its key."""
    database.check_whole("annotations")
    found: dict[int, list[Annotation]] = {}
    for key, _, body in database.query_checked(f"{_SELECT} ORDER BY conversation, number"):
        found.setdefault(key, []).append(_decode(body))
    return found


def put(branch: Branch, new: Annotation, *, keeps_other_values: bool) -> None:
    """Store an annotation in the place of any that its annotator has made of the same thing.

    Args:
        branch: The conversation.
        new: The annotation. A value of None is left out.
        keeps_other_values: Keep the old annotation's values that the new one does not name, unless
            those were said of something that has since changed. If none is left, it is deleted.
    """
    database = branch.database
    with database.transaction():
        number, old = _place_for(branch, new)
        values = new.values
        if keeps_other_values and old is not None and old.node_id == new.node_id:
            values = old.values | values
        values = {name: value for name, value in values.items() if value is not None}
        if keeps_other_values and not values:
            delete = "DELETE FROM annotations WHERE conversation = ? AND number = ?"
            database.execute(delete, (branch.key, number))
            return
        body = msgpack.encode(replace(new, values=values))
        try:
            database.insert("annotations", with_checksum(branch.key, number, body), replace=True)
        except Conflict:
            raise NoSuchConversation(f"Conversation {branch.label!r} was pruned.") from None


def _place_for(branch: Branch, new: Annotation) -> tuple[int, Annotation | None]:
    """Return the number of an annotation's row, and what that row holds now."""
    database = branch.database
    database.check_whole("annotations")
    # A body begins with these two fields, so SQLite passes over most rows with nothing decoded.
    opening = msgpack.encode(new.by) + msgpack.encode(new.message)
    sql = f"{_SELECT} WHERE conversation = ? AND instr(body, ?)"
    for _, number, body in database.query_checked(sql, [branch.key, opening]):
        old = _decode(body)
        if (old.by, old.message) == (new.by, new.message):
            return number, old
    sql = "SELECT coalesce(max(number), -1) FROM annotations WHERE conversation = ?"
    [(last,)] = database.query(sql, [branch.key])
    return last + 1, None
