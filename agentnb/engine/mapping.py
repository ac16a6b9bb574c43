"""The map step: run the calls of a batch that are due, each on the same snapshot of the state."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from agentnb.engine import abandoned
from agentnb.engine.parallel import ParallelMap
from agentnb.engine.progress import ProgressLog
from agentnb.engine.threads import QUICK_SECONDS
from agentnb.engine.tool_job import ToolJob
from agentnb.records import events
from agentnb.store.batch import Batch
from agentnb.store.calls import CallResult
from agentnb.store.entries import BatchSuspended

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn

_NOTHING_YET = BatchSuspended({})


class Mapped(Struct, frozen=True):
    """A batch that has run as far as it can. Unless it folds each call, nothing is folded yet."""

    batch: Batch
    so_far: BatchSuspended  # its results and times, with those from before any pause
    failure: BaseException | None  # an interrupt or a programmer's mistake, which ends the turn


async def map_batch(turn: "ActiveTurn", batch: Batch, jobs: list[ToolJob]) -> Mapped:
    """Run a batch's jobs until all have ended. An interrupt is returned, so no result is lost."""
    refuse_unsafe(turn, batch, jobs)
    await turn.writer.commit_soon()  # so that after a crash, the log shows what may have run
    was_serial = batch.suspension is not None and batch.suspension.serial
    is_serial = was_serial or any(job.tool.serial for job in jobs)
    return await BatchRun(turn, batch, jobs, is_serial=is_serial).run()


def refuse_unsafe(turn: "ActiveTurn", batch: Batch, jobs: list[ToolJob]) -> None:
    """Raise if an external job would run in a fork, or beside its own last try."""
    abandoned.refuse_to_repeat(batch)
    if turn.setting.refuses_external:
        _refuse_external(jobs)


class BatchRun:
    """One run of a batch. A batch that pauses partway, or is retried, has several."""

    def __init__(
        self, turn: "ActiveTurn", batch: Batch, jobs: list[ToolJob], *, is_serial: bool
    ) -> None:
        self._turn = turn
        self._batch = batch
        self._jobs = jobs
        self._earlier_runs = batch.suspension or _NOTHING_YET
        self._started_at = time.time()
        self._is_serial = is_serial
        self._results = dict(batch.results)
        self._result_of = partial(_result_on_batch_clock, batch, self._started_at)
        self._progress = ProgressLog(turn.writer, len(jobs), self._result_of)

    async def run(self) -> Mapped:
        """Run the jobs, and return how far the batch has come."""
        writer = self._turn.writer
        interrupt: BaseException | None = None
        writer.begin_batch({job.position: job for job in self._jobs})
        try:
            await self._run_jobs()
        except BaseException as error:
            interrupt = error
        self._progress.stop()
        writer.begin_no_batch()

        unsuccessful = [job for job in self._jobs if job.outcome != "ok"]
        abandoned.note(unsuccessful)
        failure = interrupt or _first_mistake(unsuccessful)
        batch = writer.node.batch or self._batch  # now with how far its sub-agents came
        so_far = self._so_far()
        self._turn.last_batch_seconds = so_far.seconds or 0.0
        return Mapped(batch, so_far, failure)

    async def _run_jobs(self) -> None:
        if self._is_serial:
            await self._run_in_order()
        else:
            await self._run_at_once(self._jobs, self._on_parallel_end)

    async def _run_in_order(self) -> None:
        try:
            for job in self._jobs:
                self._progress.starts_alone(job)
                await self._run_at_once([job], self._note_end)
                if job.is_paused:
                    return  # the rest keep no outcome, and run after the pause
                self._progress.finished_alone(job)
        except BaseException:
            for job in self._jobs:
                job.outcome = job.outcome or "cancelled"
            raise

    async def _run_at_once(self, jobs: list[ToolJob], on_end: Callable[[ToolJob], None]) -> None:
        turn = self._turn
        if any(job.tool.external for job in jobs):
            turn.writer.flush()  # or a power cut could bring back a pause whose effect has happened
        await ParallelMap(
            jobs,
            began=turn.writer.since,
            max_threads=turn.config.max_threads,
            on_start=self._announce_start if turn.is_observed else None,
            on_end=on_end,
        ).run(may_be_quick=turn.last_batch_seconds < QUICK_SECONDS)

    def _on_parallel_end(self, job: ToolJob) -> None:
        self._progress.finished(job)
        self._note_end(job)

    def _announce_start(self, job: ToolJob) -> None:
        self._turn.emit(events.ToolStarted, job.position, job.shown_call())

    def _note_end(self, job: ToolJob) -> None:
        if job.outcome == "ok":
            job.drop_copies()
        if self._turn.is_observed and not job.is_paused:
            result = job.result()
            call = job.shown_call()
            self._turn.emit(events.ToolFinished, job.position, call, result.outcome, result.text)

    def _so_far(self) -> BatchSuspended:
        """Add this run's results and time to those of the earlier runs."""
        results = self._results
        paused = {}
        for job in self._jobs:
            if job.is_paused:
                paused[job.position] = self._result_of(job)
            elif job.outcome and job.position not in results:
                results[job.position] = self._result_of(job)
        seconds = max((job.end for job in self._jobs), default=0.0)
        return BatchSuspended(
            results,
            at=self._earlier_runs.at or self._started_at,
            seconds=(self._earlier_runs.seconds or 0.0) + seconds,
            serial=self._is_serial,
            delegated=paused,
        )


def _result_on_batch_clock(batch: Batch, run_started_at: float, job: ToolJob) -> CallResult:
    """Return a job's result, timed on the batch's one clock, which stops during pauses."""
    result = job.result()
    suspension = batch.suspension
    if suspension is None or result.start is None:
        return result
    earlier = batch.earlier.get(job.position)
    if earlier and job.position in suspension.delegated:  # the same call, going on after a pause
        seconds = (earlier.seconds or 0.0) + (result.seconds or 0.0)
        return replace(result, start=earlier.start, seconds=seconds, lag=earlier.lag)
    seconds_run = suspension.seconds or 0.0
    seconds_passed = run_started_at - (suspension.at or run_started_at)
    return replace(
        result,
        start=seconds_run + result.start,
        attempts=(result.attempts or 0) + _attempts_in(earlier),
        lag=seconds_passed - seconds_run,
    )


def _attempts_in(earlier: CallResult | None) -> int:
    if earlier is None:
        return 0
    return 1 if earlier.attempts is None else earlier.attempts  # None: a crash hid the count


def _first_mistake(jobs: list[ToolJob]) -> BaseException | None:
    for job in jobs:
        if job.outcome not in ("error", "timeout"):
            continue
        if mistake := job.mistake():
            return mistake
    return None


def _refuse_external(jobs: list[ToolJob]) -> None:
    """Raise if a job is external. A fork copies the state, and cannot copy the world."""
    for job in jobs:
        if job.tool.external:
            raise PermissionError(
                f"Tool {job.tool.name!r} is external, and this conversation was forked, so nothing "
                "in its batch was run. Fork with agent= and a stand-in tool, or build the agent "
                "with allow_external=True."
            )
