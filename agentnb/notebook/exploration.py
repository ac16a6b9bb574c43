"""Exploration: every sequence of decisions from one pause, and reviewer policies scored on it."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from agentnb.core import gating, pauses
from agentnb.core.config import Config, check_count
from agentnb.core.decisions import Gate, Pause
from agentnb.core.limits import MAX_LEAVES
from agentnb.core.pauses import Review
from agentnb.core.together import each
from agentnb.notebook.bridge import block
from agentnb.notebook.comparison import Comparison
from agentnb.notebook.outcomes import Scorer, score_of

if TYPE_CHECKING:
    from pandas import DataFrame

    from agentnb.notebook.agent import Agent
    from agentnb.notebook.run import Run

Path = tuple[str, ...]
_BRANCHES_AT_ONCE = 32


class Exploration(Comparison):
    """A `Comparison` of the tree's leaves, each labelled by its path, such as "yes/no/yes"."""

    def __init__(self, decisions: Mapping[str, Review], runs: Mapping[Path, "Run"]) -> None:
        self._decisions, self._runs = decisions, runs
        leaves = sorted(
            (path for path in runs if self._is_leaf(path)),
            key=lambda p: list(map(list(decisions).index, p)),
        )
        super().__init__(runs[()], {"/".join(path): runs[path] for path in leaves})

    def evaluate(
        self, policies: Mapping[str, Review], score: Scorer, person: Gate | None = None
    ) -> "DataFrame":
        """Follow each policy down the tree. No agent runs, so this costs no model calls.

        Args:
            policies: Decisions or reviewers, by name. One that says `Pause()` asks a person.
            person: Decides then. By default, the person takes the branch that can score best.
        """
        return block(self.aevaluate(policies, score, person), "tree.aevaluate")

    async def aevaluate(
        self, policies: Mapping[str, Review], score: Scorer, person: Gate | None = None
    ) -> "DataFrame":
        """The async twin of `evaluate`."""
        import pandas as pd

        if unfinished := next(
            (label for label, run in self.items() if run._node.stop.pause == "approval"), None
        ):
            raise ValueError(
                f"The branch {unfinished!r} is still paused, and has no outcome. Explore deeper, "
                "or give then=."
            )
        scores = {
            p: await score_of(score, run) for p, run in self._runs.items() if self._is_leaf(p)
        }
        best = {path: -math.inf if found is None else found for path, found in scores.items()}
        for path in sorted(self._runs.keys() - best.keys(), key=len, reverse=True):
            best[path] = max(best[*path, label] for label in self._decisions)
        rows = {name: await self._follow(policy, person, best) for name, policy in policies.items()}
        columns = ["path", "status", "score", "pauses", "interruptions"]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="policy"), columns)

    async def _follow(
        self, policy: Review, person: Gate | None, best: Mapping[Path, float]
    ) -> tuple[Any, ...]:
        path: Path = ()
        asked = 0
        while not self._is_leaf(path):
            if (label := await self._choice(policy, path)) is None:
                asked += 1
                label = person and await self._choice(person, path)
            path = (*path, label or max(self._decisions, key=lambda way: best[*path, way]))
        score = best[path] if math.isfinite(best[path]) else math.nan
        return "/".join(path), self._runs[path].status.value, score, len(path), asked

    async def _choice(self, reviewer: Review, path: Path) -> str | None:
        """The branch that a reviewer's decisions stand for, or None if they ask for a person."""
        run = self._runs[path]
        config = next(iter(self.values())).conversation._agent()
        made = await _decisions(reviewer, config, run)
        if any(isinstance(decision, Pause) for decision in made):
            return None
        for label, explored in self._decisions.items():
            if made == await _decisions(explored, config, run):
                return label
        raise ValueError(
            f"At {'/'.join(path) or 'the first pause'}, {made!r} was not explored. The tree has: "
            f"{dict(self._decisions)!r}."
        )

    def _is_leaf(self, path: Path) -> bool:
        return (*path, next(iter(self._decisions))) not in self._runs


async def explore(
    origin: "Run",
    decisions: Mapping[str, Review],
    depth: int,
    agent: "Agent | None",
    then: Review | None,
) -> Exploration:
    """Level by level, so that each node of the tree is run once."""
    if not (
        isinstance(decisions, Mapping)
        and decisions
        and all(isinstance(k, str) and "/" not in k for k in decisions)
    ):
        raise ValueError(
            'explore needs decisions by label, with no "/": {"yes": Approve(), "no": Reject()}.'
        )
    check_count(depth, "depth")
    pauses.check_then(then)
    if len(decisions) ** min(depth, MAX_LEAVES) > MAX_LEAVES:
        raise ValueError(
            f"{len(decisions)} decisions to a depth of {depth} could make more branches than the "
            f"limit of {MAX_LEAVES:,}. Lower the depth, and answer later pauses with then=."
        )
    runs: dict[Path, Run] = {(): origin}

    async def grow(path: Path) -> None:
        labelled = {"/".join([*path, label]): decision for label, decision in decisions.items()}
        is_last = len(path) + 1 == depth
        arms = await runs[path].acompare(labelled, agent=agent, then=then if is_last else None)
        runs.update(
            {(*path, label): run for label, run in zip(decisions, arms.values(), strict=True)}
        )

    frontier: list[Path] = [()]
    while frontier and len(frontier[0]) < depth:
        await each(frontier, grow, max(1, _BRANCHES_AT_ONCE // len(decisions)))
        grown = [(*path, label) for path in frontier for label in decisions]
        frontier = [path for path in grown if runs[path]._node.stop.pause == "approval"]
    return Exploration(dict(decisions), runs)


async def _decisions(review: Any, config: Config, run: "Run") -> list[Any]:
    node = run._node
    waiting = list(pauses.waiters(config, node))
    if not pauses.is_reviewer(review):
        return list(review) if isinstance(review, list | tuple) else [review] * len(waiting)
    return [
        await gating.ask(
            w.config or config, w.batch, w.verdict, review, config.context(node, w.verdict.position)
        )
        for w in waiting
    ]
