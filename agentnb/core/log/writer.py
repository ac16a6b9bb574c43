"""The pen that a running turn writes its conversation with."""

from agentnb.core.log.entries import Entry
from agentnb.core.log.nodes import Node
from agentnb.core.log.timeline import Branch, Timeline


class Writer:
    """Adds entries after a branch's head, and commits them in groups.

    Make it while holding the timeline's lock. Until it is closed, the turn counts as running.
    """

    def __init__(self, timeline: Timeline, branch: Branch) -> None:
        self.owner = timeline.owner()
        self.node = branch.head
        self._timeline, self._branch = timeline, branch
        self._next_id = branch.next_id
        self._pending: list[Node] = []
        branch.writers += 1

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
            self._branch.writers -= 1
