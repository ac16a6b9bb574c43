"""What was decided at a pause that a branch has left."""

from itertools import dropwhile, takewhile
from typing import NamedTuple

from agentnb.store.batch import Batch
from agentnb.store.calls import Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.entries import FirstValues, Gated, Resumed, SubagentEntry
from agentnb.store.nodes import Node


class Answer(NamedTuple):
    """How a pause, or a failed turn, was resumed.

    Attributes:
        recovery: "retry" or "proceed", or None at an approval.
        verdicts: The verdict on each call just afterwards, by its batch's id and its position.
    """

    recovery: str | None
    verdicts: dict[tuple[int, int], Verdict]


def answer_to(pause: Node, end: Checkpoint) -> Answer | None:
    """Return how a pause was resumed on the way to `end`, or None if it was not."""
    later = end.node.since(pause)
    if not later or later[0].parent.id != pause.id:
        return None
    in_turn = takewhile(lambda node: node.turn == pause.turn, later)
    from_resume = dropwhile(lambda node: type(node.entry) is not Resumed, in_turn)
    answering = list(takewhile(_is_part_of_answer, from_resume))
    if not answering:
        return None
    resumed = answering[0].entry
    assert isinstance(resumed, Resumed)
    verdicts = {
        (batch.id, position): verdict.as_made_in(end.branch.attributions)
        for batch in _open_batches(answering[-1])
        for position, verdict in batch.verdicts.items()
    }
    return Answer(resumed.how, verdicts)


def _is_part_of_answer(node: Node) -> bool:
    entry = node.entry
    while type(entry) is SubagentEntry:
        entry = entry.entry
    return isinstance(entry, Resumed | FirstValues | Gated)


def _open_batches(node: Node) -> list[Batch]:
    """Return a node's open batch, and those of its sub-agents."""
    if node.batch is None:
        return []
    children = node.batch.sub_agents.values()
    return [node.batch, *(batch for child in children for batch in _open_batches(child))]
