"""A snapshot as an overlay: three folders that Linux shows as one.

    upper     empty at first, and so exactly what one command writes
    changes   how the snapshot differs from its base
    base      the folder that the conversation began with

A *whiteout*, which is a device numbered 0, hides the same path in the layers below it. An *opaque*
folder hides all that those layers have inside it. See overlayfs.rst in Linux's documentation.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from agentnb.files import scratch
from agentnb.files.bubblewrap.layers import layers
from agentnb.files.commands import FOLDER_PATH
from agentnb.files.scanning import list_directory, read_entries
from agentnb.files.writing import set_folder_times, write_paths
from agentnb.state.files.entries import FileEntry, folders_above, is_folder
from agentnb.state.files.snapshot import Snapshot


class Overlay:
    """The layers for one command.

    Attributes:
        options: What tells bubblewrap to mount them.
    """

    def __init__(self, snapshot: Snapshot, lower: list[Path], upper: Path, work: Path) -> None:
        self._snapshot = snapshot
        self._upper = upper
        self.options = [word for layer in lower for word in ("--overlay-src", str(layer))]
        self.options += ["--overlay", str(upper), str(work), FOLDER_PATH]

    def read_back(self) -> Snapshot:
        """Return the snapshot with what the command wrote, or itself if that changes nothing."""
        snapshot = self._snapshot
        listing = list_directory(self._upper, unlock=True)
        whiteouts = [path for path, status in listing.items() if _is_whiteout(status)]
        for path in whiteouts:
            del listing[path]
        written = read_entries(self._upper, listing)
        opaque = {
            path
            for path, entry in written.items()
            if is_folder(entry) and is_folder(snapshot.get(path)) and _is_opaque(self._upper / path)
        }
        removed: dict[str, FileEntry | None] = dict.fromkeys(whiteouts)
        removed |= dict.fromkeys(snapshot.paths_under(opaque))
        return snapshot.with_entries(removed | written)


@contextmanager
def overlay_of(snapshot: Snapshot) -> Iterator[Overlay]:
    """Prepare an overlay that shows a snapshot. Its cost does not grow with the base."""
    with (
        _base_layer(snapshot.base) as base,
        _changes_layer(snapshot) as changes,
        scratch.new_folder() as upper,
        scratch.new_folder() as work,
    ):
        set_folder_times(upper, snapshot, [])
        try:
            yield Overlay(snapshot, [base, changes], upper, work)
        finally:
            with suppress(OSError):  # Linux leaves it unreadable, which is slow to remove
                (work / "work").chmod(0o700)


def _base_layer(base: Snapshot) -> AbstractContextManager[Path]:
    return layers.use(base.digest, base.size, partial(_write_base, base))


def _changes_layer(snapshot: Snapshot) -> AbstractContextManager[Path]:
    key = snapshot.base.digest, frozenset(snapshot.changes.items())
    size = sum(entry.size for entry in snapshot.changes.values() if entry)
    return layers.use(key, size, partial(_write_changes, snapshot))


def _write_base(base: Snapshot, root: Path) -> None:
    paths = base.entries()
    write_paths(root, base, paths)
    set_folder_times(root, base, paths)


def _write_changes(snapshot: Snapshot, root: Path) -> None:
    present = [path for path, entry in snapshot.changes.items() if entry is not None]
    hidden = [path for path in snapshot.changes if _needs_whiteout(snapshot, path)]
    paths = set(present).union(*map(folders_above, present + hidden))
    write_paths(root, snapshot, paths)
    for path in hidden:
        os.mknod(root / path, stat.S_IFCHR, 0)
    set_folder_times(root, snapshot, paths)


def _needs_whiteout(snapshot: Snapshot, path: str) -> bool:
    """Whether the base has a path that is now gone, and that did not go with a folder above it."""
    if snapshot.get(path) is not None or snapshot.base.get(path) is None:
        return False
    parent = path.rpartition("/")[0]
    return not parent or is_folder(snapshot.get(parent))


def _is_whiteout(status: os.stat_result) -> bool:
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == 0


def _is_opaque(folder: Path) -> bool:
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError as error:
        if error.errno == errno.ENODATA:
            return False
        raise
