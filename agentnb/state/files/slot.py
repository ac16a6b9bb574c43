"""The slot that holds a folder, as the engine sees it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

from agentnb.state.files.content import Content
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree
from agentnb.state.first_value import FirstValue
from agentnb.state.slots import Slot


class Checkout(Protocol):
    """A private, real directory that holds one snapshot, for one attempt of one call."""

    path: Path

    def read_back(self) -> Snapshot:
        """Return the snapshot with whatever has changed in the directory."""

    def close(self) -> None:
        """Give the directory up. That also happens when the checkout is garbage-collected."""


class FolderSlot(Slot, ABC):
    """A slot whose value is a `FileTree`. Users make one with `agentnb.files.Folder`."""

    __slots__ = ()

    @abstractmethod
    def check_out(self, snapshot: Snapshot) -> Checkout:
        """Make a real directory that holds a snapshot."""


class FirstTree(FirstValue):
    """The folder that a slot starts from. Its body lists the entries, without their contents."""

    def __init__(self, base: Snapshot) -> None:
        super().__init__(base.manifest)
        self.base = base
        vars(self)["value"] = FileTree(base)  # in the place of the cached property

    def contents(self) -> list[Content]:
        """Return its files' contents, each once."""
        found = (entry.content for entry in self.base.entries().values())
        return [content for content in dict.fromkeys(found) if content is not None]
