"""The versions of one slot, each worked out from the log when it is read.

Keeping every version of a slot that grows would take memory in the square of its length. So a
version is only a change to its parent, and its value is replayed from the nearest one at hand.
Those at hand are the few that were read last, and the *kept* ones. A version's value is kept when
the work since the last kept one is in proportion to the memory that keeping it takes. Memory then
grows as the log does, and no replay takes much longer than copying the containers that it changes.
"""

import weakref
from collections import deque
from collections.abc import Sequence

from agentnb.records.errors import StoreError
from agentnb.records.values.held import Held, freeze
from agentnb.state.additions import Shape
from agentnb.state.first_value import FirstValue
from agentnb.state.patches import MISSING, Cost, Editor, Patch, Put

_ITEMS_PER_STEP = 16  # one step of a replay is worth this many items, built or kept


class Replayed:
    """A slot's value, and what it took to replay that since the last kept one.

    Attributes:
        work: In steps.
        widest: The most items in any container that those steps copied.
    """

    __slots__ = ("__weakref__", "value", "widest", "work")

    def __init__(self, value: Held, work: int = 0, widest: int = 0) -> None:
        self.value = value
        self.work = work
        self.widest = widest


_NO_VALUE = Replayed(MISSING)


class SlotVersion:
    """One slot after one fold. Only one thread at a time may read related versions.

    Attributes:
        parent: The version that the patches change, or None if they start from nothing.
        patches: What the fold did to the slot.
        kept: Its value, if that is one of those that are kept.
        shape: That of its value, if it is known.
    """

    __slots__ = ("_last_read", "kept", "parent", "patches", "shape")

    def __init__(self, parent: "SlotVersion | None", patches: Sequence[Patch]) -> None:
        if patches and type(patches[0]) is Put:
            parent = None
        self.parent = parent
        self.patches = patches
        self.kept: Replayed | None = None
        self._last_read: weakref.ref[Replayed] | None = None
        self.shape: Shape | None = parent.shape if parent else None
        for patch in patches:
            self.shape = self.shape and self.shape.after(patch)

    def read(self, recent: deque[Replayed]) -> Replayed:
        """Return the value. It stays at hand while it is in `recent`, or the caller has it."""
        found = self.at_hand() or self._replay()
        if found is not self.kept and not (recent and recent[-1] is found):
            recent.append(found)
        return found

    def at_hand(self) -> Replayed | None:
        """Return the value if it was kept or read lately, and so needs no replay."""
        return self.kept or (self._last_read() if self._last_read else None)

    def _replay(self) -> Replayed:
        """Work out the value from the nearest earlier one at hand."""
        later = []
        version: SlotVersion | None = self
        start = None
        while version is not None and (start := version.at_hand()) is None:
            later.append(version)
            version = version.parent
        try:
            return self._replay_from(start or _NO_VALUE, later[::-1])
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise does_not_fit(error) from error

    def _replay_from(self, start: Replayed, versions: "list[SlotVersion]") -> Replayed:
        if len(self.patches) == 1 and type(self.patches[0]) is Put:  # it needs no editor
            self.kept = Replayed(freeze(self.patches[0].value))
            return self.kept
        cost = Cost(widest=start.widest)
        editor = Editor(start.value, cost)
        work = start.work
        for version in versions:
            for patch in version.patches:
                editor.apply(patch)
            work += 1 + len(version.patches)
            if work * _ITEMS_PER_STEP + cost.built >= cost.widest:
                version.kept = Replayed(editor.result())
                work = 0
                cost.built = 0
                cost.widest = 0
        if self.kept is not None:
            return self.kept
        found = Replayed(editor.result(), work + cost.built // _ITEMS_PER_STEP, cost.widest)
        self._last_read = weakref.ref(found)
        return found


class FirstVersion(SlotVersion):
    """A slot as it takes a first value, which is parsed only if it is read."""

    __slots__ = ("_first",)

    def __init__(self, first: FirstValue) -> None:
        super().__init__(None, ())
        self._first = first

    def at_hand(self) -> Replayed:
        if self.kept is None:
            self.kept = Replayed(self._first.value)
        return self.kept


def does_not_fit(error: Exception) -> StoreError:
    """The error for a stored write that cannot be applied."""
    return StoreError(
        f"The store is damaged: a write does not fit the state before it ({error!r})."
    )
