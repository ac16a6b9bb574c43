"""A model's settings as plain data, which is the same in every process and holds no key."""

import dataclasses
import hashlib
import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from pydantic import BaseModel

from agentnb.records.redaction.names import Says, name_says

_MAX_DEPTH = 20
# Settings that change how a request travels or is watched, and not what it asks.
_NOT_ABOUT_ANSWERS = re.compile(
    r"""(?x) (.*_)?(timeout|retries|headers|proxy|client|session|credentials|organization)
    | (.*_)?client_(kwargs|args) | aws_access_key_id | credentials_profile_name
    | (disable_)?streaming | stream(_usage|_options)?
    | callbacks | verbose | tags | metadata | rate_limiter | profile | custom_get_token_ids"""
)


def plain_settings(value: object, depth: int = 0) -> Any:
    """Turn settings into JSON data. An object that is not data is known by its class alone."""
    if isinstance(value, Enum):
        return plain_settings(value.value, depth)
    if isinstance(value, str):
        return bare_address(value) if value.startswith(("http://", "https://")) else value
    if isinstance(value, bool | int | float | None):
        return value
    if inspect.isroutine(value):
        return _function_text(value)
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    if depth < _MAX_DEPTH:
        if isinstance(value, list | tuple):
            return [plain_settings(item, depth + 1) for item in value]
        if isinstance(value, set | frozenset):
            return sorted((plain_settings(item, depth + 1) for item in value), key=str)
        if (fields := fields_of(value)) is not None:
            return {
                str(name): plain_settings(item, depth + 1)
                for name, item in fields.items()
                if _is_setting(str(name), item)
            }
    return (value if isinstance(value, type) else type(value)).__qualname__


def fields_of(value: object) -> Mapping[Any, Any] | None:
    """The items of a mapping, or the fields of a record that differ from their defaults.

    Leaving defaults out keeps an identity the same when a framework gains a field.
    """
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        defaults = {name: each.default for name, each in type(value).model_fields.items()}
        given = {name: getattr(value, name) for name in defaults} | (value.model_extra or {})
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        defaults = {each.name: each.default for each in dataclasses.fields(value) if each.init}
        given = {name: getattr(value, name, None) for name in defaults}
    else:
        return None
    return {name: item for name, item in given.items() if not _is_same(item, defaults.get(name))}


def bare_address(url: str) -> str:
    """An address without its login and its query, either of which may hold a key."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url).rstrip("/")


def _is_same(value: object, default: object) -> bool:
    return isinstance(value, str | int | float | None) and value == default


def _is_setting(name: str, value: object) -> bool:
    is_unset = value is None or (isinstance(value, dict | list) and not value)
    is_key = name_says(name) is Says.KEY or hasattr(type(value), "get_secret_value")
    return not (is_unset or is_key or _NOT_ABOUT_ANSWERS.fullmatch(name))


def _function_text(function: Any) -> str:
    """A function's name and, if it can be read, a digest of its source."""
    with suppress(OSError, TypeError):
        digest = hashlib.sha256(inspect.getsource(function).encode()).hexdigest()
        return f"{function.__name__} {digest[:12]}"
    return str(function.__name__)
