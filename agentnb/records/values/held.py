"""Values as the engine holds them.

A *held* value never changes, so branches share it freely. It is one of:

- an immutable value, such as a number, a text or a date;
- a `HeldContainer` of held values;
- a `Sealed` value, which is anything else that could be edited, such as a DataFrame.
"""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

from agentnb.records.values.by_item import ByItemDict, ByItemList
from agentnb.records.values.frozen import Container, FrozenDict, FrozenList, FrozenSet
from agentnb.records.values.kinds import kind_tagged
from agentnb.records.values.packing import Packed, Tagged, is_text, pack, same, to_bytes, unpack

if TYPE_CHECKING:

    class Held:
        """Any held value. Only mypy sees this class, and so keeps them apart from packed ones."""

        # Read these only where `type(value) in COPIED`, a test that mypy cannot follow.
        size: int
        sealed: int

else:
    Held = object

BYTES_PER_ITEM = 16  # to put a sealed value's size on the scale of a container's


class Sealed(Held):
    """A value that is held in its packed form, and built anew for each reader."""

    __slots__ = ("packed", "size")
    sealed = 1  # a count, as on a `HeldContainer`

    def __init__(self, packed: Packed) -> None:
        self.packed = packed
        self.size = self.size_of(to_bytes(packed))

    @staticmethod
    def size_of(encoded: bytes) -> int:
        """The `size` of something that is stored as these bytes."""
        return 1 + len(encoded) // BYTES_PER_ITEM

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sealed) and same(self.packed, other.packed)


class HeldContainer(Container, Held):
    """A held dict, list, set or tuple. The engine reads its `contents`, and nothing else.

    It is also a real dict, list, set or tuple of the same items, because it stands in for the
    parts of a large copy that its reader has not read yet, and serialisers written in C look
    straight at those. C code can therefore reach it, and even edit it. That never changes
    `contents`, which no reader gets, and from which its own methods answer.

    Attributes:
        contents: A plain container of held values.
        size: How many items and containers it has, at all depths.
        sealed: How many sealed values it has, at all depths.
    """

    __slots__ = ()
    contents: Any
    size: int
    sealed: int

    def __len__(self) -> int:
        return len(self.contents)

    def __contains__(self, item: object) -> bool:
        return item in self.contents

    def __eq__(self, other: Any) -> Any:
        return self is other or self.contents == contents(other)

    def __ne__(self, other: Any) -> Any:
        return self is not other and self.contents != contents(other)

    def __repr__(self) -> str:
        return repr(self.contents)


class HeldDict(HeldContainer, FrozenDict, ByItemDict):
    __slots__ = ("contents", "sealed", "size")
    contents: dict[Any, Held]

    def __getitem__(self, key: Any) -> Any:
        return _copy(self.contents[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.contents)

    def keys(self) -> Any:
        return self.contents.keys()


class HeldList(HeldContainer, FrozenList, ByItemList):
    __slots__ = ("contents", "sealed", "size")

    def _item(self, index: SupportsIndex) -> Any:
        return _copy(self.contents[index])


class HeldSet(HeldContainer, FrozenSet):
    __slots__ = ("contents", "sealed", "size")
    contents: set[Held]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.contents)


class HeldTuple(HeldContainer, tuple[Any, ...]):
    """A tuple with something editable inside. Any other is held as itself."""

    _plain = tuple

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)


_HELD_TYPES: dict[type, Any] = {dict: HeldDict, list: HeldList, set: HeldSet, tuple: HeldTuple}
COPIED = frozenset({Sealed, *_HELD_TYPES.values()})  # the types that no reader gets as they are


class Tally(NamedTuple):
    """What some items add to the `size` and the `sealed` of their container."""

    size: int
    sealed: int


def tally(items: Collection[Held]) -> Tally:
    """Count what these items add to the container that they are in."""
    size = len(items)
    sealed = 0
    for item in items:
        if type(item) in COPIED:
            size += item.size
            sealed += item.sealed
    return Tally(size, sealed)


def hold(plain: Any, known: Tally | None = None) -> Held:
    """Make a held value of a plain container of held values, which nobody else may keep.

    `known` is the container's tally, if the caller has it.
    """
    size, sealed = known or tally(plain.values() if type(plain) is dict else plain)
    if type(plain) is tuple and size == len(plain):  # nothing in it can be edited
        return plain  # type: ignore[return-value]
    held: HeldContainer = _HELD_TYPES[type(plain)](plain)
    held.contents = plain
    held.size = size + 1
    held.sealed = sealed
    held._origin = object()  # noqa: SLF001
    return held


def held_as_is(value: object) -> Held:
    """Take a value that needs no freezing, such as a text or a date, as a held one."""
    return value  # type: ignore[return-value]


def contents(value: Held) -> Any:
    """The plain container inside a held one, to be read and never edited. Else the value itself."""
    return value.contents if isinstance(value, HeldContainer) else value


def freeze(packed: Packed) -> Held:
    """The held form of a packed value."""
    if type(packed) is dict:
        return hold({key: freeze(item) for key, item in packed.items()})
    if type(packed) is not list:
        return packed  # type: ignore[return-value]  # a scalar is the same in both forms
    tagged: Tagged = packed
    tag, payload = tagged
    match tag:
        case "list":
            return hold(list(map(freeze, payload)))
        case "tuple":
            return hold(tuple(map(freeze, payload)))
        case "dict":
            keys = [freeze(key) for key, _ in payload]
            if not tally(keys).sealed:
                items = [freeze(item) for _, item in payload]
                return hold(dict(zip(keys, items, strict=True)))
        case "set" | "frozenset":
            members = list(map(freeze, payload))
            if not tally(members).sealed:
                return hold(set(members)) if tag == "set" else held_as_is(frozenset(members))
        case _ if _is_immutable(tag):
            return held_as_is(unpack(packed))
    return Sealed(packed)


def _is_immutable(tag: str) -> bool:
    if tag in ("text", "int"):
        return True
    return tag != "object" and not kind_tagged(tag).mutable


def repack(value: Held) -> Packed:
    """The inverse of `freeze`. It needs no classes, since sealed values stay packed."""
    if type(value) is Sealed:
        return value.packed
    items = contents(value)
    if type(value) is HeldDict:
        if all(map(is_text, items)):
            return {key: repack(item) for key, item in items.items()}
        return ["dict", [[pack(key), repack(item)] for key, item in items.items()]]
    if type(value) in (HeldList, HeldTuple):
        return [type(items).__name__, list(map(repack, items))]
    return pack(items)


def _copy(value: Held) -> Any:
    from agentnb.records.values.copies import hand_out  # here, as copies.py imports this file

    return hand_out(value)
