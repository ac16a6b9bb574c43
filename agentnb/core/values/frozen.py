"""Containers that read like dict, list and set, and refuse every edit.

They subclass the built-in types, so they compare, print and serialise as those do, and any
operation that makes a new container (`old + [x]`, `{**old}`, `copy.deepcopy`) gives a plain one.
"""

from typing import Any, NoReturn

from agentnb.core.errors import FrozenError


def _refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise FrozenError(
        "This value is part of a snapshot and cannot be edited. Build a new one, such as "
        "old + [item], {**old, key: value} or copy.deepcopy(old). To change the state, a tool "
        "returns Result(value, writes={slot: new})."
    )


class FrozenDict(dict[Any, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


class FrozenSet(set[Any]):
    __slots__ = ()
    __iand__ = __ior__ = __isub__ = __ixor__ = _refuse
    add = clear = discard = pop = remove = update = _refuse
    difference_update = intersection_update = symmetric_difference_update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return set, (list(self),)

    def __repr__(self) -> str:
        return repr(set(self))


EMPTY = FrozenDict()


class EditableDict(dict[Any, Any]):
    """Marks a draft's dict, which is stored as the plain one that it stands for."""

    __slots__ = ()


class EditableList(list[Any]):
    """Marks a draft's list."""

    __slots__ = ()
