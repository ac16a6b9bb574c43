"""One call of a replay: running it again, and comparing its result with the recorded one."""

import json
from typing import Any

from msgspec.structs import replace

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.parallel import Attempt
from agentnb.engine.tool_job import ToolJob
from agentnb.records.messages import Result
from agentnb.records.values.copies import hand_out
from agentnb.state.slots import classes_of
from agentnb.store.batch import Batch
from agentnb.store.calls import CallResult
from agentnb.store.reading.batches import CallRecord


class ReplayedCall(ToolJob):
    """A recorded call that runs again. It gives its new writes, under the recorded text."""

    def __init__(self, turn: ActiveTurn, batch: Batch, position: int, recorded: CallResult) -> None:
        super().__init__(turn, batch, position)
        self._recorded = recorded

    def result(self) -> CallResult:
        return compared(super().result(), self._recorded)


class KeptCall(ToolJob):
    """A recorded call that must not run again, and whose recorded writes are folded once more."""

    def __init__(self, turn: ActiveTurn, batch: Batch, recorded: CallRecord) -> None:
        super().__init__(turn, batch, recorded.position)
        self._recorded = recorded
        self.uses_thread = False
        self.starts_in_thread = False
        self.stops_by_itself = False

    async def call(self, attempt: Attempt) -> Result:
        slots = self.config.slots
        written = self._recorded.written().items()
        return Result("", {name: hand_out(held, classes_of(slots, name)) for name, held in written})

    def result(self) -> CallResult:
        recorded = self._recorded.result
        return replace(as_kept(recorded), writes=super().result().writes, drafts=recorded.drafts)


def as_kept(recorded: CallResult) -> CallResult:
    """Return the result of a call that a replay does not run."""
    return CallResult(
        recorded.outcome,
        recorded.text,
        error_class=recorded.error_class,
        note=recorded.note,
        is_retryable=recorded.is_retryable,
        filtered_args=recorded.filtered_args,
    )


def compared(new: CallResult, recorded: CallResult) -> CallResult:
    """Return a new result as the model first read it, with whether the two match."""
    fails_again = recorded.outcome == "error" and new.outcome != "ok"
    matches = fails_again or says_the_same(new.text, recorded.text)
    return replace(
        new,
        outcome=recorded.outcome,
        text=recorded.text,
        note=recorded.note,
        error_class=new.error_class if fails_again else recorded.error_class,
        matches=matches,
        replayed_text=None if matches else new.text,
    )


def says_the_same(one: str, other: str) -> bool:
    """Whether two texts are equal, or parse to equal JSON."""
    if one == other:
        return True
    try:
        return _is_equal_json(json.loads(one), json.loads(other))
    except (ValueError, RecursionError):
        return False


def _is_equal_json(one: Any, other: Any) -> bool:
    """Compare as == does, except that true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_equal_json(one[k], other[k]) for k in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_equal_json, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and (one is other or one == other)
