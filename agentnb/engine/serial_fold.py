"""The map and the fold by turns, for a batch with a `serial="fold"` call.

    call 0 ▸ fold ▸ call 1 ▸ fold ▸ call 2 ▸ fold ▸ barrier

Each fold is logged as a `CallFolded`, which moves the state on, so the next call reads it. A call
that cannot end for good holds up the rest, and so no call ever runs after a later one has.
"""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from agentnb.engine.folding import fold_call, fold_leftovers
from agentnb.engine.mapping import BatchRun, Mapped, refuse_unsafe
from agentnb.engine.tool_job import ToolJob
from agentnb.store.batch import Batch
from agentnb.store.entries import SerialFoldBegan

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn


def must_fold_each(batch: Batch, jobs: list[ToolJob]) -> bool:
    """Whether a batch is to fold after each call. A fork's tools cannot change that partway."""
    if batch.folds_each_call:
        return True
    if not any(job.tool.serial == "fold" for job in jobs):
        return False
    return not any(result.writes for result in batch.results.values())  # made on one snapshot


async def map_and_fold_each(turn: "ActiveTurn", batch: Batch, jobs: list[ToolJob]) -> Mapped:
    """Run and fold a batch's jobs one by one, as far as they can go. An interrupt is returned."""
    refuse_unsafe(turn, batch, jobs)
    if not batch.folds_each_call:
        turn.writer.add(SerialFoldBegan(time.time()))
    return await _FoldingRun(turn, batch, jobs, is_serial=True).run()


class _FoldingRun(BatchRun):
    """One run of a batch that folds each call."""

    async def _run_jobs(self) -> None:
        fold_leftovers(self._turn, self._batch)
        for job in self._jobs:
            if self._turn.halt:  # in an agent that runs beside this one
                return
            self._turn.writer.commit()  # the last fold: after a crash, only this call is in doubt
            job.take_snapshot(self._turn)
            try:
                await self._run_at_once([job], self._note_end)  # map
            except BaseException:
                with suppress(Exception):  # the interrupt outranks a reducer's error
                    self._settle(job)  # it may have finished even so
                raise
            if not self._settle(job):  # fold
                return

    def _settle(self, job: ToolJob) -> bool:
        """Fold a job that has ended for good. Return False if it is to go on, or to run again."""
        if job.outcome is None or job.is_paused:
            return False
        result = self._result_of(job)
        self._results[job.position] = result
        if result.is_retryable:
            return False
        self._progress.about_to_fold(job)
        fold_call(self._turn, job.position, result)
        job.release()
        return True
