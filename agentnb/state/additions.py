"""Writes that only add to a slot, and so are folded without a look at what it holds.

To run `operator.add` on a long list, the list must be built, copied for the reducer, and compared
with the result. But the patch follows from the write and the list's length alone. The same goes
for a text, and for `operator.or_` on a dict or a set.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from agentnb.records.values.frozen import plain_type
from agentnb.records.values.held import BYTES_PER_ITEM, Held, contents, repack
from agentnb.records.values.packing import pack, to_bytes
from agentnb.state.drafts import is_draft
from agentnb.state.patches import Edit, Members, Patch, Put, Span, Splice, Suffix

_SHORT_LIST = 8  # items; written to a reducer, so few are an addition, and not worth comparing
_SLIGHT_BYTES = 1024  # nor is a dict or a set that takes about this much space
_PLAIN_KEYS = frozenset({str, int, bytes})  # each finds its item again once it is read back

Reducer = Callable[[Any, Any], Any]


class Shape(NamedTuple):
    """All that an addition needs to know of a slot's value."""

    kind: type  # its plain type
    length: int = 0  # only of a list or a tuple

    @classmethod
    def of(cls, value: Held) -> "Shape":
        """The shape of a held value."""
        kind = plain_type(value)
        return cls(kind, len(contents(value))) if kind is list or kind is tuple else cls(kind)

    def after(self, patch: Patch) -> "Shape | None":
        """The shape after a patch, or None if that is a whole new value."""
        if type(patch) is Splice:
            lengths = (part.stop - part.start if type(part) is Span else 1 for part in patch.parts)
            return Shape(self.kind, sum(lengths))
        return None if type(patch) is Put else self


def looks_like_addition(reduce: Reducer | None, write: Any) -> bool:
    """Is a tool's write best stored whole, without a look for what it shares with its slot?"""
    cls = type(write)
    if cls is list:
        return reduce is not None and len(write) <= _SHORT_LIST
    if cls is dict or cls is set:
        return reduce is operator.or_ and _is_slight(write)
    return reduce is operator.add and (cls is str or cls is tuple) and _is_slight(write)


def can_add(reduce: Reducer | None) -> bool:
    """Is this one of the reducers whose writes can be additions?"""
    return reduce is operator.add or reduce is operator.or_


def is_addition(reduce: Reducer, old: Shape, write: Held) -> bool:
    """Does `addition` give what this reducer would make of this write?"""
    if plain_type(write) is not old.kind:
        return False
    if reduce is operator.add:
        return old.kind in (list, str, tuple)
    if reduce is not operator.or_ or old.kind not in (dict, set):
        return False
    if write.size * BYTES_PER_ITEM > _SLIGHT_BYTES:  # it may repeat much of what the slot has
        return False
    has_plain_keys = _PLAIN_KEYS.issuperset(map(type, contents(write)))
    return has_plain_keys and len(to_bytes(repack(write))) <= _SLIGHT_BYTES


def addition(old: Shape, write: Held) -> Patch:
    """The patch that adds a write's items, or its text, to a value of the same kind."""
    items = contents(write)
    if not items:
        return None
    if old.kind is str:
        return Suffix(pack(items))
    if old.kind is set:
        return Members(repack(write), pack(set()))
    if old.kind is dict:
        return Edit([(pack(key), Put(repack(item))) for key, item in items.items()], [])
    kept = [Span(0, old.length)] if old.length else []
    return Splice([*kept, *(Put(repack(item)) for item in items)])


def _is_slight(value: Any) -> bool:
    """Is it small, at all depths, and free of drafts? Of a large value, only a little is read.

    The draft of a tuple is a plain tuple of drafts, and merges only if it is stored as its change.
    """
    room = _SLIGHT_BYTES
    unread = [value]
    while unread:
        part = unread.pop()
        if is_draft(part):
            return False
        if isinstance(part, str | bytes):
            room -= len(part)
        elif isinstance(part, dict | list | set | tuple):
            room -= BYTES_PER_ITEM * len(part)
            if room >= 0:
                unread += part.values() if isinstance(part, dict) else part
        elif not isinstance(part, int | float | None):
            return False
        if room < 0:
            return False
    return True
