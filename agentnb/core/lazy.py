"""Names that load on first use, so that importing the kit stays quick."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any


def lazily(package: str, **modules: Sequence[str]) -> Callable[[str], Any]:
    """Make a package's `__getattr__`, from the names that each of its modules provides.

    A module with no names is itself provided, under the last part of its name.
    """

    def load(name: str) -> Any:
        for module, names in modules.items():
            if not names and name == module.rpartition(".")[2]:
                return import_module(f"{package}.{module}")
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
