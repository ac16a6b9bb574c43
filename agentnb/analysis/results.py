"""A study's samples as tables. This needs only what a store holds, and none of the study's code."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from agentnb.analysis.intervals import LEVEL, Estimate, estimate
from agentnb.analysis.intervals.significance import ALPHA, holm, p_value
from agentnb.analysis.tables import Columns, column
from agentnb.api.frame_display import without_maths
from agentnb.experiments.studies import caveats, metrics
from agentnb.records.hints import hint
from agentnb.store.samples import STARTED, Design, Sample, ended

_COLUMNS = {
    "task": str,
    "repeat": int,
    "arm": str,
    "paused": bool,
    "status": str,
    "score": float | None,
    "error": str | None,
    "conversation": str | None,
    "tool_errors": int | None,
    "run": int | None,
}


class Repeats(NamedTuple):
    """The repeats in which each of some arms has a score."""

    scores: pd.DataFrame  # a row for each (task, repeat), and a column for each arm
    paused: int  # in how many the arms could differ: they paused, or an arm has its own agent
    dropped: int  # how many others are left out, because some arm has no score

    def mean(self, arm: str) -> Estimate:
        """Estimate one arm's mean score. An arm that is not among these has none."""
        if arm not in self.scores:
            no_scores = self.scores.iloc[:0].reindex(columns=[arm])
            return Repeats(no_scores, paused=0, dropped=0).mean(arm)
        return self._estimate(self.scores[arm], LEVEL, paired=False)

    def effect(self, arm: str, versus: str, level: float = LEVEL) -> Estimate:
        """Estimate the mean of one arm's score less another's, repeat by repeat."""
        return self._estimate(self.scores[arm] - self.scores[versus], level, paired=True)

    def _estimate(self, values: "pd.Series[float]", level: float, *, paired: bool) -> Estimate:
        tasks = self.scores.index.get_level_values("task")
        found = estimate(values, tasks, self.scores.to_numpy(), paired=paired, level=level)
        return found._replace(n_dropped=self.dropped)


def samples_frame(samples: Sequence[Sample]) -> pd.DataFrame:
    """Make `frames.samples`, which has one row for each sample."""
    columns: Columns = {}
    for name, kind in _COLUMNS.items():
        if name == "score":
            columns |= _score_columns(samples)
        else:
            columns[name] = column([getattr(sample, name) for sample in samples], kind)
    seconds = pd.Series([sample.finished_at for sample in samples], dtype=float)
    frame = without_maths(pd.DataFrame(columns))
    return frame.assign(finished_at=pd.to_datetime(seconds, unit="s", utc=True))


def _score_columns(samples: Sequence[Sample]) -> Columns:
    """Make `score` for plain numbers, and `score.NAME` for each metric."""
    names = metrics.names_in(samples)
    plain = [None if isinstance(sample.score, dict) else sample.score for sample in samples]
    columns = {}
    if not names or any(score is not None for score in plain):
        columns["score"] = column(plain, float | None)
    for name in names:
        values = [metrics.value_of(sample, name) for sample in samples]
        columns[f"score.{name}"] = column(values, float | None)
    return columns


def summary(samples: Sequence[Sample], design: Design, metric: str | None = None) -> pd.DataFrame:
    """Tabulate each arm's mean over the repeats that the arms run all have, and its failures."""
    names = metrics.chosen(samples, metric)
    return _stacked({name: _means(metrics.scored_by(samples, name), design) for name in names})


def _means(samples: Sequence[Sample], design: Design) -> pd.DataFrame:
    repeats = by_repeat(samples, arms_run(samples, design.arms))
    rows = []
    for arm in design.arms:
        found = repeats.mean(arm)
        own = [sample for sample in ended(samples) if sample.arm == arm]
        rows.append(
            {
                "mean": found.mean,
                "low": found.low,
                "high": found.high,
                "n": found.n,
                "n_tasks": found.n_tasks,
                "n_paused": repeats.paused if own else 0,
                "n_dropped": found.n_dropped,
                "n_lost": sum(sample.error is not None for sample in own),
                "n_truncated": sum(sample.status in caveats.TRUNCATED for sample in own),
                "n_tool_errors": sum(sample.tool_errors or 0 for sample in own),
                "n_not_run": len(design.tasks) * design.repeats - len(own),
            }
        )
    return without_maths(pd.DataFrame(rows, pd.Index(design.arms, name="arm")))


def effect(
    samples: Sequence[Sample], arms: Sequence[str], arm: str, versus: str, metric: str | None
) -> Estimate:
    """Estimate the paired difference between two arms. Raise if they were never compared."""
    scored = metrics.scored_by(samples, metrics.the_one(samples, metric))
    return compared(scored, arms, arm, versus).effect(arm, versus)


def effects(
    samples: Sequence[Sample], arms: Sequence[str], versus: str | None, metric: str | None
) -> pd.DataFrame:
    """Tabulate every other arm's effect, and adjust the p-values for the whole table."""
    versus = baseline(arms, versus)
    others = other_arms(arms, versus)
    by_metric = {name: metrics.scored_by(samples, name) for name in metrics.chosen(samples, metric)}
    table = _stacked({name: _tests(scored, others, versus) for name, scored in by_metric.items()})
    if not table["n"].any():
        first = next(iter(by_metric.values()))
        raise ValueError(_why_not_compared(first, others[0], versus))
    table["p_holm"] = holm(table["p"].tolist())
    table["significant"] = table["p_holm"] < ALPHA
    return table


def _tests(samples: Sequence[Sample], arms: Sequence[str], versus: str) -> pd.DataFrame:
    """Tabulate these arms' effects. One that was never compared with the baseline has NaNs."""
    rows = []
    for arm in arms:
        repeats = by_repeat(samples, [arm, versus])
        if not repeats.paused:
            repeats = repeats._replace(scores=repeats.scores.iloc[:0])
        found = repeats.effect(arm, versus)
        rows.append(
            {
                "n": found.n,
                "n_tasks": found.n_tasks,
                "n_dropped": found.n_dropped,
                "effect": found.mean,
                "low": found.low,
                "high": found.high,
                "p": p_value(partial(repeats.effect, arm, versus)),
            }
        )
    return without_maths(pd.DataFrame(rows, pd.Index(arms, name="arm")))


def _stacked(by_metric: Mapping[str | None, pd.DataFrame]) -> pd.DataFrame:
    """Join each metric's table into one, by metric and arm. A lone table stays by arm."""
    if len(by_metric) == 1:
        return next(iter(by_metric.values()))
    return pd.concat(by_metric, names=["metric"])


def compared(samples: Sequence[Sample], arms: Sequence[str], arm: str, versus: str) -> Repeats:
    """Pair up two arms' samples. Raise if the arms were never compared."""
    check_arm(arm, arms)
    check_arm(versus, arms)
    if arm == versus:
        raise ValueError("An effect is the difference between two arms. Name two.")
    repeats = by_repeat(samples, [arm, versus])
    if not repeats.paused:
        raise ValueError(_why_not_compared(samples, arm, versus))
    return repeats


def baseline(arms: Sequence[str], versus: str | None) -> str:
    """Return the arm that the others are compared with: `versus`, or by default the first."""
    if versus is None:
        return arms[0]
    check_arm(versus, arms)
    return versus


def other_arms(arms: Sequence[str], versus: str) -> list[str]:
    """List the arms besides the baseline. Raise if there are none."""
    if len(arms) == 1:
        raise ValueError(
            f"An effect is the difference between two arms, and the study has only {versus!r}. "
            "For its mean, see summary()."
        )
    return [arm for arm in arms if arm != versus]


def check_arm(name: str, arms: Sequence[str]) -> None:
    """Raise ValueError unless some arm has this label."""
    if name not in arms:
        raise ValueError(f"No arm is labelled {name!r}. {hint(name, arms)}")


def by_repeat(samples: Sequence[Sample], arms: Sequence[str]) -> Repeats:
    """Pair up these arms' samples. Raise if any is still paused, or has not been scored."""
    check_ready(samples, arms)
    repeats: dict[tuple[str, int], dict[str, Sample]] = defaultdict(dict)
    for sample in samples:
        if sample.arm in arms:
            repeats[sample.task, sample.repeat][sample.arm] = sample
    complete = {}
    dropped = 0
    for task_and_repeat, by_arm in repeats.items():
        if any(sample.score is None for sample in by_arm.values()):
            dropped += 1
        elif len(by_arm) == len(arms):
            complete[task_and_repeat] = [by_arm[arm] for arm in arms]
    index = pd.MultiIndex.from_tuples(list(complete), names=["task", "repeat"])
    scores = [[sample.score for sample in row] for row in complete.values()]
    paused = sum(any(map(_was_tried, row)) for row in complete.values())
    return Repeats(pd.DataFrame(scores, index, list(arms), float), paused, dropped)


def arms_run(samples: Sequence[Sample], arms: Sequence[str]) -> list[str]:
    """List the arms of which any sample has ended. The means do not wait for the others."""
    run = {sample.arm for sample in ended(samples)}
    return [arm for arm in arms if arm in run]


def _was_tried(sample: Sample) -> bool:
    return sample.paused or sample.own_agent


def check_ready(samples: Sequence[Sample], arms: Sequence[str]) -> None:
    """Raise ValueError if there are no samples, or one of these arms' is paused or unscored."""
    if not ended(samples):
        raise ValueError(
            "The study has no samples yet. Call run() first, or read saved ones with "
            "store.study(name)."
        )
    for sample in samples:
        if sample.arm in arms:
            _check_scored(sample)


def _check_scored(sample: Sample) -> None:
    if sample.error is not None or sample.status == STARTED:
        return
    if sample.status == "paused":
        raise ValueError(
            f"Arm {sample.arm!r} paused again in task {sample.task!r}, and has no outcome. To "
            "measure the effect of one decision, give the study then=, which answers every later "
            "pause alike in all arms, and call run(resume=True). To measure the effect of a "
            "reviewer over the whole episode, make each arm an Arm(policy=reviewer), and call "
            "run(restart=True). If the arm has either, that said Pause(), as a ModelReviewer does "
            "when it is unsure: give it on_unclear=, or have it decide every call."
        )
    if sample.scorer is None:
        raise ValueError(
            "Some samples have no scores. Give the study score=, a function of a Run, and call "
            "run(resume=True)."
        )


def _why_not_compared(every_sample: Sequence[Sample], arm: str, versus: str) -> str:
    repeats = by_repeat(every_sample, [arm, versus])
    samples = [sample for sample in every_sample if sample.arm in (arm, versus)]
    never = "so the arms were never compared."
    if repeats.dropped and repeats.scores.empty:
        return (
            f"All {repeats.dropped:,} repeats were lost, {never} {caveats.commonest_loss(samples)}"
        )
    if repeats.dropped:
        return (
            f"{repeats.dropped:,} repeats were lost and none of the others paused, {never} "
            + caveats.commonest_loss(samples)
        )
    if repeats.scores.empty:
        return f"No repeat has been run in both arms, {never} Call run(resume=True)."
    return f"No repeat paused, {never} See frames.samples, and check the gate."
