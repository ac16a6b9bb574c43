"""What the fold lab shows of one slot, already as text, so that no view computes a value.

payloads.ts describes the fields of these records.
"""

from dataclasses import dataclass

from agentnb.analysis.orders import MODES, Landing, Lesson, Outcome, State
from agentnb.records.values.packing import pack, to_bytes
from agentnb.store.reading import words
from agentnb.widgets.fold_lab.python_line import fold_expression
from agentnb.widgets.fold_lab.reducers import offered_reducer

# With more orders or longer values than these, the orders that give one outcome share a cell.
_MAX_CELLS = 6
_MAX_CELL_CHARACTERS = 6


@dataclass(frozen=True)
class LabLane:
    """One call, and what it does to the slot."""

    call: str
    name: str
    failed: bool
    write: str = ""
    formula: str = ""
    after: str = ""
    overwritten: bool = False
    lost: bool = False
    error: str = ""


@dataclass(frozen=True)
class Cell:
    """One outcome, and the completion orders that give it."""

    value: str
    answer: int
    raised: bool
    orders: list[str]


@dataclass(frozen=True)
class Picture:
    start: str
    lanes: list[LabLane]
    result: str
    conflict: bool
    strip: dict[str, list[Cell]]
    python: str


def picture_of(lesson: Lesson, slot: str, mode: str, order: str) -> Picture:
    landings = {landing.call: landing for landing in lesson.landings(mode, order)}
    lanes = [_lane(lesson, slot, call, landings.get(call)) for call in lesson.calls]
    has_lost_write = any(lane.lost for lane in lanes)
    final_state = lesson.outcome(mode, order).state
    python = fold_expression(lesson, mode, order)
    if mode == "shared" and any(lane.overwritten or lane.error for lane in lanes):
        python += "  # without the writes that did not last"
    return Picture(
        start=_value_text(lesson.state, slot),
        lanes=lanes,
        result=_value_text(final_state, slot),
        conflict=has_lost_write and mode == "fold",
        strip=_strip(lesson, slot),
        python=python,
    )


def _lane(lesson: Lesson, slot: str, call: str, landing: Landing | None) -> LabLane:
    """Describe one call. `landing` is None if it fails, or if the fold stopped before it."""
    name = words.line(lesson.names[call], 60)
    if call in lesson.failing:
        return LabLane(call, name, failed=True)
    write = _value_text(lesson.writes[call], slot) if slot in lesson.writes[call] else ""
    if landing is not None and landing.error is not None:
        error = words.line(f"{type(landing.error).__name__}: {landing.error}")
        return LabLane(call, name, failed=False, write=write, error=error)
    if landing is None or not write:
        return LabLane(call, name, failed=False, write=write)
    reducer = offered_reducer(lesson.reducer(slot))
    formula = reducer.formula if reducer else "reduce({0}, {1})"
    return LabLane(
        call,
        name,
        failed=False,
        write=write,
        formula=formula.format(_value_text(landing.basis, slot), write),
        after=_value_text(landing.after, slot),
        overwritten=slot in landing.overwritten,
        lost=slot in landing.lost,
    )


def _strip(lesson: Lesson, slot: str) -> dict[str, list[Cell]]:
    """Return, for each mode, the outcome of every completion order."""
    answer_numbers: dict[tuple[bytes, bool], int] = {}

    def answer_number(outcome: Outcome) -> int:
        # Values are told apart by their bytes, since their text is cut.
        value = to_bytes(pack(outcome.state.get(slot), lesson.slots[slot].classes))
        return answer_numbers.setdefault((value, bool(outcome.raised)), len(answer_numbers))

    folded = lesson.outcome("fold", lesson.calls)
    answer_number(folded)  # first, so that the right answer is number 0
    orders = lesson.orders()
    has_cell_per_order = (
        len(orders) <= _MAX_CELLS and len(_value_text(folded.state, slot)) <= _MAX_CELL_CHARACTERS
    )

    strip = {}
    for mode in MODES:
        cells: dict[int | str, Cell] = {}
        for order in orders:
            outcome = lesson.outcome(mode, order)
            answer = answer_number(outcome)
            key = order if has_cell_per_order else answer
            if key not in cells:
                value = _value_text(outcome.state, slot)
                cells[key] = Cell(value, answer, bool(outcome.raised), [])
            cells[key].orders.append(order)
        strip[mode] = list(cells.values())
    return strip


def _value_text(state: State, slot: str) -> str:
    return words.value(state[slot]) if slot in state else "(none)"
