"""The rows of a forest plot, which the figure and the table of effects both read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from agentnb.analysis import results
from agentnb.analysis.intervals import Estimate
from agentnb.analysis.labels import keep_ends
from agentnb.experiments.studies import metrics
from agentnb.store.reading import words
from agentnb.store.samples import Sample


class ForestRow(NamedTuple):
    """One arm's mean score or effect. The figures are those of an `Estimate`."""

    arm: str
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0
    by_task: Sequence[float] = ()  # each task's own mean
    n_dropped: int = 0


class Forest(NamedTuple):
    """The rows of one plot.

    Attributes:
        versus: The baseline arm if the rows are effects, and None if they are mean scores.
        rows: One for each arm, other than the baseline.
        metric: What the rows measure, or None if the scores are plain numbers.
        note: Why a study with several arms has no effects.
    """

    versus: str | None
    rows: list[ForestRow]
    metric: str | None
    note: str = ""

    @property
    def measure(self) -> str:
        """What an axis calls the scores."""
        return "score" if self.metric is None else keep_ends(self.metric, 32)

    def figures(self, row: ForestRow) -> tuple[str, str]:
        """A row's mean and its interval as text, with as many decimals as every other row's."""
        if not row.n:
            return "no scores", ""
        sign = "" if self.versus is None else "+"
        spec = f"{sign}z{_number_format(self.rows)}"  # "z" shows a negative zero as zero

        def shown(number: float) -> str:
            return format(number, spec).replace("-", "\N{MINUS SIGN}")

        interval = "" if math.isnan(row.low) else f"[{shown(row.low)}, {shown(row.high)}]"
        return shown(row.mean), interval

    @property
    def basis(self) -> str:
        """How much the rows rest on, such as "30 paired repeats of 6 tasks"."""
        counts = {row.n for row in self.rows if row.n} or {0}
        up_to = "up to " if len(counts) > 1 else ""
        repeats = words.count(max(counts), "repeat" if self.versus is None else "paired repeat")
        tasks = words.count(max(len(row.by_task) for row in self.rows), "task")
        text = f"{up_to}{repeats} of {tasks}"
        if dropped := max(row.n_dropped for row in self.rows):
            text += f", {up_to}{dropped:,} dropped"
        return text


def effects(
    samples: Sequence[Sample], arms: Sequence[str], versus: str | None, metric: str | None
) -> Forest:
    """Each other arm against `versus`, or the means if no two arms were ever compared."""
    versus = results.baseline(arms, versus)
    scored = metrics.scored_by(samples, metric)
    rows = [_effect(scored, arm, versus) for arm in arms if arm != versus]
    if any(row.n for row in rows):
        return Forest(versus, rows, metric)
    forest = means(samples, arms, metric)
    if not rows or not any(row.n for row in forest.rows):
        return forest
    run = results.arms_run(samples, arms)
    if versus not in run:
        return forest._replace(note="The baseline has not been run, so there are no effects yet.")
    if len(run) == 1:
        return forest._replace(note="Only one arm has been run, so there are no effects yet.")
    return forest._replace(note="No repeat paused, so the arms were never compared.")


def means(samples: Sequence[Sample], arms: Sequence[str], metric: str | None) -> Forest:
    """Each arm's mean score."""
    run = results.arms_run(samples, arms)
    repeats = results.by_repeat(metrics.scored_by(samples, metric), run)
    rows = [
        _row(arm, repeats.mean(arm), repeats.scores[arm]) if arm in run else ForestRow(arm)
        for arm in arms
    ]
    return Forest(None, rows, metric)


def _number_format(rows: Sequence[ForestRow]) -> str:
    """A format with two or three digits, or more if the figures would read the same."""
    figures = [x for row in rows for x in (row.mean, row.low, row.high) if math.isfinite(x)]
    spans = [(row.low, row.high) for row in rows]
    spans.append((min(figures, default=0), max(figures, default=0)))
    widths = [high - low for low, high in spans if high > low and not math.isclose(low, high)]
    power = _power_of_ten(max(map(abs, figures), default=0) or 1)
    for_two_digits_of_width = max((1 - _power_of_ten(width) for width in widths), default=-power)
    if not -5 < power < 9:
        return f".{min(max(2, power + for_two_digits_of_width), 9)}e"
    decimals = 2 if power == -1 else max(0, 2 - power)  # 0.25, but 2.50, 25.0 and 0.0250
    return f",.{max(decimals, min(6, for_two_digits_of_width))}f"


def _power_of_ten(number: float) -> int:
    return math.floor(math.log10(number))


def _effect(samples: Sequence[Sample], arm: str, versus: str) -> ForestRow:
    repeats = results.by_repeat(samples, [arm, versus])
    if not repeats.paused:
        return ForestRow(arm)
    return _row(arm, repeats.effect(arm, versus), repeats.scores[arm] - repeats.scores[versus])


def _row(arm: str, estimate: Estimate, values: "pd.Series[float]") -> ForestRow:
    by_task = values.groupby("task").mean().tolist()
    return ForestRow(
        arm, estimate.mean, estimate.low, estimate.high, estimate.n, by_task, estimate.n_dropped
    )
