"""A private, real directory that holds a snapshot, which is what `ctx.folder` gives.

Writing out a large folder is slow, so a directory that a call is done with is kept as a *spare*,
and a later call gets it with only the differences rewritten.
"""

import os
import threading
from contextlib import suppress

from agentnb.files.directory import Directory
from agentnb.files.holders import is_held
from agentnb.files.stamps import stamps_show_every_write
from agentnb.state.files.snapshot import Snapshot

MAX_SPARES = 32
MAX_SPARE_BYTES = 1_000_000_000  # in all of those, though the latest is kept however large it is
WORTH_KEEPING_FILES = 50  # a folder below both of these is quicker to write again
WORTH_KEEPING_BYTES = 5_000_000


class DirectoryCheckout:
    """The use of one directory by one call."""

    def __init__(self, directory: Directory) -> None:
        self.path = directory.path
        self._directory: Directory | None = directory
        self._left: Snapshot | None = None

    def read_back(self) -> Snapshot:
        """Return the snapshot with whatever has changed in the directory, or itself if nothing."""
        assert self._directory is not None
        self._left = self._directory.read_back()
        return self._left

    def close(self) -> None:
        """Give the directory up. After a call that failed, nobody knows what it holds."""
        directory = self._directory
        self._directory = None
        if directory is None:
            return
        if self._left is not None and _is_worth_keeping(self._left):
            spares.keep(directory, self._left.size)
        else:
            directory.remove()


def check_out(snapshot: Snapshot) -> DirectoryCheckout:
    """Give a directory that holds a snapshot."""
    if not _is_worth_keeping(snapshot):
        return DirectoryCheckout(Directory(snapshot))
    # Threads that write many files at once only slow each other, and a call that waits its turn
    # often finds that a spare has come free.
    with spares.one_at_a_time:
        return DirectoryCheckout(_reused(snapshot) or Directory(snapshot))


def _reused(snapshot: Snapshot) -> Directory | None:
    directory = spares.take(snapshot.base)
    if directory is None:
        return None
    with suppress(OSError, ValueError):  # it is damaged, and a new one will do
        # A connection or a process that an earlier call left open could write into this call.
        if not is_held(directory.home):
            directory.bring_to(snapshot)
            return directory
    directory.remove()
    return None


def _is_worth_keeping(snapshot: Snapshot) -> bool:
    is_large = snapshot.n_files >= WORTH_KEEPING_FILES or snapshot.size >= WORTH_KEEPING_BYTES
    return is_large and stamps_show_every_write()


class _Spares:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._sizes: dict[Directory, int] = {}  # from the oldest
        self._mutex = threading.Lock()
        self.one_at_a_time = threading.Lock()

    def take(self, base: Snapshot) -> Directory | None:
        with self._mutex:
            for directory in reversed(self._sizes):
                if directory.snapshot.base.digest == base.digest:
                    del self._sizes[directory]
                    return directory
        return None

    def keep(self, directory: Directory, size: int) -> None:
        try:
            directory.move()
        except OSError:
            directory.remove()
            return
        surplus = []
        with self._mutex:
            self._sizes[directory] = size
            while self._is_over_limits():
                oldest = next(iter(self._sizes))
                del self._sizes[oldest]
                surplus.append(oldest)
        for oldest in surplus:
            oldest.remove()

    def _is_over_limits(self) -> bool:
        count = len(self._sizes)
        return count > MAX_SPARES or (count > 1 and sum(self._sizes.values()) > MAX_SPARE_BYTES)


spares = _Spares()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=spares.forget)
