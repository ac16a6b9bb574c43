"""Files and folders as the cells of a frame."""

from typing import Any

from agentnb.state.files.content import Content
from agentnb.state.files.entries import FileEntry
from agentnb.state.files.tree import FileTree, snapshot_of

MAX_CELL_BYTES = 1_000_000


class LargeFile:
    """Stands for the bytes of a file that is too large to keep in a frame.

    `bytes(cell)` reads them. It also has their length, their methods, `==` and `in`.
    """

    __slots__ = ("content",)

    def __init__(self, content: Content) -> None:
        self.content = content

    def __bytes__(self) -> bytes:
        return self.content.read()

    def __len__(self) -> int:
        return self.content.size

    def __contains__(self, part: bytes) -> bool:
        return part in bytes(self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, LargeFile):
            return self.content == other.content
        return isinstance(other, bytes) and len(other) == len(self) and other == bytes(self)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(bytes, name):
            raise AttributeError(f"A large file has no {name!r}. bytes(cell) reads it.")
        return getattr(bytes(self), name)

    def __repr__(self) -> str:
        return f"<file of {len(self):,} bytes>"


class FileCells:
    """Reads the files of one frame. Cells that have the same content share it."""

    def __init__(self) -> None:
        self._read: dict[Content, bytes | LargeFile] = {}

    def cell(self, value: Any) -> Any:
        """Return a file's bytes for its entry, and any other value as it is."""
        if type(value) is not FileEntry or value.content is None:
            return value
        content = value.content
        if content not in self._read:
            is_large = content.size > MAX_CELL_BYTES
            self._read[content] = LargeFile(content) if is_large else content.read()
        return self._read[content]


def tree_cell(tree: FileTree) -> FileTree:
    """Return an equal tree that pandas prints by its repr.

    To print a mapping, pandas reads all its values, unless it has an attribute named `__next__`.
    """
    cell = FileTree(snapshot_of(tree))
    vars(cell)["__next__"] = None
    return cell
