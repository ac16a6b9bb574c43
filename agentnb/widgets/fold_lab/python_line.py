"""The call of `fold` that gives the same result as the fold lab's picture."""

import ast

from agentnb.analysis.orders import Lesson, State
from agentnb.state.slots import Slot
from agentnb.widgets.fold_lab.reducers import offered_reducer

_MAX_LITERAL_LENGTH = 200


def counted_writes(lesson: Lesson, mode: str, order: str) -> list[State]:
    """Return the writes to give `fold`. Sharing the state amounts to dropping what did not last."""
    if mode == "fold":
        return [writes for call, writes in lesson.writes.items() if call not in lesson.failing]
    counted: list[State] = []
    for landing in sorted(lesson.landings(mode, order), key=lambda landing: landing.call):
        if landing.error is None:
            writes = lesson.writes[landing.call].items()
            counted.append(
                {name: value for name, value in writes if name not in landing.overwritten}
            )
    return counted


def fold_expression(lesson: Lesson, mode: str, order: str) -> str:
    """Write the call. An argument is spelled out if it can be, and otherwise read from `lab`."""
    state = _literal(lesson.state) or "lab.state"
    writes = _literal(counted_writes(lesson, mode, order)) or "lab.writes"
    slots = _slots_source(lesson) or "lab.slots"
    return f"fold({state}, {writes}, {slots})"


def _slots_source(lesson: Lesson) -> str | None:
    items = []
    for name, slot in lesson.slots.items():
        source = _slot_source(slot)
        if source is None:
            return None
        items.append(f"{name!r}: {source}")
    return "{" + ", ".join(items) + "}"


def _slot_source(slot: Slot) -> str | None:
    init = _literal(slot.init)
    reducer = offered_reducer(slot.reduce)
    if init is None or reducer is None or slot.type is not None:
        return None
    return f"Slot({init}, {reducer.source})"


def _literal(value: object) -> str | None:
    """Return a value's repr, if that is a short Python literal."""
    text = repr(value)
    if len(text) > _MAX_LITERAL_LENGTH:
        return None
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return None
    return text
