"""The fold lab: its settings, and what a click does to them."""

import operator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import traitlets

from agentnb.analysis.orders import MODES, Lesson, State, Writers, copy_of
from agentnb.records.values.frozen import EMPTY
from agentnb.state.slots import Slot, Slots
from agentnb.widgets.fold_lab.picture import Picture, picture_of
from agentnb.widgets.fold_lab.python_line import counted_writes
from agentnb.widgets.fold_lab.reducers import REDUCERS, ReduceFunction
from agentnb.widgets.fold_lab.static_forms import picture_forms
from agentnb.widgets.shared.markup import StaticForms
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests, RequestWidget

if TYPE_CHECKING:
    import pandas as pd

STEPS = ("snapshot", "map", "barrier", "fold")
# The slot comes first, because setting it resets the reducer.
_SETTINGS = ("slot", "reducer", "order", "failing", "mode", "step")


class FoldLab(RequestWidget):
    """One batch of calls to step through, to see why their writes are folded and not shared.

    Change the order in which the calls finish, make some fail, or choose another reducer, and see
    what the state becomes. With no arguments, three bookings add up the cost of a trip.

    Args:
        state: The state when the batch begins.
        writes: One to six calls, lettered from A, in a list or in a dict by name. Each is a dict
            of writes, or a function from the state to one.
        slots: The reducers, as `fold` takes them.
        **traits: The first value of any attribute below, or what ipywidgets takes.

    Attributes:
        order: The calls' letters in the order that they finish, such as "CAB".
        failing: The letters of the calls that fail.
        slot: The slot that the picture follows.
        reducer: That slot's reducer: "add", "max", "join", "none", or "own" for another it had.
        mode: "fold", or "shared" for shared mutable state.
        step: "snapshot", "map", "barrier" or "fold".

    Examples:
        >>> import operator
        >>> from agentnb import Slot
        >>> from agentnb.widgets import FoldLab
        >>> writes = [{"total": 1}, {"total": 10}]
        >>> lab = FoldLab({"total": 0}, writes, {"total": Slot(0, operator.add)})
        >>> lab.result["total"]  # end a cell with `lab` to show it
        11
        >>> lab.mode = "shared"
        >>> lab.order = "AB"
        >>> lab.result["total"]  # B stores last, and A's update is lost
        10
    """

    order = traitlets.Unicode()
    failing = traitlets.Unicode()
    slot = traitlets.Unicode()
    reducer = traitlets.Unicode()
    mode = traitlets.Enum(MODES, "fold")
    step = traitlets.Enum(STEPS, "snapshot")

    def __init__(
        self,
        state: State | None = None,
        writes: Writers | None = None,
        slots: Slots = EMPTY,
        **traits: Any,
    ) -> None:
        if state is None and writes is None and not slots:
            state = {"cost": 50}
            writes = {"flight": {"cost": 300}, "hotel": {"cost": 120}, "taxi": {"cost": 30}}
            slots = {"cost": Slot(50, operator.add)}
        self._given = Lesson.of(state or {}, writes or [], slots)
        written = (name for each_call in self._given.writes.values() for name in each_call)
        self._written_slots = list(dict.fromkeys(written))
        if not self._written_slots:
            raise ValueError('No call writes anything. Give one a write, such as {"total": 1}.')

        calls = self._given.calls
        # Finishing out of call order from the start shows that the fold does not follow it.
        settings = {"slot": self._written_slots[0], "order": calls[1:] + calls[0]}
        settings |= {name: traits.pop(name) for name in _SETTINGS if name in traits}
        super().__init__("fold-lab", **traits)
        for name, value in settings.items():
            setattr(self, name, value)
        self.observe(lambda change: self._refresh_views(), _SETTINGS)

    @property
    def state(self) -> State:
        """The state when the batch begins."""
        return copy_of(self._given.state, self.slots)

    @property
    def writes(self) -> list[State]:
        """The writes that count under these settings, so that `fold` gives `result`."""
        counted = counted_writes(self._lesson(), self.mode, self.order)
        return [copy_of(writes, self.slots) for writes in counted]

    @property
    def slots(self) -> Slots:
        """The slots, with the chosen reducer."""
        given = self._given.slots
        chosen = self._reducer_options()[self.reducer]
        return {**given, self.slot: replace(given.get(self.slot, Slot()), reduce=chosen)}

    @property
    def result(self) -> State:
        """The state after the batch, under these settings. It raises if the fold does."""
        lesson = self._lesson()
        for landing in lesson.landings(self.mode, self.order):
            if landing.error is not None and self.mode == "fold":
                raise landing.error
        return copy_of(lesson.outcome(self.mode, self.order).state, self.slots)

    def completion_orders(self) -> "pd.DataFrame":
        """Return the outcome of every order in each mode, with the chosen reducer and failures.

        The columns are those of `agentnb.analysis.completion_orders`.

        Examples:
            >>> from agentnb.widgets import FoldLab
            >>> outcomes = FoldLab().completion_orders()
            >>> outcomes.groupby("mode")["state.cost"].nunique().to_dict()
            {'fold': 1, 'shared': 3}
        """
        return self._lesson().frame()

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)!r}" for name in _SETTINGS)
        return f"FoldLab({settings})"

    def _lesson(self) -> Lesson:
        """Return the batch as it was given, with the chosen reducer and failures."""
        return replace(self._given, slots=self.slots, failing=self.failing)

    def _reducer_options(self) -> dict[str, ReduceFunction | None]:
        offered = {name: reducer.function for name, reducer in REDUCERS.items()}
        declared = self._given.reducer(self.slot)
        return offered if declared in offered.values() else {"own": declared, **offered}

    @traitlets.validate("order")
    def _check_order(self, proposal: traitlets.Bunch) -> str:
        order: str = proposal.value
        calls = self._given.calls
        if sorted(order) != list(calls):
            raise ValueError(f"order has each letter of {calls!r} once, unlike {order!r}.")
        return order

    @traitlets.validate("failing")
    def _check_failing(self, proposal: traitlets.Bunch) -> str:
        letters = "".join(sorted(set(proposal.value)))
        replace(self._given, failing=letters)  # raises for a letter that no call has
        return letters

    @traitlets.validate("slot", "reducer")
    def _check_choice(self, proposal: traitlets.Bunch) -> str:
        name = proposal.trait.name
        choice: str = proposal.value
        options = self._written_slots if name == "slot" else list(self._reducer_options())
        if choice not in options:
            raise ValueError(f"{name} is one of {options}, not {choice!r}.")
        return choice

    @traitlets.observe("slot")
    def _reset_reducer(self, change: traitlets.Bunch) -> None:
        declared = self._given.reducer(self.slot)
        options = self._reducer_options()
        self.reducer = next(name for name, function in options.items() if function == declared)

    def _requests(self) -> Requests:
        """Return the handler of each of `FoldLabRequests` in payloads.ts."""
        # Moves are relative and made here, so that quick clicks add up before the view has redrawn.
        return {
            "scene": self._scene,
            "set": self._set,
            "move": self._move,
            "toggleFailing": self._toggle_failing,
            "advance": self._advance,
        }

    def _set(self, setting: str, value: str) -> None:
        if setting not in _SETTINGS:
            raise ValueError(f"The settings are {list(_SETTINGS)}, and {setting!r} is not one.")
        setattr(self, setting, value)

    def _move(self, call: str, by: int) -> None:
        position = max(self.order.index(call) + by, 0)
        others = self.order.replace(call, "")
        self.order = others[:position] + call + others[position:]

    def _toggle_failing(self, call: str) -> None:
        self.failing = "".join(set(self.failing) ^ {call})

    def _advance(self, by: int) -> None:
        index = STEPS.index(self.step) + by
        self.step = STEPS[min(max(index, 0), len(STEPS) - 1)]

    def _scene(self) -> Json:
        """Return all that the view draws: the settings and the picture."""
        controls = {name: getattr(self, name) for name in _SETTINGS}
        controls |= {"slots": self._written_slots, "reducers": list(self._reducer_options())}
        return controls | {"picture": self._picture()}

    def _picture(self) -> Picture:
        return picture_of(self._lesson(), self.slot, self.mode, self.order)

    def _page(self, title: str) -> bytes:
        return self._drawn_page(title, {"scene": self._scene()})

    def _static(self) -> StaticForms:
        return picture_forms(self._picture(), self.slot, self.mode, self.order)
