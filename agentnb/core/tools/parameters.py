"""What a function takes, and which of its parameters the kit fills in."""

import functools
import inspect
import re
import typing
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, Protocol

from agentnb.core.context import Context
from agentnb.core.values.objects import Classes
from agentnb.core.values.packing import Packed


class BadArguments(ValueError):
    """The arguments do not fit the tool's schema."""

    @classmethod
    def listing(cls, problems: Iterable[tuple[Iterable[Any], str]]) -> "BadArguments":
        """Word the problems, each given as (path to the argument, what is wrong)."""
        lines = [
            f"{'.'.join(map(str, path))}: {text}".removeprefix(": ") for path, text in problems
        ]
        return cls("; ".join(line[:300] for line in lines[:10]))


class Arguments(Protocol):
    """A tool's parameters, from a signature or from a JSON Schema."""

    schema: dict[str, Any]
    classes: Classes  # what validated arguments may hold

    def check(self, args: dict[str, Any]) -> Packed:
        """Validate, coerce and pack arguments, or raise BadArguments."""


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The open parameters. Those that a partial has filled, often with a key, stay hidden."""
    filled = function.keywords if isinstance(function, functools.partial) else {}
    return [p for p in inspect.signature(function).parameters.values() if p.name not in filled]


def innermost(function: Callable[..., Any]) -> Any:
    """The function that the user wrote, beneath partials and decorators."""
    inner = inspect.unwrap(function)
    return innermost(inner.func) if isinstance(inner, functools.partial) else inner


def hint_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Resolve one annotation, so that an unknown name elsewhere in the signature does no harm."""
    if parameter.annotation is parameter.empty:
        return Any
    inner = innermost(function)
    names = getattr(inner if inspect.isroutine(inner) else type(inner).__call__, "__globals__", {})
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    return typing.get_type_hints(holder, names, include_extras=True)["hint"]


def context_names(function: Callable[..., Any]) -> list[str]:
    return [p.name for p in parameters(function) if _is_context(function, p)]


def positional_names(function: Callable[..., Any]) -> list[str]:
    return [p.name for p in parameters(function) if p.kind is p.POSITIONAL_ONLY]


def _is_context(function: Callable[..., Any], parameter: inspect.Parameter) -> bool:
    if parameter.name == "ctx" and parameter.annotation is parameter.empty:
        raise TypeError(
            f"The parameter ctx of {getattr(innermost(function), '__name__', function)} has no "
            "type hint, so it would not be filled in. Write `ctx: Context`."
        )
    try:
        hint = hint_of(function, parameter)
    except NameError:  # imported only for the type checker, or inside a function
        return bool(re.search(r"\bContext\b", str(parameter.annotation)))
    return hint in (Context, Context | None)
