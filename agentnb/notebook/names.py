"""Checks of the names and counts that users give."""

from numbers import Integral
from typing import TypeVar

from agentnb.core.values.packing import is_text

Name = TypeVar("Name", bound=str | None)


def check_name(name: Name, what: str) -> Name:
    if name is not None and not (isinstance(name, str) and name and is_text(str(name))):
        raise ValueError(f"The {what} must be text that is not empty, not {name!r:.100}.")
    return name


def check_count(value: object, name: str) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} is a whole number from 1 up, not {value!r}.")
