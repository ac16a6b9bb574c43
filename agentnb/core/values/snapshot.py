"""Values as the engine holds them, and as it hands them out.

A *held* value is immutable all the way down, so branches share it freely. What cannot be frozen,
such as a DataFrame, is held as bytes, and each reader gets a copy of their own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

from agentnb.core.hints import hint
from agentnb.core.values.frozen import EMPTY, FrozenDict, FrozenList, FrozenSet
from agentnb.core.values.kinds import kind_tagged
from agentnb.core.values.objects import Classes
from agentnb.core.values.packing import Packed, from_bytes, pack, to_bytes, unpack

Held = Any


class Sealed(NamedTuple):
    """A value that cannot be frozen."""

    body: bytes


class Mixed(NamedTuple):
    """A frozen dict, list or tuple with a sealed value somewhere inside."""

    container: Any


class Later(NamedTuple):
    """In a mapping that is handed out: a held value that is worked out only if it is read."""

    get: Callable[[], Held]


_WRAPPED = frozenset({Sealed, Mixed})
# heapq writes into a list without calling its methods, so a slot's own list is copied too.
_COPIED = _WRAPPED | {FrozenList, Later}


def freeze(packed: Packed) -> Held:
    cls = type(packed)
    if cls is dict:
        return _freeze_dict(packed.items())
    if cls is not list:
        return packed
    tag, payload = packed
    match tag:
        case "list" | "tuple":
            items = (FrozenList if tag == "list" else tuple)(map(freeze, payload))
            return Mixed(items) if any_sealed(items) else items
        case "dict":
            keys = [freeze(key) for key, _ in payload]
            if not any_sealed(keys):
                return _freeze_dict(zip(keys, [item for _, item in payload], strict=True))
        case "set" | "frozenset":
            members = list(map(freeze, payload))
            if not any_sealed(members):
                return (FrozenSet if tag == "set" else frozenset)(members)
        case _ if tag in ("text", "int") or (tag != "object" and not kind_tagged(tag).mutable):
            return unpack(packed)
    return Sealed(to_bytes(packed))


def repack(value: Held) -> Packed:
    """The inverse of `freeze`. It needs no classes, since sealed values stay packed."""
    if type(value) is Sealed:
        return from_bytes(value.body)
    if type(value) is not Mixed:
        return pack(value)
    if type(inner := value.container) is FrozenDict:
        return ["dict", [[pack(key), repack(item)] for key, item in inner.items()]]
    return ["list" if type(inner) is FrozenList else "tuple", list(map(repack, inner))]


def any_sealed(values: Iterable[Held]) -> bool:
    return not _WRAPPED.isdisjoint(map(type, values))


def unwrap(value: Held) -> Any:
    return value.container if type(value) is Mixed else value


def hand_out(value: Held, classes: Classes = EMPTY) -> Any:
    """Give a held value to code that is not ours."""
    value = value.get() if type(value) is Later else value
    return FrozenList(value) if type(value) is FrozenList else _open(value, classes)


def no_classes(key: str) -> Classes:
    return EMPTY


def hand_out_each(
    values: FrozenDict, classes: Callable[[str], Classes] = no_classes, *, shared: bool = False
) -> Mapping[str, Any]:
    """Hand out a mapping of held values, copying only those that are read.

    A `shared` mapping has many readers, so it makes a new copy on every read.
    """
    if _COPIED.isdisjoint(map(type, values.values())):
        return values
    view = _CopiedOnRead(values)
    view._classes, view._copies = classes, None if shared else {}
    return view


def _freeze_dict(pairs: Iterable[tuple[Any, Packed]]) -> Held:
    items = FrozenDict({key: freeze(item) for key, item in pairs})
    return Mixed(items) if any_sealed(items.values()) else items


def _open(value: Held, classes: Classes) -> Any:
    if type(value) is Sealed:
        return unpack(from_bytes(value.body), classes)
    if type(value) is not Mixed:
        return value
    inner = value.container
    if type(inner) is FrozenDict:
        return FrozenDict({key: _open(item, classes) for key, item in inner.items()})
    return type(inner)([_open(item, classes) for item in inner])


class Named(FrozenDict):
    """Values by name. A name that is not there gets a suggestion."""

    __slots__ = ()

    def __missing__(self, name: object) -> NoReturn:
        error = KeyError(name)
        error.add_note(f"Nothing here is named {name!r}. {hint(name, self)}")
        raise error


class _CopiedOnRead(Named):
    __slots__ = ("_classes", "_copies")
    _classes: Callable[[str], Classes]
    _copies: dict[str, Any] | None

    def __new__(cls, values: Any = ()) -> "_CopiedOnRead":
        view = super().__new__(cls)
        view._classes, view._copies = no_classes, None
        return view

    def __getitem__(self, key: str) -> Any:
        copies = {} if self._copies is None else self._copies
        if key not in copies:
            copies[key] = hand_out(super().__getitem__(key), self._classes(key))
        return copies[key]

    def __iter__(self) -> Iterator[str]:
        # Defining this makes dict(view) and {**view} read through __getitem__.
        return super().__iter__()

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def items(self) -> Any:
        return dict(self).items()

    def values(self) -> Any:
        return dict(self).values()

    def __eq__(self, other: object) -> bool:
        return dict(self) == other

    def __ne__(self, other: object) -> bool:
        return dict(self) != other

    def __repr__(self) -> str:
        return repr(dict(self))
