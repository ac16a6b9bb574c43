"""One batch under every order in which its calls could finish, with no threads and no clock."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

from agentnb.api.frame_display import without_maths
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.packing import pack, same
from agentnb.state.files.tree import FileTree
from agentnb.state.fold import fold
from agentnb.state.slots import Slots

if TYPE_CHECKING:
    import pandas as pd

LETTERS = "ABCDEF"  # one for each call; a seventh would make 5,040 orders
MODES = ("shared", "fold")

State = Mapping[str, Any]
CallWrites = State | Callable[[State], State]  # one call's writes, or a function that makes them
Writers = Sequence[CallWrites] | Mapping[str, CallWrites]


def copy_of(values: State, slots: Slots) -> State:
    """Make a frozen copy of some slots' values, which shares nothing editable with them."""
    for name, value in values.items():
        if isinstance(value, FileTree):
            raise TypeError(
                f"Slot {name!r} holds a folder, and completion orders are shown only for plain "
                "values. Leave it out of the state, the writes and the slots. In a run, "
                "frames.writes shows which write to each path was overwritten."
            )
    return fold(values, [], slots)


class Landing(NamedTuple):
    """One call's writes reaching the state."""

    call: str
    basis: State  # what its reducers were given as the old values
    after: State
    error: Exception | None = None  # what a reducer raised, so that none of its writes landed
    overwritten: frozenset[str] = frozenset()  # the slots in which a later call overwrites it
    lost: frozenset[str] = frozenset()  # those of them in which that makes a difference


class Outcome(NamedTuple):
    """How a batch ends."""

    state: State
    lost: str  # the calls that lost a write
    raised: str  # the calls on whose writes a reducer raised


@dataclass(frozen=True)
class Lesson:
    """A batch whose calls have all read the state, and none has yet finished.

    Attributes:
        state: The state that they read.
        writes: What each call writes, by its letter, in call order.
        slots: The reducers.
        names: What each call is called, by its letter.
        failing: The letters of the calls that fail, and so write nothing.
    """

    state: State
    writes: Mapping[str, State]
    slots: Slots
    names: Mapping[str, str]
    failing: str = ""

    @classmethod
    def of(cls, state: State, writes: Writers, slots: Slots, failing: str = "") -> "Lesson":
        """Make a lesson from the arguments of `completion_orders`."""
        named = _named(writes)
        first_values = {name: slot.init for name, slot in slots.items()}
        snapshot = copy_of(first_values | dict(state), slots)
        written = {}
        names = {}
        for letter, (name, call) in named.items():
            values = call(copy_of(snapshot, slots)) if callable(call) else call
            written[letter] = copy_of(values, slots)
            names[letter] = name
        return cls(snapshot, written, slots, names, failing)

    def __post_init__(self) -> None:
        if not set(self.failing) <= set(self.calls):
            raise ValueError(f"failing takes letters of {self.calls!r}, not {self.failing!r}.")

    @property
    def calls(self) -> str:
        """The letters of the calls, in call order."""
        return "".join(self.writes)

    def orders(self) -> list[str]:
        """List every order in which the calls could finish, such as "BAC"."""
        return ["".join(order) for order in permutations(self.calls)]

    def landings(self, mode: str, order: str) -> list[Landing]:
        """Return each call's writes as they reach the state, if the calls finish in this order."""
        landings = list(self._land(mode, order))
        if mode == "fold" and any(landing.error for landing in landings):
            return landings  # the fold is undone, so nothing is overwritten
        for name in {name for writes in self.writes.values() for name in writes}:
            if mode == "fold" and self.reducer(name):
                continue
            writers = [
                each.call for each in landings if name in self.writes[each.call] and not each.error
            ]
            overwritten = writers[:-1]
            lost = self._losers(name, overwritten, landings)
            landings = [_marked(each, name, overwritten, lost) for each in landings]
        return landings

    def outcome(self, mode: str, order: str) -> Outcome:
        """Return how the batch ends. If a reducer raises in the fold, the state stays as it was."""
        landings = self.landings(mode, order)
        lost = "".join(sorted(landing.call for landing in landings if landing.lost))
        raised = "".join(sorted(landing.call for landing in landings if landing.error))
        if not landings or (raised and mode == "fold"):
            return Outcome(self.state, lost, raised)
        return Outcome(landings[-1].after, lost, raised)

    def reducer(self, name: str) -> Callable[[Any, Any], Any] | None:
        """Return a slot's reducer, or None if it takes each write as it is."""
        return self.slots[name].reduce if name in self.slots else None

    def frame(self) -> "pd.DataFrame":
        """Tabulate the outcome of every order in both modes."""
        import pandas as pd  # slow to import, and the fold lab needs none

        def row(mode: str, order: str) -> dict[str, Any]:
            state, lost, raised = self.outcome(mode, order)
            values = {f"state.{name}": value for name, value in copy_of(state, self.slots).items()}
            return {"mode": mode, "order": order, "lost": lost, "raised": raised, **values}

        frame = pd.DataFrame([row(mode, order) for mode in MODES for order in self.orders()])
        return without_maths(frame if any(frame["raised"]) else frame.drop(columns="raised"))

    def _land(self, mode: str, order: str) -> Iterator[Landing]:
        """Apply the writes. The modes differ in who goes next, and in which value it builds on."""
        shared = mode == "shared"
        state = self.state
        for call in order if shared else self.calls:
            if call in self.failing:
                continue
            basis = self.state if shared else state
            writes = self.writes[call]
            # One call at a time, so `fold` has no conflict to warn of. The empty writes before it
            # give it its true position, which an error names.
            padding: list[State] = [{}] * self.calls.index(call)
            try:
                folded = fold(basis, [*padding, writes], self.slots)
            except Exception as error:
                yield Landing(call, basis, state, error)
                if shared:
                    continue
                return
            state = {**state, **{name: folded[name] for name in writes}}
            yield Landing(call, basis, state)

    def _losers(self, name: str, overwritten: list[str], landings: list[Landing]) -> list[str]:
        """Return those overwritten calls whose writes to a slot are missed in its final value."""
        if not overwritten or self.reducer(name) is None:
            return overwritten
        final = landings[-1].after
        folded = self._fold_outcome
        if not folded.raised and self._agree_on(name, final, folded.state):
            return []
        missed = [call for call in overwritten if self._would_change(final, name, call)]
        return missed or overwritten

    @cached_property
    def _fold_outcome(self) -> Outcome:
        return self.outcome("fold", self.calls)

    def _would_change(self, state: State, name: str, call: str) -> bool:
        """Would a call's write still change a slot? Under max, a smaller one would not."""
        try:
            again = fold(state, [{name: self.writes[call][name]}], self.slots)
        except Exception:
            return True
        return not self._agree_on(name, state, again)

    def _agree_on(self, name: str, one: State, other: State) -> bool:
        classes = self.slots[name].classes
        return same(pack(one[name], classes), pack(other[name], classes))


def _marked(landing: Landing, name: str, overwritten: list[str], lost: list[str]) -> Landing:
    """Add a slot to those that a call had overwritten, and to those that it lost, if it did."""
    if landing.call in overwritten:
        landing = landing._replace(overwritten=landing.overwritten | {name})
    if landing.call in lost:
        landing = landing._replace(lost=landing.lost | {name})
    return landing


def completion_orders(
    state: State, writes: Writers, slots: Slots = EMPTY, *, failing: str = ""
) -> "pd.DataFrame":
    """Show how one batch would end, for each order in which its calls could finish.

    Every call reads the state before any finishes. In mode "shared", each then stores its own
    `reduce(what it read, write)` as it finishes. In mode "fold", the writes are folded in call
    order, as an agent's are.

    Args:
        state: The state when the batch begins.
        writes: One to six calls, lettered from A, in a list or in a dict by name. Each is a dict
            of writes, or a function from the state to one.
        slots: The reducers, as `fold` takes them.
        failing: The letters of the calls that fail, and so write nothing.

    Returns:
        A row for each `mode` and `order`, with the calls whose writes were `lost`, and a
        `state.NAME` column for each slot. If a reducer ever raises, `raised` says on whose writes.

    Examples:
        >>> import operator
        >>> from agentnb import Slot
        >>> from agentnb.analysis import completion_orders
        >>> slots = {"total": Slot(0, operator.add)}
        >>> completion_orders({"total": 10}, [{"total": 1}, {"total": 2}], slots)
             mode order lost  state.total
        0  shared    AB    A           12
        1  shared    BA    B           11
        2    fold    AB                13
        3    fold    BA                13
    """
    return Lesson.of(state, writes, slots, failing).frame()


def _named(writes: Writers) -> dict[str, tuple[str, CallWrites]]:
    """Check the calls, and return each one's name and the call itself, by its letter."""
    if not 1 <= len(writes) <= len(LETTERS):
        raise ValueError(
            f"Got {len(writes)} calls. Every completion order is tried, so pass 1 to "
            f"{len(LETTERS)}. For a larger batch, call fold itself."
        )
    if isinstance(writes, Mapping):
        pairs = [(str(name), call) for name, call in writes.items()]
    else:
        pairs = [(getattr(call, "__name__", "").removeprefix("<lambda>"), call) for call in writes]
    for _, call in pairs:
        if not (isinstance(call, Mapping) or callable(call)):
            raise TypeError(
                f"Each call is a dict of writes or a function of the state, not {call!r}. "
                'Pass, for example, [{"total": 1}, {"total": 2}].'
            )
    return dict(zip(LETTERS, pairs, strict=False))
