"""The function tools of the OpenAI Agents SDK."""

import copy
import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from agents import (
    FunctionTool,
    ItemHelpers,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
    Usage,
    function_tool,
)
from agents.agent_tool_state import consume_agent_tool_run_result
from agents.function_schema import FuncSchema, function_schema
from agents.tool import (
    default_tool_error_function,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall

from agentnb.adapters.tools.adapter import (
    Adapter,
    ToolFailure,
    failure_in_words,
    unsupported,
)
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
)
from agentnb.engine import threads
from agentnb.engine.context import Context
from agentnb.engine.failures import ProgrammingError
from agentnb.models.frameworks.contents import mark
from agentnb.records.errors import FrozenError, UnstorableError
from agentnb.records.messages import Call, Result
from agentnb.records.reprs import stable_str
from agentnb.state.slots import Slots


def adapt(given: Any) -> list[Adapter]:
    """Adapt a tool, or a function that takes a `RunContextWrapper`. A disabled tool is left out."""
    tool = function_tool(given) if callable(given) else given
    if not isinstance(tool, FunctionTool):
        raise unsupported(
            tool.name,
            f"is a {type(tool).__name__}, run by OpenAI's servers or by the SDK's own loop",
            "Pass a function tool that does the same. For an MCP server, use agentnb.mcp.",
        )
    return [] if tool.is_enabled is False else [OpenAIAgentsTool(tool)]


class _Refused(ToolFailure):
    """A guardrail's refusal, on its way past the tool's `failure_error_function`."""


class OpenAIAgentsTool(Adapter):
    """Runs a `FunctionTool`, between its guardrails."""

    original: FunctionTool

    def __init__(self, original: FunctionTool) -> None:
        super().__init__(original)
        self.name = original.name
        self._refuse_unsupported()
        self.description = original.description
        self.options = {"timeout": original.timeout_seconds}
        self.may_need_approval = bool(original.needs_approval)
        self._input_guardrails = original.tool_input_guardrails or []
        self._output_guardrails = original.tool_output_guardrails or []
        # The SDK would turn an exception into text that reads as a success. This copy raises it.
        self._raising = set_function_tool_failure_error_function(copy.copy(original), None)

        self._function: Any = getattr(original, "__wrapped__", original.on_invoke_tool)
        self._schema = _schema_of(original)
        self._runs_on_thread = (
            self._schema is not None
            and not threads.is_async(self._function)
            and original.output_json_schema is None  # only the SDK can check a value against it
        )
        guardrails = [*self._input_guardrails, *self._output_guardrails]
        self.is_async = bool(guardrails) or not self._runs_on_thread
        checks = [each.guardrail_function for each in guardrails]  # type: ignore[attr-defined]
        self.code = list(filter(callable, [self._function, original.needs_approval, *checks]))
        self.arguments = FrameworkArguments(
            self.name,
            original.params_json_schema,
            keys_held_by(self.code),
            validate=self._validate if self._schema else None,
            # A strict schema requires every argument, though the SDK fills in defaults.
            accepted=self._schema.params_json_schema if self._schema else None,
        )

    def check_supplies(self, env: Any, slots: Slots) -> None:
        if self._schema and self._schema.takes_context:
            check_env(self.name, next(iter(hints_of(self._function).values()), None), env)

    async def needs_approval(self, call: Call, ctx: Context) -> bool:
        decide = self.original.needs_approval
        if not callable(decide):
            return decide
        context = self._context(dict(call.args), ctx)
        # Like the SDK, ask a person if a validator could change what `decide` is shown.
        prepare = getattr(self.original.on_invoke_tool, "prepare_arguments", None)
        prepared = prepare(context.tool_arguments, self.name) if prepare else None
        if prepared is not None and not prepared.unchanged:
            return True
        args = json.loads(context.tool_arguments)
        return bool(await threads.call(decide, context, args, context.tool_call_id))

    def start(self, args: dict[str, Any], ctx: Context) -> Any:
        if self.is_async:
            return self._between_guardrails(args, self._context(args, ctx))
        return self._call_function(args, partial(self._context, args, ctx))

    def read(self, value: Any) -> Any:
        if isinstance(value, str | Result):
            return value
        call = _tool_call(self.name, "", "{}")
        schema = self.original.output_json_schema
        output = ItemHelpers.tool_call_output_item(call, value, output_json_schema=schema)["output"]
        if isinstance(output, str):
            return output if schema else stable_str(value)  # the same, less any memory address
        return "\n".join(map(_text_of_part, output))

    async def fail(self, error: Exception, args: dict[str, Any], ctx: Context) -> NoReturn:
        if isinstance(error, _Refused):
            raise ToolFailure(str(error)) from None
        describe = resolve_function_tool_failure_error_function(self.original)
        # The default's text says nothing, which is wanted only where a guardrail screens results.
        is_default = describe is default_tool_error_function and not self._output_guardrails
        if describe is None or is_default or isinstance(error, FrozenError | UnstorableError):
            raise error
        text = await threads.call(describe, self._context(args, ctx), error)
        if text is None:
            raise error
        raise failure_in_words(str(text), error) from error

    def _refuse_unsupported(self) -> None:
        if callable(self.original.is_enabled):
            raise self.unsupported(
                "has a function as is_enabled=, to hide it before some requests",
                "Give True or False. Refuse calls in a gate, or hide the tool in a chat filter.",
            )
        if "direct" not in (self.original.allowed_callers or ["direct"]):
            raise self.unsupported(
                "may only be called by a program that the model writes",
                'Add "direct" to its allowed_callers.',
            )

    async def _between_guardrails(self, args: dict[str, Any], context: ToolContext[Any]) -> Any:
        agent: Any = Unavailable(self, "a guardrail's data.agent")
        for before in self._input_guardrails:
            verdict = await before.run(ToolInputGuardrailData(context, agent))
            _obey(verdict, ToolInputGuardrailTripwireTriggered(before, verdict))
        value = await self._invoke(args, context)
        for after in self._output_guardrails:
            output = value.value if isinstance(value, Result) else value
            verdict = await after.run(ToolOutputGuardrailData(context, agent, output))
            _obey(verdict, ToolOutputGuardrailTripwireTriggered(after, verdict))
        return value

    async def _invoke(self, args: dict[str, Any], context: ToolContext[Any]) -> Any:
        if self._runs_on_thread:
            return await threads.call(self._call_function, args, lambda: context)
        value = await self._raising.on_invoke_tool(context, context.tool_arguments)
        # An agent's `as_tool` returns as usual when its run has stopped for an approval.
        if context.tool_call and consume_agent_tool_run_result(context.tool_call) is not None:
            self.stop_turn(
                "runs an SDK agent that has stopped for an approval",
                "Make an agentnb Agent of that agent's tools, and use its as_tool(...).",
            )
        return value

    def _call_function(self, args: dict[str, Any], context: Callable[[], ToolContext[Any]]) -> Any:
        """Call a plain function. The SDK would queue it for one of a few threads of its own."""
        assert self._schema is not None
        positional, keywords = self._schema.to_call_args(self._validate(args))
        if self._schema.takes_context:
            positional.insert(0, context())
        return self._function(*positional, **keywords)

    def _validate(self, args: dict[str, Any]) -> Any:
        assert self._schema is not None
        return self._schema.params_pydantic_model.model_validate_json(json.dumps(args))

    def _context(self, args: dict[str, Any], ctx: Context) -> ToolContext[Any]:
        call = _tool_call(self.name, own_call_id(ctx), json.dumps(args))
        usage = Usage(**usage_of(this_turn(ctx.messages)))  # type: ignore[arg-type]
        usage.total_tokens = usage.input_tokens + usage.output_tokens
        context = ToolContext(
            given_env(ctx.env), usage, self.name, call.call_id, call.arguments, call
        )
        context.turn_input = Unavailable(self, "ctx.turn_input")  # type: ignore[assignment]
        return context


def _schema_of(tool: FunctionTool) -> FuncSchema | None:
    """Return the SDK's reading of the function under `@function_tool`, if the tool has one."""
    function = getattr(tool, "__wrapped__", None)
    if not inspect.isroutine(function):
        return None
    return function_schema(function, use_docstring_info=False, strict_json_schema=False)


def _tool_call(name: str, id: str, arguments: str) -> ResponseFunctionToolCall:
    return ResponseFunctionToolCall(
        type="function_call", name=name, call_id=id, arguments=arguments
    )


def _obey(verdict: ToolGuardrailFunctionOutput, tripwire: Exception) -> None:
    """Raise if a guardrail has refused. A tripwire fails the turn, as it fails the SDK's run."""
    if verdict.behavior["type"] == "raise_exception":
        raise ProgrammingError(tripwire)
    if verdict.behavior["type"] == "reject_content":
        raise _Refused(verdict.behavior["message"])


def _text_of_part(part: Any) -> str:
    kind = part["type"].removeprefix("input_")
    return str(part["text"]) if kind == "text" else mark(kind)
