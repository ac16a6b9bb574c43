"""Each public name is on the API page, at a short path, and has help of its own."""

import functools
import importlib
import inspect
import re

import pytest
from scenes import PROJECT

PACKAGES = [
    "agentnb",
    "agentnb.analysis",
    "agentnb.files",
    "agentnb.mcp",
    "agentnb.models",
    "agentnb.widgets",
]
WHOLE_MODULES = ["agentnb.events", "agentnb.filters"]


def public_objects(*module_names):
    """By path, such as "agentnb.Run"."""
    modules = [importlib.import_module(name) for name in module_names]
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in modules
        for name in module.__all__
    }


def own_members(cls):
    """The public methods and properties that the kit wrote for a class, by name."""
    kinds = (property, functools.cached_property, classmethod, staticmethod)
    fields = getattr(cls, "__dataclass_fields__", ())  # the class's docstring explains those
    return {
        name: member
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("agentnb")
        for name, member in vars(base).items()
        if not name.startswith("_") and name not in fields
        if (inspect.isfunction(member) or isinstance(member, kinds))
    }


def test_the_api_page_shows_the_public_names_and_no_other_path():
    page = (PROJECT / "docs/reference/api.md").read_text("utf-8")
    shown = set(re.findall(r"^::: (.*)$", page, re.MULTILINE))
    assert shown == set(public_objects(*PACKAGES)) - {"agentnb.models.Model"}  # agentnb.Model


@pytest.mark.parametrize("module", [*PACKAGES, *WHOLE_MODULES, "agentnb.examples"])
def test_every_public_class_function_and_method_has_a_docstring(module):
    lacking = []
    for path, value in public_objects(module).items():
        if callable(value) and not value.__doc__:
            lacking.append(path)
        if inspect.isclass(value):
            names = own_members(value)
            lacking += [f"{path}.{n}" for n in names if not inspect.getdoc(getattr(value, n))]
    assert lacking == []
