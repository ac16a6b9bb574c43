"""Checks of the arguments that an agent or a process is made with."""

from collections.abc import Iterable
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING

from agentnb.engine.gates import PauseOn, pause_on, watched_tools_of
from agentnb.engine.middleware import Filter
from agentnb.engine.subagents.limits import check_depth
from agentnb.engine.tools.tool import Tool
from agentnb.records.checks import check_count, check_seconds
from agentnb.records.hints import hint
from agentnb.records.values.packing import is_text
from agentnb.state.slots import Slot, Slots

if TYPE_CHECKING:
    from agentnb.engine.config import Config


def check_config(config: "Config") -> None:
    """Raise TypeError or ValueError for the first argument that is wrong."""
    if not isinstance(config.system, str | None):
        raise TypeError(f"system is text, not {type(config.system).__name__}.")
    check_count(config.max_rounds, "max_rounds", least=0)
    check_count(config.max_threads, "max_threads")
    check_seconds(config.tool_timeout, "tool_timeout")
    if config.on_env_error not in ("pause", "proceed", None):
        raise ValueError(f'on_env_error is "pause" or "proceed", not {config.on_env_error!r}.')
    check_depth(config)
    _check_filters(config.filters)
    _check_on_event(config.on_event)
    _check_slots(config.slots)
    _check_gate(config.gate, config.tool_names)


def index_by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    """Return the tools by name, or raise if two share one."""
    by_name: dict[str, Tool] = {}
    for tool in tools:
        if tool.name in by_name:
            raise ValueError(f'Two tools are named {tool.name!r}. Rename one: @tool(name="...").')
        by_name[tool.name] = tool
    return by_name


def _check_filters(filters: Iterable[object]) -> None:
    for given in filters:
        if not isinstance(given, Filter):
            raise TypeError(
                f"{given!r} is not a filter. Put @tool_filter, @chat_filter or @turn_filter on "
                "your own, and call a built-in one, as in log()."
            )


def _check_on_event(on_event: object) -> None:
    if on_event is not None and (not callable(on_event) or iscoroutinefunction(on_event)):
        raise TypeError("on_event is a plain function of one event.")


def _check_slots(slots: Slots) -> None:
    for name, slot in slots.items():
        if not is_text(name) or not isinstance(slot, Slot):
            raise TypeError(f"slots maps names to Slot(init, reduce), and {name!r} does not.")


def _check_gate(gate: object, tool_names: set[str]) -> None:
    if gate is pause_on:
        raise TypeError('Call pause_on: gate=pause_on("name"), or pause_on() for every tool.')
    if gate is not None and (not callable(gate) or isinstance(gate, type)):
        raise TypeError(
            f'A gate is a function of (call, ctx), such as pause_on("name"), not {gate!r}.'
        )
    check_watched_tools(gate, tool_names)


def check_watched_tools(reviewer: object, tool_names: set[str]) -> None:
    """Raise if a gate or a reviewer watches a tool that is not there. It would approve the rest."""
    for name in watched_tools_of(reviewer):
        if name not in tool_names:
            who = "pause_on" if isinstance(reviewer, PauseOn) else type(reviewer).__name__
            raise ValueError(
                f"{who} names {name!r}, which is no tool of this agent. "
                + hint(name, sorted(tool_names))
            )
