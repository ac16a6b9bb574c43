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
from typing import Any

Classes = Mapping[str, Any]  # by name


def is_record_class(cls: type) -> bool:
    return issubclass(cls, Enum) or dataclasses.is_dataclass(cls) or _is_model(cls) or _is_row(cls)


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
            other = found.setdefault(hint.__name__, hint)
            if other.__module__ != hint.__module__:
                raise TypeError(f"{hint} and {other} are stored under one name. Rename one.")
    return found


def take_apart(value: Any) -> list[Any]:
    """Give an instance as [fields, the names that a pydantic model counts as set]."""
    cls = type(value)
    if isinstance(value, Enum):
        return [value.value, None]
    if _is_row(cls):
        return [value._asdict(), None]
    if _is_model(cls):
        return [dict(value) | (value.__pydantic_private__ or {}), sorted(value.model_fields_set)]
    names = [field.name for field in dataclasses.fields(value) if hasattr(value, field.name)]
    return [{name: getattr(value, name) for name in names} | getattr(value, "__dict__", {}), None]


def put_together(cls: Any, fields: Any, given: list[str] | None) -> Any:
    if not isinstance(cls, type) or issubclass(cls, Enum):
        return cls(fields)
    if _is_row(cls):
        return cls(**fields)
    if _is_model(cls):
        return _construct_model(cls, fields, given or [])
    value: Any = object.__new__(cls)
    for name, item in fields.items():
        object.__setattr__(value, name, item)
    return value


def _construct_model(cls: Any, fields: dict[str, Any], given: list[str]) -> Any:
    private = {name: fields.pop(name) for name in cls.__private_attributes__ if name in fields}
    value = cls.model_construct(_fields_set=set(given), **fields)
    for name, item in private.items():
        setattr(value, name, item)
    return value


def _mentioned(hint: Any) -> list[Any]:
    if origin := typing.get_origin(hint):
        return [origin, *typing.get_args(hint)]
    if type(hint).__name__ == "TypeAliasType":
        return [hint.__value__]
    if isinstance(hint, type) and _is_model(hint):
        return [field.annotation for field in typing.cast(Any, hint).model_fields.values()]
    if isinstance(hint, type):
        with suppress(NameError, TypeError):  # a class left out is named when a write holds one
            return list(typing.get_type_hints(hint).values())
    return []


def _is_model(cls: type) -> bool:
    return hasattr(cls, "model_construct")


def _is_row(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_asdict")
