"""A study's effects, as a forest plot."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from agentnb.analysis.labels import keep_ends
from agentnb.analysis.plots import style
from agentnb.analysis.plots.forest import Forest, ForestRow, effects
from agentnb.analysis.plots.lettering import FONT_SIZE, label_axis, label_rows
from agentnb.analysis.plots.style import XY, Mark
from agentnb.experiments.studies import metrics
from agentnb.experiments.studies.saved import SavedStudy, results_of

_MANY_DOTS = 300  # more are drawn fainter, and as one image in a vector file
_BINS = 60  # across the plot; tasks that share one are stacked

# A stack of dots, in rows.
_STACK_OFFSET = 0.22  # below its row's interval
_STACK_HEIGHT = 0.44
_DOT_SPACING = 0.11


def plot_effects(
    study: SavedStudy,
    versus: str | None = None,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
) -> Axes:
    """Draw each arm's paired effect on the score, with its 95% interval and a dot for each task.

    With one arm, or if no repeat paused, there is no effect to draw, so it draws the mean scores.

    Args:
        study: A Study that has been run, or what `store.study(name)` returns.
        versus: The baseline arm. The default is the first.
        ax: Where to draw. Without it, a new figure is sized to fit.
        metric: Which metric, if the study has several.

    Returns:
        The Axes. Save the plot with `ax.figure.savefig(path)`.

    Examples:
        >>> from agentnb.examples import refund_study
        >>> ax = plot_effects(refund_study().run(), versus="silent")
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['silent', 'approve', 'reason']
    """
    results = results_of(study)
    if isinstance(versus, Axes):
        raise TypeError("The second argument is the baseline. Write plot_effects(study, ax=ax).")
    samples = results.samples()
    forest = effects(samples, study.arms, versus, metrics.the_one(samples, metric))
    return draw(forest, ax or style.new_axes(height(forest)))


def height(forest: Forest) -> float:
    """The height that a figure of these rows needs, in inches."""
    rows = len(forest.rows)
    if forest.versus is not None:
        rows += 1
    # Rows get closer once they would take 6 inches, until their labels are about to touch.
    return 1.15 + max(min(0.42 * rows, 6), 0.18 * rows)


def draw(forest: Forest, ax: Axes) -> Axes:
    """Draw the rows from the top down, under the baseline if there is one."""
    if not any(row.n for row in forest.rows):
        return style.say_empty(ax, "No repeat has a score in every arm.")
    first_y = 0 if forest.versus is None else 1
    rows = dict(enumerate(forest.rows, first_y))
    legend = [*_draw_estimates(ax, rows), *_draw_tasks(ax, rows)]
    names = [(y, row.arm) for y, row in rows.items()]
    figures = [(y, "  ".join(forest.figures(row))) for y, row in rows.items()]
    if forest.versus is None:
        label_axis(ax.xaxis, f"Mean {forest.measure}")
    else:
        _draw_baseline(ax, forest.versus, forest.measure)
        names.insert(0, (0, forest.versus))
        figures.insert(0, (0, "baseline"))
    _set_up_axes(ax, names, figures)
    basis = forest.basis[0].upper() + forest.basis[1:]
    style.legend(ax, legend, notes=[f"{basis}. {forest.note}".strip()], drop=34)
    return ax


def _draw_baseline(ax: Axes, versus: str, measure: str) -> None:
    ax.axvline(0, color=style.GREY, linewidth=0.9, linestyle=style.DASHED, label="zero")
    style.marks(ax, [(0, 0)], Mark("s", style.GREY, hollow=True, size=6), "baseline")
    label_axis(ax.xaxis, f"Difference in {measure} from “{keep_ends(versus, 32)}”", 90)


def _draw_estimates(ax: Axes, rows: dict[int, ForestRow]) -> style.Legend:
    """Draw each row's mean and its interval. `rows` are by their y."""
    spans = [[(row.low, y), (row.high, y)] for y, row in rows.items() if not math.isnan(row.low)]
    intervals = style.lines(ax, spans, "interval", color=style.ACCENT, linewidth=2, zorder=3)
    points = [(row.mean, y) for y, row in rows.items() if row.n]
    means = style.marks(ax, points, Mark("s", style.ACCENT), "mean")
    if not spans:
        return [(means, "mean")]
    both: Any = (intervals, means)  # a legend draws a tuple's handles over one another
    return [(both, "mean, with its 95% interval")]


def _draw_tasks(ax: Axes, rows: dict[int, ForestRow]) -> style.Legend:
    """Draw a dot for each task, unless there is only one, whose dot would repeat the mean."""
    if all(len(row.by_task) < 2 for row in rows.values()):
        return []
    values = [value for row in rows.values() for value in row.by_task]
    bin_width = (max(values) - min(values)) / _BINS or 1
    points: list[XY] = []
    for y, row in rows.items():
        points += _stacked(row.by_task, y, bin_width)
    is_crowded = len(points) > _MANY_DOTS
    dots = style.marks(ax, points, Mark("o", style.GREY, size=2.5 if is_crowded else 4), "task")
    dots.set(alpha=0.3 if is_crowded else 0.6, markeredgewidth=0, zorder=2, rasterized=is_crowded)
    return [(dots, "one task")]


def _stacked(values: Sequence[float], y: int, bin_width: float) -> Iterator[XY]:
    """Where one row's dots go. Those that tie are stacked, so that they can be counted."""
    bins = [round(value / bin_width) for value in values]
    tallest = max(Counter(bins).values(), default=1)
    spacing = min(_DOT_SPACING, _STACK_HEIGHT / tallest)
    stacked_in: Counter[int] = Counter()
    for value, bin in zip(values, bins, strict=True):
        yield value, y + _STACK_OFFSET + spacing * stacked_in[bin]
        stacked_in[bin] += 1


def _set_up_axes(ax: Axes, names: list[tuple[int, str]], figures: list[tuple[int, str]]) -> None:
    """Write each row's name on its left and its figures on its right, with a guide between."""
    ax.margins(x=0.06)
    ax.set_ylim(len(names) - 0.25, -0.5)
    style.frame(ax, "bottom")
    for label in label_rows(ax, names):
        label.set_fontsize(FONT_SIZE + 1)
    for y, text in figures:
        ax.annotate(
            text,
            xy=(1, y),
            xycoords=("axes fraction", "data"),
            xytext=(8, 0),
            textcoords="offset points",
            va="center",
            size=FONT_SIZE + 1,
        )
    limits = ax.get_xlim()
    style.guides(ax, [y for y, _ in names], "guide")
    ax.set_xlim(limits)  # which the guides must not widen
