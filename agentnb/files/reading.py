"""The first read of a `Folder`'s source."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentnb.files.ignoring import Ignoring, patterns_of
from agentnb.files.scanning import list_directory, read_entries
from agentnb.records.redaction.redactor import Redactor
from agentnb.state.files.entries import FileEntry, FileKind
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.masking import masked_file

_GIT_POINTER = b"gitdir: "  # how a `.git` that is a file begins


def read_directory(root: Path, ignore: str | Sequence[str], redactor: Redactor) -> Snapshot:
    """Read a directory, with the redactor's keys masked."""
    if not root.is_dir():
        error = NotADirectoryError if root.exists() else FileNotFoundError
        raise error(f"A Folder is read from a directory, and {root.absolute()} is not one.")
    try:
        listing = list_directory(root, Ignoring(root, ignore).skips)
        entries = read_entries(root, listing, redactor.mask)
    except ValueError as error:
        advice = "Leave out what is not needed with Folder(path, ignore=[...])."
        raise ValueError(f"Cannot read {root}. {error} {advice}") from None
    for path in [path for path in entries if _leads_to_git_outside(root, path, entries[path])]:
        del entries[path]
        message = (
            f"{root / path} points to a repository outside the folder, as in a git worktree. It is "
            "left out, so that no branch can change that repository. For git to work, use a clone."
        )
        warnings.warn(message, stacklevel=4)
    return Snapshot(entries)


def read_mapping(
    files: Mapping[str, str | bytes], ignore: str | Sequence[str], redactor: Redactor
) -> Snapshot:
    """Read files that were given by path, or those of a tree, with the redactor's keys masked."""
    tree = files if isinstance(files, FileTree) else FileTree(Snapshot()).with_changes(files)
    patterns = patterns_of(ignore)
    entries = {}
    for path, entry in snapshot_of(tree).entries().items():
        is_folder = entry.kind is FileKind.FOLDER
        parent = path.rpartition("/")[0]
        is_kept = not parent or parent in entries
        if is_kept and not patterns.match_file(f"{path}/" if is_folder else path):
            entries[path] = FileEntry(entry.kind, masked_file(entry, redactor).content)
    return Snapshot(entries)


def _leads_to_git_outside(root: Path, path: str, entry: FileEntry) -> bool:
    if path.rpartition("/")[2] != ".git" or entry.kind is FileKind.FOLDER:
        return False
    target = Path(entry.read().removeprefix(_GIT_POINTER).strip().decode(errors="replace"))
    resolved = ((root / path).parent / target).resolve()
    return target.is_absolute() or not resolved.is_relative_to(root.resolve())
