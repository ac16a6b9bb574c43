"""Instances of users' classes: dataclasses, pydantic models, named tuples and enums.

An instance is stored as its class's name and its fields. It is rebuilt only from a class that the
reader's own slot or tool declares, with no constructor or validator run. Any other reader gets the
fields as plain data, so a file never chooses what code runs.
"""

import dataclasses
import typing
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from types import MemberDescriptorType
from typing import Any

from typing_extensions import is_typeddict

from agentnb.core.errors import UnstorableError

Classes = Mapping[str, Any]  # by name


def is_record_class(cls: type) -> bool:
    return issubclass(cls, Enum) or _is_dataclass(cls) or _is_model(cls) or _is_row(cls)


def classes_in(*hints: object) -> dict[str, type]:
    """Find the record classes that type hints mention, at any depth."""
    found: dict[str, type] = {}
    seen: set[int] = set()
    pending = list(hints)
    for hint in pending:  # grows as it goes
        if id(hint) in seen:
            continue
        seen.add(id(hint))
        pending += _mentioned(hint)
        if isinstance(hint, type) and is_record_class(hint):
            refuse_namesake(hint, found.setdefault(hint.__name__, hint))
    return found


def refuse_namesake(cls: type, declared: Any) -> None:
    """Refuse two classes of one name. A class that a notebook cell defined again is the same."""
    if isinstance(declared, type) and _full_name(cls) != _full_name(declared):
        raise UnstorableError(
            f"{_full_name(cls)} and {_full_name(declared)} are stored under one name. Rename one."
        )


def take_apart(value: Any) -> list[Any]:
    """Give an instance as [fields, the names that a pydantic model counts as set]."""
    cls = type(value)
    if isinstance(value, Enum):
        return [value.value, None]
    if _is_row(cls):
        return [value._asdict(), None]
    if _is_model(cls):
        return [_model_fields(value), sorted(value.model_fields_set)]
    return [_attributes(value), None]


def put_together(cls: Any, fields: Any, given: list[str] | None) -> Any:
    if not isinstance(cls, type) or issubclass(cls, Enum):
        return cls(fields)
    if _is_row(cls):
        return _construct_row(cls, fields)
    if _is_model(cls):
        return _construct_model(cls, fields, given or [])
    value: Any = object.__new__(cls)
    added = {  # to the class, since the value was written
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(value)
        if field.name not in fields and field.init
    }
    for name, item in (added | fields).items():
        if item is dataclasses.MISSING:
            continue
        if isinstance(getattr(cls, name, None), MemberDescriptorType):  # a slot
            object.__setattr__(value, name, item)
        else:  # setattr would run a property's setter a second time
            vars(value)[name] = item
    return value


def _attributes(value: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
    found = {name: getattr(value, name) for name in names}
    state: Any = object.__getstate__(value)  # the __dict__, or a pair of it and the slots
    for part in state if isinstance(state, tuple) else [state]:
        found |= part or {}
    found.pop("__orig_class__", None)  # left by Box[int](...), and no part of the value
    return found


def _model_fields(value: Any) -> dict[str, Any]:
    # Not dict(value): a model may define __iter__.
    declared = {
        name: item for name, item in vars(value).items() if name in type(value).model_fields
    }
    extra = value.__pydantic_extra__ or {}
    if clash := extra.keys() & {*type(value).model_fields, *value.__private_attributes__}:
        raise UnstorableError(
            f"This {type(value).__name__} has both a field and an extra named {min(clash)!r}, "
            "so it cannot be stored. Rename or drop the extra."
        )
    return declared | extra | (value.__pydantic_private__ or {})


def _construct_row(cls: Any, fields: dict[str, Any]) -> Any:
    known = cls._field_defaults | fields
    return cls._make(known[name] for name in cls._fields)


def _construct_model(cls: Any, fields: dict[str, Any], given: list[str]) -> Any:
    # Not model_construct, which reads names as aliases and runs model_post_init again.
    declared: dict[str, Any] = {}
    for name, field in cls.model_fields.items():
        if name in fields:
            declared[name] = fields.pop(name)
        elif not field.is_required():  # added to the class since the value was written
            declared[name] = field.get_default(call_default_factory=True, validated_data=declared)
    private = {name: fields.pop(name) for name in cls.__private_attributes__ if name in fields}
    value = object.__new__(cls)
    vars(value).update(declared)
    object.__setattr__(value, "__pydantic_fields_set__", set(given))
    if not cls.__pydantic_root_model__:
        extra = fields if cls.model_config.get("extra") == "allow" else None
        object.__setattr__(value, "__pydantic_extra__", extra)
    if cls.__private_attributes__ or not cls.__pydantic_root_model__:
        private_state = private if cls.__private_attributes__ else None
        object.__setattr__(value, "__pydantic_private__", private_state)
    return value


def _mentioned(hint: Any) -> list[Any]:
    if origin := typing.get_origin(hint):
        return [origin, *typing.get_args(hint)]
    if type(hint).__name__ == "TypeAliasType":
        return [hint.__value__]
    if isinstance(hint, typing.NewType):
        return [hint.__supertype__]
    if isinstance(hint, Enum):  # from Literal[Color.RED]
        return [type(hint)]
    return _field_hints(hint) if isinstance(hint, type) else []


def _field_hints(cls: Any) -> list[Any]:
    if _is_model(cls):
        generic = cls.__pydantic_generic_metadata__["origin"]  # Box, for Box[int]
        return [generic, *(field.annotation for field in cls.model_fields.values())]
    if is_record_class(cls) or is_typeddict(cls):
        with suppress(NameError, TypeError):  # a class left out is named when a write holds one
            return list(typing.get_type_hints(cls).values())
    return []


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _is_dataclass(cls: type) -> bool:
    """One that extends list, str or Exception holds more than its attributes, so it is left out."""
    extends_builtin = any(base.__module__ == "builtins" for base in cls.__mro__[1:-1])
    return dataclasses.is_dataclass(cls) and not extends_builtin


def _is_model(cls: type) -> bool:
    return hasattr(cls, "__pydantic_root_model__")


def _is_row(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_asdict")
