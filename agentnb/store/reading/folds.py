"""A recorded fold, read back write by write. No reducer is called."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from agentnb.records.values.held import Held, contents
from agentnb.state.files.entries import FileChanges, FileEntry, as_file
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.fold_step import FoldStep
from agentnb.state.patches import MISSING, Patch, Put, apply
from agentnb.store.reading.records import Record
from agentnb.store.versions import SlotReader, Version


class _SlotSteps:
    """The steps of one slot through a fold. A value is worked out only if it is asked for."""

    def __init__(self, snapshot: SlotReader) -> None:
        self.patches: list[Patch] = []
        self._readers = [snapshot]  # of the slot after each number of steps, from 0

    def add(self, patch: Patch, *, is_reduced: bool) -> None:
        """Add a step. If it was not reduced, the slot took the write, a patch on the snapshot."""
        self.patches.append(patch)
        self._readers.append(self._readers[-1 if is_reduced else 0].patched(patch))

    @property
    def snapshot(self) -> Held:
        """The slot's value before the fold."""
        return self._readers[0].read()

    @cached_property
    def last_steps(self) -> dict[str, int]:
        """For each path of a folder, the number of the last step that wrote it, from 1."""
        numbered = enumerate(self.patches, 1)
        return {path: number for number, patch in numbered for path in _changes_in(patch)}

    def after(self, n_steps: int) -> Held:
        """Return the slot's value after this many steps."""
        if n_steps == 1:
            self._readers[0].read()  # so that the next fold's values are replayed from here
        return self._readers[n_steps].read()


class FileWrite(Record, frozen=True):
    """One call's write to one path of a folder. An entry is None where there is no file."""

    path: str
    value: FileEntry | None
    before: FileEntry | None
    after: FileEntry | None
    overwritten: bool  # a later call of the batch wrote the same path


class Write(Record, frozen=True):
    """One call's write to one slot. Its values are as large as the slot, so it keeps none."""

    position: int
    slot: str
    overwritten: bool  # a later call of the batch replaced it, in whole or in part
    _patch: Patch
    _steps: _SlotSteps
    _n_steps_before: int
    _n_steps_after: int

    @property
    def is_folded(self) -> bool:
        """Whether it reached the state. No write of a fold does if a reducer raised in it."""
        return self._n_steps_after > self._n_steps_before

    @property
    def is_whole(self) -> bool:
        """Whether the log has its value whole, and not as a change to the slot."""
        return type(self._patch) is Put

    @property
    def value(self) -> Held:
        """What the call wrote."""
        return apply(MISSING if self.is_whole else self._steps.snapshot, self._patch)

    @property
    def before(self) -> Held:
        """The slot's value before this write, or MISSING if the slot did not exist."""
        return self._steps.after(self._n_steps_before)

    @property
    def after(self) -> Held:
        """The slot's value after this write."""
        return self._steps.after(self._n_steps_after)

    @property
    def is_to_folder(self) -> bool:
        """Whether its slot holds a folder, so that it has `files`."""
        if self._patch is None:
            return isinstance(self._steps.snapshot, FileTree)
        return type(self._patch) is FileChanges

    def files(self) -> Iterator[FileWrite]:
        """Yield what it did to each file, in the order of the paths. No content is read.

        A call that puts a file in a folder's place also removes what earlier calls put in there.
        """
        read = snapshot_of(contents(self._steps.snapshot))
        before = snapshot_of(contents(self.before))
        after = snapshot_of(contents(self.after))
        own = _changes_in(self._patch)
        folded = _changes_in(self._steps.patches[self._n_steps_before]) if self.is_folded else {}
        for path in sorted(own.keys() | folded.keys()):
            value = as_file(own.get(path))
            old = as_file(before.get(path))
            if value or old or as_file(read.get(path)):
                is_lost = self.overwritten and self._steps.last_steps[path] > self._n_steps_after
                yield FileWrite(path, value, old, as_file(after.get(path)), is_lost)


def _changes_in(patch: Patch) -> dict[str, FileEntry | None]:
    return patch.changes() if type(patch) is FileChanges else {}


def fold_writes(
    patches: Mapping[int, Mapping[str, Patch]],
    steps: Sequence[FoldStep],
    snapshot: Version,
) -> list[Write]:
    """Return each write of one fold, in order.

    Args:
        patches: The stored writes, by the call's position and then by slot.
        steps: What the fold did with them. There are none if a reducer raised.
        snapshot: The state that the calls read.
    """
    if not patches:
        return []
    state = snapshot.state
    step_of = {(step.position, step.slot): step for step in steps}
    overwritten = {(position, step.slot) for step in steps for position in step.overwrote}
    by_slot: dict[str, _SlotSteps] = {}
    found = []
    for position, writes in patches.items():
        for slot, patch in writes.items():
            if slot not in by_slot:
                by_slot[slot] = _SlotSteps(state.reader_of(slot))
            so_far = by_slot[slot]
            n_before = len(so_far.patches)
            if step := step_of.get((position, slot)):
                so_far.add(step.patch if step.reduced else patch, is_reduced=step.reduced)
            is_overwritten = (position, slot) in overwritten
            n_after = len(so_far.patches)
            found.append(Write(position, slot, is_overwritten, patch, so_far, n_before, n_after))
    return found
