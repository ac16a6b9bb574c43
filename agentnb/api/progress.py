"""Showing a slow blocking call's timeline as it grows, and removing it afterwards."""

import sys
import threading
import time
from typing import Self

from agentnb.api import upward
from agentnb.engine.writers import BranchWriter, watched_turns
from agentnb.store.branch import Branch

SHOW_AFTER_SECONDS = 1.0
REDRAW_SECONDS = 0.2
WORK_PER_DRAWING = 20  # drawing takes the interpreter from the work, so it gets 1 part in 20

_enabled = True


def show_progress(enabled: bool = True) -> None:
    """Switch on or off the live timeline that a cell shows while a blocking call is slow.

    Args:
        enabled: False switches it off for this kernel. It is on at the start.
    """
    global _enabled
    _enabled = enabled


def in_kernel() -> bool:
    """Is this a Jupyter kernel? It does not import IPython to find out."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class Progress:
    """Watches one blocking call. Whoever waits for the call also calls `tick`."""

    def __enter__(self) -> Self:
        self._view: upward.LiveTimeline | None = None
        self._running: dict[BranchWriter, Branch] = {}
        self._due = time.monotonic() + SHOW_AFTER_SECONDS
        outermost = (
            watched_turns.get() is None and threading.current_thread() is threading.main_thread()
        )
        self._token = (
            watched_turns.set(self._running) if _enabled and outermost and in_kernel() else None
        )
        return self

    def tick(self) -> None:
        """Draw the running turns, if a drawing is due."""
        if time.monotonic() < self._due:
            return
        running = dict(self._running)  # a copy, since the loop's thread changes it
        if not running:
            return
        if self._view is None:
            self._view = upward.LiveTimeline()
        began = time.monotonic()
        self._view.draw(running)
        ended = time.monotonic()
        self._due = ended + max(REDRAW_SECONDS, WORK_PER_DRAWING * (ended - began))

    def __exit__(self, *error: object) -> None:
        if self._token is not None:
            watched_turns.reset(self._token)
        if self._view is not None:
            self._view.vanish()
