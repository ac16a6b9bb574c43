"""Exploration: every sequence of decisions from one pause, and reviewer policies scored on it."""

from __future__ import annotations  # so that help() shows types by their short names

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, mode
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from agentnb.api import upward
from agentnb.api.bridge import block
from agentnb.api.frame_display import without_maths
from agentnb.api.internals import checkpoint_of, node_of
from agentnb.api.run import Run
from agentnb.engine.config import Config
from agentnb.engine.pauses import PauseInReview, Policy, Review
from agentnb.engine.shared_verdicts import has_same_effect
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.decision_tree import Path, Tree, grow_trees, verdicts_at
from agentnb.experiments.outcomes import Scorer, score_of
from agentnb.experiments.stage import Stage
from agentnb.records.decisions import anonymous
from agentnb.store.calls import Attribution, Verdict
from agentnb.store.decisions import decision_of
from agentnb.store.reading.scopes import scopes_without_overlap

if TYPE_CHECKING:
    from pandas import DataFrame


class _Walk(NamedTuple):
    """Where a policy ended, and how often it asked a person on the way."""

    leaf: Path
    interruptions: int


class _Row(NamedTuple):
    """The columns of `evaluate`'s table."""

    path: str
    status: str
    score: float
    pauses: int
    interruptions: int
    later_pauses: int
    error: str | None


class Exploration(Comparison):
    """The tree that `run.explore` gives, as a `Comparison` of its leaves.

    Each leaf is labelled by the decisions that led to it, such as "yes/no/yes". With several
    repeats, that is followed by the repeat, as in "yes/no/yes #3".

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> paused = support_desk().run(COMPLAINT)
        >>> tree = paused.explore({"yes": Approve(), "no": Reject()}, depth=2, then=Reject())
        >>> table = tree.evaluate({"trusting": Approve()}, lambda run: run.state["refunded"])
        >>> table.loc["trusting", "path"]
        'yes'
    """

    def __init__(self, origin: Run, trees: Sequence[Tree], config: Config) -> None:
        self._trees = trees
        self._config = config
        leaves = {tree.label(path): tree.runs[path] for tree in trees for path in tree.leaves()}
        super().__init__(origin, leaves)

    @property
    def frames(self) -> upward.Frames:
        """What happened since the fork, as DataFrames. What leaves share is there once."""
        ends = map(checkpoint_of, self.values())
        return upward.Frames(scopes_without_overlap(ends, node_of(self.origin)))

    def evaluate(
        self, policies: Mapping[str, Review], score: Scorer, person: Review | None = None
    ) -> DataFrame:
        """Follow each policy down the tree. No agent runs, so this costs no model calls.

        With several repeats, each policy's row has its means, its commonest `path` and `status`,
        and `low`, `high`, `n` and `n_dropped` for the mean score.

        Args:
            policies: Decisions or reviewers, by name. One that says `Pause()` asks a person.
            score: `score(run)`, plain or async, gives a number or a bool for a leaf.
            person: A decision or a reviewer, for the calls on which a policy says `Pause()`.
                A policy that pauses needs one.
        """
        return block(self.aevaluate(policies, score, person), "tree.aevaluate")

    async def aevaluate(
        self, policies: Mapping[str, Review], score: Scorer, person: Review | None = None
    ) -> DataFrame:
        """The async version of `evaluate`."""
        import pandas as pd

        for label, run in self.items():
            if node_of(run).awaits_approval:
                raise ValueError(
                    f"The branch {label!r} is still paused, and has no outcome. Explore deeper, "
                    "or give then=."
                )
        by_repeat = [await self._evaluate(tree, policies, score, person) for tree in self._trees]
        index = pd.Index(list(policies), name="policy")
        if len(by_repeat) == 1:
            return without_maths(pd.DataFrame(by_repeat[0], index, _Row._fields))
        summed_up = [_summed_up(rows) for rows in zip(*by_repeat, strict=True)]
        return without_maths(pd.DataFrame(summed_up, index))

    async def _evaluate(
        self, tree: Tree, policies: Mapping[str, Review], score: Scorer, person: Review | None
    ) -> list[_Row]:
        with tree.as_sample():
            walks = [await self._follow(tree, *named, person) for named in policies.items()]
            reached = dict.fromkeys(walk.leaf for walk in walks)  # each is scored once
            scores = {leaf: await score_of(score, tree.runs[leaf]) for leaf in reached}
        return [_row(tree, walk, scores[walk.leaf]) for walk in walks]

    async def _follow(self, tree: Tree, name: str, policy: Review, person: Review | None) -> _Walk:
        """Walk down a tree. In `ctx.decisions`, the policy sees its own `by` and `data`."""
        path: Path = ()
        interruptions = 0
        own: dict[int, Attribution] = {}
        while path in tree.branches:
            pause = PauseInReview.for_fork(self._config, checkpoint_of(tree.runs[path]))
            pause = pause.as_seen_with(own)
            made = await verdicts_at(pause, policy)
            if any(verdict.decision == "pause" for verdict in made):
                interruptions += 1
                made = await _ask_person(name, person, pause, path, made)
            label = _branch_for(tree, name, path, made)
            for explored, verdict in zip(tree.branches[path][label], made, strict=True):
                own[explored.key] = verdict.attribution
            path = (*path, label)
        return _Walk(path, interruptions)


async def explore(
    origin: Run,
    decisions: Mapping[str, Review],
    depth: int,
    stage: Stage,
    then: Policy | None,
    repeats: int,
    concurrency: int,
) -> Exploration:
    """What `Run.explore` does."""
    trees = await grow_trees(origin, decisions, depth, stage, then, repeats, concurrency)
    return Exploration(origin, trees, stage.config)


async def _ask_person(
    name: str, person: Review | None, pause: PauseInReview, path: Path, made: list[Verdict]
) -> list[Verdict]:
    """Return a policy's verdicts, with the person's decision in place of each `Pause`."""
    if person is None:
        raise ValueError(
            f"The policy {name!r} asks a person at {_where(path)}. Give person=, a decision or "
            "a reviewer that answers as a person would."
        )
    paused = [index for index, verdict in enumerate(made) if verdict.decision == "pause"]
    answers = person if isinstance(person, Sequence) else [person] * len(paused)
    if len(answers) != len(paused):
        raise ValueError(
            f"{person!r:.100} does not fit a pause at which {len(paused)} calls wait for a person. "
            "Give one decision, a list with one for each call, or a reviewer."
        )
    decisions: list[Any] = [decision_of(verdict) for verdict in made]
    for index, answer in zip(paused, answers, strict=True):
        decisions[index] = answer
    answered = await verdicts_at(pause, decisions)
    if any(verdict.decision == "pause" for verdict in answered):
        raise ValueError(
            f"person= said Pause() at {_where(path)}, and there is nobody left to ask. "
            "Give a person who decides every call."
        )
    # The tree has one decision on each call, and the policy's memory is in its own data.
    return [replace(final, data=own.data) for final, own in zip(answered, made, strict=True)]


def _branch_for(tree: Tree, name: str, path: Path, made: list[Verdict]) -> str:
    """Return the label of the branch in which just these decisions were made."""
    explored = tree.branches[path]
    for label, verdicts in explored.items():
        if all(map(has_same_effect, verdicts, made)):
            return label
    shown = {label: _in_words(verdicts) for label, verdicts in explored.items()}
    raise ValueError(
        f"At {_where(path)}, the policy {name!r} leads to {_in_words(made)!r}, which was not "
        f"explored. The tree has: {shown!r}."
    )


def _row(tree: Tree, walk: _Walk, score: float | None) -> _Row:
    leaf = tree.runs[walk.leaf]
    last_fork = tree.runs[walk.leaf[:-1]]
    since_fork = node_of(leaf).since(node_of(last_fork))
    return _Row(
        path="/".join(walk.leaf),
        status=leaf.status.value,
        score=math.nan if score is None else score,
        pauses=len(walk.leaf),
        interruptions=walk.interruptions,
        later_pauses=sum(node.awaits_approval for node in since_fork),
        error=node_of(leaf).stop.reason if score is None else None,
    )


def _summed_up(rows: Sequence[_Row]) -> dict[str, object]:
    """Make one policy's row from those of its repeats."""
    scores = [row.score for row in rows if not math.isnan(row.score)]
    found = upward.estimate(scores, ["one task"] * len(scores), scores, paired=False)
    return {
        "path": mode(row.path for row in rows),
        "status": mode(row.status for row in rows),
        "score": found.mean,
        "pauses": fmean(row.pauses for row in rows),
        "interruptions": fmean(row.interruptions for row in rows),
        "later_pauses": fmean(row.later_pauses for row in rows),
        "error": next((row.error for row in rows if row.error), None),
        "low": found.low,
        "high": found.high,
        "n": len(scores),
        "n_dropped": len(rows) - len(scores),
    }


def _in_words(verdicts: Sequence[Verdict]) -> list[object]:
    return [anonymous(decision_of(verdict)) for verdict in verdicts]


def _where(path: Path) -> str:
    return "/".join(path) or "the first pause"
