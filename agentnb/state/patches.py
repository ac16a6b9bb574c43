"""Patches, which say how one value differs from another, and how they are applied.

Applying one gives a new held value, which shares its unchanged parts with the old. Patches are
stored, so their tags and the order of their fields are the file format.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from agentnb.records.values.frozen import plain_type
from agentnb.records.values.held import (
    COPIED,
    Held,
    HeldContainer,
    Sealed,
    Tally,
    contents,
    freeze,
    held_as_is,
    hold,
    tally,
)
from agentnb.records.values.packing import Packed
from agentnb.state.files.entries import FileChanges
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.revisions import CHARACTERS_PER_ITEM, Reviser, Revision

MISSING = held_as_is(object())  # the old value of what did not exist

_MAX_GAPS = 16  # filling one moves all that follows it, so past these a list is built anew


class _Patch(msgspec.Struct, frozen=True, array_like=True, gc=False):
    pass


class Put(_Patch, frozen=True, tag=0):
    """A whole new value."""

    value: Packed


class Edit(_Patch, frozen=True, tag=1):
    """A dict with some keys changed or added, and some removed. A key in both moves to the end."""

    changed: "list[tuple[Packed, Patch]]"
    removed: list[Packed]


class Pick(_Patch, frozen=True, tag=2):
    """A dict of just these keys, in this order."""

    kept: "list[tuple[Packed, Patch]]"


class Span(_Patch, frozen=True, tag=3):
    """Within a Splice: these items of the old sequence."""

    start: int
    stop: int


class Item(_Patch, frozen=True, tag=4):
    """Within a Splice: one item of the old sequence, changed."""

    index: int
    patch: "Patch"


class Splice(_Patch, frozen=True, tag=5):
    """A list or tuple, put together from old and new parts."""

    parts: list[Span | Item | Put]


class Members(_Patch, frozen=True, tag=6):
    """A set with members added and removed."""

    added: Packed
    removed: Packed


class Suffix(_Patch, frozen=True, tag=7):
    """A text with more at its end."""

    text: Packed


# None is no change.
Patch = Put | Edit | Pick | Splice | Members | Suffix | Revision | FileChanges | None


def apply(old: Held, patch: Patch) -> Held:
    """The value that a patch makes of `old`."""
    if type(patch) is Put:
        return freeze(patch.value)
    editor = Editor(old)
    editor.apply(patch)
    return editor.result()


@dataclass(slots=True)
class Cost:
    """How much work some editors have done, which tells a reader when to cache a state."""

    built: int = 0  # the total `size` of the new values that they were given
    widest: int = 0  # the most items in a container that they copied


class Editor:
    """Applies a series of patches to a held value, and copies each container at most once.

    A nested container that is patched gets an editor of its own, a *child*. Nothing becomes a held
    value again until `result` is called.
    """

    __slots__ = ("_children", "_cost", "_items", "_sealed", "_size", "_value")
    _value: Held  # as it was before the patches that `_items` has taken
    # Once it is changed: an editable copy of its contents, a text's pieces, a sealed value's
    # reviser, or a folder's changes.
    _items: Any
    _children: "dict[Any, Editor]"  # by key or index; their items in `_items` may be out of date
    _size: int  # the tally of `_items`
    _sealed: int

    def __init__(self, value: Held, cost: Cost | None = None) -> None:
        self._cost = cost or Cost()
        self._start_from(value)

    @property
    def kind(self) -> type:
        """The plain type of the value as it now stands."""
        return plain_type(self._value)

    def holds(self, value: Held) -> bool:
        """Is it still this very value?"""
        return self._items is None and self._value is value

    def __len__(self) -> int:
        return len(self._current_items)

    def __contains__(self, key: object) -> bool:
        return key in self._current_items

    def child(self, key: Any) -> "Editor":
        """The editor of one item. It is for reading: patches go through this one's `apply`."""
        if key not in self._children:
            if self.kind is dict and key not in self:
                return Editor(MISSING)
            self._children[key] = Editor(self._current_items[key], self._cost)
        return self._children[key]

    def apply(self, patch: Patch) -> None:
        """Make one more change to the value."""
        match patch:
            case Splice(parts):
                self._splice(parts)
            case Edit(changed, removed):
                self._edit(changed, removed)
            case Put(value):
                self._start_from(self._build(value))
            case Pick(kept):
                self._pick(kept)
            case Members(added, removed):
                members = self._editable_items()
                members -= contents(freeze(removed))
                members |= contents(freeze(added))
                self._size = len(members)
            case Suffix(text):
                if self._items is None:
                    self._note_width(len(self) // CHARACTERS_PER_ITEM)
                    self._items = [self._value]
                self._items.append(freeze(text))
            case Revision():
                self._revise(patch)
            case FileChanges():
                if self._items is None:
                    self._note_width(len(snapshot_of(contents(self._value)).changes))
                    self._items = {}
                self._items |= patch.changes()

    def result(self) -> Held:
        """The value as it now stands. Later patches leave it as it is."""
        if self._items is None:
            return self._value
        if self.kind is str:
            self._start_from(held_as_is("".join(self._items)))
        elif self.kind is Sealed:
            self._start_from(Sealed(self._items.result()))
        elif self.kind is FileTree:
            snapshot = snapshot_of(contents(self._value)).patched(self._items)
            self._start_from(held_as_is(FileTree(snapshot)))
        else:
            self._collect_children()
            items = tuple(self._items) if self.kind is tuple else self._items
            self._start_from(hold(items, Tally(self._size, self._sealed)))
        return self._value

    @property
    def _current_items(self) -> Any:
        return contents(self._value) if self._items is None else self._items

    def _start_from(self, value: Held) -> None:
        self._value = value
        self._items = None
        self._children = {}

    def _editable_items(self) -> Any:
        """The editable copy of the value's contents, which is made on first use."""
        if self._items is None:
            value = self._value
            items = contents(value)
            self._items = list(items) if type(items) is tuple else items.copy()
            if isinstance(value, HeldContainer):
                self._size = value.size - 1  # which counts the container too
                self._sealed = value.sealed
            else:  # a tuple that is held as itself
                self._size = len(items)
                self._sealed = 0
            self._note_width(len(items))
        return self._items

    def _note_width(self, width: int) -> None:
        self._cost.widest = max(self._cost.widest, width)

    def _build(self, packed: Packed) -> Held:
        value = freeze(packed)
        if type(value) in COPIED:
            self._cost.built += value.size
        return value

    def _update_tally(self, removed: Collection[Held] = (), added: Collection[Held] = ()) -> None:
        less = tally(removed)
        more = tally(added)
        self._size += more.size - less.size
        self._sealed += more.sealed - less.sealed

    def _collect_children(self) -> None:
        """Put each child's result in its item's place."""
        for key, child in self._children.items():
            item = child.result()
            self._update_tally(removed=[self._items[key]], added=[item])
            self._items[key] = item
        self._children = {}

    def _edit(self, changed: list[tuple[Packed, Patch]], removed: list[Packed]) -> None:
        items = self._editable_items()
        patches = {freeze(key): patch for key, patch in changed}
        moved = {}
        for key in map(freeze, removed):
            if key in patches:
                moved[key] = items.pop(key)
            else:
                self._update_tally(removed=[items.pop(key)])
                self._children.pop(key, None)
        for key, patch in patches.items():
            if key in moved:
                items[key] = moved[key]
            if key in items:
                self.child(key).apply(patch)
            else:
                items[key] = self._new_item(patch)
                self._update_tally(added=[items[key]])

    def _revise(self, revision: Revision) -> None:
        if type(self._value) is not Sealed:
            raise TypeError("a revision changes a value that is not sealed")
        if self._items is None:
            self._items = Reviser(self._value.packed)
        self._items.apply(revision)
        self._note_width(self._items.copied)

    def _new_item(self, patch: Patch) -> Held:
        if type(patch) is not Put:
            raise LookupError("a patch changes an item that does not exist")
        return self._build(patch.value)

    def _patched(self, item: Held, patch: Patch) -> Held:
        editor = Editor(item, self._cost)
        editor.apply(patch)
        return editor.result()

    def _pick(self, kept: list[tuple[Packed, Patch]]) -> None:
        old = contents(self.result())
        items = {}
        for packed, patch in kept:
            key = freeze(packed)
            items[key] = self._patched(old[key], patch) if key in old else self._new_item(patch)
        self._note_width(len(items))
        self._start_from(hold(items))

    def _splice(self, parts: list[Span | Item | Put]) -> None:
        length = len(self)
        gaps = gaps_of(parts, length)
        if gaps is None or len(gaps) > _MAX_GAPS:
            self._rebuild(parts)
            return
        items = self._editable_items()
        for part in parts:
            if type(part) is Item:
                self.child(part.index).apply(part.patch)
        if gaps and gaps[0].start < length:  # the children's indexes are about to change
            self._collect_children()
        for start, stop, puts in reversed(gaps):
            new = [self._build(put.value) for put in puts]
            self._update_tally(removed=items[start:stop], added=new)
            items[start:stop] = new

    def _rebuild(self, parts: list[Span | Item | Put]) -> None:
        """Apply a splice by building a new sequence, where it cannot cheaply be done in place."""
        old = contents(self.result())
        items: list[Held] = []
        for part in parts:
            match part:
                case Span(start, stop):
                    items += old[start:stop]
                case Item(index, patch):
                    items.append(self._patched(old[index], patch))
                case Put(value):
                    items.append(self._build(value))
        self._note_width(len(items))
        self._start_from(hold(tuple(items) if type(old) is tuple else items))


class Gap(NamedTuple):
    """A stretch of an old sequence, perhaps an empty one, and the new items that replace it."""

    start: int
    stop: int
    puts: list[Put]


def gaps_of(parts: Sequence[Span | Item | Put], length: int) -> list[Gap] | None:
    """Where a splice adds and removes items, or None if it also reorders or repeats some."""
    gaps = []
    old_position = 0
    puts: list[Put] = []
    for part in parts:
        if isinstance(part, Put):
            puts.append(part)
            continue
        start = part.start if isinstance(part, Span) else part.index
        if start < old_position:
            return None
        if puts or start > old_position:
            gaps.append(Gap(old_position, start, puts))
            puts = []
        old_position = part.stop if isinstance(part, Span) else start + 1
    if puts or old_position < length:
        gaps.append(Gap(old_position, length, puts))
    return gaps
