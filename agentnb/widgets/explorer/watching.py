"""Keeps the views up to date while turns run in the background, when no cell ends to do that."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from agentnb.analysis.subject import Subject
from agentnb.api.bridge import spawn
from agentnb.records.errors import StoreError
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint

REFRESH_SECONDS = 0.3


class Watcher:
    """Tells the views when a turn has moved on.

    Attributes:
        on_change: Refreshes the views. Any thread may call it.
    """

    def __init__(self, subject: Subject, on_change: Callable[[], None]) -> None:
        self.on_change = on_change
        self._subject = subject
        self._watched: set[Branch] = set()

    def watch(self, shown: Iterable[Checkpoint]) -> None:
        """Follow those that are running to their ends, whichever thread or kernel runs them."""
        for checkpoint in shown:
            if checkpoint.is_running and checkpoint.branch not in self._watched:
                self._watched.add(checkpoint.branch)
                spawn(self._follow(checkpoint))

    async def keep_refreshing(self) -> None:
        """Refresh the views until this is cancelled, so that the bars of running calls grow."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            if not self._is_all_idle():
                self.on_change()

    def _is_all_idle(self) -> bool:
        """Whether all that runs is processes that wait for events, which can take for ever."""
        branches = list(self._watched)
        writers = [writer for branch in branches for writer in list(branch.writers)]
        return bool(writers) and all(writer.is_idle for writer in writers)

    async def _follow(self, start: Checkpoint) -> None:
        seen: Checkpoint | None = start
        with suppress(StoreError):  # closed; the view keeps what it shows
            while seen is not None and seen.is_running:
                await asyncio.sleep(REFRESH_SECONDS)
                now = self._subject.end_of(start.branch)
                if now is not None and now.is_running and now != seen:
                    self.on_change()
                seen = now
        self._watched.discard(start.branch)
        self.on_change()
