"""Which decision mattered: each batch of a turn, decided again both ways."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from agentnb.api import upward
from agentnb.api.frame_display import without_maths
from agentnb.api.internals import checkpoint_of, node_of, required_config
from agentnb.api.run import Run
from agentnb.engine import pauses
from agentnb.engine.concurrency import for_each
from agentnb.engine.pauses import Policy
from agentnb.engine.sampling import one_of_many
from agentnb.experiments.as_before import AsBefore
from agentnb.experiments.outcomes import Scorer, score_of
from agentnb.records.checks import check_count
from agentnb.records.decisions import Approve, Decision, Reject
from agentnb.store.batch import Batch
from agentnb.store.decisions import decision_of
from agentnb.store.reading import words
from agentnb.store.reading.turns import turn_at

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass
class _Way:
    """One way to decide a batch, and how its tries came out."""

    decisions: list[Decision]
    scores: list[float] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # why each of the other tries has no score

    async def add(self, tried: Run, scorer: Scorer) -> None:
        stop = node_of(tried).stop
        if stop.pause_kind == "approval":
            raise ValueError(
                f"The try {tried.conversation.label!r} paused again, and has no outcome. "
                "Give a then= that decides every call, and never says Pause()."
            )
        score = await score_of(scorer, tried)
        if score is None:
            self.losses.append(stop.reason or "The scorer gave None.")
        else:
            self.scores.append(score)

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(map(words.decision, self.decisions)))


class _Rerun(NamedTuple):
    """A batch, tried as it was decided and the other way."""

    batch: Batch
    taken: _Way
    other: _Way


class _Row(NamedTuple):
    """The table's columns."""

    round: int
    calls: str
    taken: str
    other: str
    n: int
    score_taken: float
    score_other: float
    effect: float
    low: float
    high: float
    n_dropped: int
    mattered: bool


async def what_mattered(
    run: Run, score: Scorer, repeats: int, then: Policy | None, concurrency: int
) -> "DataFrame":
    """Rerun each batch of a finished turn both ways, and rank the batches by the effect."""
    check_count(repeats, "repeats")
    check_count(concurrency, "concurrency")
    pauses.check_then(then)
    if node_of(run).is_paused:
        raise ValueError("what_mattered needs a turn that has ended. For a pause, use compare.")
    turn = turn_at(checkpoint_of(run))
    reviewer = AsBefore(required_config(run.conversation), turn) if then is None else then
    batches = [round.batch for round in turn.rounds if round.batch and round.batch.verdicts]
    reruns = [await _rerun(run, batch, score, repeats, reviewer, concurrency) for batch in batches]
    _check_some_compared(reruns)
    return _table(reruns)


async def _rerun(
    run: Run, batch: Batch, score: Scorer, repeats: int, then: Policy, concurrency: int
) -> _Rerun:
    """Try a batch both ways. The way that was taken runs again, since its outcome may be luck."""
    taken = _Way(_decisions_taken(batch))
    other = _Way(_opposites(run, batch, taken.decisions))
    pause = run.rewind(batch.round, f"round {batch.round}")

    async def try_both(number: int) -> None:
        ways = {f"taken {number}": taken, f"other {number}": other}
        decisions = {label: way.decisions for label, way in ways.items()}
        with one_of_many(f"round {batch.round}/{number}"):
            arms = await pause.acompare(decisions, then=then, concurrency=concurrency)
            for label, way in ways.items():
                await way.add(arms[label], score)

    await for_each(range(repeats), try_both, max(1, concurrency // 2))
    return _Rerun(batch, taken, other)


def _decisions_taken(batch: Batch) -> list[Decision]:
    """How each call was decided. One that was never decided did not run, as if rejected."""
    verdicts = (batch.verdicts.get(position) for position in range(len(batch.calls)))
    return [
        decision_of(verdict) if verdict and verdict.decision != "pause" else Reject()
        for verdict in verdicts
    ]


def _opposites(run: Run, batch: Batch, taken: Sequence[Decision]) -> list[Decision]:
    """Reject what was approved and approve the rest, but for questions, which cannot be."""
    questions = {tool.name for tool in required_config(run.conversation).tools if tool.asks}
    return [
        Reject() if isinstance(decision, Approve) or call.name in questions else Approve()
        for call, decision in zip(batch.calls, taken, strict=True)
    ]


def _check_some_compared(reruns: Sequence[_Rerun]) -> None:
    if not reruns or any(rerun.taken.scores and rerun.other.scores for rerun in reruns):
        return
    losses = Counter(why for rerun in reruns for why in rerun.taken.losses + rerun.other.losses)
    [(commonest, count)] = losses.most_common(1)
    raise ValueError(
        f"No batch has a score both ways, so nothing was compared. {losses.total()} tries were "
        f"dropped, {count} of them for this reason: {commonest}"
    )


def _table(reruns: Sequence[_Rerun]) -> "DataFrame":
    """The rows that mattered come first, since a larger effect in another may be only noise."""
    import pandas as pd

    all_scores = [score for rerun in reruns for score in rerun.taken.scores + rerun.other.scores]
    rows = [_row(rerun, all_scores, len(reruns)) for rerun in reruns]
    return without_maths(pd.DataFrame(rows, columns=_Row._fields)).sort_values(
        ["mattered", "effect"], key=abs, ascending=False, ignore_index=True
    )


def _row(rerun: _Rerun, all_scores: list[float], n_rows: int) -> _Row:
    batch, taken, other = rerun
    scores = taken.scores + other.scores
    if not any(scores):  # zeros alone do not say how large a score can be
        scores = all_scores
    # Bonferroni's adjustment: the rows share one chance of blaming an idle decision.
    level = 1 - (1 - upward.LEVEL) / n_rows
    # Tries end in any order, and sorting keeps that out of the rounding.
    found = upward.difference(sorted(taken.scores), sorted(other.scores), scores, level=level)
    calls = ", ".join(words.call_at(batch, position) for position in range(len(batch.calls)))
    return _Row(
        round=batch.round,
        calls=words.cut(calls, 300),
        taken=str(taken),
        other=str(other),
        n=min(len(taken.scores), len(other.scores)),
        score_taken=found.first,
        score_other=found.second,
        effect=found.effect,
        low=found.low,
        high=found.high,
        n_dropped=len(taken.losses) + len(other.losses),
        mattered=found.low > 0 or found.high < 0,
    )
