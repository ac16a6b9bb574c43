"""The rows of a forest plot, which the figure and the table of effects both read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from agentnb.analysis import results, words
from agentnb.core.log.samples import Sample


class Row(NamedTuple):
    arm: str
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    n: int = 0
    by_task: Sequence[float] = ()


class Forest(NamedTuple):
    versus: str | None  # None: the rows are mean scores
    rows: list[Row]
    note: str = ""  # why several arms have no effects

    def figures(self, row: Row) -> tuple[str, str]:
        """A row's mean and its interval as text, with as many decimals as every other row's."""
        if not row.n:
            return "no scores", ""
        form, sign = _number_format(self.rows), "+" * (self.versus is not None)
        mean, low, high = (
            format(x, f"{sign}z{form}").replace("-", "\N{MINUS SIGN}")
            for x in (row.mean, row.low, row.high)
        )
        return mean, "" if math.isnan(row.low) else f"[{low}, {high}]"

    @property
    def basis(self) -> str:
        """How much the rows rest on, such as "30 paired repeats of 6 tasks"."""
        counts = sorted({row.n for row in self.rows})
        repeats = words.count(counts[-1], "repeat" if self.versus is None else "paired repeat")
        tasks = words.count(max(len(row.by_task) for row in self.rows), "task")
        return f"{'up to ' * (len(counts) > 1)}{repeats} of {tasks}"


def effects(samples: Sequence[Sample], arms: Sequence[str], versus: str | None) -> Forest:
    """Each other arm against `versus`, or the means if no two arms were ever compared."""
    versus = baseline(arms, versus)
    rows = [_effect(samples, arms, arm, versus) for arm in arms if arm != versus]
    if any(row.n for row in rows):
        return Forest(versus, rows)
    found = means(samples, results.summary(samples, arms))
    never_paused = bool(rows) and found.rows[0].n > 0
    return found._replace(note="No repeat paused, so the arms were never compared." * never_paused)


def means(samples: Sequence[Sample], summary: pd.DataFrame) -> Forest:
    by_task = results.by_repeat(samples, list(summary.index))[0].groupby("task").mean()
    columns = (summary[name].tolist() for name in ("mean", "low", "high", "n"))
    rows = zip(summary.index, *columns, strict=True)
    return Forest(None, [Row._make((*row, by_task[row[0]].tolist())) for row in rows])


def baseline(arms: Sequence[str], versus: str | None) -> str:
    if versus is None:
        return arms[0]
    results.check_arm(versus, arms)
    return versus


def _number_format(rows: Sequence[Row]) -> str:
    """Two or three digits, and more where an interval's ends would otherwise read the same."""
    sizes = [abs(x) for row in rows for x in (row.mean, row.low, row.high) if math.isfinite(x)]
    power = math.floor(math.log10(max(sizes, default=0) or 1))
    if not -5 < power < 9:
        return ".2e"
    widths = [row.high - row.low for row in rows if row.high > row.low]
    needed = [min(6, 1 - math.floor(math.log10(width))) for width in widths]
    return f",.{max(0, 2 if power == -1 else 2 - power, *needed)}f"


def _effect(samples: Sequence[Sample], arms: Sequence[str], arm: str, versus: str) -> Row:
    scores, paused, _ = results.by_repeat(samples, [arm, versus])
    if not paused:
        return Row(arm)
    found = results.effect(samples, arms, arm, versus)
    by_task = (scores[arm] - scores[versus]).groupby("task").mean()
    return Row(arm, found.mean, found.low, found.high, found.n, by_task.tolist())
