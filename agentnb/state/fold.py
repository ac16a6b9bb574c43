"""The fold, which turns a batch's writes into the next state."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, final

from agentnb.records.error_text import add_note
from agentnb.records.errors import UnstorableError, WriteConflict
from agentnb.records.hints import likely_typo_of
from agentnb.records.values.copies import hand_out
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.held import Held
from agentnb.records.values.packing import is_text
from agentnb.state.additions import (
    Reducer,
    Shape,
    addition,
    can_add,
    is_addition,
    looks_like_addition,
)
from agentnb.state.diffing import diff
from agentnb.state.files.entries import FileChanges
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.fold_step import FoldStep
from agentnb.state.merging import Claims
from agentnb.state.patches import MISSING, Editor, Patch, apply
from agentnb.state.slots import UNDECLARED, Slot, Slots, hand_out_state


def fold(
    state: Mapping[str, Any], writes: Sequence[Mapping[str, Any]], slots: Slots = EMPTY
) -> Mapping[str, Any]:
    """Apply a batch's writes in order, as an agent does, and return the new state.

    Nothing that is passed in is changed.

    Args:
        state: Each slot's value before the batch. A slot that it lacks starts from its `init`.
        writes: One dict for each call, in call order, of slot name to what the call wrote.
        slots: The declared slots. Any other takes the last value written to it.

    Warns:
        WriteConflict: If several calls wrote a slot that has no reducer.

    Examples:
        >>> import operator
        >>> fold({"total": 1}, [{"total": 2}, {"total": 3}], {"total": Slot(0, operator.add)})
        {'total': 6}
        >>> fold({"status": "new"}, [{"status": "paid"}])
        {'status': 'paid'}
    """
    if isinstance(writes, Mapping):
        raise TypeError("writes is a list with one dict for each call. Pass [writes].")
    before = _hold_each(state, slots)
    held_writes = {position: _hold_each(each, slots) for position, each in enumerate(writes)}
    folds = {step.slot: so_far for step, so_far in fold_steps(before, held_writes, slots)}
    after = {name: slot_fold.result() for name, slot_fold in folds.items()}
    return hand_out_state(before | after, slots)


def _hold_each(values: Mapping[str, Any], slots: Slots) -> dict[str, Held]:
    for name, value in values.items() if isinstance(values, Mapping) else ():
        if type(value) is FileTree:
            raise TypeError(
                f"The slot {name!r} holds a folder, which only an agent can fold. Leave it out."
            )
    patches = capture_writes(values, EMPTY, slots)
    return {name: apply(MISSING, patch) for name, patch in patches.items()}


@final
class Drafted(NamedTuple):
    """A write of a draft. Its patch from the snapshot is merged, with no reducer run."""

    patch: Patch


def fold_steps(
    snapshot: Mapping[str, Held],
    writes: Mapping[int, Mapping[str, Held | Drafted]],
    slots: Slots,
    *,
    shape_of: Callable[[str], Shape] | None = None,
    warn: bool = True,
) -> Iterator[tuple[FoldStep, "SlotFold"]]:
    """Fold one write at a time. Yield each step for the log, with its slot so far.

    `writes` is by the call's position, in call order. With `warn`, conflicts and misspelt slots are
    warned of after the last step. `shape_of` gives the shape of a slot of the snapshot, where that
    is quicker than reading its value.
    """
    drafted = {
        name
        for call_writes in writes.values()
        for name, write in call_writes.items()
        if type(write) is Drafted
    }
    folds: dict[str, SlotFold] = {}
    for position, call_writes in writes.items():
        for name, write in call_writes.items():
            if name not in folds:
                slot = slots.get(name, UNDECLARED)
                folds[name] = SlotFold(name, slot, snapshot, shape_of, has_drafts=name in drafted)
            step = folds[name].add_write(position, write)
            yield step, folds[name]
    if not warn:
        return
    for name, slot_fold in folds.items():
        _warn_of_conflicts(name, slot_fold.claims.conflicts)
        if name not in snapshot and name not in slots:
            _warn_if_misspelt(name, slots)


class SlotFold:
    """One slot on its way through a batch's writes. Its value is read only if a write needs it."""

    def __init__(
        self,
        name: str,
        slot: Slot,
        snapshot: Mapping[str, Held],
        shape_of: Callable[[str], Shape] | None,
        *,
        has_drafts: bool,
    ) -> None:
        self._name = name
        self._slot = slot
        self._snapshot = snapshot
        self._has_drafts = has_drafts
        self._started: Editor | None = None
        self._unapplied: list[Patch] = []
        self._shape: Shape | None = None  # None where only the editor can tell
        if shape_of and can_add(slot.reduce) and name in snapshot:
            self._shape = shape_of(name)
        self.claims = Claims()

    def result(self) -> Held:
        """The slot's value after the writes so far."""
        return self._editor().result()

    def add_write(self, position: int, write: Held | Drafted) -> FoldStep:
        """Fold in the write of the call at this position: merge it, take it, or reduce it."""
        if type(write) is Drafted:
            editor = self._editor()
            patch, overwrote = self.claims.rebase(position, write.patch, self._before, editor)
            self._apply(patch)
            return FoldStep(position, self._name, reduced=True, patch=patch, overwrote=overwrote)
        if self._slot.reduce is None:
            self._started = Editor(write)
            self._unapplied = []
            overwrote = self.claims.replace(position)
            return FoldStep(position, self._name, reduced=False, overwrote=overwrote)
        patch = self._reduce(self._slot.reduce, position, write)
        if self._has_drafts:
            self.claims.note(position, patch, self.result())
        self._apply(patch)
        return FoldStep(position, self._name, reduced=True, patch=patch)

    @property
    def _before(self) -> Held:
        if self._name in self._snapshot:
            return self._snapshot[self._name]
        return self._slot.stored_init.value

    def _editor(self) -> Editor:
        """An editor of the slot's value after the writes so far."""
        if self._started is None:
            self._started = Editor(self._before)
        for patch in self._unapplied:
            self._started.apply(patch)
        self._unapplied = []
        return self._started

    def _apply(self, patch: Patch) -> None:
        self._unapplied.append(patch)
        self._shape = self._shape and self._shape.after(patch)

    def _reduce(self, reduce: Reducer, position: int, write: Held) -> Patch:
        """Return the change that the reducer makes, and run it unless that is plain to see."""
        if can_add(reduce):
            self._shape = self._shape or Shape.of(self.result())
            # Beside drafts, a dict's addition would claim the items that it leaves as they were.
            may_add = self._shape.kind is list or not self._has_drafts
            if may_add and is_addition(reduce, self._shape, write):
                return addition(self._shape, write)
        old = self.result()
        classes = self._slot.classes
        try:
            new = reduce(hand_out(old, classes), hand_out(write, classes))
            return diff(old, new, classes)
        except Exception as error:
            where = f"slot {self._name!r}, on the write of call {position}"
            add_note(error, f"In the reducer of {where}.")
            raise


def capture_writes(
    writes: Mapping[str, Any], snapshot: Mapping[str, Held], slots: Slots
) -> dict[str, Patch]:
    """Capture writes as they are now, each as its difference from the snapshot."""
    if not isinstance(writes, Mapping) or not all(map(is_text, writes)):
        raise UnstorableError("writes must be a dict of slot name to value.")
    patches = {}
    for name, value in writes.items():
        slot = slots.get(name, UNDECLARED)
        old = MISSING if looks_like_addition(slot.reduce, value) else snapshot.get(name, MISSING)
        try:
            if isinstance(old, FileTree) or type(value) is FileTree:
                patches[name] = _diff_folder(old, value)
            else:
                patches[name] = diff(old, value, slot.classes)
        except UnstorableError as error:
            raise UnstorableError(f"Cannot write to slot {name!r}. {error}") from None
    return patches


def _diff_folder(old: object, new: object) -> Patch:
    if not isinstance(old, FileTree):
        raise UnstorableError("Only a slot that was made with Folder(...) can hold a FileTree.")
    if not isinstance(new, FileTree):
        raise UnstorableError(
            f"It holds a folder, and the write is a {type(new).__name__}. Write "
            "ctx.state[slot].with_changes({path: text}), or edit the files in ctx.folder(slot)."
        )
    before = snapshot_of(old)
    changes = before.as_newest(before.changes_to(snapshot_of(new)))
    return FileChanges.of(changes) if changes else None


def _warn_of_conflicts(name: str, paths: Sequence[tuple[Any, ...]]) -> None:
    if not paths:
        return
    path = paths[0]
    where = f"slot {name!r}" + "".join(f"[{key!r}]" for key in path)
    message = f"Several calls of one batch wrote {where}, so only the last write is kept."
    if not path:
        message += " To combine them, declare Slot(init, reduce)."
    warnings.warn(message, WriteConflict, stacklevel=4)


def _warn_if_misspelt(name: str, slots: Slots) -> None:
    if meant := likely_typo_of(name, slots):
        message = (
            f"A write makes the new slot {name!r}. Did you mean {meant!r}? If not, declare "
            f"{name!r} in slots=."
        )
        warnings.warn(message, stacklevel=4)
