"""Names that load on first use, so that importing the kit stays quick."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any


def lazily(package: str, **modules: Sequence[str]) -> Callable[[str], Any]:
    """Make a package's `__getattr__`, from the names that each of its modules provides."""

    def load(name: str) -> Any:
        for module, names in modules.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
