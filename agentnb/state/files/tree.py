"""FileTree: a folder at one moment."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

from agentnb.records.checks import check_type
from agentnb.records.hints import hint
from agentnb.state.files.content import Content
from agentnb.state.files.entries import FileEntry, FileKind, is_folder
from agentnb.state.files.snapshot import Snapshot


class FileTree(Mapping[str, bytes]):
    """A folder at one moment: a read-only mapping of relative POSIX paths to files' bytes.

    It is the value of a `Folder` slot. Folders are not keys, and a link's value is its target. Two
    trees are equal if they also have the same executable bits, links and empty folders.

    Examples:
        >>> from agentnb.files import Folder
        >>> before = Folder({"notes.txt": "milk\\n"}).init
        >>> after = before.with_changes({"notes.txt": "tea\\n", "src/main.py": ""})
        >>> list(after), after["notes.txt"]
        (['notes.txt', 'src/main.py'], b'tea\\n')
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def with_changes(self, changes: Mapping[str, str | bytes | None]) -> "FileTree":
        """Return a tree with some files written or removed. A tool gives it in its `writes`.

        Args:
            changes: By path, a file's new text or bytes, or None to remove a file, or a folder with
                all that is in it. Missing folders are made, and a file stays executable.
        """
        check_type(changes, Mapping, "The changes are a dict of text or bytes by path")
        entries = {path: self._entry_for(path, data) for path, data in changes.items()}
        return FileTree(self._snapshot.with_entries(entries))

    def diff(self, other: "FileTree") -> str:
        """Return a unified diff from this tree to another.

        Args:
            other: The later tree.
        """
        from agentnb.state.files.unified_diff import unified_diff  # difflib is slow to import

        check_type(other, FileTree, "A diff is between two values of Folder slots")
        return unified_diff(self._snapshot, snapshot_of(other))

    def export(self, path: str | PathLike[str]) -> Path:
        """Write the tree to the disk, and return where.

        Args:
            path: A folder that is empty, or that does not exist yet.
        """
        from agentnb.state.files.export import export

        return export(self._snapshot, Path(path).expanduser())

    def __getitem__(self, path: str) -> bytes:
        entry = self._snapshot.get(path)
        if entry is None or is_folder(entry):
            error = KeyError(path)
            error.add_note(f"The folder has no file {path!r}. {hint(path, self)}")
            raise error
        return entry.read()

    def get(self, path: str, default: Any = None) -> Any:
        """Return a file's bytes, or `default` if there is no such file."""
        if path not in self:  # without the search for a near name that a KeyError makes
            return default
        return self[path]

    def __contains__(self, path: object) -> bool:
        entry = self._snapshot.get(path) if isinstance(path, str) else None
        return entry is not None and not is_folder(entry)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return self._snapshot.n_files

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FileTree):
            return not self._snapshot.changes_to(snapshot_of(other))
        return super().__eq__(other)

    def __repr__(self) -> str:
        noun = "file" if len(self) == 1 else "files"
        return f"<FileTree {len(self):,} {noun}, {self._snapshot.size:,} bytes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return FileTree, (self._snapshot,)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def _paths(self) -> list[str]:
        entries = self._snapshot.entries()
        return [path for path, entry in entries.items() if not is_folder(entry)]

    def _entry_for(self, path: str, data: str | bytes | None) -> FileEntry | None:
        check_type(path, str, "A file's path is text, such as 'src/main.py'")
        check_type(data, str | bytes | None, f"The content of {path!r} is text, bytes or None")
        if data is None:
            return None
        old = self._snapshot.get(path)
        is_executable = old is not None and old.kind is FileKind.EXECUTABLE
        kind = FileKind.EXECUTABLE if is_executable else FileKind.FILE
        return FileEntry(kind, Content.of(data.encode() if isinstance(data, str) else data))


def snapshot_of(tree: FileTree) -> Snapshot:
    """Return a tree's entries. It is for the kit: as a method, it would show in Tab completion."""
    return tree._snapshot  # noqa: SLF001
