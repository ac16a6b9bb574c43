"""Writers that buffer a running turn's entries and commit them to the store."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextvars import ContextVar
from time import perf_counter

from agentnb.engine.deadlocks import StallWatch
from agentnb.engine.group_commit import commit_in_group
from agentnb.store.branch import Branch, RunningCall
from agentnb.store.entries import Entry
from agentnb.store.log import Log
from agentnb.store.nodes import ROOT, Node

# Set this to a dict, and every turn that starts in that context is listed in it while it runs.
# That is how a cell's live timeline finds the turns that the cell is waiting for.
watched_turns: ContextVar["dict[BranchWriter, Branch] | None"] = ContextVar("watched", default=None)


class LogWriter(ABC):
    """Adds a turn's entries to a log.

    Attributes:
        node: The newest entry, committed or not.
        is_in_file: The store is a file, so what is committed outlives a crash.
        owner: The number by which the log names the open store that runs the turn.
        since: The `perf_counter` reading at which the current batch or model request began.
        jobs: The running batch's jobs, by position. Views read them to show its progress.
    """

    owner = 0

    def __init__(self, node: Node, *, is_in_file: bool) -> None:
        self.node = node
        self.is_in_file = is_in_file
        self.begin_no_batch()

    def begin_batch(self, jobs: Mapping[int, RunningCall]) -> None:
        """Note that a batch starts to run these jobs."""
        self.since = perf_counter()
        self.jobs = jobs

    def begin_no_batch(self) -> None:
        """Note that a batch has ended, or that a model request starts."""
        self.begin_batch({})

    @property
    def top(self) -> "LogWriter":
        """The top agent's writer, which is this one unless it is a sub-agent's."""
        return self

    @abstractmethod
    def add(self, entry: Entry) -> Node:
        """Add an entry, to be stored by the next commit, and return its node."""

    @abstractmethod
    def commit(self) -> None:
        """Store what was added, as one transaction. If that fails, it stays pending."""

    async def commit_soon(self) -> None:
        """Commit as `commit` does, but perhaps after a moment's wait for other turns to join in."""
        self.commit()

    @abstractmethod
    def flush(self) -> None:
        """Put what was committed on the disk itself, where a power cut cannot undo it."""


class UnsavedWriter(LogWriter):
    """Builds a history in memory, for work that is stored later or never."""

    def __init__(self, start: Node = ROOT) -> None:
        super().__init__(start, is_in_file=False)

    def add(self, entry: Entry) -> Node:
        self.node = self.node.then(self.node.id + 1, entry)
        return self.node

    def commit(self) -> None:
        """Do nothing, since there is no store."""

    def flush(self) -> None:
        """Do nothing, since there is no disk."""


class BranchWriter(LogWriter):
    """Writes a turn on a branch, which counts as running until the writer is closed.

    Make it while holding the log's lock, in the task that will run the turn. Other threads reach
    that turn through it.

    Attributes:
        pending: The nodes that have been added, and are not committed yet.
        was_stopped: `stop` has cancelled the turn.
    """

    def __init__(self, log: Log, branch: Branch) -> None:
        super().__init__(branch.head, is_in_file=log.database.path is not None)
        self.owner = log.start_turn()
        self.branch = branch
        self.was_stopped = False
        self._log = log
        self._next_id = branch.next_id
        self.pending: list[Node] = []
        self._task = asyncio.current_task()  # None once it is closed
        self._wake_up: asyncio.Future[None] | None = None  # what an idle turn awaits
        self._close_signals: list[Future[None]] = []
        self._watched = watched_turns.get()
        branch.writers.append(self)
        if self._watched is not None:
            self._watched[self] = branch

    def add(self, entry: Entry) -> Node:
        self.node = self.node.then(self._next_id, entry)
        self._next_id += 1
        self.pending.append(self.node)
        return self.node

    def commit(self) -> None:
        if self.pending:
            self._log.commit(self.branch, self.pending)
            self.pending = []

    async def commit_soon(self) -> None:
        if self.pending and self.is_in_file and self._log.running_turns > 1:
            await commit_in_group(self._log, self)
        self.commit()

    def flush(self) -> None:
        self._log.database.flush()

    @property
    def loop(self) -> asyncio.AbstractEventLoop | None:
        """The event loop that the turn runs on, or None once it is over."""
        task = self._task  # read once, since another thread may be closing the writer
        return task.get_loop() if task else None

    def stop(self) -> None:
        """Cancel the turn, from any thread."""
        if loop := self.loop:
            loop.call_soon_threadsafe(self._cancel)

    @property
    def is_idle(self) -> bool:
        """Whether the turn is waiting in `idle`."""
        return self._wake_up is not None and not self._wake_up.done()

    async def idle(self) -> None:
        """Commit, and wait until `interject` adds an entry."""
        self.commit()
        self._wake_up = asyncio.get_running_loop().create_future()
        await self._wake_up

    def interject(self, entry: Entry) -> bool:
        """Commit an entry between the turn's own, from any thread. Return False if it is over."""
        loop = self.loop
        if loop is None:
            return False
        if asyncio._get_running_loop() is not loop:  # noqa: SLF001
            return self._interject_from_thread(loop, entry)
        self.add(entry)
        self.commit()
        if self._wake_up and not self._wake_up.done():
            self._wake_up.set_result(None)
        return True

    async def wait_closed(self) -> None:
        """Wait until the turn is over, from any event loop."""
        closed: Future[None] = Future()
        with self._log.lock:
            if self._task is None:
                return
            self._close_signals.append(closed)
        await asyncio.wrap_future(closed)

    def close(self) -> None:
        """Free the branch, and wake whoever waits for that."""
        with self._log.lock:
            self._task = None
            self.branch.writers.remove(self)
            self._log.end_turn()
        for closed in self._close_signals:
            if closed.set_running_or_notify_cancel():
                closed.set_result(None)
        if self._watched is not None:
            del self._watched[self]

    def _interject_from_thread(self, loop: asyncio.AbstractEventLoop, entry: Entry) -> bool:
        accepted: Future[bool] = Future()

        def on_event_loop() -> None:
            if accepted.set_running_or_notify_cancel():
                try:
                    accepted.set_result(self.interject(entry))
                except Exception as error:
                    accepted.set_exception(error)

        watch = StallWatch(loop)
        loop.call_soon_threadsafe(on_event_loop)
        try:
            while not wait([accepted], timeout=0.1).done:
                watch.check()
        except RuntimeError:
            if accepted.cancel():  # so the entry is either stored or refused, and never both
                raise
        return accepted.result()

    def _cancel(self) -> None:
        if self._task and not self.was_stopped:
            self.was_stopped = self._task.cancel()
