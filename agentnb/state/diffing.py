"""Working out the patch from a held value to one that a user's code built from it.

The work is in proportion to what that code read. An item of a lazy copy that was never read is
still the held one, and is skipped. Whatever the code did read is compared in full, frozen or not,
since C code may have edited it.

In this file `old` is a held value, `old_items` its contents, and `new` the user's value. Scans of
whole containers use `map` and `compress`, which keep the loop in C.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice, repeat
from operator import is_, is_not
from typing import Any

from agentnb.records.values.copies import LazyDict, LazyFrozenDict, LazyList
from agentnb.records.values.frozen import EMPTY, Container, FrozenDict, origin, plain_type
from agentnb.records.values.held import (
    Held,
    HeldContainer,
    HeldDict,
    HeldSet,
    Sealed,
    contents,
    freeze,
    repack,
)
from agentnb.records.values.objects import Classes
from agentnb.records.values.packing import (
    Packed,
    class_names,
    deeper,
    from_bytes,
    pack,
    same,
    to_bytes,
    unpack,
)
from agentnb.records.values.rebuilding import ClassChanged
from agentnb.state.drafts import DraftDict, DraftList, has_shifted, is_draft_of
from agentnb.state.patches import (
    MISSING,
    Edit,
    Item,
    Members,
    Patch,
    Pick,
    Put,
    Span,
    Splice,
    Suffix,
    apply,
)
from agentnb.state.revising import revision_of
from agentnb.state.revisions import Revision

_EXACT_TYPES = (str, int, bytes)  # two values of one of these types are the same if they are equal
_SHORT_TEXT = 32  # up to this length, a text is written again whole
_MAX_STARTS_TRIED = 16  # see `_shared_start`; each try can read the whole list

_COPIES_OF_DICTS = frozenset({FrozenDict, LazyFrozenDict, DraftDict})

_Parts = list[Span | Item | Put]


def diff(old: Held, new: Any, classes: Classes = EMPTY, depth: int = 0) -> Patch:
    """Describe `new` by how it differs from `old`, or raise UnstorableError.

    Where `new` is a draft of `old`, the patch is one that can be merged with a sibling's, if its
    edits allow that. Otherwise it is chosen to be small.
    """
    if old is new or (type(old) is HeldDict and _is_untouched(old.contents, new)):
        return None
    if type(old) is Sealed:
        packed = pack(new, classes, depth)
        return None if _is_same_sealed(old, packed, classes) else sealed_patch(old, packed)
    cls = plain_type(new)
    if cls is not plain_type(old):
        return Put(pack(new, classes, depth))
    if type(old) is HeldDict:
        return _diff_dict(old, new, classes, depth)
    if cls is list or cls is tuple:
        return _diff_sequence(old, new, classes, depth)
    if type(old) is HeldSet:
        return _diff_set(old, new, classes, depth)
    if isinstance(old, str) and len(new) > len(old) > _SHORT_TEXT and new.startswith(old):
        return Suffix(pack(new[len(old) :]))
    if cls in _EXACT_TYPES:
        return None if old == new else Put(pack(new))
    return _put_if_changed(old, new, classes, depth)


def sealed_patch(old: Sealed, packed: Packed) -> Put | Revision:
    """The smaller patch from a sealed value to a packed one that differs from it."""
    return revision_of(old, packed) or Put(packed)


def _is_untouched(old_items: dict[Any, Held], new: Any) -> bool:
    """A shortcut for the commonest case: a copy of a record, with its very keys and values."""
    return (
        type(new) in _COPIES_OF_DICTS
        and len(new) == len(old_items)
        and all(map(is_, old_items.values(), dict.values(new)))
        and all(map(is_, old_items, dict.keys(new)))
    )


def _put_if_changed(old: Held, new: Any, classes: Classes, depth: int) -> Patch:
    """A patch that has the whole new value, or None if that is the same as the old."""
    packed = pack(new, classes, depth)
    return None if same(packed, repack(old)) else Put(packed)


def _is_same_sealed(old: Sealed, packed: Packed, classes: Classes) -> bool:
    """Is this the old value? It may be packed otherwise now, as when its class gained a field."""
    if same(old.packed, packed):
        return True
    if not class_names(old.packed):
        return False
    try:
        return same(pack(unpack(old.packed, classes), classes), packed)
    except ClassChanged:
        return False


def _diff_dict(old: HeldDict, new: dict[Any, Any], classes: Classes, depth: int) -> Patch:
    """An `Edit` of the old dict or, if most of that is gone or reordered, a `Pick` from it.

    A dict's order counts. The first keys of `new` *stay* for as long as they are old keys in their
    old order. The rest go at the end, whether they are new or have moved.
    """
    old_items = old.contents
    item_depth = deeper(depth)
    is_draft = is_draft_of(old, new)
    if not (old_items or is_draft):
        return Put(pack(new, classes, depth)) if new else None
    is_mostly_gone = 2 * len(new) <= len(old_items) and not is_draft
    staying = 0 if is_mostly_gone else _count_staying(old_items, new, classes)
    changes = _changes_in_place(old_items, new, staying, classes, item_depth)
    if staying == len(old_items) == len(new) and not changes:
        return None
    keys_at_end = list(islice(reversed(new), len(new) - staying))
    keys_at_end.reverse()
    for key in keys_at_end:
        changes[key] = diff(old_items.get(key, MISSING), new[key], classes, item_depth)

    if 2 * staying <= len(old_items) and not is_draft:
        if not _can_be_looked_up(new, classes, item_depth):
            return _put_if_changed(old, new, classes, depth)
        return Pick([(pack(key), changes.get(key)) for key in new])
    removed = []
    if staying < len(old_items):
        moved = set(keys_at_end)
        removed = [key for key in old_items if key in moved or key not in new]
    if not _can_be_looked_up([*removed, *changes], classes, item_depth):
        return _put_if_changed(old, new, classes, depth)
    changed = [(pack(key), patch) for key, patch in changes.items()]
    return Edit(changed, list(map(pack, removed)))


def _count_staying(old_items: dict[Any, Held], new: dict[Any, Any], classes: Classes) -> int:
    """Count the first keys of `new` that the old dict has too, in the same order."""
    if all(map(is_, old_items, new)):
        return min(len(old_items), len(new))
    old_keys = list(old_items)
    old_index_of = dict(zip(old_items, count()))
    staying = 0
    previous = -1
    for key in new:
        index = old_index_of.get(key, -1)
        if index <= previous:
            break
        # Equality is not enough: 1, 1.0 and True find the same item.
        if old_keys[index] is not key and diff(old_keys[index], key, classes):
            break
        staying += 1
        previous = index
    return staying


def _changes_in_place(
    old_items: dict[Any, Held], new: dict[Any, Any], staying: int, classes: Classes, depth: int
) -> dict[Any, Patch]:
    """The patch of each staying key whose value has changed."""
    old_values: Iterable[Held | None] = old_items.values()
    if staying < len(old_items):
        old_values = map(old_items.get, islice(new, staying))
    # dict's own method does not make a lazy dict copy the items that were never read.
    new_values = dict.values(new) if isinstance(new, LazyDict) else new.values()
    changes: dict[Any, Patch] = {}
    for key in compress(new, map(is_not, old_values, new_values)):
        patch = diff(old_items[key], new[key], classes, depth)
        if patch is not None:
            changes[key] = patch
    return changes


def _can_be_looked_up(keys: Iterable[Any], classes: Classes, depth: int) -> bool:
    """Will each key, once read back, find its item? NaN and users' objects will not."""
    for key in keys:
        if type(key) not in _EXACT_TYPES:
            read_back = freeze(from_bytes(to_bytes(pack(key, classes, depth))))
            if isinstance(read_back, Sealed | HeldContainer) or key not in {read_back}:
                return False
    return True


def _diff_set(old: HeldSet, new: set[Any], classes: Classes, depth: int) -> Patch:
    added, removed = _members_changed(old.contents, new)
    if not (added or removed):
        return None
    is_mostly_gone = 2 * len(removed) >= len(old) and not is_draft_of(old, new)
    if is_mostly_gone or not _can_be_looked_up([*added, *removed], classes, deeper(depth)):
        return _put_if_changed(old, new, classes, depth)
    # A member that was only replaced by another object of the same value has not changed.
    added_by_bytes = {to_bytes(pack(member)): member for member in added}
    removed_by_bytes = {to_bytes(pack(member)): member for member in removed}
    if added_by_bytes.keys() == removed_by_bytes.keys():
        return None
    return Members(
        pack({member for data, member in added_by_bytes.items() if data not in removed_by_bytes}),
        pack({member for data, member in removed_by_bytes.items() if data not in added_by_bytes}),
    )


def _members_changed(old: set[Any], new: set[Any]) -> tuple[list[Any], list[Any]]:
    """The members that were added, and those that were removed. One that was replaced is both."""
    if set(map(type, chain(old, new))).issubset(_EXACT_TYPES):
        return list(new - old), list(old - new)
    # By identity, because 1, 1.0 and True are one member to a set.
    old_ids = set(map(id, old))
    new_ids = set(map(id, new))
    added = [member for member in new if id(member) not in old_ids]
    return added, [member for member in old if id(member) not in new_ids]


def _diff_sequence(old: Held, new: Sequence[Any], classes: Classes, depth: int) -> Patch:
    old_items = contents(old)
    # list's own method does not make a lazy list copy the items that were never read.
    new_items = list.copy(new) if isinstance(new, LazyList) else list(new)
    item_depth = deeper(depth)
    if isinstance(new, DraftList) and is_draft_of(old, new):
        differing = list(_differing_indexes(old_items, new_items))
        has_only_grown = not differing and len(new_items) >= len(old_items)
        if has_only_grown or not (
            has_shifted(new) or _has_swapped(old_items, new_items, differing)
        ):
            parts = _parts_in_place(old_items, new_items, differing, classes, item_depth)
        else:
            parts = _parts_by_identity(old_items, new_items, classes, item_depth, by_value=False)
    elif old_items or not new_items:
        parts = _parts_by_identity(old_items, new_items, classes, item_depth, by_value=True)
    else:
        return Put(pack(new, classes, depth))
    is_unchanged = parts == _span(0, len(old_items))
    return None if is_unchanged else Splice(parts)


def _differing_indexes(old_items: Iterable[Held], new_items: Iterable[Any]) -> Iterator[int]:
    """The indexes at which two sequences do not have the very same object."""
    return compress(count(), map(is_not, old_items, new_items))


def _has_swapped(old_items: Sequence[Held], new_items: Sequence[Any], differing: list[int]) -> bool:
    """Does a container from one old index now stand at another?"""
    arrivals = {
        _identity(new_items[index])
        for index in differing
        if isinstance(new_items[index], Container | tuple)
        if _identity(new_items[index]) != _identity(old_items[index])
    }
    return bool(arrivals) and not arrivals.isdisjoint(map(_identity, old_items))


def _parts_in_place(
    old_items: Sequence[Held],
    new_items: list[Any],
    differing: list[int],
    classes: Classes,
    depth: int,
) -> _Parts:
    """Describe each old item by its change, and the rest as appended."""
    parts: _Parts = []
    unchanged_from = 0
    for index in differing:
        patch = diff(old_items[index], new_items[index], classes, depth)
        if patch is not None:
            parts += _span(unchanged_from, index)
            parts.append(Item(index, patch))
            unchanged_from = index + 1
    parts += _span(unchanged_from, len(old_items))
    parts += [Put(pack(item, classes, depth)) for item in new_items[len(old_items) :]]
    return parts


def _parts_by_identity(
    old_items: Sequence[Held], new_items: list[Any], classes: Classes, depth: int, *, by_value: bool
) -> _Parts:
    """Describe each new item by the old one that it is, or is a copy of, wherever that stood.

    With `by_value`, any other item is compared with the old one whose place it took.
    """
    # `old_items[start:expected]` is the current run of unchanged items, not yet among the parts.
    # If the run goes on, the next new item is the old one at `expected`.
    start, expected = _shared_start(old_items, new_items)
    parts: _Parts = []
    old_index_of: dict[Hashable, int] = {}  # by identity; built only if some item is unexpected
    for item in new_items[expected - start :]:
        displaced = old_items[expected] if expected < len(old_items) else MISSING

        # Find the index of the old item that this one comes from, and how it has changed.
        source: int | None = expected
        if item is not displaced and _identity(item) != _identity(displaced):
            if not old_index_of and displaced is not MISSING:
                old_index_of = dict(zip(map(_identity, old_items), count()))
            source = old_index_of.get(_identity(item))
        if source is not None:
            patch = diff(old_items[source], item, classes, depth)
        else:
            is_comparable = by_value or type(displaced) is Sealed
            patch = diff(displaced if is_comparable else MISSING, item, classes, depth)
            source = expected
        if type(patch) is Revision:
            whole = Put(repack(apply(old_items[source], patch)))
            if not by_value or to_bytes(whole.value) in old_index_of:
                patch = whole
        if type(patch) is Put and old_index_of and to_bytes(patch.value) in old_index_of:
            source = old_index_of[to_bytes(patch.value)]  # a sealed item that has moved
            patch = None

        # An item that has changed or moved ends the run.
        if patch is not None or source != expected:
            parts += _span(start, expected)
            start = source
        if patch is not None:
            parts.append(patch if type(patch) is Put else Item(source, patch))
            start = source + 1
        expected = source + 1
    return parts + _span(start, expected)


def _shared_start(old_items: Sequence[Held], new_items: Sequence[Any]) -> tuple[int, int]:
    """The start and the stop of the run of old items that the new sequence begins with.

    After an append, that is all of them. After `old[1:] + [item]`, it is all but the first.
    """
    if not new_items:
        return 0, 0
    starts = compress(count(), map(is_, old_items, repeat(new_items[0])))
    for start in islice(starts, _MAX_STARTS_TRIED):
        stop = min(len(old_items), start + len(new_items))
        covers_most = 2 * (stop - start) > len(new_items)  # a shorter match may be chance
        if covers_most and all(map(is_, islice(old_items, start, None), new_items)):
            return start, stop
    return 0, next(_differing_indexes(old_items, new_items), 0)


def _identity(item: Any) -> Hashable:
    """What a held item has in common with its copies, and with no other item."""
    if isinstance(item, tuple):
        return tuple(map(_identity, item))
    if type(item) is Sealed:
        return to_bytes(item.packed)
    return origin(item) or id(item)


def _span(start: int, stop: int) -> _Parts:
    """A `Span` of these old items as a list, which is empty if there are none."""
    return [Span(start, stop)] if start < stop else []
