"""LangChain's tools. Each call goes through the tool's own `invoke`, callbacks and all."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, get_args

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import (
    BaseTool,
    BaseToolkit,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
)
from langchain_core.tools.base import get_all_basemodel_annotations
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel

from agentnb.adapters.tools import langgraph
from agentnb.adapters.tools.adapter import Adapter, ToolFailure
from agentnb.adapters.tools.arguments import FrameworkArguments
from agentnb.adapters.tools.supplies import MISSING, from_env, hints_of, keys_held_by, own_call_id
from agentnb.engine.context import Context
from agentnb.engine.failures import ProgrammingError
from agentnb.engine.tools.results import result_text
from agentnb.models.frameworks.contents import langchain_text
from agentnb.records.messages import Result
from agentnb.records.redaction.search import keys_in_arguments
from agentnb.state.slots import Slots

_RESULT_AS_TEXT = re.compile(r"Result\(value=.*, writes=\{.*\}\)\Z", re.DOTALL)


def adapt(given: BaseTool | BaseToolkit | Callable[..., Any]) -> list[Adapter]:
    """Adapt a tool, a toolkit's tools, or a function that has injected parameters."""
    if isinstance(given, BaseToolkit):
        return [LangChainTool(tool) for tool in given.get_tools()]
    if isinstance(given, BaseTool):
        return [LangChainTool(given)]
    kind = "coroutine" if inspect.iscoroutinefunction(given) else "func"
    settings: dict[str, Any] = {kind: given, "description": inspect.getdoc(given) or ""}
    return [LangChainTool(StructuredTool.from_function(**settings))]


class LangChainTool(Adapter):
    """Runs a `BaseTool`."""

    original: BaseTool

    def __init__(self, original: BaseTool) -> None:
        super().__init__(original)
        described = convert_to_openai_function(original)
        self.name = described["name"]
        self.description = described.get("description", "")
        self.options = {"return_direct": original.return_direct}
        plain, coroutine = _functions_of(original)
        self.code = [function for function in (plain, coroutine) if function is not None]
        self.is_async = plain is None
        self._has_coroutine = coroutine is not None
        langgraph.refuse_interrupts(self)

        self._injected = self._injected_hints()
        self._optional = _optional_names(original, self.code)
        self._model = self._model_of_arguments()
        self.arguments = FrameworkArguments(
            self.name,
            described["parameters"],
            [*keys_held_by(self.code), *keys_in_arguments(vars(original))],
            validate=self._validate if self._model else None,
            accepted=self._with_extras(described["parameters"]),
            hidden=self._injected,
        )

    def check_supplies(self, env: Any, slots: Slots) -> None:
        for name, hint in self._injected.items():
            if langgraph.is_state_or_runtime(hint):
                langgraph.check_supplies(self, hint, env, slots, name in self._optional)
            elif self._is_lacking(name, hint, env):
                raise self._lacking(name, hint)

    def start(self, args: dict[str, Any], ctx: Context) -> Any:
        settings = dict(ctx.env) if isinstance(ctx.env, Mapping) else {}
        config = RunnableConfig(configurable=settings | langgraph.runtime_setting(ctx))
        args = args | self._injected_values(ctx, config)
        call = {"type": "tool_call", "name": self.name, "args": args, "id": own_call_id(ctx)}
        if self.is_async:
            return self.original.ainvoke(call, config)
        try:
            return self.original.invoke(call, config)
        except NotImplementedError:  # a subclass must define `_run`, even if it is only async
            if not self._has_coroutine:
                raise
            return self.original.ainvoke(call, config)

    def read(self, value: Any) -> Result:
        messages, writes = langgraph.split_output(self, value)
        if len(messages) != 1 or not isinstance(messages[0], ToolMessage):
            self.stop_turn(
                f"answers with {[type(message).__name__ for message in messages]}",
                "Have it give exactly one ToolMessage.",
            )
        text = _text_of(messages[0].content)
        if messages[0].status == "error":
            raise ToolFailure(text)
        if _RESULT_AS_TEXT.match(text):  # LangChain has made text of it, and its writes are gone
            self.stop_turn("returns a Result through LangChain", "Return a Command(update=...).")
        return Result(text, writes)

    async def fail(self, error: Exception, args: dict[str, Any], ctx: Context) -> NoReturn:
        langgraph.refuse_graph_error(self, error)
        raise error

    def _injected_hints(self) -> dict[str, Any]:
        """The hints of the parameters that LangChain hides from a model, and a graph fills in."""
        hints: dict[str, Any] = {}
        for function in self.code:
            hints |= hints_of(function)
        if inspect.isclass(self.original.args_schema):
            declared = get_all_basemodel_annotations(self.original.args_schema)
            hints |= {name: hint for name, hint in declared.items() if _is_injected(hint)}
        return {name: hint for name, hint in hints.items() if _is_injected(hint)}

    def _injected_values(self, ctx: Context, config: RunnableConfig) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, hint in self._injected.items():
            if langgraph.is_state_or_runtime(hint):
                values |= langgraph.injected(name, hint, ctx, config)
            elif _is_marked(hint, InjectedToolCallId):
                values[name] = own_call_id(ctx)
            elif self._is_lacking(name, hint, ctx.env):  # a study's task has an env of its own
                raise ProgrammingError(self._lacking(name, hint))
            else:
                value = from_env(ctx.env, langgraph.name_in_env(name, hint))
                if value is not MISSING:
                    values[name] = value
        return values

    def _is_lacking(self, name: str, hint: Any, env: Any) -> bool:
        if name in self._optional or _is_marked(hint, InjectedToolCallId):
            return False
        return from_env(env, langgraph.name_in_env(name, hint)) is MISSING

    def _lacking(self, name: str, hint: Any) -> TypeError:
        key = langgraph.name_in_env(name, hint)
        return TypeError(
            f"Tool {self.name!r} has the injected parameter {name!r}, and the agent's env has no "
            f"{key!r} to fill it with. Pass Agent(..., env={{{key!r}: ...}})."
        )

    def _model_of_arguments(self) -> Any:
        """The pydantic model that can validate a model's arguments alone, if there is one."""
        schema = self.original.args_schema
        if not inspect.isclass(schema):  # then LangChain validates nothing
            return None
        has_injected = not self._injected.keys().isdisjoint(get_all_basemodel_annotations(schema))
        return self.original.tool_call_schema if has_injected else schema

    def _validate(self, args: dict[str, Any]) -> object:
        is_version_2 = issubclass(self._model, BaseModel)
        return self._model.model_validate(args) if is_version_2 else self._model.parse_obj(args)

    def _with_extras(self, schema: dict[str, Any]) -> dict[str, Any]:
        """The schema, open to other names if the model is. LangChain leaves that out."""
        config = getattr(self.original.args_schema, "model_config", {})
        return schema | {"additionalProperties": True} if config.get("extra") == "allow" else schema


def _functions_of(tool: BaseTool) -> tuple[Callable[..., Any] | None, Callable[..., Any] | None]:
    """Return the plain function and the async one that the user wrote. Either may be None."""
    if isinstance(tool, StructuredTool | Tool) and (tool.func or tool.coroutine):
        return tool.func, tool.coroutine
    # These two are the methods that LangChain has a subclass define.
    has_own_arun = type(tool)._arun is not BaseTool._arun  # noqa: SLF001
    return tool._run, tool._arun if has_own_arun else None  # noqa: SLF001


def _optional_names(tool: BaseTool, code: list[Callable[..., Any]]) -> set[str]:
    """Return the parameters that have a default."""
    fields = getattr(tool.args_schema, "model_fields", {})
    declared = inspect.signature(code[0]).parameters.values()
    names = {each.name for each in declared if each.default is not each.empty} - fields.keys()
    return names | {name for name, field in fields.items() if not field.is_required()}


def _is_injected(hint: Any) -> bool:
    return _is_marked(hint, InjectedToolArg) or langgraph.is_state_or_runtime(hint)


def _is_marked(hint: Any, marker: type) -> bool:
    """Whether a hint is annotated with this class, or with an instance of it."""
    notes = get_args(hint)[1:]
    return any(issubclass(note if inspect.isclass(note) else type(note), marker) for note in notes)


def _text_of(content: str | list[Any]) -> str:
    # LangChain takes plain strings in a list for content blocks, but a graph makes JSON of it.
    if isinstance(content, list) and any(isinstance(block, str) for block in content):
        return result_text(content)
    return langchain_text(content)
