"""A whole conversation in outline: where each turn and round begins, and which went wrong."""

from dataclasses import dataclass, field

from agentnb.store.entries import (
    Barrier,
    BatchSuspended,
    MessageEdited,
    MessageInserted,
    ModelReply,
    Turn,
)
from agentnb.store.nodes import Node

_FAILURES = ("error", "timeout", "unknown")


@dataclass(slots=True)
class RoundOutline:
    """One of `TurnLayout.rounds`, in brief.

    Attributes:
        first_message: The number of its reply, or of what a filter said before the request.
        reply_number: The number that its reply has, or had until it was taken back.
        number: How many batches came before it in its turn.
        reply: The node that holds the reply, or the latest edit of it.
        has_error: Whether the request failed, or any call did when the batch last ran.
    """

    first_message: int
    reply_number: int
    number: int
    reply: Node
    has_error: bool


@dataclass(slots=True)
class TurnOutline:
    """A turn in brief, from its first node to its latest."""

    first_message: int
    start: Node
    end: Node
    rounds: list[RoundOutline] = field(default_factory=list)


def outline(start: Node, end: Node) -> list[TurnOutline]:
    """Outline the turns after `start`, up to `end`. It is much quicker than laying them out."""
    turns: list[TurnOutline] = []
    inserted_at: int | None = None
    for node in end.since(start):
        number = len(node.parent.history)
        match node.entry:
            case Turn():
                turns.append(TurnOutline(number, start=node, end=node))
                inserted_at = None
            case MessageInserted() if inserted_at is None:
                inserted_at = number
            case ModelReply(text=text):
                first_message = number if inserted_at is None else inserted_at
                round = RoundOutline(first_message, number, node.parent.rounds, node, text is None)
                turns[-1].rounds.append(round)
                inserted_at = None
            case MessageEdited() if type(node.edited.entry) is ModelReply:
                turns[-1].rounds[-1].reply = node
            case Barrier(results):
                turns[-1].rounds[-1].has_error = any(each.outcome in _FAILURES for each in results)
            case BatchSuspended(so_far):
                outcomes = (each.outcome for each in so_far.values())
                turns[-1].rounds[-1].has_error = any(each in _FAILURES for each in outcomes)
        if turns:
            turns[-1].end = node
    return turns
