"""The difference between two values, so that a change costs what was changed.

`diff` compares a held value with one that user code built from it. Parts that are the very same
objects are skipped unread. `apply` gives the new held value, which shares those parts.
"""

import operator
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import msgspec

from agentnb.core.values.frozen import (
    EMPTY,
    EditableDict,
    EditableList,
    FrozenDict,
    FrozenList,
    FrozenSet,
)
from agentnb.core.values.objects import Classes
from agentnb.core.values.packing import Packed, deeper, from_bytes, pack, same, to_bytes
from agentnb.core.values.snapshot import Held, Mixed, Sealed, any_sealed, freeze, repack, unwrap

MISSING: Any = object()  # the old value of what did not exist

_EXACT = (str, int, bytes)  # two values of one of these types are the same if they are equal
_THAWED: dict[type, type] = {FrozenDict: dict, FrozenList: list, FrozenSet: set}
_SHIFTS_TRIED = 16  # places where a window may start; each try can read the whole list


class _Patch(msgspec.Struct, frozen=True, array_like=True, gc=False):
    pass


class Put(_Patch, frozen=True, tag=0):
    """A whole new value."""

    value: Packed


class Edit(_Patch, frozen=True, tag=1):
    """A dict with some keys changed or added, and some removed."""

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


Patch = Put | Edit | Pick | Splice | Members | Suffix | None  # None: no change


def diff(old: Held, new: Any, classes: Classes = EMPTY, depth: int = 0) -> Patch:
    """Describe `new` by how it differs from `old`, or raise UnstorableError."""
    if old is new:
        return None
    old = unwrap(old)
    cls = _plain_type(new)
    if cls is not _plain_type(old):
        packed = pack(new, classes, depth)
        return None if type(old) is Sealed and to_bytes(packed) == old.body else Put(packed)
    if cls in _EXACT:
        if cls is str and len(new) > len(old) > 32 and new.startswith(old):
            return Suffix(pack(new[len(old) :]))
        return None if old == new else Put(pack(new))
    if cls is dict and old:
        return _diff_dict(old, new, classes, depth)
    if cls in (list, tuple) and old:
        return _diff_sequence(old, new, classes, deeper(depth))
    if cls is set and (members := _diff_set(old, new, classes, depth)):
        return members
    packed = pack(new, classes, depth)
    return None if same(packed, pack(old)) else Put(packed)


def appending(old: FrozenList, more: Held) -> Patch:
    """What `diff` gives for `old + more`, with no look at `old`."""
    return Splice([Span(0, len(old)), *(Put(repack(item)) for item in more)]) if more else None


def apply(old: Held, patch: Patch) -> Held:
    match patch:
        case None:
            return old
        case Put(value):
            return freeze(value)
        case Edit(changed, removed):
            fresh = _apply_by_key(unwrap(old), changed)
            items = FrozenDict(unwrap(old))  # edited before anyone sees it, to copy it only once
            dict.update(items, fresh)
            for key in removed:
                dict.__delitem__(items, freeze(key))
            return _wrap(items, old, fresh.values())
        case Pick(kept):
            fresh = _apply_by_key(unwrap(old), kept)
            return _wrap(FrozenDict(fresh), None, fresh.values())
        case Splice(parts):
            return _splice(old, parts)
        case Members(added, removed):
            return FrozenSet((old - freeze(removed)) | freeze(added))
        case Suffix(text):
            return old + freeze(text)


def _plain_type(value: Any) -> type:
    if isinstance(value, FrozenDict | EditableDict):
        return dict
    return list if isinstance(value, EditableList) else _THAWED.get(type(value), type(value))


def _diff_dict(old: FrozenDict, new: dict[Any, Any], classes: Classes, depth: int) -> Patch:
    inner = deeper(depth)
    removed = _removed_keys(old, new, classes)
    changes = []
    for key, item in new.items():
        was = old.get(key, MISSING)
        patch = None if was is item else diff(was, item, classes, inner)
        if patch is not None or removed is None:
            changes.append((key, patch))
    if removed == [] and not changes:
        return None
    if not findable([*(removed or ()), *(key for key, _ in changes)], classes, inner):
        return Put(pack(new, classes, depth))
    packed = [(pack(key), patch) for key, patch in changes]
    return Pick(packed) if removed is None else Edit(packed, [pack(key) for key in removed])


def _removed_keys(old: FrozenDict, new: dict[Any, Any], classes: Classes) -> list[Any] | None:
    """List the keys that are gone, or give None unless most keys stay, and in their order."""
    if len(new) >= len(old) and all(map(operator.is_, old, new)):
        return []
    if 2 * len(new) <= len(old):
        return None
    kept = (key for key in old if key in new)
    # Equality is not enough: 1, 1.0 and True find the same item.
    if any(diff(was, key, classes) for was, key in zip(kept, new, strict=False)):
        return None
    return [key for key in old if key not in new]


def findable(keys: Iterable[Any], classes: Classes, depth: int) -> bool:
    """Will each key, once read back, find its item? NaN and users' objects will not."""
    return all(
        type(key) in _EXACT or key in {freeze(from_bytes(to_bytes(pack(key, classes, depth))))}
        for key in keys
    )


def _diff_set(old: FrozenSet, new: set[Any], classes: Classes, depth: int) -> Members | None:
    """Give the members that came and went, or None if the set is better written whole."""
    # By identity, because 1, 1.0 and True are one member to a set.
    before, after = set(map(id, old)), set(map(id, new))
    added = {member for member in new if id(member) not in before}
    removed = {member for member in old if id(member) not in after}
    if before == after or 2 * len(removed) >= len(old):
        return None
    if not findable([*added, *removed], classes, deeper(depth)):
        return None
    return Members(pack(added), pack(removed))


def _diff_sequence(old: Sequence[Any], new: Sequence[Any], classes: Classes, depth: int) -> Patch:
    head = _shared_head(old, new)
    start = head.stop - head.start
    places = _places(old) if start < min(len(old), len(new)) else {}
    parts: list[Span | Item | Put] = [head] if start else []
    follows = head.stop
    for item in new[start:]:
        was = old[follows] if follows < len(old) else MISSING
        source = follows if was is item else places.get(id(item))
        patch = diff(was, item, classes, depth) if source is None else None
        if isinstance(patch, Put) and places:  # a sealed item that moved is known by its bytes
            source = places.get(to_bytes(patch.value))
        if source is not None or patch is None:
            follows = follows if source is None else source
            _keep(parts, follows)
        else:
            parts.append(patch if isinstance(patch, Put) else Item(follows, patch))
        follows += 1
    return None if parts == [Span(0, len(old))] else Splice(parts)


def _shared_head(old: Sequence[Any], new: Sequence[Any]) -> Span:
    """Find the end of `old` at the start of `new`: all of it after an append, less in a window."""
    starts = (index for index, item in enumerate(old) if item is new[0]) if new else ()
    for start in islice(starts, _SHIFTS_TRIED):
        if all(map(operator.is_, old[start:] if start else old, new)):
            return Span(start, min(len(old), start + len(new)))
    return Span(0, 0)


def _places(items: Sequence[Held]) -> dict[int | bytes, int]:
    return {item.body if type(item) is Sealed else id(item): i for i, item in enumerate(items)}


def _keep(parts: list[Span | Item | Put], index: int) -> None:
    last = parts[-1] if parts else None
    if isinstance(last, Span) and last.stop == index:
        parts[-1] = Span(last.start, index + 1)
    else:
        parts.append(Span(index, index + 1))


def _apply_by_key(old: FrozenDict, patches: list[tuple[Packed, Patch]]) -> dict[Any, Held]:
    pairs = [(freeze(key), patch) for key, patch in patches]
    return {key: apply(old.get(key, MISSING), patch) for key, patch in pairs}


def _splice(old: Held, parts: list[Span | Item | Put]) -> Held:
    source = unwrap(old)
    pieces: list[Sequence[Held]] = []
    fresh: list[Held] = []
    for part in parts:
        if isinstance(part, Span):
            is_whole = part.stop - part.start == len(source)
            pieces.append(source if is_whole else source[part.start : part.stop])
            continue
        was, patch = (source[part.index], part.patch) if isinstance(part, Item) else (None, part)
        fresh.append(apply(was, patch))
        pieces.append(fresh[-1:])
    items = FrozenList()  # filled before anyone sees it, to copy it only once
    for piece in pieces:
        list.extend(items, piece)
    return _wrap(tuple(items) if type(source) is tuple else items, old, fresh)


def _wrap(container: Any, old: Held, fresh: Iterable[Held]) -> Held:
    """Mark a container that has a sealed value inside. Old parts are read only if one had."""
    if type(old) is Mixed:
        fresh = container.values() if type(container) is FrozenDict else container
    return Mixed(container) if any_sealed(fresh) else container
