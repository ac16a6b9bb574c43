"""Finding a library's classes without importing it. If nobody has, no object can be of them."""

import sys
from typing import Any, get_args, get_origin


def loaded(path: str) -> Any:
    """Return what a path such as "httpx.Client" names, or None if its module is not imported."""
    module, _, name = path.rpartition(".")
    return getattr(sys.modules.get(module), name, None)


def loaded_classes(*paths: str) -> tuple[type[Any], ...]:
    """Return those of these classes that are imported. A union gives its members."""
    found: list[Any] = []
    for cls in filter(None, map(loaded, paths)):
        found += get_args(cls) or [cls]
    return tuple(get_origin(cls) or cls for cls in found)
