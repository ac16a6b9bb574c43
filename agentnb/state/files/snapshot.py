"""Snapshot: all the entries of a folder at one moment."""

import hashlib
from bisect import bisect_left
from collections.abc import Mapping, Set
from functools import cached_property
from typing import Any, Self

from msgspec import msgpack
from msgspec.structs import replace

from agentnb.records.values.frozen import EMPTY
from agentnb.state.files import limits
from agentnb.state.files.content import Content, Loader
from agentnb.state.files.entries import (
    FOLDER,
    Changes,
    FileEntry,
    FileKind,
    check_path,
    folders_above,
    is_folder,
    is_same,
    path_bytes,
    path_text,
)

# One entry of a manifest: its path, its kind, its generation, and its content's digest and size.
_Listed = tuple[bytes, FileKind, int, bytes, int]


class Snapshot:
    """A *base*, which is the folder that a conversation began with, and the changes since.

    So a change costs the same however large the base is. A snapshot never changes. Every folder
    has an entry, and every path is a plain one whose parent is a folder, so none leads through a
    link. Whatever would break that raises ValueError.

    Attributes:
        changes: How it differs from its base.
        n_files: How many files and links it has.
        size: The bytes in all of those.
        generation: That of its newest entry.
    """

    def __init__(self, entries: Mapping[str, FileEntry] = EMPTY) -> None:
        """Make a base that has these entries."""
        self._base_entries = entries
        self._base: Snapshot | None = None
        self.changes: Changes = EMPTY
        self.n_files = 0
        self.size = 0
        self.generation = 0
        self._n_paths = 0
        for path, entry in entries.items():
            self._check(path, entry)
            self._count(entry, +1)

    @classmethod
    def from_manifest(cls, manifest: bytes, load: Loader) -> Self:
        """Make the base that a `manifest` lists. `load` gives the contents when they are read."""
        entries = {}
        for path, kind, generation, digest, size in msgpack.decode(manifest, type=list[_Listed]):
            content = None if kind is FileKind.FOLDER else Content(digest, size, load)
            entries[path_text(path)] = FileEntry(kind, content, generation)
        return cls(entries)

    @property
    def base(self) -> "Snapshot":
        """The snapshot that it comes from. A base's is itself."""
        return self._base or self

    def get(self, path: str) -> FileEntry | None:
        """Return what stands at a path, if anything does."""
        return self.changes[path] if path in self.changes else self._base_entries.get(path)

    def entries(self) -> dict[str, FileEntry]:
        """Return every entry in the order of the paths, so each folder before what is in it."""
        merged = {**self._base_entries, **self.changes}
        return {path: entry for path, entry in sorted(merged.items()) if entry is not None}

    def paths_under(self, folders: Set[str]) -> list[str]:
        """Return the paths that are inside any of some folders, at any depth."""
        if not folders:
            return []
        found = {path for path in self.changes if not folders.isdisjoint(folders_above(path))}
        in_base = self.base.sorted_paths
        for folder in folders:
            if folders.isdisjoint(folders_above(folder)):  # or an outer one covers it
                start = bisect_left(in_base, f"{folder}/")
                stop = bisect_left(in_base, f"{folder}0")  # "0" is the character after "/"
                found.update(in_base[start:stop])
        return [path for path in sorted(found) if self.get(path) is not None]

    @cached_property
    def sorted_paths(self) -> list[str]:
        """The path of every entry, in order."""
        return list(self.entries())

    def folders_lost_by(self, changes: Changes) -> set[str]:
        """Return its folders that some changes remove, or replace with a file."""
        return {
            path
            for path, entry in changes.items()
            if is_folder(self.get(path)) and not is_folder(entry)
        }

    @cached_property
    def manifest(self) -> bytes:
        """The list of all its entries, as a store keeps it."""
        listed: list[_Listed] = []
        for path, entry in self.entries().items():
            digest = b"" if entry.content is None else entry.content.digest
            listed.append((path_bytes(path), entry.kind, entry.generation, digest, entry.size))
        return msgpack.encode(listed)

    @cached_property
    def digest(self) -> bytes:
        """The SHA-256 of its manifest, which is the same in every process."""
        return hashlib.sha256(self.manifest).digest()

    def changes_to(self, other: "Snapshot") -> dict[str, FileEntry | None]:
        """Return what the other has at each path where the two differ, in the order of paths."""
        paths = self.changes.keys() | other.changes.keys()
        if self.base is not other.base and self.base.digest != other.base.digest:
            paths |= self._base_entries.keys() | other.base.entries().keys()
        differing = [path for path in paths if not is_same(self.get(path), other.get(path))]
        return {path: other.get(path) for path in sorted(differing)}

    def with_entries(self, entries: Changes) -> "Snapshot":
        """Return it with these entries, and with all that follows from them.

        A missing folder is made. A folder that is removed or replaced takes along whatever is in
        it. An entry that is the same as the old one is no change.
        """
        changes = dict.fromkeys(self.paths_under(self.folders_lost_by(entries)))
        for path, entry in entries.items():
            check_path(path)
            changes[path] = entry
        for path, entry in entries.items():
            for folder in folders_above(path) if entry else ():
                if changes.get(folder, self.get(folder)) is None:
                    changes[folder] = FOLDER
        changed = self.patched(self.as_newest(changes))
        changed.check_size(entries)
        return changed

    def as_newest(self, changes: Changes) -> dict[str, FileEntry | None]:
        """Return those of some changes that change anything, as the next generation."""
        generation = self.generation + 1
        return {
            path: entry and replace(entry, generation=generation)
            for path, entry in changes.items()
            if not is_same(entry, self.get(path))
        }

    def patched(self, changes: Changes) -> "Snapshot":
        """Return it with exactly these changes, as when they are read from a log."""
        if not changes:
            return self
        new = Snapshot()
        new._base_entries = self._base_entries
        new._base = self.base
        new.changes = {**self.changes, **changes}
        new.n_files = self.n_files
        new.size = self.size
        new.generation = self.generation
        new._n_paths = self._n_paths
        for path, entry in changes.items():
            new._check(path, entry)
            new._count(self.get(path), -1)
            new._count(entry, +1)
        if orphans := new.paths_under(self.folders_lost_by(changes)):
            raise ValueError(f"{orphans[0]!r} is in a folder that does not exist.")
        return new

    def as_base(self) -> "Snapshot":
        """Return a base that has the same entries."""
        return self if self._base is None else Snapshot(self.entries())

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.entries(),)

    def _check(self, path: str, entry: FileEntry | None) -> None:
        check_path(path)
        parent = path.rpartition("/")[0]
        if entry is not None and parent and not is_folder(self.get(parent)):
            raise ValueError(f"{path!r} cannot be written, because {parent!r} is not a folder.")

    def _count(self, entry: FileEntry | None, sign: int) -> None:
        """Add an entry to the totals or, with a sign of -1, take it away."""
        if entry is None:
            return
        self._n_paths += sign
        self.generation = max(self.generation, entry.generation)
        if not is_folder(entry):
            self.n_files += sign
            self.size += sign * entry.size

    def check_size(self, added: Changes) -> None:
        """Raise ValueError if it is over the limits, now that it has these entries."""
        largest = max((entry.size for entry in added.values() if entry), default=0)
        if not limits.is_within_limits(self._n_paths, self.size, largest):
            raise limits.too_large({path: entry.size for path, entry in self.entries().items()})
