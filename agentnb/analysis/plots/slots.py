"""One slot's value, round by round, on each branch."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from itertools import count, pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from agentnb.analysis.plots import style
from agentnb.analysis.plots.lettering import label_axis
from agentnb.analysis.plots.style import XY
from agentnb.analysis.subject import Subject, subject_of
from agentnb.records.values.copies import Held, hand_out
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.reading import words
from agentnb.store.reading.states import StateChanges

# Okabe and Ito's colours, each with a shape and a dash that survive greyscale.
_LOOKS: list[dict[str, Any]] = [
    {"color": "#0072b2", "marker": "o", "linestyle": "-"},
    {"color": "#d55e00", "marker": "s", "linestyle": (0, (4, 1.5))},
    {"color": "#009e73", "marker": "^", "linestyle": (0, (1, 1))},
    {"color": "#cc79a7", "marker": "D", "linestyle": (0, (5, 1, 1, 1))},
    {"color": "#000000", "marker": "v", "linestyle": (0, (2, 2))},
    {"color": "#e69f00", "marker": "P", "linestyle": (0, (7, 1.5))},
    {"color": "#56b4e9", "marker": "X", "linestyle": (0, (3, 1, 1, 1, 1, 1))},
    {"color": "#6b4c9a", "marker": "*", "linestyle": (0, (1, 2.5))},
]
_APART = 3.5  # points between lines that coincide


class _Paths(NamedTuple):
    """The lines to draw, as the ids of the state changes that they join."""

    shared: list[tuple[int, int]]  # each step that several branches took
    own: list[list[int]]  # each branch's own way, from the last of those


def plot_slots(
    x: object,
    slot: str | None = None,
    ax: Axes | None = None,
    *,
    value: Callable[[Any], float] | None = None,
) -> Axes:
    """Draw a slot from its first value on, with a point after each round and a line per branch.

    Args:
        x: A Run, a Conversation, a Comparison, a list of runs, or a Store.
        slot: Its name. It can be left out if only one slot holds numbers, or only one that does
            ever changes.
        ax: Where to draw. Without it, a new figure is made.
        value: Makes a number of the slot's value, such as `len`.

    Returns:
        The axes that it drew on.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> from agentnb import Approve, Reject
        >>> from agentnb.analysis import plot_slots
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> comparison = support_desk().run(COMPLAINT).compare(yes=Approve(), no=Reject())
        >>> ax = plot_slots(comparison, "refunded", ax=Figure().subplots())
        >>> ax.get_xlabel()
        'Rounds completed'
    """
    if isinstance(slot, Axes):
        raise TypeError("The second argument is the slot's name. Write plot_slots(x, ax=ax).")
    subject = subject_of(x)
    ends = _ends(subject)
    changes = StateChanges(end.node for end in ends)
    states = {id: change.node.state for id, change in changes.by_id.items()}
    slot = _choose_slot(slot, list(states.values()), any_type=value is not None)
    points = {
        id: (float(change.n_rounds), _number(slot, states[id], value))
        for id, change in changes.by_id.items()
    }
    shared, own = _split(changes)
    ax = ax or style.new_axes(3.4)
    stem = [[points[id] for id in step] for step in shared]
    paths = [[points[id] for id in path] for path in own]
    if len(ends) > len(_LOOKS):
        _draw_crowd(ax, stem, paths)
    else:
        _draw_each(ax, stem, paths, list(map(subject.label_of, ends)))
    _set_axes(ax, slot, value, [(x, y) for x, y in points.values() if math.isfinite(y)])
    return ax


def _ends(subject: Subject) -> Sequence[Checkpoint]:
    """Return the end of each line."""
    if subject.kind != "store":
        return subject.focus
    return subject.ends_of(subject.log.branches())


def _split(changes: StateChanges) -> _Paths:
    """Tell the steps that several branches took from those that only one did."""
    n_branches = Counter(changes.last_ids)  # that pass through each change
    for id, change in reversed(changes.by_id.items()):
        n_branches[change.previous] += n_branches[id]
    shared = [
        (change.previous, id)
        for id, change in changes.by_id.items()
        if change.previous is not None and n_branches[id] > 1
    ]
    own = []
    for last_id in changes.last_ids:
        path = []
        next_id = last_id
        while next_id is not None:
            path.append(next_id)
            if n_branches[next_id] > 1:
                break
            next_id = changes.by_id[next_id].previous
        own.append(path[::-1])
    return _Paths(shared, own)


def _choose_slot(slot: str | None, states: Sequence[Mapping[str, Held]], any_type: bool) -> str:
    """Check the slot that was named, or else find the only one that is worth drawing."""
    names = list(dict.fromkeys(name for state in states for name in state))
    if not names:
        raise ValueError("There are no slots to plot. Give the agent slots=, or write to one.")
    listed = f"The slots are {words.line(', '.join(map(repr, names)), 400)}."
    if slot is not None:
        if slot in names:
            return slot
        close = get_close_matches(str(slot), names, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"There is no slot {slot!r}.{hint} {listed}")
    values = {name: [state[name] for state in states if name in state] for name in names}
    drawable = [name for name in names if any_type or _are_numbers(values[name])]
    changing = [name for name in drawable if any(old != new for old, new in pairwise(values[name]))]
    for choices in (drawable, changing):
        if len(choices) == 1:
            return choices[0]
    if not drawable:
        raise ValueError(f"No slot holds numbers. Name one, and give value=, such as len. {listed}")
    raise ValueError(f"Say which slot to plot, as in plot_slots(x, {drawable[0]!r}). {listed}")


def _are_numbers(values: Sequence[Held]) -> bool:
    """Whether there is some number among these, and nothing else but None."""
    known = [value for value in values if value is not None]
    return bool(known) and all(map(_is_number, known))


def _is_number(item: object) -> bool:
    return isinstance(item, Real | Decimal | numpy.bool_)


def _number(slot: str, state: Mapping[str, Held], value: Callable[[Any], float] | None) -> float:
    """Return the number to draw. It is NaN, which leaves a gap, if the slot is absent or None."""
    item = hand_out(state[slot]) if slot in state else None
    number = value(item) if value and item is not None else item
    if number is None:
        return math.nan
    if _is_number(number):
        return float(number)
    if value:
        raise TypeError(
            f"value= gave {words.value(number, 60)} for {slot!r}. It must give a number."
        )
    raise TypeError(
        f"Slot {slot!r} holds {words.value(item, 60)}, which is not a number. "
        f"Say how to make one, as in plot_slots(x, {slot!r}, value=len)."
    )


def _draw_each(
    ax: Axes, stem: Sequence[list[XY]], paths: Sequence[list[XY]], labels: Sequence[str]
) -> None:
    """Draw the shared steps in grey, and each branch in a look of its own."""
    key: list[tuple[Any, str]] = []
    if stem:
        stem_lines = style.lines(ax, stem, "shared", color=style.FAINT, linewidth=3)
        key.append((stem_lines, "shared"))
    shifts = _shifts(paths)
    for path, label, look, shift in zip(paths, labels, _LOOKS, shifts, strict=False):
        moved = offset_copy(ax.transData, ax.figure.figure, 0, shift * _APART, "points")
        (line,) = ax.plot([x for x, _ in path], [y for _, y in path], transform=moved, **look)
        line.set(label=label, linewidth=1.5, markersize=5.5, clip_on=False, in_layout=False)
        line.set(markeredgecolor="white", markeredgewidth=0.4, markevery=1 + len(path) // 30)
        if len(path) == 1:  # it stands where others set off, so it goes around their markers
            line.set(markersize=10, markerfacecolor="none", markeredgecolor=look["color"])
            line.set(markeredgewidth=1.2, linestyle="")
        key.append((line, label))
    if len(paths) > 1:
        notes = ["Lines that coincide are drawn slightly apart."] if any(shifts) else []
        style.legend(ax, key, notes)


def _shifts(paths: Sequence[list[XY]]) -> list[int]:
    """Shift each line by the fewest tracks at which it hides no step or end of an earlier one."""
    shifts: list[int] = []
    earlier_parts: list[set[object]] = []
    for path in paths:
        parts: set[object] = {(start, end) for start, end in pairwise(path) if start != end}
        parts.update(path[-1:])
        taken = {shift for shift, other in zip(shifts, earlier_parts, strict=True) if parts & other}
        nearest_first = (shift for distance in count() for shift in (distance, -distance))
        shifts.append(next(shift for shift in nearest_first if shift not in taken))
        earlier_parts.append(parts)
    return shifts


def _draw_crowd(ax: Axes, stem: Sequence[list[XY]], paths: Sequence[list[XY]]) -> None:
    """Draw more branches than can be told apart: faint, and darker where they coincide."""
    alpha = max(0.04, min(0.5, 10 / len(paths)))
    if stem:
        style.lines(ax, stem, "shared", color=style.FAINT, linewidth=2)
    drawn = [path for path in paths if path]
    style.lines(ax, drawn, "branches", color=style.ACCENT, alpha=alpha)
    ends = style.marks(ax, [path[-1] for path in drawn], style.Mark("o", style.ACCENT), "ends", 0.5)
    ends.set_alpha(max(alpha, 0.3))
    style.legend(ax, [], [f"{len(paths):,} branches, too many to name. A dot ends each."])


def _set_axes(ax: Axes, slot: str, value: object, points: Sequence[XY]) -> None:
    """Set the labels, the ticks and the limits."""
    function = getattr(value, "__name__", "")
    label_axis(ax.yaxis, f"{function}({slot})" if function.isidentifier() else slot, 40)
    ax.set_xlabel("Rounds completed")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if all(y.is_integer() for _, y in points):
        steps = [1, 2, 5, 10]
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=steps))
    ax.update_datalim(points)  # a shifted line does not count by itself
    ax.margins(0.04, 0.1)
    style.frame(ax, "left", "bottom")
