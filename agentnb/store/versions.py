"""The versions of a conversation's state. Each slot's value is worked out only if it is read.

So a round that leaves a slot alone, or only adds to it, takes no time in proportion to its size.
slot_versions.py says how a value is worked out.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, KeysView, Mapping
from typing import Any

from agentnb.records.values.fresh import Fresh
from agentnb.records.values.held import Held
from agentnb.records.values.named_values import hand_out_each
from agentnb.state.additions import Shape
from agentnb.state.patches import MISSING, Patch, Put, apply
from agentnb.store.entries import Barrier, BatchSuspended, CallFolded, FirstValues
from agentnb.store.slot_versions import FirstVersion, Replayed, SlotVersion, does_not_fit

_RECENT = 4  # values of each slot that a family of branches remembers besides the kept ones

_Fold = Barrier | BatchSuspended | CallFolded
_Change = FirstValues | _Fold | frozenset[str]  # the last is the slots to keep
_BySlot = dict[str, SlotVersion]


class _Family:
    """What the versions of a conversation and of its forks share.

    Attributes:
        lock: Held for a replay, so that readers of one version in several threads get one value.
            A draft is known by the very value that it was copied from.
        recent: The values of each slot that were read last.
    """

    __slots__ = ("lock", "recent")

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.recent: dict[str, deque[Replayed]] = defaultdict(_no_recent_values)

    def read(self, slot: str, version: SlotVersion) -> Replayed:
        if version.kept is not None:  # as every small value is, once it has been read
            return version.kept
        with self.lock:
            return version.read(self.recent[slot])


def _no_recent_values() -> deque[Replayed]:
    return deque(maxlen=_RECENT)


class SlotReader:
    """Reads one version of one slot. It keeps no value, so any number of them can be kept."""

    __slots__ = ("_family", "_slot", "_version")

    def __init__(self, family: _Family, slot: str, version: SlotVersion | None) -> None:
        self._family = family
        self._slot = slot
        self._version = version

    def read(self) -> Held:
        """Return the value, or MISSING if the slot does not exist."""
        if self._version is None:
            return MISSING
        return self._family.read(self._slot, self._version).value

    def patched(self, patch: Patch) -> "SlotReader":
        """Return a reader of what a patch makes of the value."""
        return SlotReader(self._family, self._slot, SlotVersion(self._version, [patch]))


class State(Mapping[str, Held]):
    """The held value of each slot. It keeps those that have been read, so do not keep it long."""

    __slots__ = ("_by_slot", "_family", "_read")

    def __init__(self, by_slot: _BySlot, family: _Family) -> None:
        self._by_slot = by_slot
        self._family = family
        self._read: dict[str, Replayed] = {}

    def __getitem__(self, slot: str) -> Held:
        found = self._read.get(slot)
        if found is None:
            found = self._read[slot] = self._family.read(slot, self._by_slot[slot])
        return found.value

    def get(self, slot: str, default: Any = None, /) -> Any:
        return self[slot] if slot in self._by_slot else default

    def __contains__(self, slot: object) -> bool:
        return slot in self._by_slot

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_slot)

    def __len__(self) -> int:
        return len(self._by_slot)

    def keys(self) -> KeysView[str]:
        return self._by_slot.keys()

    def reader_of(self, slot: str) -> SlotReader:
        """Return what reads a slot's value later."""
        return SlotReader(self._family, slot, self._by_slot.get(slot))

    def shape_of(self, slot: str) -> Shape:
        """Return the shape of a slot's value, which as a rule needs no replay."""
        version = self._by_slot[slot]
        if version.shape is None:
            version.shape = Shape.of(self[slot])
        return version.shape


class Version:
    """The state after one change to it. Entries that change nothing share their version.

    Attributes:
        parent: The version before the change.
        change: What was done to the parent's state.
        by_slot: The version of each slot, or None until that is first needed.
        family: What it shares with related versions.
    """

    __slots__ = ("_slots", "by_slot", "change", "family", "parent")

    def __init__(self, parent: "Version | None", change: _Change, slots: frozenset[str]) -> None:
        self.parent = parent or self
        self.change = change
        self._slots = slots
        self.by_slot: _BySlot | None = None if parent else {}
        self.family: _Family = parent.family if parent and parent is not NO_SLOTS else _Family()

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
    def state(self) -> State:
        """The held value of each slot."""
        if self is NO_SLOTS:
            return _EMPTY_STATE
        by_slot = self.by_slot
        return State(self._build() if by_slot is None else by_slot, self.family)

    def _build(self) -> _BySlot:
        """Work out the version of each slot, here and wherever that is missing on the way here."""
        unbuilt = []
        version = self
        with self.family.lock:
            while (by_slot := version.by_slot) is None:
                unbuilt.append(version)
                version = version.parent
            for version in reversed(unbuilt):
                by_slot = version.by_slot = _changed(by_slot, version.change)
        return by_slot

    def _slots_plus(self, slots: Collection[str]) -> frozenset[str]:
        return self._slots if self._slots.issuperset(slots) else self._slots.union(slots)


def _changed(before: _BySlot, change: _Change) -> _BySlot:
    if isinstance(change, frozenset):
        return {slot: version for slot, version in before.items() if slot in change}
    if isinstance(change, FirstValues):
        return before | {slot: FirstVersion(first) for slot, first in change.values.items()}
    try:
        patches_by_slot = _patches(change)
    except LookupError as error:
        raise does_not_fit(error) from error
    after = before.copy()
    for slot, patches in patches_by_slot.items():
        after[slot] = SlotVersion(before.get(slot), patches)
    return after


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
    return {slot: written_to(slot, patch, snapshot) for slot, patch in patches.items()}


def written_to(slot: str, patch: Patch, snapshot: Mapping[str, Held]) -> Held:
    """Return what a call wrote to one slot. The slot is read only if the write builds on it."""
    return apply(MISSING if type(patch) is Put else snapshot.get(slot, MISSING), patch)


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
        held = written(self._patches, self._snapshot.state)
        if all(type(patch) is Put for patch in self._patches.values()):
            self._whole = held
        return hand_out_each(held)


NO_SLOTS = Version(None, frozenset(), frozenset())
_EMPTY_STATE = State({}, NO_SLOTS.family)
