"""Held values as the cells of one frame."""

from collections.abc import Callable
from sys import getsizeof
from typing import Any

from agentnb.analysis.file_cells import tree_cell
from agentnb.records.values.copies import SMALL, Copier
from agentnb.records.values.frozen import EMPTY, origin
from agentnb.records.values.held import BYTES_PER_ITEM, COPIED, Held, HeldContainer, HeldDict
from agentnb.records.values.objects import Classes
from agentnb.state.files.tree import FileTree
from agentnb.state.patches import MISSING

MAX_BYTES = 32_000_000  # of large values in one frame; the rest are built when they are read

_COPIES_OF_CONTAINER = 3  # a held one has two, and its cell is the third


class LazyCell:
    """Stands in a row for a value that is built anew whenever its cell is read."""

    __slots__ = ("_read",)

    def __init__(self, read: Callable[[], Held]) -> None:
        self._read = read

    def build(self) -> Any:
        """Return a copy of the value."""
        return Cells().cell(self._read())


class Cells(Copier):
    """Gives one frame its own copies.

    A frame may show every version of a long list. So that it does not copy each item once for
    every version, its cells share their large parts with one another, and with nobody else. Each
    version is still as wide as the list, so past `MAX_BYTES` such a slot's cells are lazy.
    """

    def __init__(self) -> None:
        self._shared: dict[object, Any] = {}  # by origin
        self._counted: set[object] = set()  # the origins of the containers that are in `_bytes`
        self._bytes = 0
        self._large_slots: set[str] = set()
        self._last_texts: dict[str, str] = {}  # by slot

    def of_slot(self, slot: str, read: Callable[[], Held]) -> Any:
        """Return the cell for one version of a slot, which may be a `LazyCell`."""
        if self._bytes > MAX_BYTES and slot in self._large_slots:
            return LazyCell(read)
        value = read()
        n_bytes = (
            self._grown_bytes(slot, value) if isinstance(value, str) else self._new_bytes(value)
        )
        if n_bytes:
            self._bytes += n_bytes
            self._large_slots.add(slot)
        return self.cell(value)

    def cell(self, value: Held) -> Any:
        """Return the copy for one cell, or None for a slot that did not exist."""
        if value is MISSING:
            return None
        if isinstance(value, FileTree):
            return tree_cell(value)
        is_large = isinstance(value, HeldContainer) and value.size > SMALL
        return self.copy_row(value, EMPTY) if is_large else self.copy(value)

    def copy_row(self, item: Held, classes: Classes) -> Any:
        """Copy one item of a large container, or reuse the copy that an earlier cell has."""
        if item.sealed:  # its copy could be edited in the ordinary way
            return self.copy(item, classes)
        token = origin(item)
        if token not in self._shared:
            self._shared[token] = self.copy(item, classes)
        return self._shared[token]

    def _new_bytes(self, value: Held) -> int:
        """Estimate the memory that a value's large parts add to the frame."""
        if type(value) not in COPIED or value.size <= SMALL:
            return 0
        if value.sealed or not isinstance(value, HeldContainer):  # each cell has it all anew
            return value.size * BYTES_PER_ITEM
        if origin(value) in self._counted:
            return 0
        self._counted.add(origin(value))
        n_bytes = _COPIES_OF_CONTAINER * getsizeof(value.contents)
        if value.size - len(value) > SMALL:  # so some item may be large too
            items = value.contents.values() if type(value) is HeldDict else value.contents
            n_bytes += sum(map(self._new_bytes, items))
        return n_bytes

    def _grown_bytes(self, slot: str, text: str) -> int:
        """Return the length of a long text that has grown. Any other is the log's own."""
        if len(text) <= SMALL:
            return 0
        last = self._last_texts.get(slot, text)
        self._last_texts[slot] = text
        return len(text) if len(text) > len(last) and text.startswith(last) else 0
