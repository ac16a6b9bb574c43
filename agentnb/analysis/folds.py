"""A recorded fold, read back write by write."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agentnb.core.log.entries import Barrier
from agentnb.core.log.nodes import replay, written
from agentnb.core.values.patches import MISSING
from agentnb.core.values.snapshot import Held


class Write(NamedTuple):
    position: int
    slot: str
    value: Held
    before: Held  # MISSING if the slot did not exist
    after: Held
    overwritten: bool


def folded(barrier: Barrier, snapshot: Mapping[str, Held]) -> Iterator[Write]:
    state = dict(snapshot)
    afters = {(position, slot): after for position, slot, after in replay(barrier, snapshot)}
    last = {step.slot: step.position for step in barrier.steps if not step.reduced}
    for position, ending in enumerate(barrier.endings):
        for slot, value in written(ending, snapshot).items():
            before = state.get(slot, MISSING)
            state[slot] = afters.get((position, slot), before)
            yield Write(
                position, slot, value, before, state[slot], last.get(slot, position) != position
            )
