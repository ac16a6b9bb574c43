"""Making tools of what users give: functions, and the tools of other frameworks.

The adapters are imported only once a framework has been, so that nobody else waits for them.
"""

from __future__ import annotations  # so that help() shows types by their short names

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

from agentnb.engine.tools.tool import Tool, ToolOptions

if TYPE_CHECKING:
    from agentnb.engine.agent_config import AgentConfig

# A function, a `Tool`, or an object of a framework that may not be installed, and so has no name.
ToolLike: TypeAlias = Any

_FRAMEWORKS = ("agents", "langchain_core", "pydantic_ai")


@overload
def tool(
    function: ToolLike, /, *, name: str | None = None, **options: Unpack[ToolOptions]
) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, **options: Unpack[ToolOptions]
) -> Callable[[ToolLike], Tool]: ...
def tool(
    function: ToolLike | None = None,
    /,
    *,
    name: str | None = None,
    **options: Unpack[ToolOptions],
) -> Tool | Callable[[ToolLike], Tool]:
    """Turn a function into a tool. Use it as `@tool`, or with options as `@tool(timeout=5)`.

    The model is told the function's name, its docstring and its parameters' types, and each call
    is validated against those. The function returns text, anything that can be written as JSON, or
    a `Result` if it also writes to the state. To read the state, give it a parameter of the type
    `Context`.

    Args:
        function: Plain or async. A plain one runs on a thread. A tool of LangChain, Pydantic AI or
            the OpenAI Agents SDK is taken too, and these options replace its own.
        name: In place of the function's.
        **options: How it is run, by the keywords below.

    Keyword Args:
        serial (bool | str): Run any batch with this tool in it one call at a time, in order. With
            True, all still read one snapshot. With "fold", each sees the writes before it.
        timeout (float): Seconds allowed per call, in place of the agent's `tool_timeout`.
        external (bool): It acts on the real world, so a forked branch may not run it.
        retry (bool | Backoff): Try a transient failure again. True is `Backoff()`.
        return_direct (bool): Its result, if it succeeds, ends the turn as the answer.

    Examples:
        >>> from agentnb import Agent, tool
        >>> from agentnb.models import Scripted, call
        >>> @tool(return_direct=True)
        ... def look_up(order: int) -> str:
        ...     "Say where an order is."
        ...     return f"Order {order} has shipped."
        >>> look_up.description
        'Say where an order is.'
        >>> Agent(Scripted([call("look_up", order=42)]), [look_up]).run("Where is it?").text
        'Order 42 has shipped.'
    """
    if function is None:
        return functools.partial(tool, name=name, **options)
    adapted = _adapted(function)
    if adapted is None:
        return Tool.from_function(function, name, **options)
    if len(adapted) != 1:
        raise TypeError(
            f"tool() takes one tool, and this {type(function).__name__} has {len(adapted)} that "
            "are enabled. Pass it to Agent as it is, or call tool() on each of its tools."
        )
    return Tool.from_function(adapted[0], name, **options)


def as_tools(given: Iterable[ToolLike]) -> tuple[Tool, ...]:
    """Return what an agent was given as `tools`, each as a `Tool`."""
    # A pydantic model, as a LangChain tool is, can be iterated too.
    is_one = isinstance(given, str | Mapping) or hasattr(type(given), "model_fields")
    if is_one or not isinstance(given, Iterable):
        raise TypeError("tools is a list of functions, as in [refund] or server.tools.")
    tools: list[Tool] = []
    for each in given:
        adapted = _adapted(each)
        if adapted is not None:
            tools += adapted
        else:
            tools.append(each if isinstance(each, Tool) else Tool.from_function(each))
    return tuple(tools)


def check_framework_tools(config: AgentConfig) -> None:
    """Raise TypeError if another framework's tool needs what the agent's env or slots lack."""
    if not _is_any_framework_loaded():
        return
    from agentnb.adapters.tools.adapter import adapter_of

    for adapter in filter(None, map(adapter_of, config.tools)):
        adapter.check_supplies(config.env, config.slots)


def _adapted(given: ToolLike) -> list[Tool] | None:
    """Return the tools that another framework's object stands for, or None if it is not one."""
    if isinstance(given, Tool) or not _is_any_framework_loaded():
        return None
    from agentnb.adapters.tools.recognition import adapters_for

    adapters = adapters_for(given)
    return None if adapters is None else [adapter.tool() for adapter in adapters]


def _is_any_framework_loaded() -> bool:
    return not sys.modules.keys().isdisjoint(_FRAMEWORKS)
