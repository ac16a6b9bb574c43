"""Threads for plain functions: one whenever it is needed, reused while there is work.

ThreadPoolExecutor would not do: its threads never retire, and one stuck in a tool keeps the
interpreter from exiting.
"""

import os
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue

IDLE_SECONDS = 20.0


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._idle = 0  # waiting threads that no queued work has claimed

    def start(self, work: Callable[[], None]) -> None:
        """Run `work` now, in the caller's context, so that what it prints lands in their cell."""
        if not self._claim():
            threading.Thread(target=self._serve, name="agentnb-tool", daemon=True).start()
        self._work.put(partial(copy_context().run, work))

    def _claim(self) -> bool:
        with self._lock:
            found = self._idle > 0
            self._idle -= found
            return found

    def _serve(self) -> None:
        while True:
            try:
                self._work.get(timeout=IDLE_SECONDS)()
            except Empty:
                if self._claim():
                    return
            else:
                with self._lock:
                    self._idle += 1


_pool = _Pool()
start = _pool.start

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # threads do not survive a fork
