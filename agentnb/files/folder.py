"""Folder: the slot that holds a directory's files."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in_environment
from agentnb.state.files.slot import Checkout, FirstTree, FolderSlot
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree, snapshot_of

Source = str | PathLike[str] | Mapping[str, str | bytes]


class Folder(FolderSlot):
    """A conversation slot that holds a directory's files, so that they fork like any other state.

    Its value is a `FileTree`. It reads its source once, when it is made, and never writes to it.

    Args:
        source: A directory, or each file's text or bytes by its relative path, or a `FileTree`.
        ignore: Patterns of paths to leave out, written as in `.gitignore`.

    Examples:
        >>> from agentnb import Agent
        >>> from agentnb.models import Scripted
        >>> agent = Agent(Scripted(["Hello."]), slots={"files": Folder({"notes.txt": "milk"})})
        >>> agent.run("Hi.").state["files"]["notes.txt"]
        b'milk'
    """

    __slots__ = ()

    def __init__(self, source: Source, ignore: str | Sequence[str] = ()) -> None:
        super().__init__(_tree_from(source, ignore), scope="conversation")

    def capture_first_value(self, value: Any) -> FirstTree:
        """Capture a folder to start from: a `Folder`, or anything that makes one."""
        if isinstance(value, Folder):
            assert isinstance(value.stored_init, FirstTree)
            return value.stored_init
        return FirstTree(snapshot_of(_tree_from(value, ())).as_base())

    def check_out(self, snapshot: Snapshot) -> Checkout:
        """Make a real directory that holds a snapshot, for `ctx.folder`."""
        from agentnb.files.checkout import check_out

        return check_out(snapshot)

    def __reduce__(self) -> tuple[Any, ...]:
        return Folder, (self.init,)

    def __repr__(self) -> str:
        return f"Folder({self.init!r})"


def _tree_from(source: object, ignore: str | Sequence[str]) -> FileTree:
    if isinstance(source, FileTree) and not ignore:
        return source
    from agentnb.files.reading import read_directory, read_mapping

    redactor = Redactor(find=keys_in_environment)
    if isinstance(source, Mapping):
        return FileTree(read_mapping(source, ignore, redactor))
    if isinstance(source, str | PathLike):
        return FileTree(read_directory(Path(source).expanduser(), ignore, redactor))
    raise TypeError(
        "A folder is the path of a directory, or a dict of each file's text or bytes by its path, "
        f"not {source!r:.100}."
    )
