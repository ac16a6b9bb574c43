"""Merging several calls' drafts of one slot, each of which was made from the same snapshot.

A call's patch says how to change the snapshot, but earlier calls have changed the slot since. So
the patch is *rebased*: restated as a change to the value as it now stands. Where two calls changed
the same part, the later one wins, and that is a conflict.
"""

from typing import Any

from agentnb.records.values.frozen import plain_type
from agentnb.records.values.held import Held, contents, freeze, repack
from agentnb.state.files import merging as file_merging
from agentnb.state.files.entries import FileChanges
from agentnb.state.files.tree import snapshot_of
from agentnb.state.patches import (
    MISSING,
    Edit,
    Editor,
    Item,
    Members,
    Patch,
    Put,
    Span,
    Splice,
    apply,
    gaps_of,
)

Path = tuple[Any, ...]  # the keys and indexes that lead from a slot to a part of its value


class Claims:
    """Which calls of a batch have changed which parts of one slot.

    A call is named by its position. `base` is what its patch was made against, and `current` is
    the same part as the calls before it have left it.

    Attributes:
        conflicts: The paths at which one call's change replaced another's.
    """

    def __init__(self) -> None:
        self.conflicts: list[Path] = []
        self._replaced: set[Path] = set()  # the parts that were given a whole new value
        self._writers_within: dict[Path, set[int]] = {}  # the calls that wrote at or under a path
        self._overwrote: set[int] = set()  # the calls that the current write has overwritten

    def replace(self, position: int) -> tuple[int, ...]:
        """Claim the whole slot for a call, and return the calls whose writes are lost."""
        self._overwrote = set()
        self._claim(position, ())
        return tuple(sorted(self._overwrote))

    def note(self, position: int, patch: Patch, base: Held) -> None:
        """Claim what a reducer changed. It built on what came before, so it is no conflict."""
        earlier_conflicts = len(self.conflicts)
        self._rebase(position, patch, base, Editor(base), ())
        del self.conflicts[earlier_conflicts:]

    def rebase(
        self, position: int, patch: Patch, base: Held, current: Editor
    ) -> tuple[Patch, tuple[int, ...]]:
        """Restate a patch on `base` as one on `current`. Also return the calls it overwrites."""
        self._overwrote = set()
        if type(patch) is FileChanges:
            patch = self._rebase_files(position, patch, base, current.result())
        else:
            patch = self._rebase(position, patch, base, current, ())
        return patch, tuple(sorted(self._overwrote))

    def _rebase_files(self, position: int, patch: FileChanges, base: Held, current: Held) -> Patch:
        before = snapshot_of(contents(base))
        now = snapshot_of(contents(current))
        rebased = file_merging.rebase(patch.changes(), now)
        for path in file_merging.contested_paths(rebased, before, now):
            self._claim(position, (path,))
        return FileChanges.of(rebased)

    def _rebase(
        self, position: int, patch: Patch, base: Held, current: Editor, path: Path
    ) -> Patch:
        if patch is None:
            return None
        is_untouched = current.holds(base)
        is_same_container = path not in self._replaced and current.kind is plain_type(base)
        if is_untouched or is_same_container:
            merged = self._merge(position, patch, contents(base), current, path)
            if merged is not None:
                self._writers_within.setdefault(path, set()).add(position)
                return merged
        self._claim(position, path)
        if is_untouched or type(patch) is Put:
            return patch
        return Put(repack(apply(base, patch)))  # the whole part, as this call left it

    def _merge(self, position: int, patch: Patch, base: Any, current: Editor, path: Path) -> Patch:
        """Rebase a patch item by item, or return None if it replaces its value as a whole."""
        match patch:
            case Members():
                return patch
            case Edit():
                return self._merge_edit(position, patch, base, current, path)
            case Splice():
                return self._merge_splice(position, patch, base, current, path)
        return None

    def _merge_edit(
        self, position: int, edit: Edit, base: dict[Any, Held], current: Editor, path: Path
    ) -> Edit:
        changed = []
        for packed_key, patch in edit.changed:
            key = freeze(packed_key)
            if patch is None and key not in current:
                # This call only moved the item, and an earlier one removed it.
                patch = Put(repack(base[key]))
            base_item = base.get(key, MISSING)
            patch = self._rebase(position, patch, base_item, current.child(key), (*path, key))
            changed.append((packed_key, patch))
        changed_keys = {freeze(packed_key) for packed_key, _ in changed}
        for key in map(freeze, edit.removed):
            if key not in changed_keys:  # a key in both has only moved
                self._claim(position, (*path, key))
        removed = [packed_key for packed_key in edit.removed if freeze(packed_key) in current]
        return Edit(changed, removed)

    def _merge_splice(
        self, position: int, splice: Splice, base: Any, current: Editor, path: Path
    ) -> Splice | None:
        """Rebase a splice that changes items in place or appends. For any other, return None."""
        gaps = gaps_of(splice.parts, len(base))
        if gaps is None or any(gap.start < len(base) for gap in gaps):
            return None
        parts: list[Span | Item | Put] = []
        for part in splice.parts:
            match part:
                case Span():
                    parts.append(part)
                case Item(index, patch):
                    child = current.child(index)
                    patch = self._rebase(position, patch, base[index], child, (*path, index))
                    parts.append(Item(index, patch))
        if len(current) > len(base):  # what earlier calls appended
            parts.append(Span(len(base), len(current)))
        for gap in gaps:
            parts += gap.puts
        return Splice(parts)

    def _claim(self, position: int, path: Path) -> None:
        """Give a part to one call, and note a conflict if others have written in it."""
        if others := self._writers_within.get(path, set()) - {position}:
            self.conflicts.append(path)
            self._overwrote |= others
        self._replaced.add(path)
        self._writers_within[path] = {position}
