"""Slots, and the fold that turns a batch's writes into the next state."""

import operator
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, Literal, NamedTuple

from agentnb.core.errors import UnstorableError, WriteConflict
from agentnb.core.hints import slip_for
from agentnb.core.log.entries import Initial, Step
from agentnb.core.text import add_note
from agentnb.core.values.drafts import diff_draft
from agentnb.core.values.frozen import EMPTY, FrozenDict, FrozenList
from agentnb.core.values.merging import Claims
from agentnb.core.values.objects import Classes, classes_in
from agentnb.core.values.packing import is_text, pack, to_bytes
from agentnb.core.values.patches import MISSING, Patch, appending, apply, diff
from agentnb.core.values.snapshot import Held, Named, hand_out, hand_out_each


@dataclass(frozen=True, eq=False)
class Slot:
    """A named place in the state.

    Args:
        init: The first value. It is copied, so later edits to it change nothing.
        reduce: `reduce(old, write)` gives the new value. Without one, the last writer wins.
        scope: "turn" restarts from `init` each turn; "conversation" lives on, and forks.
        type: A hint that names the dataclasses, pydantic models and enums the slot may hold.
    """

    init: Any = None
    reduce: Callable[[Any, Any], Any] | None = None
    scope: Literal["turn", "conversation"] = "turn"
    type: Any = None
    classes: Classes = field(init=False, repr=False)
    initial: Initial = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.scope not in ("turn", "conversation"):
            raise ValueError(f'A slot\'s scope is "turn" or "conversation", not {self.scope!r}.')
        if self.reduce is not None and (
            not callable(self.reduce) or iscoroutinefunction(self.reduce)
        ):
            raise TypeError(f"A reducer is a plain function of (old, write), not {self.reduce!r}.")
        object.__setattr__(self, "classes", classes_in(self.type))
        object.__setattr__(self, "initial", self.first(self.init))
        object.__setattr__(self, "init", hand_out(self.initial.value, self.classes))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.init, self.reduce, self.scope, self.type)

    def _definition(self) -> object:
        return self.initial.digest, self.reduce, self.scope

    def first(self, value: Any) -> Initial:
        return Initial(to_bytes(pack(value, self.classes)))


Slots = Mapping[str, Slot]
_UNDECLARED = Slot()
_FEW = 8


def fold(
    state: Mapping[str, Any], writes: Sequence[Mapping[str, Any]], slots: Slots = EMPTY
) -> Mapping[str, Any]:
    """Apply a batch's writes, in order, and return the new state. Nothing passed in is changed.

    >>> fold({"total": 1}, [{"total": 2}, {"total": 3}], {"total": Slot(0, operator.add)})
    {'total': 6}
    """
    if isinstance(writes, Mapping):
        raise TypeError("writes is a list with one dict for each call. Pass [writes].")
    before, *batch = [
        {name: apply(MISSING, patch) for name, patch in describe(values, EMPTY, slots).items()}
        for values in (state, *writes)
    ]
    after = {step.slot: value for step, value in fold_steps(before, batch, slots)}
    return expose(FrozenDict(before | after), slots)


class Drafted(NamedTuple):
    """A write that is folded as its difference from the snapshot."""

    patch: Patch


def fold_steps(
    snapshot: Mapping[str, Held],
    writes: Sequence[Mapping[str, Held]],
    slots: Slots,
    *,
    warn: bool = True,
) -> Iterator[tuple[Step, Held]]:
    """The fold, one write at a time: each step for the log, with the slot's value after it."""
    state = dict(snapshot)
    claims: dict[str, Claims] = defaultdict(Claims)
    for position, call_writes in enumerate(writes):
        for name, value in call_writes.items():
            slot, claimed = slots.get(name, _UNDECLARED), claims[name]
            if type(value) is Drafted:
                patch, overwrote = claimed.rebase(
                    position, value.patch, snapshot[name], state[name]
                )
                step, state[name] = (
                    Step(position, name, True, patch, overwrote),
                    apply(state[name], patch),
                )
            elif slot.reduce is None:
                step, state[name] = (
                    Step(position, name, False, None, claimed.replace(position)),
                    value,
                )
            else:
                old = state.get(name, slot.initial.value)
                patch = _reduce(slot, old, value, f"slot {name!r}, on the write of call {position}")
                claimed.note(position, patch, old)
                step, state[name] = Step(position, name, True, patch), apply(old, patch)
            yield step, state[name]
    for name, claimed in claims.items() if warn else ():
        _warn_of_conflicts(name, claimed.conflicts)
        if name not in snapshot and name not in slots:
            _warn_if_misspelt(name, slots)


def _reduce(slot: Slot, old: Held, value: Held, where: str) -> Patch:
    assert slot.reduce is not None
    if slot.reduce is operator.add and old and type(old) is type(value) is FrozenList:
        return appending(old, value)
    try:
        new = slot.reduce(hand_out(old, slot.classes), hand_out(value, slot.classes))
        return diff(old, new, slot.classes)
    except Exception as error:
        add_note(error, f"In the reducer of {where}.")
        raise


def describe(
    writes: Mapping[str, Any], snapshot: Mapping[str, Held], slots: Slots
) -> dict[str, Patch]:
    """Capture writes as they are now, each as its difference from the snapshot."""
    if not isinstance(writes, Mapping) or not all(map(is_text, writes)):
        raise UnstorableError("writes must be a dict of slot name to value.")
    patches = {}
    for name, value in writes.items():
        try:
            old, slot = snapshot.get(name, MISSING), slots.get(name, _UNDECLARED)
            # A few items for a reducer are no new version of a long slot, so it is not searched.
            is_few = slot.reduce and type(value) is list and len(value) <= _FEW
            patches[name] = diff_draft(MISSING if is_few else old, value, slot.classes)
        except UnstorableError as error:
            raise UnstorableError(f"Cannot write to slot {name!r}. {error}") from None
    return patches


def classes_of(slots: Slots, name: str) -> Classes:
    return slots.get(name, _UNDECLARED).classes


def expose(state: FrozenDict, slots: Slots) -> Mapping[str, Any]:
    """Hand a state to one reader."""
    view = hand_out_each(state, partial(classes_of, slots))
    return Named(state) if view is state else view


def _warn_of_conflicts(name: str, paths: Sequence[tuple[Any, ...]]) -> None:
    if paths:
        place = f"slot {name!r}" + "".join(f"[{key!r}]" for key in paths[0])
        advice = "" if paths[0] else " To combine them, declare Slot(init, reduce)."
        message = (
            f"Several calls of one batch wrote {place}, so only the last write is kept.{advice}"
        )
        warnings.warn(message, WriteConflict, stacklevel=4)


def _warn_if_misspelt(name: str, slots: Slots) -> None:
    if meant := slip_for(name, slots):
        message = (
            f"A write makes the new slot {name!r}. Did you mean {meant!r}? If not, declare "
            f"{name!r} in slots=."
        )
        warnings.warn(message, stacklevel=4)
