"""Pydantic AI's tools and function toolsets."""

import copy
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from pydantic_ai import (
    AbstractToolset,
    ApprovalRequired,
    CallDeferred,
    FunctionToolset,
    RunContext,
    RunUsage,
    Tool,
    ToolReturn,
    messages,
)
from pydantic_ai.models import ModelRequestParameters, prepare_return_schemas

from agentnb.adapters.tools.adapter import Adapter, unsupported
from agentnb.adapters.tools.arguments import FrameworkArguments
from agentnb.adapters.tools.supplies import (
    Unavailable,
    check_env,
    given_env,
    hints_of,
    keys_held_by,
    own_call_id,
    this_turn,
    usage_of,
    with_call_ids,
)
from agentnb.engine import threads
from agentnb.engine.context import Context
from agentnb.models.frameworks.contents import mark, pydantic_ai_medium
from agentnb.records.messages import Message, Result
from agentnb.state.slots import Slots

_DEFAULT_MAX_RETRIES = 1  # as for a Pydantic AI agent


def adapt(given: Tool[Any] | AbstractToolset[Any] | Callable[..., Any]) -> list[Adapter]:
    """Adapt a tool, a toolset's tools, or a function that takes a `RunContext`."""
    if isinstance(given, AbstractToolset):
        return [PydanticAITool(tool) for tool in _tools_of(given)]
    return [PydanticAITool(given if isinstance(given, Tool) else Tool(given))]


class PydanticAITool(Adapter):
    """Runs a `pydantic_ai.Tool`."""

    original: Tool[Any]

    def __init__(self, original: Tool[Any]) -> None:
        super().__init__(original)
        self.name = original.name
        if original.prepare is not None:
            raise self.unsupported(
                "has prepare=, to change or hide it before each request",
                "Leave that out. Refuse calls in a gate, or change the tools in a chat filter.",
            )
        request = ModelRequestParameters(function_tools=[original.tool_def])
        [shown] = prepare_return_schemas(request, supports_tool_return_schema=False).function_tools
        self.description = shown.description or ""
        self.options = {"serial": original.sequential, "timeout": original.timeout}
        self.may_need_approval = original.requires_approval
        self.code = list(filter(None, [original.function, original.args_validator]))
        self.is_async = any(map(threads.is_async, self.code))
        self._schema = original.function_schema
        is_from_types = bool(self._schema.parameter_fields or self._schema.single_arg_name)
        self.arguments = FrameworkArguments(
            self.name,
            shown.parameters_json_schema,
            keys_held_by(self.code),
            validate=self._validate if is_from_types else None,
        )

    def check_supplies(self, env: Any, slots: Slots) -> None:
        if self.original.takes_ctx:
            check_env(self.name, next(iter(hints_of(self.original.function).values()), None), env)

    def start(self, args: dict[str, Any], ctx: Context) -> Any:
        validator = self.original.args_validator
        values = self._validate(args)
        wants_context = self.original.takes_ctx or validator is not None
        context: Any = self._run_context(ctx) if wants_context else None
        work = self._bound_function(values, context)
        if validator is None:
            return work()
        check = partial(validator, context, **values)
        if self.is_async:
            return _one_then_other(check, work)
        pending = check()
        # A decorator may have hidden that the validator is async.
        return work() if pending is None else _one_then_other(lambda: pending, work)

    def read(self, value: Any) -> Any:
        if isinstance(value, Result):
            return value
        if not isinstance(value, ToolReturn):
            return self._text_of(value)
        extra = [value.content] if isinstance(value.content, str) else value.content or []
        return "\n".join(map(self._text_of, [value.return_value, *extra]))

    async def fail(self, error: Exception, args: dict[str, Any], ctx: Context) -> NoReturn:
        if isinstance(error, ApprovalRequired):
            self.stop_turn(
                "raised ApprovalRequired, to pause in the middle of a call",
                "Give it requires_approval=True, so that it pauses before the call.",
            )
        if isinstance(error, CallDeferred):
            self.stop_turn(
                "raised CallDeferred",
                "Pause before the call with gate=pause_on(...), and answer with Reply(text).",
            )
        raise error

    def _validate(self, args: dict[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = self._schema.validator.validate_json(json.dumps(args))
        return values

    def _bound_function(self, values: dict[str, Any], context: Any) -> Callable[[], Any]:
        """The function with its arguments, to run on the kit's own threads if it is plain."""
        keywords = dict(values)
        positional = [context] if self.original.takes_ctx else []
        positional += [keywords.pop(name) for name in self._schema.positional_fields]
        if self._schema.var_positional_field:
            positional += keywords.pop(self._schema.var_positional_field)
        return partial(self.original.function, *positional, **keywords)

    def _run_context(self, ctx: Context) -> RunContext[Any]:
        turn = this_turn(ctx.messages)
        usage = usage_of(turn)
        model: Any = Unavailable(self, "RunContext.model")
        max_retries = self.original.max_retries
        return RunContext(
            deps=given_env(ctx.env),
            model=model,
            usage=RunUsage(**usage),  # type: ignore[arg-type]
            prompt=turn[0].text,
            messages=_messages(ctx),
            tool_call_id=own_call_id(ctx),
            tool_name=self.name,
            retry=_failures_in_a_row(turn, turn[-1].calls[ctx.position].name),
            max_retries=_DEFAULT_MAX_RETRIES if max_retries is None else max_retries,
            run_step=usage["requests"],
            tool_call_approved=self.may_need_approval,  # or else it would not be running
        )

    def _text_of(self, value: Any) -> str:
        """A value as Pydantic AI writes it for a model, with a mark for each file."""
        part = messages.ToolReturnPart(self.name, value, tool_call_id="")
        files = messages.tool_return_ta.dump_python(part.files, mode="json")
        marks = [mark(pydantic_ai_medium(file) or "file") for file in files]
        return "\n".join(filter(None, [part.model_response_str(), *marks]))


def _tools_of(toolset: AbstractToolset[Any]) -> list[Tool[Any]]:
    cls = type(toolset)
    is_plain = all(
        getattr(cls, method) is getattr(FunctionToolset, method)
        for method in ("call_tool", "get_tools", "get_instructions")
    )
    if not (is_plain and isinstance(toolset, FunctionToolset)):
        raise unsupported(
            cls.__name__,
            "is a toolset that lists or runs its tools in a way of its own",
            "Pass a FunctionToolset, or the tools themselves. For an MCP server, use agentnb.mcp.",
        )
    if vars(toolset).get("_instructions"):  # the only public way to read them needs a run
        raise unsupported(
            cls.__name__,
            "is a toolset with instructions",
            "Put them in system=, and pass list(toolset.tools.values()).",
        )
    tools = [copy.copy(tool) for tool in toolset.tools.values()]
    for tool in tools:
        tool.timeout = tool.timeout or toolset.timeout
    return tools


async def _one_then_other(first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    await threads.call(first)
    return await threads.call(second)


def _failures_in_a_row(turn: Sequence[Message], name: str) -> int:
    """Count a tool's failed calls in this turn since its last success."""
    count = 0
    for message in turn:
        if message.name == name and message.outcome == "ok":
            count = 0
        elif message.name == name and message.outcome in ("error", "timeout"):
            count += 1
    return count


def _messages(ctx: Context) -> list[messages.ModelMessage]:
    """Return the history as Pydantic AI has it: the results of a batch are one request."""
    converted: list[messages.ModelMessage] = []
    parts: list[messages.ModelRequestPart] = []
    for message, ids in with_call_ids(ctx.messages):
        if message.role == "user":
            parts.append(messages.UserPromptPart(message.text))
        elif message.role == "tool":
            result = messages.ToolReturnPart(message.name or "", message.text, tool_call_id=ids[0])
            if message.outcome not in ("ok", "replied"):
                result.outcome = "denied" if message.outcome == "rejected" else "failed"
            parts.append(result)
        else:
            if parts:
                converted.append(messages.ModelRequest(parts, instructions=ctx.system))
            parts = []
            calls = [
                messages.ToolCallPart(call.name, call.args, id)  # type: ignore[arg-type]
                for call, id in zip(message.calls, ids, strict=True)
            ]
            text = [messages.TextPart(message.text)] if message.text else []
            converted.append(messages.ModelResponse([*text, *calls]))
    return converted
