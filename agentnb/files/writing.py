"""Writing entries into a scratch folder, with times that are the same on every branch and rerun."""

import os
from collections.abc import Iterable
from pathlib import Path

from agentnb.state.files.entries import FOLDER, FileEntry, FileKind
from agentnb.state.files.export import modified_at, write_entry
from agentnb.state.files.snapshot import Snapshot


def write_paths(root: Path, snapshot: Snapshot, paths: Iterable[str]) -> None:
    """Write some of a snapshot's entries, none of which is there yet."""
    for path in sorted(paths):
        entry = snapshot.get(path)
        assert entry is not None
        _set_time(write_entry(root, path, entry), entry)


def set_folder_times(root: Path, snapshot: Snapshot, paths: Iterable[str]) -> None:
    """Set the times of the root and of the folders among some paths, once they are filled."""
    _set_time(root, FOLDER)
    for path in paths:
        entry = snapshot.get(path)
        if entry is not None and entry.kind is FileKind.FOLDER:
            _set_time(root / path, entry)


def _set_time(target: Path, entry: FileEntry) -> None:
    seconds = modified_at(entry)
    if entry.kind is not FileKind.LINK:
        os.utime(target, (seconds, seconds))
    elif os.utime in os.supports_follow_symlinks:
        os.utime(target, (seconds, seconds), follow_symlinks=False)
