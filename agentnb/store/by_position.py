"""A mapping by position that is changed without being copied.

Every entry of a sub-agent makes a new version of its parent's batch, and the log keeps them all. A
dict for each would take memory in the square of the batch's width. So the items are the leaves of
a tree of tuples, and a new version shares all of it but the path to one leaf.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

_Value = TypeVar("_Value")
_Tree = tuple[Any, ...]  # of smaller trees or, at the lowest level, of values; None for a gap

_WIDTH = 8
_EMPTY: _Tree = (None,) * _WIDTH


class ByPosition(Mapping[int, _Value]):
    """Values other than None, by positions from 0 and in their order. It never changes."""

    __slots__ = ("_length", "_span", "_tree")

    def __init__(self, tree: _Tree = _EMPTY, span: int = 1, length: int = 0) -> None:
        self._tree = tree
        self._span = span  # how many positions each item of `_tree` covers
        self._length = length

    def with_item(self, position: int, value: _Value) -> "ByPosition[_Value]":
        """Return the mapping in which this position has this value."""
        if position < 0:
            raise ValueError(f"a position cannot be {position}")
        tree = self._tree
        span = self._span
        while position >= span * _WIDTH:
            tree = (tree, *_EMPTY[1:])
            span *= _WIDTH
        length = self._length if position in self else self._length + 1
        return ByPosition(_with_leaf(tree, span, position, value), span, length)

    def __getitem__(self, position: int) -> _Value:
        value: _Value | None = self._find(position)
        if value is None:
            raise KeyError(position)
        return value

    def __contains__(self, position: object) -> bool:
        return isinstance(position, int) and self._find(position) is not None

    def __iter__(self) -> Iterator[int]:
        return _positions(self._tree, self._span, 0) if self._length else iter(())

    def __len__(self) -> int:
        return self._length

    def _find(self, position: int) -> Any:
        span = self._span
        if not 0 <= position < span * _WIDTH:
            return None
        found: Any = self._tree
        while span and found is not None:
            found = found[position // span % _WIDTH]
            span //= _WIDTH
        return found


def _with_leaf(tree: _Tree, span: int, position: int, value: object) -> _Tree:
    index, within = divmod(position, span)
    items = list(tree)
    if span == 1:
        items[index] = value
    else:
        items[index] = _with_leaf(tree[index] or _EMPTY, span // _WIDTH, within, value)
    return tuple(items)


def _positions(tree: _Tree, span: int, first: int) -> Iterator[int]:
    for index, item in enumerate(tree):
        if item is None:
            continue
        if span == 1:
            yield first + index
        else:
            yield from _positions(item, span // _WIDTH, first + index * span)
