"""What LangGraph adds to LangChain's tools: the state, a store, a runtime and commands.

LangGraph may not be installed, so it is used only where a tool has brought it in.
"""

import dataclasses
import inspect
import sys
from collections.abc import Mapping
from typing import Any, get_args, get_origin

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.messages.utils import convert_to_messages
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, TypeAdapter

from agentnb.adapters.tools.adapter import Adapter
from agentnb.adapters.tools.supplies import (
    MISSING,
    check_env,
    from_env,
    given_env,
    own_call_id,
    with_call_ids,
)
from agentnb.engine.context import Context
from agentnb.engine.tools.wrappers import layers
from agentnb.models.frameworks.loaded import loaded, loaded_classes
from agentnb.records.values.frozen import FrozenDict
from agentnb.state.slots import Slots

_USE_A_GATE = "Take that out, and pause before the call with gate=pause_on(...)."


def name_in_env(parameter: str, hint: Any) -> str:
    """Return the name under which the env holds the value of an injected parameter."""
    return "store" if _marker(hint, "InjectedStore") else parameter


def is_state_or_runtime(hint: Any) -> bool:
    return bool(_marker(hint, "InjectedState") or _marker(hint, "ToolRuntime"))


def check_supplies(adapter: Adapter, hint: Any, env: Any, slots: Slots, is_optional: bool) -> None:
    """Raise if the agent lacks the env or the slot that a parameter asks for."""
    if runtime := _marker(hint, "ToolRuntime"):
        check_env(adapter.name, runtime, env)
    field = getattr(_marker(hint, "InjectedState"), "field", None)
    if field not in (None, "messages", *slots) and not is_optional:
        raise TypeError(
            f"Tool {adapter.name!r} reads {field!r} from the state, and the agent has no such "
            f"slot. Pass Agent(..., slots={{{field!r}: Slot(...)}})."
        )


def injected(name: str, hint: Any, ctx: Context, config: RunnableConfig) -> dict[str, Any]:
    """Return the keyword for a parameter that takes the state or the runtime, if there is one."""
    if _marker(hint, "ToolRuntime"):
        return {name: _tool_runtime(ctx, config)}
    field = getattr(_marker(hint, "InjectedState"), "field", None)
    if field is None:
        return {name: _state_as(get_args(hint)[0], ctx)}
    if field == "messages":
        return {name: _messages(ctx)}
    return {name: ctx.state[field]} if field in ctx.state else {}


def runtime_setting(ctx: Context) -> dict[str, Any]:
    """Return the part of a config that `get_runtime`, `get_store` and `get_stream_writer` read."""
    if "langgraph.config" not in sys.modules:
        return {}
    from langgraph.runtime import Runtime

    return {"__pregel_runtime": Runtime(context=given_env(ctx.env), store=_store(ctx))}


def split_output(adapter: Adapter, output: Any) -> tuple[list[Any], dict[str, Any]]:
    """Return the messages in a tool's output, and the writes of any `Command` in it."""
    command_class = loaded_classes("langgraph.types.Command")
    messages = []
    writes: dict[str, Any] = {}
    for part in output if isinstance(output, list) else [output]:
        if not isinstance(part, command_class):
            messages.append(part)
            continue
        update = _update_of(adapter, part)
        given = update.pop("messages", [])
        messages += convert_to_messages(given if isinstance(given, list) else [given])
        if not writes.keys().isdisjoint(update):
            adapter.stop_turn("returns two commands that write one key", "Return one Command.")
        writes |= update
    return messages, writes


def refuse_interrupts(adapter: Adapter) -> None:
    """Raise if a tool's own code calls `interrupt`, which needs a graph to rerun the tool."""
    interrupt = loaded("langgraph.types.interrupt") or MISSING
    for function in adapter.code:
        if any(value is interrupt for value in _values_used_by(layers(function)[-1])):
            raise adapter.unsupported("calls interrupt()", _USE_A_GATE)


def refuse_graph_error(adapter: Adapter, error: Exception) -> None:
    """Fail the turn if an exception shows that the tool can only run inside a graph."""
    is_interrupt = isinstance(error, KeyError) and error.args == ("__pregel_scratchpad",)
    if is_interrupt or isinstance(error, loaded_classes("langgraph.errors.GraphBubbleUp")):
        adapter.stop_turn("interrupts or steers its graph", _USE_A_GATE)


def _values_used_by(function: Any) -> list[Any]:
    """Return the globals and the closure's values that a function names."""
    try:
        used = inspect.getclosurevars(function)
    except (TypeError, ValueError):  # it is no Python function, or a name is not bound yet
        return []
    return [*used.globals.values(), *used.nonlocals.values()]


def _marker(hint: Any, name: str) -> Any:
    """Return the part of a hint that is LangGraph's class of this name, or an instance of it."""
    cls = loaded(f"langgraph.prebuilt.tool_node.{name}")
    if cls is None:
        return None
    for part in (hint, *get_args(hint)):
        origin = get_origin(part) or part
        if isinstance(part, cls) or (inspect.isclass(origin) and issubclass(origin, cls)):
            return part
    return None


def _update_of(adapter: Adapter, command: Any) -> dict[str, Any]:
    if command.goto or command.graph or command.resume is not None:
        adapter.stop_turn(
            "returns a Command with goto, graph or resume",
            "Give it only an update. To hand work to another agent, use agent.as_tool(...).",
        )
    if not isinstance(command.update, Mapping | None):
        adapter.stop_turn("returns a Command whose update is no dict", "Make it a dict.")
    return dict(command.update or {})


def _tool_runtime(ctx: Context, config: RunnableConfig) -> Any:
    from langgraph.prebuilt import ToolRuntime

    return ToolRuntime(
        state=_state_as(dict, ctx),
        context=given_env(ctx.env),
        config=config,
        stream_writer=lambda _: None,  # as in a graph that nobody streams
        tool_call_id=own_call_id(ctx),
        store=_store(ctx),
    )


def _store(ctx: Context) -> Any:
    store = from_env(ctx.env, "store")
    return None if store is MISSING else store


def _state_as(cls: Any, ctx: Context) -> Any:
    """Return the slots and the messages: as a read-only dict, or as the class that is asked for."""
    state = FrozenDict({"messages": _messages(ctx), **ctx.state})
    is_record = dataclasses.is_dataclass(cls) or BaseModel in getattr(cls, "__mro__", ())
    return TypeAdapter(cls).validate_python(state) if is_record else state


def _messages(ctx: Context) -> list[BaseMessage]:
    """Return the history as a graph's state has it, which is without the system prompt."""
    messages: list[BaseMessage] = []
    for message, ids in with_call_ids(ctx.messages):
        if message.role == "user":
            messages.append(HumanMessage(message.text))
        elif message.role == "assistant":
            calls = [
                {"name": call.name, "args": call.args, "id": id}
                for call, id in zip(message.calls, ids, strict=True)
            ]
            messages.append(AIMessage(message.text, tool_calls=calls))
        else:
            status = "success" if message.outcome in ("ok", "replied") else "error"
            messages.append(
                ToolMessage(message.text, tool_call_id=ids[0], name=message.name, status=status)
            )
    return messages
