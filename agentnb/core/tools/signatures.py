"""A schema and a validator from a function's signature and docstring, by pydantic."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NotRequired, cast

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from agentnb.core.errors import UnstorableError
from agentnb.core.tools.parameters import (
    BadArguments,
    context_names,
    hint_of,
    innermost,
    parameters,
)
from agentnb.core.values.objects import Classes, classes_in
from agentnb.core.values.packing import Packed, pack


class _Untitled(GenerateJsonSchema):
    """Titles only repeat the names, and cost tokens on every request."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    """The parameters of a typed function."""

    def __init__(self, function: Callable[..., Any], name: str | None) -> None:
        if not callable(function):
            raise TypeError(f"A tool is a function, not {function!r}.{_advice(function)}")
        inner = innermost(function)
        self.function = function
        self.name: str = name or getattr(
            function, "__name__", getattr(inner, "__name__", type(inner).__name__)
        )
        if self.name == "<lambda>":
            raise TypeError('A lambda has no name. Give it one: tool(function, name="...").')
        self.description, notes = _read_docstring(inner)
        try:
            self._build(notes)
        except (NameError, PydanticUserError) as error:
            raise TypeError(
                f"Tool {self.name!r} has a type hint that a model cannot be given: "
                f"{str(error).splitlines()[0].partition('. ')[0]}. Use plain types, dataclasses or "
                "pydantic models defined at the top level, and reach other objects through a "
                "parameter typed Context."
            ) from error

    def _build(self, notes: dict[str, str]) -> None:
        injected = context_names(self.function)
        given = [p for p in parameters(self.function) if p.name not in injected]
        named = [p for p in given if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if any(p.kind is p.VAR_POSITIONAL for p in given):
            raise TypeError(f"Tool {self.name!r} takes *args. A model can only name its arguments.")
        self._hints = {p.name: hint_of(self.function, p) for p in named}
        fields = {p.name: _field(self._hints[p.name], p, notes.get(p.name)) for p in named}
        shape = cast(Any, TypedDict)("Arguments", fields)
        # NaN compares false with everything, so it would slip past a gate's limit.
        shape.__pydantic_config__ = ConfigDict(
            extra="allow" if len(given) > len(named) else "forbid", allow_inf_nan=False
        )
        adapter = TypeAdapter(shape)
        self._validate = adapter.validator.validate_python
        self.schema = adapter.json_schema(schema_generator=_Untitled)
        self.schema.pop("title", None)
        late = {f"argument {name}": self._late(hint) for name, hint in self._hints.items()}
        self.classes: Classes = classes_in(*self._hints.values()) | late

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, self.name)

    def check(self, args: dict[str, Any]) -> Packed:
        try:
            checked = self._validate(args)
        except ValidationError as error:
            raise BadArguments.listing((e["loc"], e["msg"]) for e in error.errors()) from None
        try:
            return pack(checked, self.classes)
        except UnstorableError:
            return self._pack_each(checked, args)

    def _pack_each(self, checked: dict[str, Any], args: dict[str, Any]) -> Packed:
        """An argument that cannot be stored, such as a URL object, is parsed again when read.

        A default that cannot be stored is left to the function.
        """
        packed = {}
        for name, value in checked.items():
            with suppress(UnstorableError):
                packed[name] = pack(value, self.classes)
            if name not in packed and name in args:
                packed[name] = [
                    "object",
                    [f"argument {name}", pack(args[name], self.classes), None],
                ]
        return packed

    @staticmethod
    def _late(hint: Any) -> Callable[[Any], Any]:
        return lambda raw: TypeAdapter(hint).validate_python(raw)


def _advice(given: object) -> str:
    if hasattr(given, "as_tool"):
        return " For a sub-agent, use agent.as_tool(name, description)."
    if isinstance(given, str):
        return ' Pass the function itself. To rename one, use @tool(name="...").'
    return " Write one that uses it, and pass that."


def _field(hint: Any, parameter: inspect.Parameter, note: str | None) -> Any:
    default = parameter.default
    if note:
        hint = Annotated[hint, Field(description=note)]
    if default is parameter.empty:
        return hint
    info = default if isinstance(default, FieldInfo) else Field(default=default)
    return Annotated[hint, info] if info.is_required() else NotRequired[Annotated[hint, info]]


def _read_docstring(function: Any) -> tuple[str, dict[str, str]]:
    """The description, and the note on each parameter."""
    parsed = docstring_parser.parse(inspect.getdoc(function) or "")
    notes = {p.arg_name: p.description for p in parsed.params if p.description}
    if not notes:
        return inspect.getdoc(function) or "", {}
    others = [m for m in parsed.meta if m not in parsed.params and m.description]
    sections = [f"{m.args[0].capitalize()}: {m.description}" for m in others]
    return "\n\n".join([(parsed.description or "").strip(), *sections]).strip(), notes
