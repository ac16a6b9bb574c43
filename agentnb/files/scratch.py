"""Scratch folders: where snapshots are written out while something works in them.

A process keeps all of its own under one private root in the system's temporary folder, and holds a
lock there while it lives. A root that nobody has locked was left by a process that was killed.
"""

import itertools
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.util import Finalize
from pathlib import Path

from filelock import FileLock

_PREFIX = "agentnb-scratch-"
_LOCK = "lock"
_IN_USE = "folders"  # made only once the lock is held, so a root without it is still being made


class _Root:
    """This process's root, which is made when it is first needed."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self.forget()

    def forget(self) -> None:
        self._folders: Path | None = None
        self._mutex = threading.Lock()

    def new_path(self) -> Path:
        with self._mutex:
            if self._folders is None or not self._folders.exists():
                _remove_abandoned_roots()
                self._folders = _make_root()
            return self._folders / str(next(self._numbers))


def new_path() -> Path:
    """Return a path that has never been used. What is made there goes at exit, at the latest."""
    return _root.new_path()


@contextmanager
def new_folder() -> Iterator[Path]:
    """Give an empty folder, and remove it afterwards."""
    folder = new_path()
    folder.mkdir()
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    """Remove a folder with whatever was left in it, or anything else. No link is followed."""
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
        return
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and os.name == "posix":  # it is very deep, or part of it is locked
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True)


def _make_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    lock = FileLock(root / _LOCK, thread_local=False)
    lock.acquire()
    (root / _IN_USE).mkdir()
    # Unlike `atexit`, this also runs in a pool's worker, and never in a child that was forked.
    Finalize(None, _remove_root, args=(root, lock), exitpriority=0)
    return root / _IN_USE


def _remove_root(root: Path, lock: FileLock) -> None:
    remove(root / _IN_USE)
    lock.release()  # Windows cannot remove a file that is open
    remove(root)


def _remove_abandoned_roots() -> None:
    for root in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is locked, or another process has just removed it
            if _is_this_users(root) and (root / _IN_USE).exists():
                lock = FileLock(root / _LOCK)
                lock.acquire(blocking=False)
                _remove_root(root, lock)


def _is_this_users(root: Path) -> bool:
    if root.is_symlink():
        return False
    return os.name == "nt" or root.stat().st_uid == os.geteuid()  # on Windows, each has their own


_root = _Root()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_root.forget)
