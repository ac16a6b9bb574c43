"""Drafts: a reader's own copy of a held value which, unlike a frozen one, may be edited."""

from collections.abc import Iterable
from operator import is_not
from typing import Any, SupportsIndex

from agentnb.records.values.copies import Copier, LazyDict, LazyFrozenDict, LazyFrozenList, LazyList
from agentnb.records.values.frozen import (
    EMPTY,
    BaseSet,
    FrozenDict,
    FrozenList,
    FrozenSet,
    origin,
    plain_type,
    share_origin,
)
from agentnb.records.values.held import COPIED, Held
from agentnb.records.values.objects import Classes

_FROZEN = frozenset({FrozenDict, FrozenList, FrozenSet, LazyFrozenDict, LazyFrozenList})
_NOT_EDITABLE = COPIED | _FROZEN


def draft_of(value: Held, classes: Classes = EMPTY) -> Any:
    """An editable copy of a held value."""
    return _DRAFT_COPIER.copy(value, classes)


def _editable(item: Any) -> Any:
    """An editable copy of an unread item, or of a frozen value that a tool put in its draft."""
    if type(item) in COPIED:
        return _DRAFT_COPIER.copy_part(item)
    draft = _DRAFT_TYPES[plain_type(item)](item)
    share_origin(item, draft)
    return draft


def is_draft(value: Any) -> bool:
    """Is this a draft of some container?"""
    return isinstance(value, DraftDict | DraftList | DraftSet)


def is_draft_of(old: Held, new: Any) -> bool:
    """Is `new` a draft that was copied from this very container?"""
    return is_draft(new) and origin(old) is not None and origin(new) is origin(old)


class DraftDict(LazyDict):
    """An editable dict, whose items become drafts as they are read."""

    __slots__ = ()
    _types_to_copy = _NOT_EDITABLE
    _copy = staticmethod(_editable)


class DraftList(LazyList):
    """An editable list, whose items become drafts as they are read.

    It remembers what was assigned to each of its first indexes, for `has_shifted`.
    """

    __slots__ = ("_assigned",)

    def __init__(self, items: Iterable[Any] = ()) -> None:
        list.__init__(self, items)
        self._assigned = list.copy(self)

    def __setitem__(self, index: Any, item: Any) -> None:
        super().__setitem__(index, item)
        if not isinstance(index, slice):
            position = range(len(self))[index]  # a negative index counts from the end
            if position < len(self._assigned):
                self._assigned[position] = item

    def _item(self, index: SupportsIndex) -> Any:
        item = list.__getitem__(self, index)
        if type(item) in _NOT_EDITABLE:
            item = _editable(item)
            self[index] = item
        return item


def has_shifted(draft: DraftList) -> bool:
    """Has an item been removed from a draft, or moved by anything but an assignment?"""
    assigned = draft._assigned  # noqa: SLF001
    return len(draft) < len(assigned) or any(map(is_not, assigned, list.__iter__(draft)))


class DraftSet(BaseSet):
    """An editable set that knows which held set it came from."""

    __slots__ = ()


class _DraftCopier(Copier):
    dict_type = lazy_dict_type = DraftDict
    list_type = lazy_list_type = DraftList
    set_type = DraftSet


_DRAFT_COPIER = _DraftCopier()
_DRAFT_TYPES: dict[type, Any] = {dict: DraftDict, list: DraftList, set: DraftSet}
