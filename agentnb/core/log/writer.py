"""The pen that a running turn writes its conversation with."""

from collections.abc import Mapping
from contextvars import ContextVar
from time import perf_counter

from agentnb.core.log.entries import Entry
from agentnb.core.log.nodes import Node
from agentnb.core.log.timeline import Branch, Timeline
from agentnb.core.parallel import Job

# Whoever sets this learns which branches their work is running, and can look at them.
watched: ContextVar["dict[Writer, Branch] | None"] = ContextVar("watched", default=None)


class Writer:
    """Adds entries after a branch's head, and commits them in groups.

    Make it while holding the timeline's lock. Until it is closed, the turn counts as running, and
    views read `node`, `since` and `jobs` to show how far it has come.
    """

    def __init__(self, timeline: Timeline, branch: Branch) -> None:
        self.owner = timeline.owner()
        self.node = branch.head
        self.since = perf_counter()  # when the current request or batch began
        self.jobs: Mapping[int, Job] = {}  # of the running batch, by position
        self._timeline, self._branch = timeline, branch
        self._next_id = branch.next_id
        self._pending: list[Node] = []
        self._watched = watched.get()
        branch.writers.append(self)
        if self._watched is not None:
            self._watched[self] = branch

    def begin(self, jobs: Mapping[int, Job]) -> None:
        """Note that a batch starts or, with no jobs, a model request."""
        self.since, self.jobs = perf_counter(), jobs

    def add(self, entry: Entry) -> Node:
        self.node = self.node.then(self._next_id, entry)
        self._next_id += 1
        self._pending.append(self.node)
        return self.node

    def commit(self) -> None:
        """Make what was added durable, as one transaction. If that fails, it stays pending."""
        if self._pending:
            self._timeline.commit(self._branch, self._pending)
            self._pending = []

    def close(self) -> None:
        with self._timeline.lock:
            self._branch.writers.remove(self)
        if self._watched is not None:
            del self._watched[self]
