"""The versions of a conversation's state, each worked out from the log when it is read.

Keeping every version of a slot that grows would take memory in the square of its length. So a
version is only a change to its parent, and its state is replayed from the nearest one at hand.
Those at hand are the few that were read last, and the *kept* ones. A version's state is kept when
the work since the last kept one is in proportion to the memory that keeping it takes. Memory then
grows as the log does, and no replay takes much longer than copying the containers that it changes.
"""

import weakref
from collections import deque
from collections.abc import Collection, Mapping
from typing import Any

from agentnb.records.errors import StoreError
from agentnb.records.values.fresh import Fresh
from agentnb.records.values.frozen import FrozenDict
from agentnb.records.values.held import Held
from agentnb.records.values.named_values import hand_out_each
from agentnb.state.patches import MISSING, Cost, Editor, Patch, Put, apply
from agentnb.store.entries import Barrier, BatchSuspended, CallFolded, FirstValues

_RECENT = 4  # states that a family of branches remembers besides the kept ones
_ITEMS_PER_STEP = 16  # one step of a fold is worth this many items, built or kept

_Fold = Barrier | BatchSuspended | CallFolded
_Change = FirstValues | _Fold | frozenset[str]  # the last is the slots to keep


class _State(FrozenDict):
    """The held value of each slot, and what it took to replay that since the last kept state."""

    __slots__ = ("__weakref__", "steps", "widest")
    steps: int  # of the folds that were replayed
    widest: int  # the most items in any container that they changed


class Version:
    """The state after one change to it. Entries that change nothing share their version.

    Attributes:
        parent: The version before the change.
        change: What was done to the parent's state.
        kept: Its state, if that is one of those that are kept.
        recent: The states that were read last, in a queue that all related versions share.
    """

    __slots__ = ("_last_read", "_slots", "change", "kept", "parent", "recent")

    def __init__(self, parent: "Version | None", change: _Change, slots: frozenset[str]) -> None:
        self.parent = parent or self
        self.change = change
        self._slots = slots
        self.kept: _State | None = None
        self._last_read: weakref.ref[_State] | None = None
        if parent is None or parent is NO_SLOTS:
            self.recent: deque[_State] = deque(maxlen=_RECENT)
        else:
            self.recent = parent.recent

    def with_first_values(self, first: FirstValues) -> "Version":
        """Return the version in which slots have taken their first values."""
        if not first.values:
            return self
        return Version(self, first, self._slots_plus(first.values))

    def folded(self, fold: _Fold) -> "Version":
        """Return the version after the writes of a batch, or of one call."""
        if not fold.steps:
            return self
        return Version(self, fold, self._slots_plus([step.slot for step in fold.steps]))

    def keeping(self, slots: frozenset[str]) -> "Version":
        """Return the version with only these slots."""
        return self if self._slots <= slots else Version(self, slots, self._slots & slots)

    def writes(self, patches: Mapping[str, Patch]) -> Any:
        """Make the `writes` of a message, for a call that had this version as its snapshot."""
        return _Writes(self, patches)

    @property
    def state(self) -> Mapping[str, Held]:
        """The held value of each slot."""
        state = self._at_hand()
        return self._replayed() if state is None else state

    def _replayed(self) -> _State:
        """Work out the state from the nearest earlier one at hand."""
        later = []
        version = self
        while (state := version._at_hand()) is None:
            later.append(version)
            version = version.parent
        replay = _Replay(state)
        for version in reversed(later):
            replay.apply(version.change)
            if replay.is_worth_keeping:
                version.kept = replay.state_to_keep()
        if self.kept is not None:
            return self.kept
        state = replay.state()
        self.recent.append(state)
        self._last_read = weakref.ref(state)
        return state

    def _at_hand(self) -> _State | None:
        """Return the state if it was kept or read lately, and so needs no replay."""
        if self.kept is not None:
            return self.kept
        state = self._last_read() if self._last_read else None
        if state is not None and self.recent[-1] is not state:  # it has been read once more
            self.recent.append(state)
        return state

    def _slots_plus(self, slots: Collection[str]) -> frozenset[str]:
        return self._slots if self._slots.issuperset(slots) else self._slots.union(slots)


class _Replay:
    """Takes a state through changes, in place, and counts what that costs."""

    def __init__(self, start: _State) -> None:
        self._values: dict[str, Held] = dict(start)  # out of date where there is an editor
        self._editors: dict[str, Editor] = {}
        self._steps = start.steps
        self._cost = Cost(widest=start.widest)

    def apply(self, change: _Change) -> None:
        self._steps += 1
        if isinstance(change, frozenset):
            for slot in self._values.keys() - change:
                del self._values[slot]
                self._editors.pop(slot, None)
        elif isinstance(change, FirstValues):
            for slot, first_value in change.values.items():
                self._values[slot] = first_value.value
                self._editors.pop(slot, None)
        else:
            self._steps += len(change.steps)
            self._fold(change)

    @property
    def is_worth_keeping(self) -> bool:
        return self._work * _ITEMS_PER_STEP >= self._cost.widest

    def state_to_keep(self) -> _State:
        """Return the state so far, and count the costs anew from here."""
        self._steps = 0
        self._cost.built = 0
        self._cost.widest = 0
        return self.state()

    def state(self) -> _State:
        try:
            for slot, editor in self._editors.items():
                self._values[slot] = editor.result()
        except ValueError as error:  # a folder's changes are checked when they are put together
            raise _does_not_fit(error) from error
        return _state(self._values, self._work, self._cost.widest)

    @property
    def _work(self) -> int:
        return self._steps + self._cost.built // _ITEMS_PER_STEP

    def _fold(self, fold: _Fold) -> None:
        try:
            for slot, patches in _patches(fold).items():
                if slot not in self._editors:
                    self._editors[slot] = Editor(self._values.setdefault(slot, MISSING), self._cost)
                for patch in patches:
                    self._editors[slot].apply(patch)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise _does_not_fit(error) from error


def _does_not_fit(error: Exception) -> StoreError:
    return StoreError(
        f"The store is damaged: a write does not fit the state before it ({error!r})."
    )


def _patches(fold: _Fold) -> dict[str, list[Patch]]:
    """Return the patches that take each slot from the snapshot to its folded value."""
    patches: dict[str, list[Patch]] = {}
    for step in fold.steps:
        if step.reduced:
            patches.setdefault(step.slot, []).append(step.patch)
        else:  # the slot took the write, which is a patch on the snapshot
            result = fold.result if isinstance(fold, CallFolded) else fold.results[step.position]
            writes = result.writes or {}
            patches[step.slot] = [writes[step.slot]]
    return patches


def written(patches: Mapping[str, Patch], snapshot: Mapping[str, Held]) -> dict[str, Held]:
    """Return what a call wrote to each slot, given its stored writes and the state that it read."""
    return {slot: apply(snapshot.get(slot, MISSING), patch) for slot, patch in patches.items()}


def _state(values: Mapping[str, Held], steps: int, widest: int) -> _State:
    state = _State(values)
    state.steps = steps
    state.widest = widest
    return state


class _Writes(Fresh):
    """One call's writes. Those built from a slot are as wide as the slot, so they are not kept."""

    __slots__ = ("_patches", "_snapshot", "_whole")

    def __init__(self, snapshot: Version, patches: Mapping[str, Patch]) -> None:
        self._snapshot = snapshot
        self._patches = patches
        self._whole: Mapping[str, Held] | None = None

    def make(self) -> Mapping[str, Any]:
        if self._whole is not None:
            return hand_out_each(self._whole)
        is_whole = all(type(patch) is Put for patch in self._patches.values())
        state = FrozenDict() if is_whole else self._snapshot.state
        held = written(self._patches, state)
        if is_whole:
            self._whole = held
        return hand_out_each(held)


NO_SLOTS = Version(None, frozenset(), frozenset())
NO_SLOTS.kept = _state({}, 0, 0)
