"""Adapter: one tool of another framework, and how the engine runs it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from inspect import isawaitable, isfunction
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from agentnb.engine.context import Context
from agentnb.engine.failures import ProgrammingError, classify, got_no_reply
from agentnb.engine.tools.tool import Tool, ToolOptions
from agentnb.engine.tools.wrappers import layers
from agentnb.records.messages import Call
from agentnb.records.status import ErrorClass
from agentnb.state.slots import Slots

if TYPE_CHECKING:
    from agentnb.adapters.tools.arguments import FrameworkArguments


class ToolFailure(Exception):
    """A failure that a framework reports as text. The model reads that text, as an error."""

    error_class: ErrorClass | None = None


class ToolGotNoReply(ToolFailure, TimeoutError):
    """A `ToolFailure` whose request may have been carried out, so that a retry is not safe."""


class Adapter(ABC):
    """Runs one tool of another framework.

    Attributes:
        original: The framework's own object.
        name: What the framework tells a model that the tool is called.
        description: What it tells a model that the tool does.
        arguments: The schema that it gives a model, and the check of a call.
        options: The tool's settings that the kit has too, such as a timeout.
        code: The user's functions that a call runs. A study's fingerprint has their source.
        is_async: Whether a call starts on the event loop, and not on a thread.
        may_need_approval: Whether the framework has a person approve any of its calls.
    """

    name: str
    description: str
    arguments: "FrameworkArguments"
    options: ToolOptions
    code: Sequence[Callable[..., Any]]
    is_async: bool
    may_need_approval = False

    def __init__(self, original: Any) -> None:
        self.original = original

    @abstractmethod
    def start(self, args: dict[str, Any], ctx: Context) -> Any:
        """Call the tool, and return its value or an awaitable of that."""

    @abstractmethod
    def read(self, value: Any) -> Any:
        """Return the tool's value as text or as a `Result`, or raise if it reports a failure."""

    @abstractmethod
    async def fail(self, error: Exception, args: dict[str, Any], ctx: Context) -> NoReturn:
        """Raise what the engine should see of the tool's exception."""

    @abstractmethod
    def check_supplies(self, env: Any, slots: Slots) -> None:
        """Raise TypeError if an agent with this env and these slots lacks what the tool needs."""

    async def needs_approval(self, call: Call, ctx: Context) -> bool:
        """Whether the framework would have a person approve this call."""
        return self.may_need_approval

    def tool(self) -> Tool:
        """Make the kit's tool."""
        function = self._arun if self.is_async else self._run
        tool = Tool(function, self.name, self.description, self.arguments, **self.options)
        if self.may_need_approval:
            tool.needs_approval = self.needs_approval
        return tool

    def unsupported(self, what: str, instead: str) -> TypeError:
        """Make the error for a feature that the kit cannot honour."""
        return unsupported(self.name, what, instead)

    def stop_turn(self, what: str, instead: str) -> NoReturn:
        """Fail the turn for such a feature that shows only in a call. No model could mend it."""
        raise ProgrammingError(self.unsupported(what, instead))

    def _run(self, args: dict[str, Any], ctx: Context) -> Any:
        """Run one call. If this returns an awaitable, the engine awaits it on the event loop."""
        try:
            value = self.start(args, ctx)
        except Exception as error:
            return self.fail(error, args, ctx)
        return self._finish(value, args, ctx) if isawaitable(value) else self.read(value)

    async def _arun(self, args: dict[str, Any], ctx: Context) -> Any:
        value = self._run(args, ctx)
        return await value if isawaitable(value) else value

    async def _finish(self, running: Awaitable[Any], args: dict[str, Any], ctx: Context) -> Any:
        try:
            value = await running
        except Exception as error:
            await self.fail(error, args, ctx)
        return self.read(value)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the original, with the globals that its hints name. cloudpickle leaves those out.

        They matter under `from __future__ import annotations`, where each hint is text.
        """
        written = [layer for each in self.code for layer in layers(each) if isfunction(layer)]
        needs = [(function, _globals_in_hints(function)) for function in written]
        return _rebuilt, (type(self), self.original, needs)


def adapter_of(function: object) -> Adapter | None:
    """Return the adapter behind a tool or its `function`, if it came from another framework."""
    method = function.function if isinstance(function, Tool) else function
    owner = getattr(method, "__self__", None)
    return owner if isinstance(owner, Adapter) else None


def unsupported(name: str, what: str, instead: str) -> TypeError:
    """Make the error for a tool that uses a feature that the kit cannot honour."""
    return TypeError(f"Tool {name!r} {what}, which agentnb does not support. {instead}")


def failure_in_words(text: str, cause: Exception) -> ToolFailure:
    """Make a failure with a framework's text, which is retried just when its cause would be."""
    if got_no_reply(cause):
        return ToolGotNoReply(text)
    failure = ToolFailure(text)
    failure.error_class = classify(cause)
    return failure


def _globals_in_hints(function: FunctionType) -> dict[str, Any]:
    texts = [hint for hint in function.__annotations__.values() if isinstance(hint, str)]
    names = re.findall(r"(?<![.\w])\w+", " ".join(texts))
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def _rebuilt(
    cls: type[Adapter], original: Any, needs: list[tuple[FunctionType, dict[str, Any]]]
) -> Adapter:
    for function, names in needs:
        for name, value in names.items():
            function.__globals__.setdefault(name, value)
    return cls(original)
