"""What the plots share: colours, the shape of each status, the frame and the legend."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from agentnb.analysis.plots.lettering import FONT_SIZE, literal

GOOD = "#1a7f55"  # green
WAIT = "#a96500"  # amber
BAD = "#c73a3a"  # red
ACCENT = "#2563c9"  # blue
MODEL = "#8d86c9"  # violet
GREY = "#6b7280"
FAINT = "#c4c8cf"

DASHED = (0, (4, 2))
WIDTH = 7.0  # inches: the two columns of a paper

_POINTS_PER_INCH = 72
# The width of a legend's entry, in multiples of the font size.
_HANDLE_WIDTH = 3.7
_LETTER_WIDTH = 0.52

XY = tuple[float, float]
Legend = Sequence[tuple[Artist, str]]  # each entry's handle and its label


class Mark(NamedTuple):
    """How a point is drawn. `shape` is one of matplotlib's markers, and `size` is in points."""

    shape: str
    colour: str
    hollow: bool = False
    size: float = 7


class Size(NamedTuple):
    """A size in points."""

    width: float
    height: float


STATUSES = {
    "start": Mark("o", GREY, size=3.5),
    "completed": Mark("o", GOOD),
    "ended": Mark("o", GREY),
    "paused": Mark("D", WAIT, size=6),
    "error": Mark("X", BAD, size=8),
    "invalid": Mark("X", BAD, size=8),
    "blocked": Mark("X", BAD, size=8),
    "cancelled": Mark("s", GREY, hollow=True, size=6),
    "max_rounds": Mark("^", WAIT),
    "max_events": Mark("^", WAIT),
    "max_turns": Mark("^", WAIT),
    "timeout": Mark("X", BAD, size=8),
    "running": Mark("o", ACCENT, hollow=True),
    "new": Mark("o", GREY, hollow=True),
}


def new_axes(height: float) -> Axes:
    """The Axes of a new figure, of the usual width and this height in inches."""
    # Imported here, as it is slow and picks a backend, which a caller with an `ax` may not want.
    from matplotlib import pyplot

    _, ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained")
    return ax


def size_of(ax: Axes) -> Size:
    """How much room there is to draw in."""
    dpi = ax.figure.dpi
    return Size(ax.bbox.width * _POINTS_PER_INCH / dpi, ax.bbox.height * _POINTS_PER_INCH / dpi)


def frame(ax: Axes, *sides: str) -> None:
    """Keep only the spines on these sides, and set the size of the axes' text."""
    for side, spine in ax.spines.items():
        spine.set_visible(side in sides)
    ax.tick_params(labelsize=FONT_SIZE)
    ax.xaxis.label.set_fontsize(FONT_SIZE + 1)
    ax.yaxis.label.set_fontsize(FONT_SIZE + 1)


def marks(ax: Axes, points: Sequence[XY], mark: Mark, label: str, scale: float = 1) -> Line2D:
    """Draw a mark at each point, as one artist."""
    xs, ys = zip(*points, strict=True)
    (drawn,) = ax.plot(xs, ys, label=label, linestyle="", zorder=4)
    drawn.set(marker=mark.shape, markersize=mark.size * scale, color=mark.colour, clip_on=False)
    drawn.set_markerfacecolor("white" if mark.hollow else mark.colour)
    drawn.set_markeredgewidth(scale * (1.2 if mark.hollow else 0.3))
    return drawn


def lines(ax: Axes, paths: Sequence[Sequence[XY]], label: str, **look: Any) -> LineCollection:
    """Draw many lines as one artist, which is what keeps a large plot quick."""
    look = {"linewidth": 1, "zorder": 1} | look
    drawn = LineCollection(paths, label=label, **look)
    ax.add_collection(drawn)
    return drawn


def guides(ax: Axes, ys: Sequence[float], label: str) -> None:
    """Draw a faint line right across the plot at each y, behind everything else."""
    paths = [[(0, y), (1, y)] for y in ys]
    transform = ax.get_yaxis_transform()
    lines(ax, paths, label, color=FAINT, transform=transform, linewidth=0.4, zorder=0)


def legend(ax: Axes, entries: Legend, notes: Sequence[str] = (), drop: float = 32) -> None:
    """Put a legend `drop` points below the axes, with any notes on what was left out above it."""
    if not entries and not notes:
        return
    labels = [literal(label, 40) for _, label in entries]
    box = ax.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),  # set below, since matplotlib drops labels that start with "_"
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        ncols=_columns_that_fit([label["text"] for label in labels], size_of(ax).width),
        title="\n".join(notes),
        title_fontproperties={"size": FONT_SIZE, "style": "italic"},
        fontsize=FONT_SIZE,
        frameon=False,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.5,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(**label)


def _columns_that_fit(labels: Sequence[str], width: float) -> int:
    """How many columns a legend can have, even if each is as wide as one of the longest labels."""
    widths = [FONT_SIZE * (_HANDLE_WIDTH + _LETTER_WIDTH * len(label)) for label in labels]
    totals = accumulate(sorted(widths, reverse=True))
    return max(1, sum(total <= width for total in totals))


def say_empty(ax: Axes, text: str) -> Axes:
    """Write why there is nothing to draw, in place of a plot."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)
    ax.set_axis_off()
    return ax
