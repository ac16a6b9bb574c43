"""Picking the entries of a history that a replay plays again."""

from collections.abc import Iterator

from msgspec.structs import replace

from agentnb.store.entries import (
    Barrier,
    Entry,
    EventPosted,
    FirstValues,
    MessageEdited,
    MessageInserted,
    ModelReply,
    ReplyDiscarded,
    StateChanged,
    SystemPrompt,
    Turn,
)
from agentnb.store.nodes import ROOT, Node

_SAID = (SystemPrompt, Turn, MessageInserted, MessageEdited, ReplyDiscarded, StateChanged)


def nodes_to_play(head: Node) -> Iterator[Node]:
    """Yield what was said, the batches that closed, the state that a user gave, and turns' ends.

    Decisions, pauses, failed requests and what `Retry()` took back are left out.
    """
    nodes = head.since(ROOT)
    if any(type(node.entry) is EventPosted for node in nodes):
        raise ValueError(
            "A replay plays a model's messages, and this conversation is a process's, which has "
            "none. To run its steps again, use run.rewind(round)."
        )
    retried = {
        node.undoes.id for node in nodes if node.undoes and type(node.entry) is not ReplyDiscarded
    }
    # A turn's end is its last Stop. Any before that was resumed, or is repeated.
    ends = {node.turn: node.id for node in nodes if node.is_stop}
    for node in nodes:
        if node.id == ends.get(node.turn) or (node.id not in retried and _is_played(node)):
            yield node


def _is_played(node: Node) -> bool:
    entry = node.entry
    if type(entry) is ModelReply:
        return entry.text is not None
    if type(entry) is FirstValues:
        return node.turn < 0  # from a `state=`; later ones are the old agent's own
    return isinstance(entry, (Barrier, *_SAID))


def as_played(entry: Entry) -> Entry:
    """Return a message's entry without its time and its cost, which a replay does not spend."""
    match entry:
        case Turn():
            return Turn(entry.text, said=entry.said)
        case ModelReply():
            return replace(entry, at=None, seconds=None, usage=None, is_recorded=True)
    return entry
