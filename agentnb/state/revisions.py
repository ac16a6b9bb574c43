"""Revisions, which are the patches of sealed values, and how they are applied.

A sealed value, such as a DataFrame or a dataclass, is held as a packed tree. A revision says which
parts of that tree change, so it needs to know nothing of the value's class. Revisions are stored,
so their tags and the order of their fields are the file format.
"""

from collections.abc import Iterator
from itertools import repeat
from operator import itemgetter
from struct import iter_unpack
from typing import Any

from agentnb.records.stored import Stored
from agentnb.records.values.packing import Packed

CHARACTERS_PER_ITEM = 64  # to put the cost of copying a text or bytes on the scale of a list's


class Cut(Stored, frozen=True):
    """A stretch of a list, a text or bytes, perhaps an empty one, and what replaces it."""

    start: int
    stop: int
    new: Packed


class Revision(Stored, frozen=True, tag=9):
    """A list, a text or bytes, with some items revised and then some stretches replaced.

    Every index is one of the old sequence, and the cuts are in order.
    """

    within: "list[tuple[int, Part]]"
    cuts: list[Cut]


class KeyRevision(Stored, frozen=True, tag=10):
    """A dict with some items revised, some keys removed, and some assigned."""

    within: "list[tuple[str, Part]]"
    removed: list[str]
    assigned: dict[str, Packed]


class RowRevision(Stored, frozen=True, tag=11):
    """The bytes of an array, with the same stretch of every row replaced, as for a new column."""

    n_rows: int
    start: int
    stop: int
    new: bytes  # the new stretch of each row, one after another


Part = Revision | KeyRevision | RowRevision  # the change to any part of a packed tree


def stretches(
    data: bytes | bytearray, n_rows: int, start: int = 0, stop: int | None = None
) -> Iterator[bytes]:
    """The same stretch of each row of an array's bytes. It is the whole row unless bounded."""
    if n_rows <= 0 or len(data) % n_rows:
        raise ValueError("an array's bytes do not make that many rows")
    width = len(data) // n_rows
    length = len(range(width)[start:stop])
    if not length:
        return repeat(b"", n_rows)
    skip_take_skip = f"{start}x{length}s{width - start - length}x"
    return map(itemgetter(0), iter_unpack(skip_take_skip, data))


class Reviser:
    """Applies a series of revisions to a packed tree, and copies each part at most once.

    A part that is revised gets a reviser of its own. The tree that it was given never changes.

    Attributes:
        copied: About how many items it has copied, at all depths.
    """

    __slots__ = ("_children", "_part", "copied")

    def __init__(self, packed: Packed) -> None:
        self._part: Any = _editable(packed)
        self._children: dict[Any, Reviser] = {}  # their items in `_part` are out of date
        is_container = type(packed) in (dict, list)
        self.copied = len(self._part) // (1 if is_container else CHARACTERS_PER_ITEM)

    def apply(self, revision: Part) -> None:
        """Make one more change to the tree."""
        if isinstance(revision, RowRevision):
            self._part = _with_revised_rows(self._part, revision)
            return
        for key, inner in revision.within:
            self._revise_item(key, inner)
        if isinstance(revision, Revision):
            self._cut(revision.cuts)
            return
        for name in revision.removed:
            del self._part[name]
        for name in (*revision.removed, *revision.assigned):
            self._children.pop(name, None)
        self._part.update(revision.assigned)

    def result(self) -> Packed:
        """The tree as it now stands. Apply nothing after this."""
        self._collect_children()
        packed: Packed = bytes(self._part) if type(self._part) is bytearray else self._part
        return packed

    def _revise_item(self, key: int | str, revision: Part) -> None:
        child = self._children.get(key)
        counted = 0 if child is None else child.copied
        if child is None:
            child = self._children[key] = Reviser(self._part[key])
        child.apply(revision)
        self.copied += child.copied - counted

    def _cut(self, cuts: list[Cut]) -> None:
        for cut in reversed(cuts):
            new: Any = cut.new
            if not 0 <= cut.start <= cut.stop <= len(self._part):
                raise IndexError("a revision replaces items that do not exist")
            if type(self._part) is str:
                self._part = self._part[: cut.start] + new + self._part[cut.stop :]
                continue
            if len(new) == cut.stop - cut.start and self._children:
                for index in range(cut.start, cut.stop):
                    self._children.pop(index, None)
            elif cut.start < len(self._part):  # the children's indexes are about to change
                self._collect_children()
            self._part[cut.start : cut.stop] = new

    def _collect_children(self) -> None:
        for key, child in self._children.items():
            self._part[key] = child.result()
        self._children = {}


def _editable(packed: Any) -> Any:
    if type(packed) is bytes:
        return bytearray(packed)
    return packed if type(packed) is str else packed.copy()


def _with_revised_rows(old: bytearray, revision: RowRevision) -> bytearray:
    n_rows = revision.n_rows
    if not 0 <= revision.start <= revision.stop:
        raise IndexError("a revision replaces bytes that do not exist")
    before = stretches(old, n_rows, stop=revision.start)
    after = stretches(old, n_rows, start=revision.stop)
    rows = zip(before, stretches(revision.new, n_rows), after, strict=True)
    return bytearray().join(map(b"".join, rows))
