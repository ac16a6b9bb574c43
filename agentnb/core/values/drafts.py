"""Drafts: copies of a held value that can be edited in place, and are copied only where touched.

A draft container starts as a shallow copy whose children are still held values. A child becomes a
draft of its own when it is read. Each remembers what it was copied from, so the patch is found by
looking only at what was touched.
"""

from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView
from typing import Any, SupportsIndex

from agentnb.core.values.frozen import EditableDict, EditableList, FrozenDict, FrozenList, FrozenSet
from agentnb.core.values.objects import Classes
from agentnb.core.values.packing import deeper, pack
from agentnb.core.values.patches import (
    MISSING,
    Edit,
    Item,
    Patch,
    Put,
    Span,
    Splice,
    diff,
    findable,
)
from agentnb.core.values.snapshot import Held, Mixed, Sealed, hand_out, unwrap

_ABC: Any = MutableMapping
_WRAPPED = (Mixed, Sealed)
_DRAFTED = frozenset({FrozenDict, FrozenList, FrozenSet, *_WRAPPED})


def draft_of(value: Held, classes: Classes) -> Any:
    if type(value) not in _DRAFTED:
        return value
    cls = type(unwrap(value))
    if cls is FrozenDict:
        return DraftDict(value, classes)
    if cls is FrozenList:
        return DraftList(value, classes)
    return set(value) if cls is FrozenSet else hand_out(value, classes)


def is_draft_of(old: Held, new: Any) -> bool:
    return isinstance(new, DraftDict | DraftList) and new._base is old


def diff_draft(old: Held, new: Any, classes: Classes, depth: int = 0) -> Patch:
    """As `diff`, and quick where `new` is a draft of `old`."""
    if isinstance(new, DraftDict | DraftList) and new._base is old:
        return new._patch(deeper(depth))
    return diff(old, new, classes, depth)


class _Items(ItemsView[Any, Any]):
    _mapping: dict[Any, Any]

    def __reversed__(self) -> Iterator[Any]:
        return ((key, self._mapping[key]) for key in reversed(self._mapping))


class _Values(ValuesView[Any]):
    _mapping: dict[Any, Any]

    def __reversed__(self) -> Iterator[Any]:
        return (self._mapping[key] for key in reversed(self._mapping))


class DraftDict(EditableDict):
    # Unlike dict's own, these go through the item methods below.
    get, setdefault, update, clear = _ABC.get, _ABC.setdefault, _ABC.update, _ABC.clear

    def __init__(self, base: Held, classes: Classes) -> None:
        dict.__init__(self, unwrap(base))
        self._base, self._classes = base, classes
        self._touched: dict[Any, None] = {}
        for key, item in unwrap(base).items() if type(base) is Mixed else ():
            if type(item) in _WRAPPED:  # C code reads past our methods, and must not see these
                self[key] = draft_of(item, classes)

    def __getitem__(self, key: Any) -> Any:
        value = dict.__getitem__(self, key)
        if type(value) in _DRAFTED:
            self[key] = value = draft_of(value, self._classes)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        dict.__setitem__(self, key, value)
        self._touched[key] = None

    def __delitem__(self, key: Any) -> None:
        dict.__delitem__(self, key)
        self._touched[key] = None

    def __iter__(self) -> Iterator[Any]:
        return dict.__iter__(self)

    def __ior__(self, other: Any) -> "DraftDict":  # type: ignore[misc]
        self.update(other)
        return self

    def items(self) -> Any:
        return _Items(self)

    def values(self) -> Any:
        return _Values(self)

    def pop(self, key: Any, default: Any = MISSING) -> Any:
        if key not in self and default is not MISSING:
            return default
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[Any, Any]:
        key = next(reversed(self), MISSING)
        return key, self.pop(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())

    def _patch(self, depth: int) -> Patch:
        old, classes = unwrap(self._base), self._classes
        if not findable(self._touched, classes, depth):
            return Put(pack(self, classes, depth))
        changed: list[tuple[Any, Patch]] = [
            (pack(key), patch)
            for key in self._touched
            if key in self
            if (
                patch := diff_draft(
                    old.get(key, MISSING), dict.__getitem__(self, key), classes, depth
                )
            )
            is not None
        ]
        removed = [pack(key) for key in self._touched if key in old and key not in self]
        return Edit(changed, removed) if changed or removed else None


class DraftList(EditableList):
    def __init__(self, base: Held, classes: Classes) -> None:
        items = unwrap(base)
        super().__init__(
            [draft_of(item, classes) for item in items] if type(base) is Mixed else items
        )
        self._base, self._classes = base, classes

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(*index.indices(len(self)))]
        value = super().__getitem__(index)
        if type(value) in _DRAFTED:
            self[index] = value = draft_of(value, self._classes)
        return value

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while index < len(self):  # which may change on the way, as for any list
            yield self[index]
            index += 1

    def __reversed__(self) -> Iterator[Any]:
        return (self[i] for i in reversed(range(len(self))))

    # list's own would hand out the items as they are held, which cannot be edited.
    def copy(self) -> list[Any]:
        return list(self)

    def __add__(self, other: Any) -> Any:
        return [*self, *other] if isinstance(other, list) else NotImplemented

    def pop(self, index: SupportsIndex = -1) -> Any:
        return draft_of(super().pop(index), self._classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def _patch(self, depth: int) -> Patch:
        """Edits in place and appends, if that is all there was; those merge with a sibling's."""
        old, new, classes = unwrap(self._base), list.copy(self), self._classes
        changed = [
            i for i, (was, item) in enumerate(zip(old, new, strict=False)) if was is not item
        ]
        set_anew = [new[i] for i in changed if not is_draft_of(old[i], new[i])]
        has_moved = any(type(item) in _DRAFTED or hasattr(item, "_base") for item in set_anew)
        if len(new) < len(old) or has_moved or (set_anew and len(new) > len(old)):
            return diff(self._base, [_undrafted(item) for item in new], classes, depth - 1)
        parts: list[Span | Item | Put] = []
        start = 0
        for i in changed:
            if (patch := diff_draft(old[i], new[i], classes, depth)) is not None:
                parts += [*_span(start, i), Item(i, patch)]
                start = i + 1
        added = [Put(pack(item, classes, depth)) for item in new[len(old) :]]
        return Splice([*parts, *_span(start, len(old)), *added]) if parts or added else None


def _span(start: int, stop: int) -> list[Span]:
    return [Span(start, stop)] if start < stop else []


def _undrafted(item: Any) -> Any:
    """An item that was only read is the held value again, which `diff` knows by identity."""
    unchanged = isinstance(item, DraftDict | DraftList) and item._patch(0) is None
    return item._base if unchanged and type(item._base) is not Mixed else item
