"""The fold step: apply a batch's writes in call order, and close the batch at its barrier."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentnb.engine.mapping import Mapped
from agentnb.engine.subagents.paused import paused_subagents
from agentnb.records.values.held import Held
from agentnb.state.fold import Drafted, fold_steps
from agentnb.state.fold_step import FoldStep
from agentnb.store.batch import Batch
from agentnb.store.calls import HALTED, CallResult, not_run
from agentnb.store.entries import Barrier, BatchSuspended, CallFolded
from agentnb.store.folded_calls import folded_calls
from agentnb.store.versions import written_to

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn
    from agentnb.engine.scheduler import Scheduler


def fold_batch(turn: "ActiveTurn", mapped: Mapped, scheduler: "Scheduler") -> BaseException | None:
    """Log a batch's barrier or, if some call must wait for a person, suspend the batch.

    Returns:
        What must end the turn, if anything: the map's failure, or else a reducer's.
    """
    batch = mapped.batch
    so_far = mapped.so_far
    failure = mapped.failure
    unfolded = {} if batch.folds_each_call else so_far.results
    if failure is None and _must_wait(turn, batch, so_far.results):
        # This fold is only for the paused run to show. A reducer may need the missing writes, so
        # if it raises, that is left for the real fold to tell.
        with suppress(Exception):
            so_far = replace(so_far, steps=_fold(turn, unfolded, warn=False))
        turn.writer.add(so_far)
        return None

    steps: tuple[FoldStep, ...] = ()
    try:
        steps = _fold(turn, unfolded, warn=True)
    except BaseException as error:
        failure = failure or error
    results = _result_for_each_call(batch, so_far.results, "the turn ended.")
    results = scheduler.final_results(batch, results)
    turn.writer.add(Barrier(results, steps, so_far.at, so_far.seconds, so_far.serial))
    return failure


def fold_call(turn: "ActiveTurn", position: int, result: CallResult) -> None:
    """Fold one call of a batch that folds each call, so that the next one reads its writes."""
    steps = _fold(turn, {position: result}, warn=True)
    turn.writer.add(CallFolded(position, result, steps))


def fold_leftovers(turn: "ActiveTurn", batch: Batch) -> None:
    """Fold the writes of the finished calls whose fold a crash or a reducer's error cut short."""
    writers = {position for position, result in batch.results.items() if result.writes}
    if batch.folds_each_call:
        for position in sorted(writers - folded_calls(turn.node).keys()):
            fold_call(turn, position, batch.results[position])
    elif batch.suspension and writers - {step.position for step in batch.suspension.steps}:
        steps = _fold(turn, batch.results, warn=False)
        turn.writer.add(replace(batch.suspension, results=dict(batch.results), steps=steps))


def close_unfinished(batch: Batch, why_not_run: str, *, is_halted: bool = False) -> Barrier:
    """Make the barrier of a batch whose turn is ending first. What had finished is kept."""
    suspension = batch.suspension or BatchSuspended({}, at=time.time(), seconds=0.0)
    if is_halted:
        halted = CallResult("rejected", f"{HALTED} Reason: {why_not_run}", error_class="policy")
        results = [batch.results.get(position, halted) for position in range(len(batch.calls))]
    else:
        results = _result_for_each_call(batch, batch.results, why_not_run)
    return Barrier(results, suspension.steps, suspension.at, suspension.seconds, suspension.serial)


def _fold(
    turn: "ActiveTurn", results: Mapping[int, CallResult], *, warn: bool
) -> tuple[FoldStep, ...]:
    """Fold the calls' writes onto the snapshot, by position and never by finishing time."""
    writers = sorted(position for position, result in results.items() if result.writes)
    if not writers:
        return ()
    snapshot = turn.node.state
    writes = {position: _writes_of(results[position], snapshot) for position in writers}
    folded = fold_steps(snapshot, writes, turn.config.slots, shape_of=snapshot.shape_of, warn=warn)
    return tuple(step for step, _ in folded)


def _writes_of(result: CallResult, snapshot: Mapping[str, Held]) -> dict[str, Held | Drafted]:
    """Return what a call wrote, by slot. The log keeps each write as a patch on the snapshot."""
    return {
        slot: Drafted(patch) if slot in result.drafts else written_to(slot, patch, snapshot)
        for slot, patch in (result.writes or {}).items()
    }


def _must_wait(turn: "ActiveTurn", batch: Batch, results: Mapping[int, CallResult]) -> bool:
    """Whether a failed call waits for Retry() or Proceed(), or a sub-agent paused or halted."""
    if batch.halt or any(result.is_retryable for result in results.values()):
        return True
    if batch.folds_each_call and turn.halt:  # its later calls were held back
        return True
    return any(position not in results for position in paused_subagents(batch))


def _result_for_each_call(
    batch: Batch, results: Mapping[int, CallResult], why_not_run: str
) -> list[CallResult]:
    return [
        results.get(position) or _stand_in_result(batch, position, why_not_run)
        for position in range(len(batch.calls))
    ]


def _stand_in_result(batch: Batch, position: int, why_not_run: str) -> CallResult:
    """Make the result of a call that did not run to its end. A model needs one for every call."""
    if position in batch.sub_agents:
        text = f"The sub-agent was stopped partway: {why_not_run}"
        return CallResult("cancelled", text, attempts=1, is_retryable=True)
    earlier = batch.earlier.get(position)
    if earlier and earlier.outcome != "cancelled":
        return earlier  # it was to be tried again, and was not
    return not_run(batch.verdicts.get(position), why_not_run)
