"""Checks of the names that users give."""

from typing import TypeVar

from agentnb.core.values.packing import is_text

Name = TypeVar("Name", bound=str | None)


def check_name(name: Name, what: str) -> Name:
    if name is not None and not (isinstance(name, str) and name and is_text(str(name))):
        raise ValueError(f"The {what} must be text that is not empty, not {name!r:.100}.")
    return name
