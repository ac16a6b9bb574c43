"""An in-memory file system that holds a snapshot.

bashkit can load a file lazily only if it is text, and shows it as empty until then. So a disk holds
every file. It is kept after a command, and the next one writes only what differs.
"""

import hashlib
import os
import stat
import threading
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from agentnb.files.commands import FOLDER_PATH
from agentnb.files.virtual.interpreter import Interpreter
from agentnb.state.files.content import Content
from agentnb.state.files.entries import FOLDER, FileEntry, FileKind, is_folder, path_bytes
from agentnb.state.files.export import modified_at
from agentnb.state.files.snapshot import Snapshot

_MAX_SPARE_DISKS = 4
_MAX_SPARE_BYTES = 250_000_000  # in each
_INSIDE = f"{FOLDER_PATH}/"

Status = Mapping[str, Any]  # bashkit's: file_type, size, mode, modified and created


class _Version(NamedTuple):
    """An entry without its content, which would keep a store open."""

    kind: FileKind
    digest: bytes | None
    generation: int

    @classmethod
    def of(cls, entry: FileEntry) -> "_Version":
        digest = None if entry.content is None else entry.content.digest
        return cls(entry.kind, digest, entry.generation)


class Disk:
    """A whole file system for bashkit, with a snapshot at `FOLDER_PATH`. Paths are absolute.

    Attributes:
        interpreter: The shell whose files these are.
        is_reusable: Whether it is worth keeping, and has nothing left outside the folder.
    """

    def __init__(self) -> None:
        self.interpreter = Interpreter()
        self._fs = self.interpreter.fs
        self._system = _outside_the_folder(self._scan())
        # All that is in the folder. None marks what a command has touched.
        self._versions: dict[str, _Version | None] = {}
        self._statuses: dict[str, Status] = {}  # as they were when written
        self.is_reusable = True

    def load(self, snapshot: Snapshot) -> None:
        """Make the folder hold a snapshot, with no trace of earlier commands."""
        wanted = {_INSIDE + path: entry for path, entry in snapshot.entries().items()}
        wanted = {FOLDER_PATH: FOLDER} | wanted
        versions = {path: _Version.of(entry) for path, entry in wanted.items()}
        stale = [
            path for path, old in self._versions.items() if not old or old != versions.get(path)
        ]
        for path in sorted(stale, reverse=True):  # so a folder comes after what is in it
            stays = is_folder(wanted.get(path))
            if not (stays and self._statuses[path]["file_type"] == "directory"):
                self._fs.remove(path)
            del self._versions[path], self._statuses[path]
        self._write({path: entry for path, entry in wanted.items() if path not in self._versions})
        self._versions = dict(versions)
        self.is_reusable = snapshot.size <= _MAX_SPARE_BYTES

    def read_back(self, snapshot: Snapshot) -> Snapshot:
        """Return the loaded snapshot with what a command has changed, or itself if nothing."""
        self._empty_tmp()
        found = self._scan()
        if _outside_the_folder(found) != self._system:
            self.is_reusable = False
        inside = {path: status for path, status in found.items() if _is_in_folder(path)}
        # A command can set any time on a file, so only its bytes tell whether it has changed.
        changes: dict[str, FileEntry | None] = {}
        for path in self._versions.keys() - inside.keys():
            changes[path] = None
            del self._versions[path]
        for path, status in inside.items():
            entry = self._entry_if_changed(path, status)
            if entry is not None:
                changes[path] = entry
            is_link = status["file_type"] == "symlink"
            if entry is not None or not (is_link or status == self._statuses[path]):
                self._versions[path] = None
        self._statuses = inside
        changes.pop(FOLDER_PATH, None)
        changed = snapshot.with_entries({p.removeprefix(_INSIDE): e for p, e in changes.items()})
        self.is_reusable &= changed.size <= _MAX_SPARE_BYTES
        return changed

    def _write(self, entries: Mapping[str, FileEntry]) -> None:
        by_time = defaultdict(list)
        for path, entry in entries.items():
            self._write_entry(path, entry)
            if entry.kind is FileKind.LINK:  # bashkit can neither set nor `stat` a link's own time
                self._statuses[path] = {"file_type": "symlink"}
            else:
                by_time[modified_at(entry)].append(path)
        for seconds, paths in by_time.items():
            self.interpreter.set_modified(paths, seconds)
            self._statuses |= {path: self._fs.stat(path) for path in paths}

    def _write_entry(self, path: str, entry: FileEntry) -> None:
        data = entry.read()
        try:
            if entry.kind is FileKind.LINK:
                self._fs.symlink(data.decode(), path)
                return
            if entry.kind is FileKind.FOLDER:
                self._fs.mkdir(path, recursive=True)  # it may be there already
            else:
                self._fs.write_file(path, data)
            if entry.kind is not FileKind.FILE:
                self._fs.chmod(path, 0o755)
        except (RuntimeError, UnicodeError) as error:
            raise ValueError(
                f"The virtual shell cannot hold {path.removeprefix(_INSIDE)!r}, and so runs no "
                "command in this folder. It takes only names that are UTF-8 and have no control "
                f"characters. It said: {str(error)!r}."
            ) from None

    def _entry_if_changed(self, path: str, status: Status) -> FileEntry | None:
        match status["file_type"]:
            case "directory":
                kind, data = FileKind.FOLDER, None
            case "symlink":
                kind, data = FileKind.LINK, path_bytes(self._fs.read_link(path))
            case "file":
                kind = FileKind.EXECUTABLE if status["mode"] & stat.S_IXUSR else FileKind.FILE
                data = self._fs.read_file(path)
            case _:
                raise ValueError(
                    f"{path.removeprefix(_INSIDE)!r} is a named pipe, and a folder keeps only "
                    "files, links and folders."
                )
        digest = None if data is None else hashlib.sha256(data).digest()
        old = self._versions.get(path)
        if old is not None and old.kind is kind and old.digest == digest:
            return None
        return FOLDER if data is None else FileEntry(kind, Content.of(data))

    def _empty_tmp(self) -> None:
        """Remove what is in /tmp, unless a command has put a link to somewhere else there."""
        top = {item["name"]: item["metadata"] for item in self._fs.read_dir("/")}
        if "tmp" in top and top["tmp"]["file_type"] == "directory":
            for item in self._fs.read_dir("/tmp"):
                self._fs.remove(f"/tmp/{item['name']}", recursive=True)

    def _scan(self) -> dict[str, Status]:
        found: dict[str, Status] = {}
        prefixes = ["/"]
        for prefix in prefixes:  # it grows as folders are found
            for item in self._fs.read_dir(prefix):
                path = prefix + item["name"]
                found[path] = item["metadata"]
                if found[path]["file_type"] == "directory":
                    prefixes.append(f"{path}/")
        return found


def _is_in_folder(path: str) -> bool:
    return path == FOLDER_PATH or path.startswith(_INSIDE)


def _outside_the_folder(found: Mapping[str, Status]) -> dict[str, Status]:
    return {path: status for path, status in found.items() if not _is_in_folder(path)}


class _Spares:
    """The disks that no command is using."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._disks: deque[Disk] = deque(maxlen=_MAX_SPARE_DISKS)
        # One load at a time: by its end, other commands may have given back their disks.
        self._loading = threading.Lock()

    def take(self, snapshot: Snapshot) -> Disk:
        """Return a disk that holds a snapshot, and that nothing else is using."""
        with self._loading:
            disk = self._disks.pop() if self._disks else Disk()
            disk.load(snapshot)
            return disk

    def give_back(self, disk: Disk) -> None:
        """Keep a disk whose changes have been read back."""
        if disk.is_reusable:
            self._disks.append(disk)


spares = _Spares()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=spares.reset)  # the lock may be held
