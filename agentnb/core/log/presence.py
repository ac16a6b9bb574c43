"""Telling a turn that is still running elsewhere from one whose process died.

A store that runs turns holds a lock on a small file beside the database, and signs each turn with
the number in that file's name. The system drops the lock when the process ends, however it ends.
"""

import glob
import os
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agentnb.core.errors import StoreError

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Presence:
    """This process's claim on one open store."""

    def __init__(self, database: Path | None) -> None:
        self.pid = os.getpid()
        self.owner = int.from_bytes(os.urandom(6)) if database else 1
        lock = _hold(database, self.owner) if database else None
        self.close = weakref.finalize(self, _release, lock, self.pid)


def is_alive(database: Path | None, owner: int) -> bool:
    return database is not None and _is_held(_lock_path(database, owner))


def _lock_path(database: Path, owner: int) -> Path:
    return database.with_name(f"{database.name}-lock-{owner:x}")


def _acquire(path: Path) -> "BaseFileLock":
    from filelock import FileLock  # slow to import, and a store in memory needs none

    lock = FileLock(path, thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _hold(database: Path, owner: int) -> "BaseFileLock":
    _sweep(database)
    try:
        return _acquire(_lock_path(database, owner))
    except OSError as error:
        raise StoreError(
            f"Cannot run a turn in {database}: {error}. Copy the store to a folder you can write "
            "to, with save(path)."
        ) from error


def _release(lock: "BaseFileLock | None", pid: int) -> None:
    if lock is not None and pid == os.getpid():  # a forked child leaves its parent's lock alone
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _is_held(path: Path) -> bool:
    """Test a lock, and remove its file if it is free."""
    try:
        if path.exists():
            _release(_acquire(path), os.getpid())
    except OSError:  # filelock's Timeout is one
        return True
    return False


def _sweep(database: Path) -> None:
    """Remove what killed processes left, sparing files too new to have been locked yet."""
    for path in database.parent.glob(f"{glob.escape(database.name)}-lock-*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - 60:
                _is_held(path)
