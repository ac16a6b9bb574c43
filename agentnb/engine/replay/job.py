"""One call of a replay: running it again, and comparing its result with the recorded one."""

import json
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.failures import ProgrammingError
from agentnb.engine.parallel import Attempt
from agentnb.engine.replay.kept_drafts import still_fits
from agentnb.engine.tool_job import ToolJob
from agentnb.records.messages import Result
from agentnb.records.values.copies import hand_out
from agentnb.records.values.held import Held
from agentnb.state.patches import MISSING, Patch
from agentnb.state.slots import UNDECLARED, classes_of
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
    """A recorded call that must not run again, and whose recorded writes are folded once more.

    Args:
        recorded: The call.
        then: The state that it read when it was recorded.
    """

    def __init__(
        self, turn: ActiveTurn, batch: Batch, recorded: CallRecord, then: Mapping[str, Held]
    ) -> None:
        super().__init__(turn, batch, recorded.position)
        self._recorded = recorded
        self._then = then
        self.uses_thread = False
        self.starts_in_thread = False
        self.stops_by_itself = False

    async def call(self, attempt: Attempt) -> Result:
        try:
            self._check_drafts()
            return Result("", self._whole_values())
        except Exception as error:  # as a call's failure, it would hide behind the recorded text
            raise ProgrammingError(error) from None

    def result(self) -> CallResult:
        recorded = self._recorded.result
        writes = None
        if self.outcome == "ok":
            writes = (super().result().writes or {}) | self._draft_patches()
        return replace(as_kept(recorded), writes=writes, drafts=recorded.drafts)

    def _draft_patches(self) -> dict[str, Patch]:
        """Return its edits of drafts, whose whole values would undo what other calls wrote."""
        recorded = self._recorded.result
        return {
            name: patch
            for name, patch in (recorded.writes or {}).items()
            if name in recorded.drafts and name in self._snapshot
        }

    def _whole_values(self) -> dict[str, Any]:
        """Return its other writes."""
        drafted = self._draft_patches()
        return {
            name: hand_out(held, classes_of(self.config.slots, name))
            for name, held in self._recorded.written().items()
            if name not in drafted
        }

    def _check_drafts(self) -> None:
        for name, patch in self._draft_patches().items():
            slot = self.config.slots.get(name, UNDECLARED)
            if not still_fits(patch, self._then.get(name, MISSING), self._snapshot[name], slot):
                raise ValueError(
                    f"This call does not run in a replay, and the part of the slot {name!r} that "
                    "it edited now has another value, so its edit does not fit. Replay with a "
                    "stand-in for the tool that is not external."
                )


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
