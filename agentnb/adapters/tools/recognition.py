"""Finding the adapter for an object, without importing any framework."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple, get_args, get_origin

from agentnb.adapters.tools.adapter import Adapter, adapter_of
from agentnb.engine.tools.parameters import hint_of, parameters
from agentnb.engine.tools.wrappers import layers
from agentnb.models.frameworks.loaded import loaded_classes


class _Framework(NamedTuple):
    """Where a framework's classes are, each as "module.Name"."""

    file: str  # of this package; it has `adapt(given)`
    tools: tuple[str, ...]  # the classes of its tools, and of its collections of them
    markers: tuple[str, ...]  # the classes in a hint that make a plain function one of its tools


_FRAMEWORKS = (
    _Framework(
        "langchain",
        ("langchain_core.tools.base.BaseTool", "langchain_core.tools.base.BaseToolkit"),
        (
            "langchain_core.tools.base.InjectedToolArg",
            "langchain_core.runnables.config.RunnableConfig",
            "langgraph.prebuilt.tool_node.ToolRuntime",
        ),
    ),
    _Framework(
        "pydantic_ai",
        ("pydantic_ai.tools.Tool", "pydantic_ai.toolsets.abstract.AbstractToolset"),
        ("pydantic_ai.tools.RunContext",),
    ),
    _Framework("openai_agents", ("agents.tool.Tool",), ("agents.run_context.RunContextWrapper",)),
)


def adapters_for(given: Any) -> list[Adapter] | None:
    """Return an adapter for each tool that an object stands for, or None if it is no framework's.

    A toolset stands for many tools, and a tool that is switched off for none.
    """
    _refuse_wrapped(given)
    for framework in _FRAMEWORKS:
        is_its_tool = isinstance(given, loaded_classes(*framework.tools))
        if is_its_tool or _has_marker(given, loaded_classes(*framework.markers)):
            adapters: list[Adapter] = import_module(f"{__package__}.{framework.file}").adapt(given)
            return adapters
    return None


def _has_marker(function: Any, markers: tuple[type, ...]) -> bool:
    """Whether a function has a parameter that a framework would fill in."""
    if not markers or not callable(function):
        return False
    for parameter in parameters(function):
        with suppress(NameError):  # making the tool will say which name is unknown
            for part in _parts_of(hint_of(function, parameter)):
                cls = part if inspect.isclass(part) else type(part)
                if any(marker in cls.__mro__ for marker in markers):
                    return True
    return False


def _parts_of(hint: Any) -> Iterator[Any]:
    """Yield a hint's class, and those of its members and its annotations."""
    yield get_origin(hint) or hint
    for part in get_args(hint):
        yield from _parts_of(part)


def _refuse_wrapped(function: Any) -> None:
    """Raise for a partial or a decorator around an adapted tool, whose approval would be lost."""
    for layer in layers(function) if callable(function) else ():
        if adapter := adapter_of(layer):
            raise TypeError(
                f"Tool {adapter.name!r} is another framework's, so it cannot be decorated or "
                "partly applied here. Wrap its function before making the tool, or use a filter."
            )
