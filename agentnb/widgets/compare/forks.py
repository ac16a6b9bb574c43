"""Which branches to compare when the user has picked none: those at the nearest fork."""

from collections.abc import Sequence

from agentnb.analysis.subject import Subject
from agentnb.analysis.tree import Point
from agentnb.experiments.distribution import MIN_CONTINUATIONS, is_one_of_many
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import fork_point


class Forks:
    """The forks of one tree. Points are named by their index in it.

    Args:
        points: The tree, with parents before their children.
        subject: What the tree is about, as it stands.
    """

    def __init__(self, points: Sequence[Point], subject: Subject) -> None:
        self._points = points
        self.subject = subject
        self._children: list[list[int]] = [[] for _ in points]
        for index, point in enumerate(points):
            if point.parent is not None:
                self._children[point.parent].append(index)
        self._nearest = self._find_nearest_forks()
        self._continuations: dict[int, list[Checkpoint]] = {}
        self._groups: dict[int | None, list[Checkpoint]] = {}

    def fork_near(self, index: int) -> int | None:
        """Return the nearest point, at or above this one, at which branches part."""
        return self._nearest[index]

    def group(self, fork: int | None) -> list[Checkpoint]:
        """Return where each branch of a fork ends. One among a Comparison's arms has all of them.

        Arms need not part at one point: some share a branch for a while, and some no history.
        """
        if fork not in self._groups:
            self._groups[fork] = self._find_group(fork)
        return self._groups[fork]

    def continuations(self, index: int) -> list[Checkpoint]:
        """Return the ends of a point's numbered continuations, or nothing if it has only a few."""
        if index not in self._continuations:
            ends = map(self._end_of_arm, self._arms_at(index))
            numbered = [end for end in ends if is_one_of_many(end.branch)]
            self._continuations[index] = numbered if len(numbered) >= MIN_CONTINUATIONS else []
        return self._continuations[index]

    def _find_group(self, fork: int | None) -> list[Checkpoint]:
        subject = self.subject
        ends = [] if fork is None else list(map(self._end_of_arm, self._arms_at(fork)))
        if not subject.arm_labels or subject.is_exploration:
            return ends
        added = [end for end in ends if not self._leads_to_an_arm(end)]
        if added and fork is not None and self._points[fork].checkpoint != subject.origin:
            return ends
        return [*subject.focus, *added]

    def _leads_to_an_arm(self, checkpoint: Checkpoint) -> bool:
        if checkpoint.id in self.subject.arm_labels:
            return True
        node_id = checkpoint.node.id
        return any(fork_point([checkpoint, end]).id == node_id for end in self.subject.focus)

    def _find_nearest_forks(self) -> list[int | None]:
        nearest: list[int | None] = []
        for index, point in enumerate(self._points):
            above = None if point.parent is None else nearest[point.parent]
            nearest.append(index if len(self._arms_at(index)) > 1 else above)
        return nearest

    def _arms_at(self, index: int) -> list[int]:
        """Return a point's children, less the forks that have done nothing yet."""
        arms = []
        for child in self._children[index]:
            point = self._points[child]
            has_moved = point.checkpoint.node.id != self._points[index].checkpoint.node.id
            if has_moved and point.status != "new":
                arms.append(child)
        return arms

    def _end_of_arm(self, index: int) -> Checkpoint:
        """Follow a branch through its later pauses, to the end of the turn."""
        while self._points[index].status == "paused":
            following = self._next_on_branch(index)
            if following is None:
                break
            index = following
        return self._points[index].checkpoint

    def _next_on_branch(self, index: int) -> int | None:
        branch = self._points[index].checkpoint.branch
        for child in self._children[index]:
            if self._points[child].checkpoint.branch is branch:
                return child
        return None
