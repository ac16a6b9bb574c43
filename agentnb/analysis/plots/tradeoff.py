"""Two of a study's metrics against each other, with a point for each arm."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes

from agentnb.analysis import results
from agentnb.analysis.labels import shortened
from agentnb.analysis.plots import forest, style
from agentnb.analysis.plots.forest import Forest
from agentnb.analysis.plots.lettering import label_axis
from agentnb.analysis.plots.point_labels import PointLabels
from agentnb.analysis.plots.style import XY, Mark
from agentnb.experiments.studies import caveats, metrics
from agentnb.experiments.studies.saved import SavedStudy, results_of
from agentnb.store.samples import Sample

HEIGHT = 4.6  # inches
_LABEL_WIDTH = 36  # letters
_LABEL_LINES = 4


def plot_tradeoff(
    study: SavedStudy,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
    *,
    connect: bool = True,
) -> Axes:
    """Draw each arm as a labelled point at its means of two metrics, with 95% intervals on both.

    Args:
        study: A Study whose scores are dicts, or what `store.study(name)` returns for one.
        x: The metric across. The default is the study's first, other than `y`.
        y: The metric upwards. The default is the study's first, other than `x`.
        ax: Where to draw. Without it, there is a new figure.
        connect: Whether to join the arms in the order that they were given. That makes a curve
            of arms that are steps of one setting, such as a monitor's threshold.

    Returns:
        The Axes. Save the plot with `ax.figure.savefig(path)`.

    Examples:
        >>> from agentnb import Approve, Reject, Study
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> def score(run):
        ...     return {"refunded": run.state["refunded"], "messages": len(run.messages)}
        >>> arms = {"yes": Approve(), "no": Reject()}
        >>> study = Study(support_desk(), [COMPLAINT], arms, score=score, repeats=5).run()
        >>> ax = plot_tradeoff(study, x="messages", y="refunded")
        >>> [label.get_text() for label in ax.texts]
        ['yes', 'no']
    """
    samples = results_of(study).samples()
    x, y = _axis_metrics(samples, study.arms, x, y)
    across = forest.means(samples, study.arms, x)
    upwards = forest.means(samples, study.arms, y)
    return draw(across, upwards, ax or style.new_axes(HEIGHT), connect=connect)


def _axis_metrics(
    samples: Sequence[Sample], arms: Sequence[str], x: str | None, y: str | None
) -> tuple[str, str]:
    """Check the two metrics, and fill in one that is not given."""
    results.check_ready(samples, arms)
    if all(sample.score is None for sample in samples):
        raise ValueError(f"No sample has a score. {caveats.commonest_loss(samples)}")
    names = metrics.names_in(samples)
    if len(names) < 2:
        has = f"only {names[0]!r}" if names else "none"
        raise ValueError(
            f"A trade-off is between two metrics, and the study has {has}. Have score= return a "
            "dict of numbers, and call run(resume=True)."
        )
    for given in (x, y):
        metrics.chosen(samples, given)
    if x is not None and x == y:
        raise ValueError(f"x and y are both {x!r}. Name two metrics.")
    unused = (name for name in names if name not in (x, y))
    across = x or next(unused)
    upwards = y or next(unused)
    return across, upwards


def draw(across: Forest, upwards: Forest, ax: Axes, *, connect: bool = True) -> Axes:
    """Draw the arms that have been run at their means of two metrics."""
    across = across._replace(rows=[row for row in across.rows if row.n])
    upwards = upwards._replace(rows=[row for row in upwards.rows if row.n])
    if not (across.rows and upwards.rows):
        return style.say_empty(ax, "No repeat has a value in every arm, for one of the metrics.")
    points = [(x.mean, y.mean) for x, y in zip(across.rows, upwards.rows, strict=True)]
    spans = _spans(across, upwards)
    steps = list(pairwise(points)) if connect and len(set(points)) > 2 else []
    legend = _draw_estimates(ax, points, spans)
    if steps:
        curve = style.lines(ax, steps, "curve", color=style.GREY, linestyle=style.DASHED, zorder=3)
        legend = [*legend, (curve, "the arms, in order")]
    PointLabels(ax, _labels([row.arm for row in across.rows], points), [*spans, *steps])
    ax.margins(0.1)
    style.frame(ax, "bottom", "left")
    label_axis(ax.xaxis, f"Mean {across.measure}")
    label_axis(ax.yaxis, f"Mean {upwards.measure}")
    style.legend(ax, legend, notes=_bases(across, upwards), drop=34)
    return ax


def _spans(across: Forest, upwards: Forest) -> list[list[XY]]:
    """The ends of each interval. Arms that coincide have theirs drawn once."""
    spans = []
    for x, y in zip(across.rows, upwards.rows, strict=True):
        if not math.isnan(x.low):
            spans.append(((x.low, y.mean), (x.high, y.mean)))
        if not math.isnan(y.low):
            spans.append(((x.mean, y.low), (x.mean, y.high)))
    return [list(span) for span in dict.fromkeys(spans)]


def _draw_estimates(ax: Axes, points: Sequence[XY], spans: Sequence[Sequence[XY]]) -> style.Legend:
    intervals = style.lines(ax, spans, "interval", color=style.ACCENT, alpha=0.45, linewidth=1.2)
    means = style.marks(ax, points, Mark("o", style.ACCENT, size=6), "mean")
    if not spans:
        return [(means, "mean")]
    both: Any = (intervals, means)  # a legend draws a tuple's handles over one another
    return [(both, "mean, with its 95% intervals")]


def _labels(arms: Sequence[str], points: Sequence[XY]) -> dict[XY, list[str]]:
    """The lines of each point's label. Arms that coincide share one."""
    arms_at: dict[XY, list[str]] = defaultdict(list)
    short = shortened(arms, 32)
    for arm, point in zip(arms, points, strict=True):
        arms_at[point].append(short[arm])
    return {
        point: textwrap.wrap(
            " = ".join(names), _LABEL_WIDTH, max_lines=_LABEL_LINES, placeholder=" …"
        )
        for point, names in arms_at.items()
    }


def _bases(across: Forest, upwards: Forest) -> list[str]:
    """Say how much the points rest on, for each axis if they differ."""
    if across.basis == upwards.basis:
        return [f"{across.basis}."]
    return [f"Across: {across.basis}.", f"Upwards: {upwards.basis}."]
