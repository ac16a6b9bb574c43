"""Picking fields out of a benchmark's records."""

from collections.abc import Mapping
from typing import Any

Fields = Mapping[str, Any]


def without(fields: Fields, *names: str) -> dict[str, Any]:
    """Return a copy that lacks some fields."""
    return {name: value for name, value in fields.items() if name not in names}
