"""Growing the tree of every sequence of decisions from one pause."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from agentnb.api.internals import checkpoint_of, node_of
from agentnb.api.run import Run
from agentnb.engine import pauses
from agentnb.engine.concurrency import for_each, gather_all
from agentnb.engine.pauses import CheckedDecisions, PauseInReview, Policy, Review
from agentnb.engine.sampling import one_of_many
from agentnb.engine.shared_verdicts import with_keys
from agentnb.experiments.stage import Stage
from agentnb.records.checks import check_count
from agentnb.records.error_text import add_note
from agentnb.records.limits import MAX_LEAVES
from agentnb.store.calls import Verdict
from agentnb.store.decisions import decision_of

Path = tuple[str, ...]  # the labels of the decisions that lead to a node of the tree


class Tree(NamedTuple):
    """What one repeat of `explore` ran."""

    repeat: int | None  # None if it is the only one
    runs: dict[Path, Run]  # where each node stopped
    branches: dict[Path, dict[str, list[Verdict]]]  # what was decided at each fork, by label

    def leaves(self) -> list[Path]:
        """The ends of the branches, in the order of the decisions."""
        leaves = []
        to_visit: list[Path] = [()]
        while to_visit:
            path = to_visit.pop()
            if path in self.branches:
                to_visit += [(*path, label) for label in reversed(self.branches[path])]
            else:
                leaves.append(path)
        return leaves

    def label(self, path: Path) -> str:
        """Return what a node is called, such as "yes/no", or "yes/no #3" in one of several."""
        decisions = "/".join(path) or "start"
        return decisions if self.repeat is None else f"{decisions} #{self.repeat}"

    def as_sample(self) -> AbstractContextManager[None]:
        """Run a block with this repeat's own recorded answers and random draws."""
        return nullcontext() if self.repeat is None else one_of_many(str(self.repeat))


async def grow_trees(
    origin: Run,
    decisions: Mapping[str, Review],
    depth: int,
    stage: Stage,
    then: Policy | None,
    repeats: int,
    concurrency: int,
) -> list[Tree]:
    """Grow a tree for each repeat, level by level, so that each node is run once."""
    _check_size(decisions, depth, repeats)
    check_count(concurrency, "concurrency")
    pauses.check_then(then)
    stage.check_can_go_on(origin, "explore")
    numbers: Sequence[int | None] = range(repeats) if repeats > 1 else [None]
    trees = [Tree(number, runs={(): origin}, branches={}) for number in numbers]
    in_flight = asyncio.Semaphore(concurrency)

    async def reach_first_pause(tree: Tree) -> None:
        with tree.as_sample():
            start = stage.fork(origin, [tree.label(())])
            tree.runs[()] = (await stage.go_on(start, None)).required_run

    async def fork(node: tuple[Tree, Path]) -> None:
        tree, path = node
        policy = then if len(path) + 1 == depth else None
        with tree.as_sample():
            await _fork(tree, path, decisions, stage, policy, in_flight)

    frontier: list[tuple[Tree, Path]] = [(tree, ()) for tree in trees]
    if node_of(origin).stop.pause_kind == "checkpoint" or not node_of(origin).is_resumable:
        await for_each(trees, reach_first_pause, concurrency)
        frontier = _waiting(frontier)
    for _ in range(depth):
        if not frontier:
            break
        await for_each(frontier, fork, math.ceil(concurrency / len(decisions)))
        grown = [(tree, (*path, label)) for tree, path in frontier for label in decisions]
        frontier = _waiting(grown)
    return trees


async def verdicts_at(pause: PauseInReview, review: Review) -> list[Verdict]:
    """Return a verdict for each call that waits. A turn that failed has none."""
    return await pauses.verdicts_on(pause, review) if pause.node.is_paused else []


async def _fork(
    tree: Tree,
    path: Path,
    decisions: Mapping[str, Review],
    stage: Stage,
    then: Policy | None,
    in_flight: asyncio.Semaphore,
) -> None:
    """Fork one node once for each decision. All are checked before any is forked."""
    run = tree.runs[path]
    pause = PauseInReview.for_fork(stage.config, checkpoint_of(run))
    verdicts: dict[str, list[Verdict]] = {}
    answers: dict[str, CheckedDecisions] = {}

    async def check(label: str) -> None:
        async with in_flight:  # a reviewer may ask a model
            verdicts[label], answers[label] = await _check(pause, label, decisions[label])

    async def take(label: str) -> None:
        async with in_flight:
            fork = stage.fork(run, [tree.label((*path, label))])
            tree.runs[*path, label] = (await stage.resume(fork, answers[label], then)).required_run

    await gather_all(map(check, decisions))
    tree.branches[path] = {label: verdicts[label] for label in decisions}
    await gather_all(map(take, decisions))


async def _check(
    pause: PauseInReview, label: str, review: Review
) -> tuple[list[Verdict], CheckedDecisions]:
    """Ask a reviewer once. The verdicts get keys, so a policy can later see them as its own."""
    try:
        verdicts = with_keys(await verdicts_at(pause, review))
        if pause.node.awaits_approval:
            return verdicts, pauses.from_verdicts(pause, verdicts)
        if pauses.is_reviewer(review) and pause.node.is_paused:
            review = [decision_of(verdict) for verdict in verdicts]
        return verdicts, await pauses.check_decisions(pause, review)
    except Exception as error:
        add_note(error, f"In the arm {label!r}.")
        raise


def _waiting(nodes: list[tuple[Tree, Path]]) -> list[tuple[Tree, Path]]:
    return [(tree, path) for tree, path in nodes if node_of(tree.runs[path]).awaits_approval]


def _check_size(decisions: Mapping[str, Review], depth: int, repeats: int) -> None:
    if not (
        isinstance(decisions, Mapping)
        and decisions
        and all(isinstance(label, str) and label and "/" not in label for label in decisions)
    ):
        raise ValueError(
            'explore needs decisions by label, with no "/": {"yes": Approve(), "no": Reject()}.'
        )
    check_count(depth, "depth")
    check_count(repeats, "repeats")
    if repeats * len(decisions) ** min(depth, MAX_LEAVES) > MAX_LEAVES:
        times = f", {repeats:,} times," if repeats > 1 else ""
        raise ValueError(
            f"{len(decisions)} decisions to a depth of {depth}{times} could make more branches "
            f"than the limit of {MAX_LEAVES:,}. Lower the depth, and answer later pauses with "
            "then=."
        )
