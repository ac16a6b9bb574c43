"""Fields that give each reader a copy of their own, for records that many readers share."""

from collections.abc import Callable
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)


class Fresh:
    """The base of what stands in a field for a value that is built anew on every read."""

    __slots__ = ()

    def make(self) -> Any:
        """Build the value for one reader."""
        raise NotImplementedError


def fresh_fields(*names: str) -> Callable[[_Class], _Class]:
    """Let these fields of a dataclass with slots hold a `Fresh`. `_NAME` gives that, unbuilt."""

    def decorate(cls: _Class) -> _Class:
        for name in names:
            descriptor = getattr(cls, name)
            setattr(cls, f"_{name}", descriptor)
            setattr(cls, name, _fresh_property(descriptor))
        return cls

    return decorate


def _fresh_property(descriptor: Any) -> property:
    """Wrap the descriptor of one of a class's `__slots__`, so that it builds a `Fresh` value."""
    get_stored = descriptor.__get__

    def read(record: object) -> Any:
        value = get_stored(record)
        return value.make() if isinstance(value, Fresh) else value

    return property(read, descriptor.__set__)
