"""Values to and from the plain trees that the log holds.

In a packed tree a scalar is itself, a dict with text keys is a dict, and anything else is
`[tag, payload]`. A packed tree is never edited. Nothing is pickled.
"""

from collections.abc import Mapping, Sequence
from inspect import isawaitable
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import msgpack

from agentnb.records.errors import UnstorableError
from agentnb.records.hints import mistaken
from agentnb.records.limits import MAX_DEPTH
from agentnb.records.values import objects
from agentnb.records.values.frozen import EMPTY, plain_type
from agentnb.records.values.kinds import kind_of, kind_tagged
from agentnb.records.values.objects import Classes
from agentnb.records.values.rebuilding import rebuild

if TYPE_CHECKING:
    Packed: TypeAlias = "bool | int | float | str | bytes | list[Packed] | dict[str, Packed] | None"
else:
    Packed = Any  # msgspec reads the hints of stored records, and must take a tree as it comes

Tagged = list[Any]  # a `[tag, payload]`, whose payload has the type that its tag implies

_AS_IS = frozenset({type(None), bool, float, bytes})
_TEXT_OR_AS_IS = _AS_IS | {str}
_LONG = 64  # items; a list of more is worth a test in C of whether all can stay as they are

to_bytes = msgpack.Encoder().encode
from_bytes = msgpack.Decoder().decode


def pack(value: Any, classes: Classes = EMPTY, depth: int = 0) -> Packed:
    """Copy a value into a packed tree, or raise UnstorableError."""
    cls = type(value)
    if cls is str:
        is_storable = value.isascii() or is_text(value)  # the first is quicker, and nearly all are
        return value if is_storable else ["text", value.encode("utf-8", "surrogatepass")]
    if cls is int:
        fits_msgpack = -(2**63) <= value < 2**64
        return value if fits_msgpack else ["int", hex(value)]
    if cls in _AS_IS:
        scalar: Packed = value
        return scalar
    depth = deeper(depth)
    if cls is not dict and cls is not list:
        cls = plain_type(value)
    if cls is dict:
        if all(map(is_text, value)):
            return {key: pack(item, classes, depth) for key, item in value.items()}
        pairs: Packed = [[pack(part, classes, depth) for part in pair] for pair in value.items()]
        return ["dict", pairs]
    if cls is list or cls is tuple:
        if len(value) > _LONG and _are_packed_already(value):
            return [cls.__name__, list(value)]
        return [cls.__name__, [pack(item, classes, depth) for item in value]]
    if cls is set or cls is frozenset:
        members = [pack(item, classes, depth) for item in value]
        return [cls.__name__, sorted(members, key=to_bytes)]  # so that equal sets are stored once
    if kind := kind_of(cls):
        return [kind.tag, pack(kind.dump(value), classes, depth)]
    return _pack_object(value, classes, depth)


def unpack(packed: Packed, classes: Classes = EMPTY) -> Any:
    """Build an ordinary value, which shares nothing mutable with any other."""
    if type(packed) is dict:
        return {key: unpack(item, classes) for key, item in packed.items()}
    if type(packed) is not list:
        return packed
    tagged: Tagged = packed
    tag, payload = tagged
    match tag:
        case "list" if len(payload) > _LONG and _are_scalars(payload):
            return list(payload)
        case "list":
            return [unpack(item, classes) for item in payload]
        case "tuple":
            return tuple([unpack(item, classes) for item in payload])
        case "dict":
            return {_unpack_key(key, classes): unpack(item, classes) for key, item in payload}
        case "set" | "frozenset":
            items = {_unpack_key(item, classes) for item in payload}
            return items if tag == "set" else frozenset(items)
        case "text":
            return payload.decode("utf-8", "surrogatepass")
        case "int":
            return int(payload, 16)
        case "object":
            name, fields, *given_and_names = payload  # format 1 has no `names`
            parts = objects.Parts(unpack(fields, classes), *given_and_names)
            return rebuild(name, parts, classes)
    return kind_tagged(tag).load(unpack(payload, classes))


def unpack_keys(packed: Packed) -> Mapping[Any, Packed]:
    """Open a packed dict, such as a call's arguments, and leave its values packed."""
    if type(packed) is dict:
        return packed
    match packed:
        case ["dict", list(payload)]:  # some key is not text
            pairs: list[Any] = payload
            return {_unpack_key(key, EMPTY): item for key, item in pairs}
    raise TypeError(f"Only a packed dict has keys, and this is {packed!r:.200}.")


def pack_keys(items: Mapping[Any, Packed]) -> Packed:
    """Make a packed dict of values that are packed already. The inverse of `unpack_keys`."""
    if all(map(is_text, items)):
        return dict(items)
    return ["dict", [[pack(key), item] for key, item in items.items()]]


def same(one: Packed, other: Packed) -> bool:
    """Are two packed values the same, strictly? 1 is not 1.0, and NaN is NaN."""
    return to_bytes(one) == to_bytes(other)


def class_names(packed: Packed) -> set[str]:
    """The names of the users' classes that a packed value has instances of."""
    match packed:
        case ["object", [str(name), fields, *_]]:
            return {name} | class_names(fields)
        case dict():
            return set().union(*map(class_names, packed.values()))
        case list() if not _are_scalars(packed):
            return set().union(*map(class_names, packed))
    return set()


def in_format_1(packed: Packed) -> Packed:
    """A packed value as format 1 has it: its objects lack the `names` of `objects.Parts`."""
    match packed:
        case ["object", [str(name), fields, given, _]]:
            return ["object", [name, in_format_1(fields), given]]
        case dict():
            return {key: in_format_1(item) for key, item in packed.items()}
        case list():
            return list(map(in_format_1, packed))
    return packed


def is_text(value: object) -> bool:
    """Is this a str that UTF-8 can hold? One with half a surrogate pair is not."""
    if type(value) is not str:
        return False
    try:
        return value.isascii() or bool(value.encode())
    except UnicodeEncodeError:
        return False


def deeper(depth: int) -> int:
    """Return `depth + 1`, or raise UnstorableError past the limit on nesting."""
    if depth >= MAX_DEPTH:
        raise UnstorableError(
            f"The value contains itself, or is nested more than {MAX_DEPTH} deep. Flatten it."
        )
    return depth + 1


def _are_packed_already(items: Sequence[Any]) -> bool:
    """Are all these items their own packed forms, as in a column of text? It may miss some."""
    if type(items[0]) not in _TEXT_OR_AS_IS:
        return False
    types = set(map(type, items))
    if not types <= _TEXT_OR_AS_IS:
        return False
    texts = items if types == {str} else [item for item in items if type(item) is str]
    return all(map(str.isascii, texts)) or all(map(is_text, texts))


def _are_scalars(items: list[Packed]) -> bool:
    return {dict, list}.isdisjoint(map(type, items))


def _pack_object(value: Any, classes: Classes, depth: int) -> Packed:
    name = type(value).__name__
    if not objects.is_record_class(type(value)):
        if isawaitable(value):
            raise UnstorableError(f"The value is {mistaken(value)}, which cannot be stored.")
        raise UnstorableError(
            f"A value of type {name} cannot be stored. Convert it to plain data, such as a dict "
            "or a list, and keep live objects in the agent's env."
        )
    if name not in classes:
        raise UnstorableError(
            f"A value of type {name} cannot be read back unless its slot declares the class: "
            f"Slot(..., type={name}), or a hint that includes it, such as list[{name}]."
        )
    objects.refuse_namesake(type(value), classes[name])
    parts = objects.take_apart(value)
    payload: list[Any] = [name, pack(parts.fields, classes, depth), parts.given, parts.names]
    return ["object", payload]


def _unpack_key(packed: Packed, classes: Classes) -> Any:
    return _hashable(unpack(packed, classes))


def _hashable(key: Any) -> Any:
    """Make a key hashable. One that was an object reads as a dict if its class is not known."""
    if type(key) is dict:
        key = tuple(key.values())
    if type(key) is set:
        return frozenset(key)
    return tuple(map(_hashable, key)) if type(key) in (list, tuple) else key
