"""Branch: one conversation in memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from agentnb.records.errors import ConversationBusy
from agentnb.records.values.frozen import EMPTY
from agentnb.store import rows
from agentnb.store.calls import Attributions
from agentnb.store.database import Database
from agentnb.store.entries import OwnDecisions
from agentnb.store.nodes import Node


class RunningCall(Protocol):
    """How far one call of a running batch has come. Its times count from the batch's start."""

    @property
    def outcome(self) -> str | None: ...

    @property
    def start(self) -> float | None: ...

    @property
    def seconds(self) -> float | None: ...


class RunningTurn(Protocol):
    """What the engine's writer tells a view about a turn, beyond what has been committed."""

    node: Node  # its newest entry
    since: float  # the `perf_counter` reading at which its batch, or its model request, began

    @property
    def jobs(self) -> Mapping[int, RunningCall]: ...

    @property
    def is_idle(self) -> bool: ...


class Branch:
    """One conversation, as far as it has been read from the database.

    Attributes:
        database: The store that it is in.
        key: Its number in the store. Older branches have smaller keys.
        id: The name that users find it by.
        label: What frames and views call it.
        parent: The branch that it was forked from.
        base: The node that it was forked at, or `ROOT`.
        head: Its newest committed node.
        study: The key of the study that made it, if one did.
        forked_at: When it was made, if it is a fork of a turn that waited to be resumed.
        nodes: The node for each of its own entries. For a rollback, the node that it went back to.
        commits: How many rows of the log those entries came from.
        writers: The engine's writer for the turn that this store is running on it, if there is one.
    """

    def __init__(
        self,
        database: Database,
        key: int,
        id: str,
        label: str | None,
        parent: "Branch | None",
        base: Node,
        study: int | None,
        forked_at: float | None,
    ) -> None:
        self.database = database
        self.key = key
        self.id = id
        self.label = label or id
        self.parent = parent
        self.base = base
        self.head = base
        self.study = study
        self.forked_at = forked_at
        self._first_id = rows.first_id(key)
        self._inherited_attributions = parent.attributions if parent else EMPTY
        self.nodes: list[Node] = []
        self.commits = 0
        self.writers: list[Any] = []

    @property
    def root(self) -> "Branch":
        """Its oldest ancestor, or itself if it is no fork."""
        branch = self
        while branch.parent is not None:
            branch = branch.parent
        return branch

    @property
    def own_attributions(self) -> Attributions:
        """If it is an arm, its part in the verdicts that it shared with other arms."""
        first = self.nodes[0].entry if self.nodes else None
        return first.attributions if type(first) is OwnDecisions else EMPTY

    @property
    def attributions(self) -> Attributions:
        """Its own attributions, and those of the arms that it descends from."""
        inherited: Attributions = self._inherited_attributions
        own = self.own_attributions
        return {**inherited, **own} if inherited and own else own or inherited

    @property
    def next_id(self) -> int:
        """The id that its next entry will have."""
        return self._first_id + len(self.nodes)

    def add_committed(self, nodes: Sequence[Node]) -> None:
        """Add the nodes of a row that was just written, and move the head to the last."""

        def add_nodes() -> None:
            self.nodes += nodes
            self.head = nodes[-1]

        self.add_commits(1, add_nodes)

    def add_commits(self, count: int, add_nodes: Callable[[], None]) -> None:
        """Take in some rows of the log. If that fails or is interrupted, they all stay unread."""
        n_nodes = len(self.nodes)
        head = self.head
        commits = self.commits
        try:
            add_nodes()
            self.commits += count
        except BaseException:
            del self.nodes[n_nodes:]
            self.head = head
            self.commits = commits
            raise


def busy(branch: Branch) -> ConversationBusy:
    """Make the error for a branch that cannot be changed, since it is running a turn."""
    return ConversationBusy(
        f"Conversation {branch.label!r} is running a turn. Wait for it to stop, or fork at an "
        "earlier turn with fork(turns=n)."
    )
