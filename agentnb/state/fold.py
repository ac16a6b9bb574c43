"""The fold, which turns a batch's writes into the next state."""

import operator
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, final

from agentnb.records.error_text import add_note
from agentnb.records.errors import UnstorableError, WriteConflict
from agentnb.records.hints import likely_typo_of
from agentnb.records.values.copies import hand_out
from agentnb.records.values.frozen import EMPTY, plain_type
from agentnb.records.values.held import Held
from agentnb.records.values.packing import is_text
from agentnb.state.diffing import appending, diff
from agentnb.state.files.entries import FileChanges
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.fold_step import FoldStep
from agentnb.state.merging import Claims
from agentnb.state.patches import MISSING, Editor, Patch, apply
from agentnb.state.slots import UNDECLARED, Slot, Slots, hand_out_state

_SHORT_LIST = 8  # items; written to a reducer, so few are an addition, and not worth comparing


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
    editors = {step.slot: editor for step, editor in fold_steps(before, held_writes, slots)}
    after = {name: editor.result() for name, editor in editors.items()}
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
    warn: bool = True,
) -> Iterator[tuple[FoldStep, Editor]]:
    """Fold one write at a time. Yield each step for the log, with an editor of its slot so far.

    `writes` is by the call's position, in call order. With `warn`, conflicts and misspelt slots are
    warned of after the last step.
    """
    drafted = {
        name
        for call_writes in writes.values()
        for name, write in call_writes.items()
        if type(write) is Drafted
    }
    folds: dict[str, _SlotFold] = {}
    for position, call_writes in writes.items():
        for name, write in call_writes.items():
            if name not in folds:
                slot = slots.get(name, UNDECLARED)
                folds[name] = _SlotFold(name, slot, snapshot, has_drafts=name in drafted)
            step = folds[name].add_write(position, write)
            yield step, folds[name].editor
    if not warn:
        return
    for name, slot_fold in folds.items():
        _warn_of_conflicts(name, slot_fold.claims.conflicts)
        if name not in snapshot and name not in slots:
            _warn_if_misspelt(name, slots)


class _SlotFold:
    """One slot on its way through a batch's writes."""

    def __init__(
        self, name: str, slot: Slot, snapshot: Mapping[str, Held], *, has_drafts: bool
    ) -> None:
        self._name = name
        self._slot = slot
        self._before = snapshot.get(name, slot.stored_init.value)
        self._has_drafts = has_drafts
        self.editor = Editor(self._before)
        self.claims = Claims()

    def add_write(self, position: int, write: Held | Drafted) -> FoldStep:
        """Fold in the write of the call at this position: merge it, take it, or reduce it."""
        if type(write) is Drafted:
            patch, overwrote = self.claims.rebase(position, write.patch, self._before, self.editor)
            self.editor.apply(patch)
            return FoldStep(position, self._name, reduced=True, patch=patch, overwrote=overwrote)
        if self._slot.reduce is None:
            self.editor = Editor(write)
            overwrote = self.claims.replace(position)
            return FoldStep(position, self._name, reduced=False, overwrote=overwrote)
        patch = self._reduce(self._slot.reduce, position, write)
        if self._has_drafts:
            self.claims.note(position, patch, self.editor.result())
        self.editor.apply(patch)
        return FoldStep(position, self._name, reduced=True, patch=patch)

    def _reduce(self, reduce: Callable[[Any, Any], Any], position: int, write: Held) -> Patch:
        """Run the reducer, and return the change that it made."""
        if reduce is operator.add and self.editor.kind is list and plain_type(write) is list:
            return appending(len(self.editor), write)  # with no copy of a long list
        old = self.editor.result()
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
        is_addition = slot.reduce is not None and type(value) is list and len(value) <= _SHORT_LIST
        old = MISSING if is_addition else snapshot.get(name, MISSING)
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
