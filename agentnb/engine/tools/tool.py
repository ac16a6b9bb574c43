"""Tools: a function, what the model is told about it, and how it is run."""

import functools
import inspect
import zlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, TypedDict, Unpack, cast

from agentnb.engine.context import Context
from agentnb.engine.failures import Backoff
from agentnb.engine.tools.parameters import (
    Arguments,
    context_names,
    parameters,
    refuse_reserved,
    reserved_names,
)
from agentnb.engine.tools.wrappers import bound_arguments, layers, preset_values
from agentnb.records.checks import check_seconds
from agentnb.records.messages import Call
from agentnb.records.redaction.search import keys_in_arguments
from agentnb.records.values.named_values import read_frozen
from agentnb.records.values.packing import Packed, pack, to_bytes, unpack

Serial = bool | Literal["fold"]


class ToolOptions(TypedDict, total=False):
    """The keywords that say how a tool is run. `tool` explains each."""

    serial: Serial
    timeout: float | None
    external: bool
    retry: bool | Backoff | None
    return_direct: bool


class Tool:
    """A function that a model can call. Called directly, it is still just that function.

    Make one with `@tool`, or with `Tool.from_schema` if you have a JSON Schema. An `Agent` also
    takes bare functions, and makes tools of them.

    Attributes:
        name: What the model calls it.
        description: What the model is told that it does.
        function: What runs.
        serial: Any batch with this tool in it runs one call at a time, in order. With "fold", each
            call also sees the writes of those before it.
        timeout: Seconds allowed per call, in place of the agent's `tool_timeout`.
        external: It acts on the real world, so forks may not run it.
        retry: The `Backoff` by which a transient failure is tried again, or None.
        return_direct: Its result, if it succeeds, ends the turn as the answer.

    Examples:
        >>> from agentnb import tool
        >>> @tool
        ... def add(a: int, b: int = 1) -> int:
        ...     return a + b
        >>> add
        <Tool add(a, b)>
        >>> add.parameters["required"]
        ['a']
        >>> add(2, 3)
        5
    """

    agent: Any = None  # for a sub-agent, its AgentConfig
    asks = False  # it is `ask_user`, whose calls always wait for a Reply
    # For another framework's tool: whether a call waits for a person, whatever the gate approves.
    needs_approval: Callable[[Call, Context], Awaitable[bool]] | None = None

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        description: str,
        arguments: Arguments,
        *,
        serial: Serial = False,
        timeout: float | None = None,
        external: bool = False,
        retry: bool | Backoff | None = None,
        return_direct: bool = False,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise ValueError(f"A tool needs a name, not {name!r}.")
        if is_generator(function):
            raise TypeError(f"Tool {name!r} is a generator. A tool returns one value.")
        if not isinstance(serial, bool) and not (isinstance(serial, str) and serial == "fold"):
            raise ValueError(
                f'Tool {name!r} has serial={serial!r}, and serial is False, True or "fold". Use '
                'True to run a batch in order on one snapshot, or "fold" to let each call see the '
                "writes before it."
            )
        check_seconds(timeout, "timeout")
        if not isinstance(retry, bool | Backoff | None):
            raise TypeError(f"retry is True or Backoff(retries, delay), not {retry!r}.")
        if isinstance(retry, bool):
            retry = Backoff() if retry else None

        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name = name
        self.description = description
        self.arguments = arguments
        self.serial = serial
        self.timeout = timeout
        self.external = external
        self.retry = retry
        self.return_direct = return_direct
        self.is_async = inspect.iscoroutinefunction(function)
        self._schema = pack(arguments.schema)
        self.checksum = zlib.crc32(to_bytes(self._schema)) or 1  # in the log, 0 means unchecked
        self._context_names = context_names(function)
        self._bound_keywords = bound_arguments(function).keywords
        self._positional_only = [
            parameter
            for parameter in parameters(function)
            if parameter.kind is parameter.POSITIONAL_ONLY
        ]

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The JSON Schema that the model sees. Each read gives a frozen copy."""
        schema: Mapping[str, Any] = read_frozen(self._schema)
        return schema

    @classmethod
    def from_function(
        cls, function: Callable[..., Any], name: str | None = None, **options: Unpack[ToolOptions]
    ) -> "Tool":
        """Make a tool whose schema is the function's signature and docstring, as `tool` does.

        Args:
            function: A function, plain or async, a method, a partial, or a tool to copy.
            name: In place of the function's.
            **options: As for `tool`. Those left out are taken from any tool that `function` wraps.
        """
        # Imported here, since pydantic would slow `import agentnb`.
        from agentnb.engine.tools.signatures import Signature

        inherited = _options_beneath(function) | options
        if isinstance(function, Tool):
            name = name or function.name
            copied = cls(
                function.function, name, function.description, function.arguments, **inherited
            )
            copied.agent = function.agent
            copied.asks = function.asks
            copied.needs_approval = function.needs_approval
            return copied
        applied = _partly_applied_tool(function)
        if applied and not isinstance(applied.arguments, Signature):  # its schema was given
            name = name or applied.name
            schema = applied.arguments.schema
            return cls.from_schema(name, applied.description, schema, function, **inherited)
        signature = Signature(function, name)
        return cls(function, signature.name, signature.description, signature, **inherited)

    @classmethod
    def from_schema(
        cls,
        name: str,
        description: str,
        parameters: Mapping[str, Any],
        function: Callable[..., Any],
        **options: Unpack[ToolOptions],
    ) -> "Tool":
        """Make a tool from a JSON Schema, which each call's arguments are checked against.

        Args:
            name: What the model calls it.
            description: What the model is told that it does.
            parameters: The JSON Schema of an object, with a property for each argument.
            function: Is called as `function(**args)`.
            **options: As for `tool`.

        Examples:
            >>> from agentnb import Tool
            >>> schema = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
            >>> Tool.from_schema("weather", "Gives a forecast.", schema, lambda city: "Rain.")
            <Tool weather(city)>
        """
        # Imported here, since the validator's library would slow `import agentnb`.
        from agentnb.engine.tools.schemas import Schema

        schema = Schema(name, parameters, reserved_names(function))
        return cls(function, name, description, schema, **options)

    def run(self, args: Packed, ctx: Callable[[], Context]) -> Any:
        """Call the function as the engine does. To try a tool yourself, just call it.

        Args:
            args: Checked and packed arguments, of which the function gets its own copy.
            ctx: Makes the Context, if the function takes one.
        """
        keywords = unpack(args, self.arguments.classes)
        if hasattr(self.arguments, "keywords"):
            keywords = self.arguments.keywords(keywords)
        refuse_reserved(keywords, self._bound_keywords)  # a saved call may predate the binding
        for name in self._context_names:
            keywords[name] = ctx()
        positional = self._take_positional(keywords) if self._positional_only else ()
        return self.function(*positional, **keywords)

    def _take_positional(self, keywords: dict[str, Any]) -> list[Any]:
        """Remove and return the positional-only arguments, with defaults for those left out."""
        values = []
        for parameter in self._positional_only:
            value = keywords.pop(parameter.name, parameter.default)
            if value is parameter.empty:
                raise TypeError(f"{self.name}() needs the argument {parameter.name!r}.")
            values.append(value)
        return values

    @property
    def acts_on_world(self) -> bool:
        """Whether it is external itself. A sub-agent acts only through tools of its own."""
        return self.external and self.agent is None

    @functools.cached_property
    def secrets(self) -> list[str]:
        """The keys that its function has as defaults, or from a partial. They are never stored."""
        presets = keys_in_arguments(preset_values(self.function))
        return [*presets, *getattr(self.arguments, "secrets", ())]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """Let @tool decorate a method."""
        if instance is None or not inspect.isfunction(self.function):
            return self
        method = self.function.__get__(instance, owner)
        return self.from_function(method, self.name, **_options_beneath(self))

    def __repr__(self) -> str:
        return f"<Tool {self.name}({', '.join(self.parameters.get('properties', ()))})>"


def _options_beneath(function: Any) -> ToolOptions:
    """Return the options of the tool that a function wraps, if it wraps one.

    So a tool stays external, say, when it is renamed, decorated or partly applied.
    """
    for layer in layers(function):
        if isinstance(layer, Tool):
            options = {name: getattr(layer, name) for name in ToolOptions.__annotations__}
            return cast(ToolOptions, options)
    return {}


def _partly_applied_tool(function: Any) -> Tool | None:
    """The tool beneath nothing but partials, unless it is a sub-agent or a question."""
    while isinstance(function, functools.partial):
        function = function.func
    is_plain_tool = isinstance(function, Tool) and not (function.agent or function.asks)
    return function if is_plain_tool else None


def is_generator(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
