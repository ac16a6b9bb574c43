"""The map: start a batch of jobs together, and wait at the barrier until each has ended.

This knows nothing of tools or state. A job that fails or times out never stops the others.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from inspect import isawaitable
from time import perf_counter
from typing import Any, Literal

from agentnb.core import threads

CLEANUP_SECONDS = 0.25  # how long an interrupt waits for cancelled coroutines to unwind

JobOutcome = Literal["ok", "error", "timeout", "cancelled", "unknown"]


class Job:
    """One piece of work and, once `outcome` is set, how it ended."""

    outcome: JobOutcome | None = None
    value: Any = None  # what `capture` gave, or the exception
    start: float | None = None  # seconds into the batch
    seconds: float | None = None
    _task: "asyncio.Task[None] | None" = None
    _timer: asyncio.TimerHandle | None = None

    def __init__(self, threaded: bool, timeout: float | None) -> None:
        self.threaded, self.timeout = threaded, timeout

    def call(self) -> Any:
        """Do the work, or return an awaitable that does."""
        raise NotImplementedError

    def capture(self, value: Any) -> Any:
        """Take a copy of the result on the spot, before anything else can edit it."""
        raise NotImplementedError


class Map:
    """One batch. Only `_in_thread` and `_report` run off the event loop."""

    def __init__(
        self,
        jobs: Sequence[Job],
        *,
        serial: bool,
        max_threads: int,
        observe: Callable[[Any], None] | None = None,
    ) -> None:
        self.seconds = 0.0
        self._jobs, self._open = jobs, len(jobs)
        self._observe = observe  # called as a job starts, and again as it ends
        self._serial = serial
        self._queue = deque(job for job in jobs if self._queues(job))
        self._width = 1 if serial else max_threads
        self._reports: deque[tuple[Job, JobOutcome | None, Any, float]] = deque()
        self._woken = False
        self._stopped = False
        self._loop = asyncio.get_running_loop()
        self._barrier: asyncio.Future[BaseException | None] = self._loop.create_future()
        self._began = perf_counter()

    async def run(self) -> None:
        """Return when every job has ended. If interrupted, end them all, and then raise."""
        try:
            for job in self._jobs:
                if not self._queues(job):
                    self._start(job)
            for _ in range(min(self._width, len(self._queue))):
                self._start(self._queue.popleft())
            if self._jobs and (interrupt := await self._barrier):
                raise interrupt
        except BaseException:
            if tasks := self._abandon():
                await asyncio.wait(tasks, timeout=CLEANUP_SECONDS)
            raise

    def _queues(self, job: Job) -> bool:
        return self._serial or job.threaded

    def _start(self, job: Job) -> None:
        if self._observe:
            self._observe(job)
        if not job.threaded:
            job._task = self._loop.create_task(self._on_loop(job))
            return
        self._set_timer(job)
        try:
            threads.start(partial(self._in_thread, job))
        except RuntimeError as error:
            error.add_note("The system has no more threads. Lower the agent's max_threads.")
            self._report(job, "error", error)

    def _set_timer(self, job: Job) -> None:
        if job.timeout is not None and job._timer is None:
            job._timer = self._loop.call_later(job.timeout, self._expire, job)

    async def _on_loop(self, job: Job, begun: Any = None) -> None:
        if begun is None:
            job.start = perf_counter() - self._began
        self._set_timer(job)
        try:
            value = job.capture(await (job.call() if begun is None else begun))
        except BaseException as error:  # SystemExit too, which would stop the loop
            self._end(job, "error", error, perf_counter())
        else:
            self._end(job, "ok", value, perf_counter())

    def _in_thread(self, job: Job) -> None:
        job.start = perf_counter() - self._began  # first, so that _abandon sees it or we see that
        if self._stopped or job.outcome:
            return
        try:
            value = job.call()
            if isawaitable(value):  # a plain wrapper around a coroutine function
                self._report(job, None, value)
            else:
                self._report(job, "ok", job.capture(value))
        except BaseException as error:
            self._report(job, "error", error)

    def _report(self, job: Job, outcome: JobOutcome | None, value: Any) -> None:
        self._reports.append((job, outcome, value, perf_counter()))
        if not self._woken:  # one wake-up serves all the threads that finish together
            self._woken = True
            with suppress(RuntimeError):  # the loop has closed, and nobody waits
                self._loop.call_soon_threadsafe(self._collect)

    def _collect(self) -> None:
        self._woken = False
        while self._reports:
            job, outcome, value, at = self._reports.popleft()
            if outcome is not None:
                self._end(job, outcome, value, at)
            elif job.outcome is None and not self._stopped:
                job._task = self._loop.create_task(self._on_loop(job, value))

    def _expire(self, job: Job) -> None:
        self._collect()  # a thread may have finished in time while the loop was busy
        if job.outcome is None:
            self._end(job, "timeout", None, perf_counter())
            if job._task:
                job._task.cancel()

    def _end(self, job: Job, outcome: JobOutcome, value: Any, at: float) -> None:
        if job.outcome is not None:
            return  # too late: it has timed out or been abandoned
        self.seconds = max(self.seconds, at - self._began)
        job.outcome, job.value = outcome, value
        job.seconds = None if job.start is None else at - self._began - job.start
        if job._timer:
            job._timer.cancel()
        if self._observe and job.start is not None:
            self._observe(job)
        self._open -= 1
        if self._barrier.done() or self._stopped:
            return
        if isinstance(value, KeyboardInterrupt):
            self._barrier.set_result(value)
        elif not self._open:
            self._barrier.set_result(None)
        elif self._queue and self._queues(job):
            self._start(self._queue.popleft())

    def _abandon(self) -> "list[asyncio.Task[None]]":
        """Keep what has finished, and cancel the rest. A thread cannot be stopped."""
        self._stopped = True
        self._collect()
        unfinished = [job for job in self._jobs if job.outcome is None]
        for job in unfinished:
            running = job.threaded and job.start is not None and job._task is None
            self._end(job, "unknown" if running else "cancelled", None, perf_counter())
        return [job._task for job in unfinished if job._task and job._task.cancel()]
