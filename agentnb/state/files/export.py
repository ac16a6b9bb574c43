"""Writing a snapshot's entries to a real directory."""

import os
from pathlib import Path, PureWindowsPath

from agentnb.state.files.entries import FileEntry, FileKind, path_text
from agentnb.state.files.snapshot import Snapshot

_FIRST_MODIFIED = 1_577_836_800  # the start of 2020, as the time of the files of generation 0
_SECONDS_PER_GENERATION = 2  # some file systems and caches keep no finer time


def export(snapshot: Snapshot, folder: Path) -> Path:
    """Write a snapshot into a folder that is new or empty, and return that folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(
            f"{folder} is not an empty folder, and export never replaces anything. Give a new path."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for path, entry in snapshot.entries().items():
        write_entry(folder, path, entry)
    return folder


def write_entry(root: Path, path: str, entry: FileEntry) -> Path:
    """Make one entry under a root, whose folders above it this function has made.

    It raises FileExistsError if anything is there. So nothing is ever written through a link, even
    on a disk that takes "A" and "a" for one name.
    """
    if os.name == "nt" and PureWindowsPath(path).parts != tuple(path.split("/")):
        raise ValueError(f"The path {path!r} would mean another one on Windows.")
    target = root / path
    if entry.kind is FileKind.FOLDER:
        target.mkdir()
    elif entry.kind is FileKind.LINK:
        target.symlink_to(path_text(entry.read()))
    else:
        mode = 0o777 if entry.kind is FileKind.EXECUTABLE else 0o666  # less the umask
        data = entry.read()
        with open(target, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
    return target


def modified_at(entry: FileEntry) -> int:
    """Return the time of modification that a tool sees on an entry, in seconds since the epoch."""
    return _FIRST_MODIFIED + _SECONDS_PER_GENERATION * entry.generation
