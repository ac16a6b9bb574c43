"""The difference between two values, so that a change costs what was changed.

`diff` compares a held value with one that user code built from it. Parts that are the very same
objects are skipped unread. `apply` gives the new held value, which shares those parts.
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from agentnb.core.values.frozen import EMPTY, FrozenDict, FrozenList, FrozenSet
from agentnb.core.values.objects import Classes
from agentnb.core.values.packing import Packed, deeper, pack, to_bytes
from agentnb.core.values.snapshot import Held, Mixed, Sealed, any_sealed, freeze, unwrap

MISSING: Any = object()  # the old value of what did not exist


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
    before, after = type(old), type(new)
    if before is after and after in (str, int, bytes) and old == new:
        return None
    if before is FrozenDict and (after is dict or isinstance(new, FrozenDict)) and old:
        return _diff_dict(old, new, classes, depth)
    if (before, after) in ((FrozenList, list), (FrozenList, FrozenList), (tuple, tuple)) and old:
        return _diff_sequence(old, new, classes, deeper(depth))
    if before is FrozenSet and after in (set, FrozenSet) and len(old & new) > len(old) // 2:
        added = pack(new - old, classes, depth)
        if type(freeze(added)) is FrozenSet:
            return Members(added, pack(old - new))
    if before is after is str and len(old) > 32 and new.startswith(old):
        return Suffix(pack(new[len(old) :]))
    packed = pack(new, classes, depth)
    return None if before is Sealed and to_bytes(packed) == old.body else Put(packed)


def apply(old: Held, patch: Patch) -> Held:
    match patch:
        case None:
            return old
        case Put(value):
            return freeze(value)
        case Edit(changed, removed):
            items = dict(unwrap(old))
            for key in removed:
                del items[freeze(key)]
            fresh = _apply_by_key(unwrap(old), changed)
            return _wrap(FrozenDict(items | fresh), old, fresh.values())
        case Pick(kept):
            fresh = _apply_by_key(unwrap(old), kept)
            return _wrap(FrozenDict(fresh), None, fresh.values())
        case Splice(parts):
            return _splice(old, parts)
        case Members(added, removed):
            return FrozenSet((old - freeze(removed)) | freeze(added))
        case Suffix(text):
            return old + freeze(text)


def _diff_dict(old: FrozenDict, new: dict[Any, Any], classes: Classes, depth: int) -> Patch:
    inner = deeper(depth)
    kept = [key for key in old if key in new] if 2 * len(new) > len(old) else None
    in_place = kept is not None and list(new)[: len(kept)] == kept
    changes = []
    for key, item in new.items():
        was = old.get(key, MISSING)
        patch = None if was is item else diff(was, item, classes, inner)
        if patch is not None or not in_place:
            changes.append((key, patch))
    removed = list(old.keys() - new.keys()) if in_place and len(kept or ()) < len(old) else []
    if in_place and not changes and not removed:
        return None
    if not all(_findable(key, classes) for key in [*removed, *(key for key, _ in changes)]):
        return Put(pack(new, classes, depth))
    packed = [(pack(key), patch) for key, patch in changes]
    return Edit(packed, [pack(key) for key in removed]) if in_place else Pick(packed)


def _findable(key: Any, classes: Classes) -> bool:
    """Will the key, once read back, find its item? NaN and users' objects will not."""
    return type(key) is str or freeze(pack(key, classes)) == key


def _diff_sequence(old: Sequence[Any], new: Sequence[Any], classes: Classes, depth: int) -> Patch:
    start = len(old) if len(new) >= len(old) and all(map(operator.is_, old, new)) else 0
    moved = {id(item): i for i, item in enumerate(old)} if not start and len(new) > 1 else {}
    parts: list[Span | Item | Put] = [Span(0, start)] if start else []
    for index, item in enumerate(new[start:], start):
        last = parts[-1] if parts else None
        follows = last.stop if isinstance(last, Span) and last.stop < len(old) else index
        was = old[follows] if follows < len(old) else MISSING
        source = follows if was is item else moved.get(id(item))
        if source is None and (patch := diff(was, item, classes, depth)) is not None:
            parts.append(patch if isinstance(patch, Put) else Item(follows, patch))
            continue
        source = follows if source is None else source
        if isinstance(last, Span) and last.stop == source:
            parts[-1] = Span(last.start, source + 1)
        else:
            parts.append(Span(source, source + 1))
    return None if parts == [Span(0, len(old))] else Splice(parts)


def _apply_by_key(old: FrozenDict, patches: list[tuple[Packed, Patch]]) -> dict[Any, Held]:
    pairs = [(freeze(key), patch) for key, patch in patches]
    return {key: apply(old.get(key, MISSING), patch) for key, patch in pairs}


def _splice(old: Held, parts: list[Span | Item | Put]) -> Held:
    source = unwrap(old)
    items: list[Held] = []
    fresh: list[Held] = []
    for part in parts:
        if isinstance(part, Span):
            items += source[part.start : part.stop]
            continue
        was, patch = (source[part.index], part.patch) if isinstance(part, Item) else (None, part)
        fresh.append(apply(was, patch))
        items.append(fresh[-1])
    return _wrap(type(source)(items), old, fresh)


def _wrap(container: Any, old: Held, fresh: Iterable[Held]) -> Held:
    return Mixed(container) if type(old) is Mixed or any_sealed(fresh) else container
