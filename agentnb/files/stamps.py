"""Telling that a file is untouched without reading it, as git does.

A *stamp* is what `stat` says of a file. It includes the time of its last change of any kind, which
no program can set back.
"""

import mmap
import os
import stat
import sys
from functools import cache

from agentnb.files import scratch

Stamp = tuple[int, ...]


def stamp_of(status: os.stat_result) -> Stamp:
    """Return an entry's stamp. A folder's does not change with what is in it."""
    identity = status.st_ino, status.st_mode, status.st_uid, status.st_gid
    if stat.S_ISDIR(status.st_mode):
        return identity
    return *identity, status.st_nlink, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def stamps_show_every_write() -> bool:
    """Whether they do in scratch folders. On tmpfs, a write through `mmap` can go unseen."""
    if sys.platform != "linux":  # elsewhere, a write may show only once its file is closed
        return False
    with scratch.new_folder() as folder:
        trial = folder / "trial"
        trial.write_bytes(b"a")
        os.utime(trial, (0, 0))
        try:
            with trial.open("r+b") as file, mmap.mmap(file.fileno(), 1) as mapped:
                mapped[0] += 1
                return trial.stat().st_mtime != 0
        except OSError:  # this disk has no mmap, so it is no ordinary one
            return False
