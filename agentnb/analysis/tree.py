"""The branch tree: a point wherever a turn paused or ended, joined by what was said or decided."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from agentnb.analysis.subject import Subject
from agentnb.engine.pauses import waiting_calls
from agentnb.experiments.stage import label_of_group
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading import words
from agentnb.store.reading.happenings import (
    Cause,
    CheckpointRecord,
    ReviewRecord,
    RewindRecord,
    cause_of,
    is_halted,
    repeats_stop,
)
from agentnb.store.reading.records import (
    EditRecord,
    EventRecord,
    PromptRecord,
    StateEditRecord,
    shown_status,
)


class Point(NamedTuple):
    """One point of the tree."""

    checkpoint: Checkpoint
    parent: int | None  # an index into the list of points; parents come first
    status: str  # the checkpoint's, or "start" for the root of a family
    edge: str  # how it came about
    caption: str  # what waits there
    label: str = ""  # of the branch that ends there, if one does
    is_edit: bool = False  # its edge is an edit, or a change of state
    shared_by: str = ""  # the arms that came there as one, such as "a + b"

    @property
    def is_end(self) -> bool:
        """Whether a branch ends there."""
        return bool(self.label)


def tree(subject: Subject, extra: Iterable[Checkpoint] = ()) -> list[Point]:
    """Return the points of a store, of a run's or a conversation's family, or of some arms.

    Args:
        subject: What the tree is about.
        extra: Checkpoints that it must also show.
    """
    origin = subject.origin
    checkpoints = [*subject.focus, *extra]
    if origin is not None:
        checkpoints.insert(0, origin)
    builder = _TreeBuilder()
    for branch in _branches(subject, checkpoints):
        if origin is not None and branch is origin.branch:
            builder.add_path_to(origin)  # where the original went afterwards is no arm
        elif end := subject.end_of(branch):
            builder.add_branch(end, subject.label_of(end))
    for checkpoint in checkpoints:
        if not checkpoint.is_running:
            builder.add_path_to(checkpoint)  # a run in hand may have been rolled back
    if subject.arm_labels and not subject.is_exploration:  # a leaf's name tells its way already
        builder.mark_shared(subject)
    return builder.points


def _branches(subject: Subject, checkpoints: Sequence[Checkpoint]) -> list[Branch]:
    """Return the branches that a tree shows, oldest first."""
    if subject.kind == "comparison" or not subject.with_relatives:
        branches = {checkpoint.branch for checkpoint in checkpoints}
        return sorted(branches, key=lambda branch: branch.key)
    if subject.kind == "store":
        return subject.log.branches()
    return subject.log.branches(family=checkpoints[0].branch)


class _TreeBuilder:
    """Adds points path by path, and what paths share only once."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self._index_by_node: dict[int, int] = {}
        self._index_by_root: dict[int, int] = {}  # of each "start", by the key of its branch

    def add_branch(self, end: Checkpoint, label: str) -> None:
        """Add a branch. One that has nothing of its own still gets a point."""
        n_points_before = len(self.points)
        parent = end.branch.parent
        if parent is not None and end.node.id == end.branch.base.id:
            index = self.add_path_to(Checkpoint(parent, end.node))
        else:
            index = self.add_path_to(end)
            if index >= n_points_before and self.points[index].status != "start":
                self.points[index] = self.points[index]._replace(label=label)
                return
        edge = "fork" if parent else ""
        if end.branch.own_attributions:  # an arm that went all its way with others
            edge = "agreed"
        status = shown_status(end.node)
        self.points.append(Point(end, index, status, edge, _caption(end.node), label))

    def add_path_to(self, checkpoint: Checkpoint) -> int:
        """Add the points that lead to a checkpoint, and return the index of the last."""
        stretches: list[list[Node]] = []  # the nodes that lead to each new point; all newest first
        repeats: dict[int, Node] = {}  # by the id of a stop, the last node that says it again
        for node in checkpoint.node.back():
            if node.is_stop and node.id in self._index_by_node:
                index = self._index_by_node[node.id]
                break
            if repeats_stop(node):  # which comes two nodes after the stop that it repeats
                repeats[node.parent.parent.id] = repeats.pop(node.id, node)
            elif node.is_stop:
                stretches.append([node])
            elif stretches and node.parent.id not in repeats:  # but not the node between them
                stretches[-1].append(node)
            elif node.is_running:
                stretches.append([node])
        else:
            index = self._start_of(checkpoint.branch.root)
        for stretch in reversed(stretches):
            last = stretch[0]
            shown = checkpoint.with_node(repeats.get(last.id, last))
            index = self._add(shown, index, stretch[::-1])
            self._index_by_node[last.id] = index
        return index

    def mark_shared(self, subject: Subject) -> None:
        """Name the arms at each point that several came to together, after they were forked."""
        arms_at: dict[int, list[str]] = {}
        for end in subject.focus:
            for index in self._indexes_since(subject.origin, end):
                arms_at.setdefault(index, []).extend(subject.arm_labels[end.id])
        for index, arms in arms_at.items():
            point = self.points[index]
            if len(arms) > 1 and not point.is_end:
                checkpoint = _on_branch_that_made_it(point.checkpoint)
                shared_by = label_of_group(arms)
                self.points[index] = point._replace(checkpoint=checkpoint, shared_by=shared_by)

    def _indexes_since(self, origin: Checkpoint | None, end: Checkpoint) -> Iterator[int]:
        """Yield the points that lead to `end` and are newer than the origin, newest first."""
        origin_id = origin.node.id if origin else ROOT.id
        index = self._index_by_node.get(end.node.id)
        while index is not None and self.points[index].checkpoint.node.id > origin_id:
            yield index
            index = self.points[index].parent

    def _add(self, checkpoint: Checkpoint, parent: int, stretch: Sequence[Node]) -> int:
        index = len(self.points)
        cause = cause_of(stretch)
        edge = _edge(cause, stretch[0].parent)
        status = shown_status(checkpoint.node)
        point = Point(checkpoint, parent, status, edge, _caption(checkpoint.node))
        self.points.append(point._replace(is_edit=isinstance(cause, EditRecord | StateEditRecord)))
        self._index_by_node[checkpoint.node.id] = index
        return index

    def _start_of(self, root: Branch) -> int:
        if root.key not in self._index_by_root:
            self._index_by_root[root.key] = len(self.points)
            self.points.append(Point(Checkpoint(root, ROOT), None, "start", edge="", caption=""))
        return self._index_by_root[root.key]


def _on_branch_that_made_it(checkpoint: Checkpoint) -> Checkpoint:
    """Return a shared moment as no one arm sees it, since each has its own `by` and `data`."""
    branch, node = checkpoint
    while branch.parent is not None and node.id <= branch.base.id:
        branch = branch.parent
    return Checkpoint(branch, node)


def _edge(cause: Cause | None, previous: Node) -> str:
    """Name a stretch between two stops by the edit, the decision or the message that began it."""
    match cause:
        case RewindRecord(round):
            return f"rewind to round {round}"
        case CheckpointRecord(n_messages):
            return f"back to {words.count(n_messages, 'message')}"
        case EditRecord() as edit:
            return words.line(f"edit {words.edit(edit)}", 80)
        case StateEditRecord() as change:
            return words.line(f"set {words.state_edit(change)}", 80)
        case ReviewRecord() as review:
            return _review_in_words(review)
        case EventRecord(event=event):
            return f"sent {words.event(event)}"
        case PromptRecord(text):
            return f"“{words.line(text, 80)}”" if text else ""
    return "moved on" if previous.is_paused else ""


def _review_in_words(review: ReviewRecord) -> str:
    match review.decisions:
        case []:
            return review.how or ""
        case [decision]:
            return words.verdict(decision.batch, decision.verdict)
    counts = Counter(words.verdict_kind(decision.verdict) for decision in review.decisions)
    return ", ".join(f"{kind} ×{count}" for kind, count in counts.items())


def _caption(node: Node) -> str:
    """Say what a pause waits for, which is its first call or else its kind, or that it halted."""
    if is_halted(node):
        return "halted"
    if not node.is_paused:
        return ""
    if node.stop.pause_kind != "approval":
        return str(node.stop.pause_kind)
    first, *others = [call.name for call in waiting_calls(None, node)]
    name = words.line(first, 60)
    return f"{name} +{len(others)}" if others else name
