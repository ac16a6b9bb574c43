"""A script that runs a command on the host, and then ends every process that the command started.

    python supervisor.py KERNEL_PID PROGRAM ARGUMENT...

It also ends them on SIGTERM, and when the kernel dies. It uses only the standard library.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36  # from <linux/prctl.h>
_LOOK_EVERY_SECONDS = 0.01


def supervise(kernel_pid: int, arguments: list[str]) -> int:
    """Run a program until it ends or must be ended, and return its exit code."""
    if sys.platform == "linux":  # orphans become its children, even those that left the session
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    must_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: must_stop.set())
    command = subprocess.Popen(arguments, start_new_session=True)
    code = None
    while code is None and not must_stop.is_set() and os.getppid() == kernel_pid:
        child, status = os.waitpid(-1, os.WNOHANG)  # any child, so that orphans are cleared away
        if child == command.pid:
            code = os.waitstatus_to_exitcode(status)
        elif child == 0:
            time.sleep(_LOOK_EVERY_SECONDS)
    with suppress(OSError):  # none is left
        os.killpg(command.pid, signal.SIGKILL)
    while _end_children():  # as each dies, its own children take its place
        pass
    if code is None:
        code = -signal.SIGKILL
    return code if code >= 0 else 128 - code


def _end_children() -> bool:
    """End this process's children, on Linux. Return whether there were any."""
    found = False
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has gone, or it belongs to another user
            if f"\nPPid:\t{os.getpid()}\n".encode() in status.read_bytes():
                child = int(status.parent.name)
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
                found = True
    return found


if __name__ == "__main__":
    sys.exit(supervise(int(sys.argv[1]), sys.argv[2:]))
