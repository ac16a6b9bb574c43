"""Held values as the cells of one frame."""

from typing import Any

from agentnb.analysis.file_cells import tree_cell
from agentnb.records.values.copies import SMALL, Copier
from agentnb.records.values.frozen import EMPTY, origin
from agentnb.records.values.held import Held, HeldContainer
from agentnb.records.values.objects import Classes
from agentnb.state.files.tree import FileTree
from agentnb.state.patches import MISSING


class Cells(Copier):
    """Gives one frame its own copies.

    A frame may show every version of a long list. So that it does not copy each item once for
    every version, its cells share their large parts with one another, and with nobody else.
    """

    def __init__(self) -> None:
        self._shared: dict[object, Any] = {}  # by origin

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
