"""The real directories that `ctx.folder` gives a call, and the writes that come of them."""

import threading
from collections.abc import Awaitable, Callable, Mapping
from inspect import isawaitable
from pathlib import Path
from typing import Any, NamedTuple

from agentnb.engine import threads
from agentnb.records.hints import hint
from agentnb.records.values.held import Held
from agentnb.state.files.slot import Checkout, FolderSlot
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.slots import Slots


class WithFolders(NamedTuple):
    """What a call returned, and each folder that it changed on the disk, by slot."""

    value: Any
    folders: Mapping[str, FileTree]


class Checkouts:
    """The directories of one attempt of one call."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[FileTree, Checkout]] = {}
        self._lock = threading.Lock()  # a tool's own threads may ask at once

    def path_of(self, name: str, slots: Slots, state: Mapping[str, Held]) -> Path:
        """Return the directory of a slot, which is made when it is first asked for."""
        slot = slots.get(name)
        tree: object = state.get(name)
        if not (isinstance(slot, FolderSlot) and isinstance(tree, FileTree)):
            folders = [known for known, each in slots.items() if isinstance(each, FolderSlot)]
            raise KeyError(f"No slot {name!r} was made with Folder(...). {hint(name, folders)}")
        with self._lock:
            if name not in self._open:
                self._open[name] = tree, slot.check_out(snapshot_of(tree))
            return self._open[name][1].path

    def around(self, work: Callable[[], Any]) -> Any:
        """Do a call's work, and add what it changed. If it raises, nothing is written."""
        try:
            value = work()
        except BaseException:
            self._close()
            raise
        return self._around_awaitable(value) if isawaitable(value) else self._finish(value)

    async def _around_awaitable(self, work: Awaitable[Any]) -> Any:
        try:
            value = await work
        except BaseException:
            self._close()
            raise
        return await threads.run(lambda: self._finish(value)) if self._open else value

    def _finish(self, value: Any) -> Any:
        changed = {}
        try:
            for name, (tree, checkout) in self._open.items():
                snapshot = checkout.read_back()
                if snapshot is not snapshot_of(tree):
                    changed[name] = FileTree(snapshot)
        finally:
            self._close()
        return WithFolders(value, changed) if changed else value

    def _close(self) -> None:
        with self._lock:
            while self._open:
                _, (_, checkout) = self._open.popitem()
                checkout.close()
