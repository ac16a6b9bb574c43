"""Model requests and calls against time. timeline_layout.py works out where each goes."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from agentnb.analysis.plots import style
from agentnb.analysis.plots.lettering import FONT_SIZE, FittedLabel, label_rows
from agentnb.analysis.plots.style import ACCENT, BAD, GOOD, GREY, MODEL, WAIT, Mark
from agentnb.analysis.plots.timeline_layout import Note, TimelineLayout, arms_of
from agentnb.analysis.subject import subject_of
from agentnb.store.nodes import ROOT

MAX_NOTES = 16  # over one arm

_MANY_MARKS = 40  # more are drawn smaller
_MANY_BARRIERS = 50  # with as many, every vertical line is drawn thinner
_POINTS_PER_TICK = 55

_BARS: dict[str, dict[str, Any]] = {
    "model": {"facecolor": "#c6c2e4", "edgecolor": MODEL},
    "model failed": {"facecolor": "white", "edgecolor": BAD, "hatch": "||||"},
    "discarded reply": {"facecolor": "white", "edgecolor": MODEL, "hatch": "\\" * 5},
    "ok": {"facecolor": GOOD, "edgecolor": GOOD},
    "error": {"facecolor": "white", "edgecolor": BAD, "hatch": "xxxxx"},
    "timeout": {"facecolor": "white", "edgecolor": WAIT, "hatch": "/////"},
    "cancelled": {"facecolor": "white", "edgecolor": GREY},
    "unknown": {"facecolor": "white", "edgecolor": GREY, "hatch": "...."},
    "waiting": {"facecolor": "white", "edgecolor": WAIT},  # its sub-agent has paused
    "running": {"facecolor": "white", "edgecolor": ACCENT, "hatch": "----"},
}
# A bar can be too short or too thin to show a hatch, so one that did not end well ends in a mark.
_END_MARKS = {
    "model failed": Mark("P", BAD),
    "discarded reply": Mark("d", MODEL, hollow=True),
    "error": Mark("X", BAD),
    "timeout": Mark(">", WAIT),
    "cancelled": style.STATUSES["cancelled"],
    "unknown": Mark("p", GREY, hollow=True),
    "running": style.STATUSES["running"],
}
_NEVER_RAN = {
    "rejected": Mark("v", BAD, hollow=True),
    "halted": Mark("H", BAD, hollow=True),
    "discarded": Mark("d", GREY, hollow=True),
    "replied": Mark("<", ACCENT, hollow=True),
    "waiting": Mark("D", WAIT, hollow=True, size=5.5),
    "error": Mark("X", BAD, hollow=True, size=8),
}
_NEVER_RAN_OTHERWISE = Mark("8", GREY, hollow=True)


def plot_timeline(x: object, ax: Axes | None = None) -> Axes:
    """Draw model requests, calls and barriers against time, with waits for people cut out.

    Each attempt of a call is a bar under its tool's name. A call that never ran is a hollow mark.

    Args:
        x: A Run, for its turn; a Conversation; or a Comparison or a list of runs, for each arm
            since the fork.
        ax: Where to draw. Without it, a new figure is sized to fit.

    Returns:
        The Axes. Save the plot with `ax.figure.savefig(path)`.

    Examples:
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> ax = plot_timeline(support_desk().run(COMPLAINT))
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['model', 'get_order', 'track_parcel', 'get_policy', 'refund']
    """
    subject = subject_of(x)
    arms = arms_of(subject)
    if not any(arm.rounds for arm in arms):
        return style.say_empty(ax or style.new_axes(1), "No model requests to show.")
    layout = TimelineLayout(arms)
    ax = ax or style.new_axes(min(1.1 + 0.19 * layout.height, 14))
    _set_up_axes(ax, layout, since_fork=subject.kind == "comparison" and arms[0].fork is not ROOT)
    left_out = _name_rows(ax, layout) + _write_notes(ax, layout.notes)
    if len(arms) < len(subject.focus):
        left_out.append(f"The first {len(arms)} of {len(subject.focus):,} arms.")
    scale = _scale_of_marks(layout)
    legend = [
        *_draw_bars(ax, layout, scale),
        *_draw_never_ran(ax, layout, scale),
        *_draw_rules(ax, layout),
    ]
    style.guides(ax, layout.band_edges, "band")
    style.legend(ax, legend, left_out)
    return ax


def _set_up_axes(ax: Axes, layout: TimelineLayout, *, since_fork: bool) -> None:
    width = layout.width or 1
    has_note_near_end = any(note.x > 0.85 * width for note in layout.notes)
    right = width * (1.16 if has_note_near_end else 1.02)
    ax.set(xlim=(-0.015 * width, right), ylim=(layout.height, 0))
    if layout.is_timed:
        label = "Seconds since the fork" if since_fork else "Seconds"
        if "wait" in layout.rules:
            label += ", waits cut out"
        ax.set_xlabel(label)
        ax.locator_params(axis="x", nbins=max(2, int(style.size_of(ax).width / _POINTS_PER_TICK)))
    else:
        ax.set_xlabel("Steps (not all times were recorded)")
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    style.frame(ax, "bottom")


def _name_rows(ax: Axes, layout: TimelineLayout) -> list[str]:
    """Name the arms, and then the rows that there is room for. Return a note of any left out."""
    titles = [(y, title) for y, title in layout.titles.items() if title]
    names = titles + layout.row_names
    line_height = 1.2 * FONT_SIZE * layout.height / style.size_of(ax).height  # in rows
    shown = _without_overlaps(names, line_height)
    label_rows(ax, shown, bold=layout.titles)
    return ["No room to name every row."] if len(shown) < len(names) else []


def _without_overlaps(names: Sequence[tuple[float, str]], gap: float) -> list[tuple[float, str]]:
    """Leave out each name that would be printed over an earlier one, and sort the rest by y."""
    kept: list[tuple[float, str]] = []
    for y, text in names:
        if all(abs(y - other) >= gap for other, _ in kept):
            kept.append((y, text))
    return sorted(kept)


def _write_notes(ax: Axes, notes: Sequence[Note]) -> list[str]:
    """Write each note in the room up to the next. If there are too many, return a note of that."""
    rows = [list(row) for _, row in groupby(notes, key=lambda note: note.y)]
    if any(len(row) > MAX_NOTES for row in rows):
        return ["No room to label the turns and waits."]
    _, right = ax.get_xlim()
    for row in rows:
        limits = [note.x for note in row[1:]] + [right]
        for note, limit in zip(row, limits, strict=True):
            FittedLabel(ax, note.text, x=note.x, limit=limit, y=note.y, color=note.colour)
    return []


def _scale_of_marks(layout: TimelineLayout) -> float:
    marks = sum(len(points) for kind, points in layout.bar_ends.items() if kind in _END_MARKS)
    marks += sum(map(len, layout.never_ran.values()))
    return 0.55 if marks > _MANY_MARKS else 1


def _draw_bars(ax: Axes, layout: TimelineLayout, scale: float) -> style.Legend:
    legend: list[tuple[Any, str]] = []
    for kind, look in _BARS.items():
        if kind not in layout.bars:
            continue
        bars = PolyCollection(layout.bars[kind], label=kind, linewidth=0.7, zorder=2, **look)
        ax.add_collection(bars, autolim=False)
        if kind not in _END_MARKS:
            legend.append((bars, kind))
            continue
        ends = style.marks(ax, layout.bar_ends[kind], _END_MARKS[kind], kind, scale)
        if not _END_MARKS[kind].hollow:  # in greyscale, red on green needs an outline
            ends.set(markeredgecolor="white", markeredgewidth=0.8 * scale, markersize=9 * scale)
        legend.append(((bars, ends), kind))
    return legend


def _draw_never_ran(ax: Axes, layout: TimelineLayout, scale: float) -> style.Legend:
    legend = []
    for outcome, points in layout.never_ran.items():
        mark = _NEVER_RAN.get(outcome, _NEVER_RAN_OTHERWISE)
        label = f"{outcome}, not run"
        legend.append((style.marks(ax, points, mark, label, scale), label))
    return legend


def _draw_rules(ax: Axes, layout: TimelineLayout) -> style.Legend:
    weight = 1 if len(layout.rules["barrier"]) < _MANY_BARRIERS else 0.25
    looks: dict[str, dict[str, Any]] = {
        "barrier": {"color": ax.xaxis.label.get_color(), "linewidth": 0.9 * weight},
        "fold": {"color": ACCENT, "linewidth": 1.4 * weight, "zorder": 3},
        "wait": {"color": WAIT, "linestyle": (0, (3, 1.5)), "linewidth": 1.4 * weight},
    }
    legend = []
    for kind, look in looks.items():
        if layout.rules[kind]:
            label = "fold after a call" if kind == "fold" else kind
            legend.append((style.lines(ax, layout.rules[kind], kind, **look), label))
    style.lines(ax, layout.rules["turn"], "turn", color=style.FAINT, linewidth=weight, zorder=0)
    return legend
