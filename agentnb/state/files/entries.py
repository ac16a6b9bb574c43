"""What stands at one path of a folder, and the patch that changes some paths."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Self

import msgspec

from agentnb.records.stored import Stored
from agentnb.state.files.content import Content

MAX_PATH_BYTES = 4096  # Linux's own limits
MAX_NAME_BYTES = 255


class FileKind(IntEnum):
    """What an entry is. The numbers are the file format."""

    FILE = 0
    EXECUTABLE = 1
    LINK = 2
    FOLDER = 3


class FileEntry(Stored, frozen=True):
    """A file, a link or a folder.

    Attributes:
        kind: Which of those it is.
        content: A file's bytes, or a link's target. A folder has none.
        generation: 0 if the tree began with it, and otherwise higher the later it was written. It
            stands for a time of modification, so that tools such as `make` see the same order on
            every branch and every rerun.
    """

    kind: FileKind
    content: Content | None = None
    generation: int = 0

    @property
    def size(self) -> int:
        """How many bytes its content has."""
        return 0 if self.content is None else self.content.size

    def read(self) -> bytes:
        """Return its content's bytes."""
        return b"" if self.content is None else self.content.read()


FOLDER = FileEntry(FileKind.FOLDER)

Changes = Mapping[str, FileEntry | None]  # by path; None removes what is there


def is_folder(entry: FileEntry | None) -> bool:
    """Whether there is an entry, and it is a folder."""
    return entry is not None and entry.kind is FileKind.FOLDER


def as_file(entry: FileEntry | None) -> FileEntry | None:
    """Return an entry if it is a file or a link, and otherwise None."""
    return None if is_folder(entry) else entry


def is_same(one: FileEntry | None, other: FileEntry | None) -> bool:
    """Whether two entries differ at most in when they were written."""
    if one is None or other is None:
        return one is other
    return one.kind is other.kind and one.content == other.content


class FileChanges(msgspec.Struct, frozen=True, array_like=True, gc=False, tag=8):
    """The patch on a folder: what now stands at each path that changed.

    Paths are stored as bytes, since a file's name need not be UTF-8.
    """

    by_path: dict[bytes, FileEntry | None]

    @classmethod
    def of(cls, changes: Changes) -> Self:
        """Make the patch for some changes."""
        return cls({path_bytes(path): changes[path] for path in sorted(changes)})

    def changes(self) -> dict[str, FileEntry | None]:
        """Return the changes by path."""
        return {path_text(path): entry for path, entry in self.by_path.items()}


def path_bytes(path: str) -> bytes:
    """Return a path as it is stored."""
    return path.encode(errors="surrogateescape")


def path_text(path: bytes) -> str:
    """Undo `path_bytes`."""
    return path.decode(errors="surrogateescape")


def check_path(path: str) -> None:
    """Raise ValueError unless this is a plain relative path, which cannot lead out of a folder."""
    encoded = path_bytes(path)
    names = encoded.split(b"/")
    if b"" in names or b"." in names or b".." in names or 0 in encoded:
        raise ValueError(
            f"The path {path!r:.200} is not one inside the folder. Write it as in 'src/main.py': "
            "relative, with no '.' or '..', and with no slash at either end."
        )
    if len(encoded) > MAX_NAME_BYTES and (
        len(encoded) > MAX_PATH_BYTES or max(map(len, names)) > MAX_NAME_BYTES
    ):
        raise ValueError(
            f"The path {path!r:.200} is too long. A name has at most {MAX_NAME_BYTES} bytes, and a "
            f"path {MAX_PATH_BYTES}."
        )


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that a path is in, from the nearest outwards."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path
