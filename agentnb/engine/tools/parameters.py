"""What a function takes, and which of its parameters the kit fills in."""

import inspect
import re
import sys
import typing
from collections.abc import Callable, Iterable, Mapping, Set
from types import SimpleNamespace
from typing import Any, Protocol

from agentnb.engine.context import Context
from agentnb.engine.tools.wrappers import bound_arguments, innermost, layers
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.objects import Classes
from agentnb.records.values.packing import Packed, pack


class BadArguments(ValueError):
    """The arguments do not fit the tool's schema."""

    @classmethod
    def listing(cls, problems: Iterable[tuple[Iterable[Any], str]]) -> "BadArguments":
        """Make one error from problems, each given as (path to the argument, what is wrong)."""
        lines = [
            f"{'.'.join(map(str, path))}: {text}".removeprefix(": ") for path, text in problems
        ]
        return cls("; ".join(line[:300] for line in lines[:10]))


class Arguments(Protocol):
    """A tool's parameters, from a signature or from a JSON Schema.

    Two members are optional: `keywords(args)` turns checked arguments into the function's keywords,
    and `secrets` lists keys that the function's own signature does not show.
    """

    schema: dict[str, Any]
    classes: Classes  # what validated arguments may hold

    def check(self, args: dict[str, Any]) -> Packed:
        """Validate, coerce and pack arguments, or raise BadArguments."""


class OneText:
    """The parameters of a tool that takes one text. It needs no pydantic, which is slow to load."""

    classes: Classes = EMPTY

    def __init__(self, name: str, description: str) -> None:
        self._name = name
        self.schema: dict[str, Any] = {
            "type": "object",
            "properties": {name: {"type": "string", "description": description}},
            "required": [name],
            "additionalProperties": False,
        }

    def check(self, args: dict[str, Any]) -> Packed:
        if list(args) != [self._name] or not isinstance(args[self._name], str):
            raise BadArguments(f"{self._name}: give this one argument, as a string")
        return pack(args)


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters that are still open. Those that a partial has filled stay hidden."""
    bound = bound_arguments(function).names
    declared = inspect.signature(function).parameters.values()
    return [parameter for parameter in declared if parameter.name not in bound]


def reserved_names(function: Callable[..., Any]) -> frozenset[str]:
    """The keywords that only the program may pass: bound arguments, `self` and any Context."""
    return frozenset({*bound_arguments(function).keywords, *context_names(function)})


def refuse_reserved(args: Mapping[str, Any], reserved: Set[str]) -> None:
    """Raise BadArguments for a reserved name, worded as for any name that the tool lacks."""
    if not reserved.isdisjoint(args):
        names = [name for name in args if name in reserved]
        raise BadArguments.listing(([name], "Extra inputs are not permitted") for name in names)


def hint_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Resolve one annotation, so that an unknown name elsewhere in the signature does no harm."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    return typing.get_type_hints(holder, _namespace(function), include_extras=True)["hint"]


def context_names(function: Callable[..., Any]) -> list[str]:
    """Return the names of the parameters that are typed Context."""
    return [each.name for each in parameters(function) if _is_context(function, each)]


def _namespace(function: Callable[..., Any]) -> dict[str, Any]:
    """The names that the function's annotations can use."""
    names: dict[str, Any] = getattr(layers(function)[-1], "__globals__", {})
    inner = innermost(function)
    if isinstance(inner, type) and inner.__module__ in sys.modules:
        return names | vars(sys.modules[inner.__module__])  # its constructor may be generated
    return names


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
    if typing.get_origin(hint) is typing.Annotated:
        hint = typing.get_args(hint)[0]
    return hint in (Context, Context | None)
