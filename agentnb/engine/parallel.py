"""Running jobs at once, on the event loop or on threads, with timeouts and retries.

This knows nothing of tools or state. A job that fails or times out never stops the others.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from inspect import isawaitable
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any, Literal, NamedTuple

from agentnb.engine import threads
from agentnb.store.calls import RetryWait

CLEANUP_SECONDS = 0.25  # how long an interrupt waits for running jobs to wind down

JobOutcome = Literal["ok", "error", "timeout", "cancelled", "unknown"]


class Attempt:
    """One try of a job."""

    is_over = False  # whatever it still reports is dropped
    stop_reason: JobOutcome | None = None  # why it has been asked to stop
    saw_stop = False  # it knows of that, so what it returns is not a whole result
    in_thread = False
    task: "asyncio.Task[None] | None" = None
    timer: asyncio.TimerHandle | None = None

    def __init__(self, job: "Job", number: int) -> None:
        self.job = job
        self.number = number

    def end(self) -> None:
        self.is_over = True
        if self.in_thread:
            self.job.abandoned_attempt = self

    def should_stop(self) -> bool:
        """Tell the job's code whether it has been asked to stop, and remember that it knows."""
        self.saw_stop = self.stop_reason is not None
        return self.saw_stop


class Job:
    """One piece of work and, once `outcome` is set, how it ended."""

    # A subclass sets these, to say how it is run.
    uses_thread = False  # so it counts towards `max_threads`
    starts_in_thread = False  # `call` itself runs there, and not on the event loop
    stops_by_itself = False  # when cancelled, it ends promptly and must be waited for
    timeout: float | None = None  # for each attempt

    # The map sets these.
    outcome: JobOutcome | None = None
    value: Any = None  # what `capture` gave, or the exception
    start: float | None = None  # seconds into the batch
    seconds: float | None = None
    attempts = 0
    retry_waits: tuple[RetryWait, ...] = ()
    last_failure: tuple[JobOutcome, float] | None = None  # and when, until the next attempt begins
    abandoned_attempt: Attempt | None = None  # one that was over before its thread was

    def call(self, attempt: Attempt) -> Any:
        """Do the work, or return an awaitable that does."""
        raise NotImplementedError

    def capture(self, value: Any) -> Any:
        """Take a copy of what `call` gave on the spot, before anything else can edit it."""
        raise NotImplementedError

    def seconds_allowed(self) -> float | None:
        """Return the time limit of the attempt that starts now."""
        return self.timeout

    def retry_after(self, outcome: JobOutcome, value: Any) -> float | None:
        """Return the seconds to wait before trying a failed job again, or None to give up."""
        return None

    @property
    def end(self) -> float:
        """Seconds into the batch at which it ended, or 0 if it never started."""
        return (self.start or 0.0) + (self.seconds or 0.0)

    @property
    def is_in_thread(self) -> bool:
        """Whether its function runs on after the job has ended. A thread cannot be stopped."""
        return self.abandoned_attempt is not None and self.abandoned_attempt.in_thread


class _Report(NamedTuple):
    """What a thread hands back to the event loop."""

    attempt: Attempt
    outcome: JobOutcome | None  # None: `value` is an awaitable, which the loop must finish
    value: Any
    at: float


class ParallelMap:
    """Jobs that run together. Only `_run_in_thread` and `_report` run off the event loop.

    Args:
        jobs: In the order in which they start.
        began: The `perf_counter` reading that the jobs' times count from.
        max_threads: The most jobs that use a thread at once. The rest queue.
        on_start: Is told of each job as its first attempt starts.
        on_end: Is told of each job that had started, as it ends.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        *,
        began: float,
        max_threads: int,
        on_start: Callable[[Any], None] | None,
        on_end: Callable[[Any], None],
    ) -> None:
        self._jobs = jobs
        self._unfinished_count = len(jobs)
        self._began = began
        self._on_start = on_start
        self._on_end = on_end
        self._thread_queue = deque(job for job in jobs if job.uses_thread)
        self._max_threads = max_threads
        self._latest_attempts: dict[Job, Attempt] = {}
        self._reports: SimpleQueue[_Report] = SimpleQueue()
        self._collection_is_scheduled = False
        self._is_interrupted = False
        self._loop = asyncio.get_running_loop()
        # Done when every job has ended, or with a KeyboardInterrupt that one of them raised.
        self._barrier: asyncio.Future[BaseException | None] = self._loop.create_future()

    async def run(self, *, may_be_quick: bool = False) -> None:
        """Return when every job has ended. If interrupted, end them all, and then raise.

        Args:
            may_be_quick: The jobs are likely to end within `threads.QUICK_SECONDS`.
        """
        if not self._jobs:
            return
        try:
            if may_be_quick and len(self._jobs) == 1 and self._jobs[0].starts_in_thread:
                self._start_and_wait_a_moment()
                await asyncio.sleep(0)  # other turns, timers and interrupts still get their chance
            else:
                self._start_all()
            if interrupt := await self._barrier:
                raise interrupt
        except BaseException:
            await self._wind_down()
            raise

    def _start_all(self) -> None:
        for job in self._jobs:
            if not job.uses_thread:
                self._start(job)
        for _ in range(min(self._max_threads, len(self._thread_queue))):
            self._start(self._thread_queue.popleft())

    def _start_and_wait_a_moment(self) -> None:
        """Take a lone thread's report directly. Waking the event loop would take twice as long."""
        self._collection_is_scheduled = True
        try:
            self._start_all()
            with suppress(Empty):
                self._take(self._reports.get(timeout=threads.QUICK_SECONDS))
        finally:
            self._collect_reports()

    def _start(self, job: Job) -> None:
        """Start a job's next attempt."""
        if self._is_interrupted:
            return
        if self._on_start and not job.attempts:
            self._on_start(job)
        attempt = Attempt(job, job.attempts + 1)
        self._latest_attempts[job] = attempt
        if not job.starts_in_thread:
            attempt.task = self._loop.create_task(self._run_on_loop(attempt))
            return
        attempt.in_thread = True
        self._set_timer(attempt)
        try:
            threads.start(partial(self._run_in_thread, attempt))
        except RuntimeError as error:
            error.add_note("The system has no more threads. Lower the agent's max_threads.")
            self._mark_begun(attempt)
            self._report(attempt, "error", error)

    def _mark_begun(self, attempt: Attempt) -> None:
        job = attempt.job
        job.attempts = attempt.number
        if job.start is None:
            job.start = perf_counter() - self._began
        elif job.last_failure is not None:
            outcome, failed_at = job.last_failure
            job.last_failure = None
            started = self._began + job.start
            job.retry_waits += (RetryWait(outcome, failed_at - started, perf_counter() - started),)

    def _set_timer(self, attempt: Attempt) -> None:
        if attempt.timer is not None:
            return
        seconds = attempt.job.seconds_allowed()
        if seconds is not None:
            attempt.timer = self._loop.call_later(seconds, self._time_out, attempt)

    async def _run_on_loop(self, attempt: Attempt, work: Awaitable[Any] | None = None) -> None:
        """Run an attempt, or finish the `work` that its thread gave back."""
        job = attempt.job
        self._mark_begun(attempt)
        self._set_timer(attempt)
        try:
            if work is None:
                work = job.call(attempt)
            value = job.capture(await work)
        except BaseException as error:  # SystemExit too, which would stop the loop
            if attempt.stop_reason and isinstance(error, asyncio.CancelledError):
                attempt.saw_stop = True
            self._end_attempt(attempt, "error", error, perf_counter())
        else:
            self._end_attempt(attempt, "ok", value, perf_counter())

    def _run_in_thread(self, attempt: Attempt) -> None:
        job = attempt.job
        if attempt.should_stop():
            self._report(attempt, "cancelled", None)
            return
        self._mark_begun(attempt)
        try:
            value = job.call(attempt)
            if isawaitable(value):  # a plain wrapper around a coroutine function
                self._report(attempt, None, value)
            else:
                self._report(attempt, "ok", job.capture(value))
        except BaseException as error:
            self._report(attempt, "error", error)

    def _report(self, attempt: Attempt, outcome: JobOutcome | None, value: Any) -> None:
        """Hand a thread's outcome to the event loop. One wake-up serves all that end together."""
        attempt.in_thread = False
        self._reports.put(_Report(attempt, outcome, value, perf_counter()))
        if not self._collection_is_scheduled:
            self._collection_is_scheduled = True
            with suppress(RuntimeError):  # the loop has closed, and nobody waits
                self._loop.call_soon_threadsafe(self._collect_reports)

    def _collect_reports(self) -> None:
        self._collection_is_scheduled = False
        while not self._reports.empty():
            self._take(self._reports.get())

    def _take(self, report: _Report) -> None:
        attempt, outcome, value, at = report
        if outcome is not None or attempt.stop_reason:
            self._end_attempt(attempt, outcome or "cancelled", value, at)
        else:
            attempt.task = self._loop.create_task(self._run_on_loop(attempt, value))

    def _time_out(self, attempt: Attempt) -> None:
        self._collect_reports()  # a thread may have finished in time while the loop was busy
        if not attempt.is_over and not attempt.stop_reason:
            self._ask_to_stop(attempt, "timeout")
            if not attempt.job.stops_by_itself:
                self._end_attempt(attempt, "timeout", None, perf_counter())

    def _ask_to_stop(self, attempt: Attempt, reason: JobOutcome) -> None:
        attempt.stop_reason = reason
        if attempt.task:
            attempt.task.cancel()

    def _end_attempt(self, attempt: Attempt, outcome: JobOutcome, value: Any, at: float) -> None:
        """End an attempt, and either schedule the next or end its job."""
        if attempt.is_over:
            return
        attempt.end()
        job = attempt.job
        if attempt.timer:
            attempt.timer.cancel()
        if attempt.stop_reason and attempt.saw_stop:
            may_still_act = attempt.in_thread and attempt.stop_reason == "cancelled"
            outcome = "unknown" if may_still_act else attempt.stop_reason
            value = None
        may_retry = outcome != "ok" and not self._is_interrupted
        delay = job.retry_after(outcome, value) if may_retry else None
        if delay is None:
            self._end_job(job, outcome, value, at)
        else:
            job.last_failure = (outcome, at)
            self._loop.call_later(delay, self._start, job)

    def _end_job(self, job: Job, outcome: JobOutcome, value: Any, at: float) -> None:
        job.outcome = outcome
        job.value = value
        self._unfinished_count -= 1
        if job.start is not None:
            job.seconds = at - self._began - job.start
            self._on_end(job)
        if self._barrier.done():
            return
        if isinstance(value, KeyboardInterrupt) and not self._is_interrupted:
            self._barrier.set_result(value)
        elif self._unfinished_count == 0:
            self._barrier.set_result(None)
        elif self._thread_queue and job.uses_thread:
            self._start(self._thread_queue.popleft())

    async def _wind_down(self) -> None:
        """After an interrupt: start nothing more, give what runs a moment, and end every job."""
        self._is_interrupted = True
        self._barrier = self._loop.create_future()
        for job in self._jobs:
            attempt = self._latest_attempts.get(job)
            if attempt and not attempt.is_over:
                self._ask_to_stop(attempt, "cancelled")
            if job.outcome is None and not _may_report(attempt):
                self._end_job(job, "cancelled", None, perf_counter())
        try:
            if self._unfinished_count:
                await asyncio.wait([self._barrier], timeout=CLEANUP_SECONDS)
            stopping = [
                attempt.task
                for job, attempt in self._latest_attempts.items()
                if job.stops_by_itself and attempt.task and job.outcome is None
            ]
            if stopping:
                await asyncio.wait(stopping)
        finally:
            self._collect_reports()
            for job, attempt in self._latest_attempts.items():
                if job.outcome is None:
                    attempt.end()
                    self._end_job(job, "unknown", None, perf_counter())


def _may_report(attempt: Attempt | None) -> bool:
    """Whether more will be heard of a cancelled attempt. A task that had not begun never runs."""
    if attempt is None or attempt.is_over:
        return False
    has_begun = attempt.job.attempts >= attempt.number
    return attempt.task is None or has_begun
