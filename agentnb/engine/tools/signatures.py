"""A schema and a validator from a function's signature and docstring, by pydantic."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NotRequired

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from agentnb.engine.tools.docstrings import read_documentation
from agentnb.engine.tools.inputs import read_inputs
from agentnb.engine.tools.parameters import BadArguments, refuse_reserved, reserved_names
from agentnb.engine.tools.results import with_sets_sorted
from agentnb.engine.tools.type_hints import Rewriter, wants_iterator
from agentnb.engine.tools.validation import Validator, adapter_for, failure_text, read_lazy_fields
from agentnb.engine.tools.wrappers import innermost
from agentnb.records.errors import UnstorableError
from agentnb.records.reprs import without_addresses
from agentnb.records.values.objects import Classes, classes_in
from agentnb.records.values.packing import Packed, pack, pack_keys, unpack_keys

_EXTRAS = "**"  # stands for the name of any argument that goes to **kwargs


class _SchemaWriter(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        """Titles only repeat the names, and cost tokens on every request."""
        return False

    def encode_default(self, dft: Any) -> Any:
        """Keep a set's order, which differs between processes, out of the schema."""
        return with_sets_sorted(dft, super().encode_default(dft))


class Signature:
    """The `Arguments` of a typed function, with the name and the description of its tool."""

    def __init__(self, function: Callable[..., Any], name: str | None) -> None:
        if not callable(function):
            raise TypeError(f"A tool is a function, not {function!r}.{_advice(function)}")
        inner = innermost(function)
        self.function = function
        inner_name = getattr(inner, "__name__", type(inner).__name__)
        self.name: str = name or getattr(function, "__name__", inner_name)
        if self.name == "<lambda>":
            raise TypeError('A lambda has no name. Give it one: tool(function, name="...").')
        try:
            self._build()
        except (NameError, PydanticUserError) as error:
            first_sentence = str(error).splitlines()[0].partition(". ")[0].rstrip(".")
            raise TypeError(
                f"Tool {self.name!r} has a type hint that a model cannot be given: "
                f"{first_sentence}. Use plain types, "
                "dataclasses or pydantic models defined at the top level, and reach other objects "
                "through a parameter typed Context."
            ) from error

    def _build(self) -> None:
        self._inputs, self._extras = read_inputs(self.function, self.name)
        self._reserved = reserved_names(self.function)
        self._aliased = [each for each in self._inputs if each.accepted_names != [each.name]]
        self._iterators = [each.name for each in self._inputs if wants_iterator(each.hint)]
        self._field_defaults = [
            each for each in self._inputs if isinstance(each.default, FieldInfo)
        ]

        hints = {each.name: each.hint for each in self._inputs}
        self.description, notes = read_documentation(self.function, hints)
        validators: dict[str, Validator] = {}
        for each in self._inputs:
            validators[each.name] = each.validator(notes.get(each.name), earlier=list(validators))
        if self._extras not in (None, Any):
            validators[_EXTRAS] = Validator(_EXTRAS, self._extras)
        adapter = self._adapter(validators)
        self._validate = adapter.validator.validate_python
        self.schema = adapter.json_schema(schema_generator=_SchemaWriter)
        self.schema.pop("title", None)
        parsers = {f"argument {name}": check.parse for name, check in validators.items()}
        self.classes: Classes = classes_in(*hints.values(), self._extras) | parsers

    def _adapter(self, validators: dict[str, Validator]) -> TypeAdapter[Any]:
        rewriter = Rewriter()
        fields = {name: validator.field(rewriter) for name, validator in validators.items()}
        extras = fields.pop(_EXTRAS, self._extras)
        for each in self._inputs:
            if not each.is_required:
                fields[each.name] = NotRequired[fields[each.name]]
        return adapter_for(fields, extras)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, self.name)

    def check(self, args: dict[str, Any]) -> Packed:
        checked = self._checked(args)
        try:
            packed = pack(checked, self.classes)
        except UnstorableError:
            packed = pack_keys(self._pack_each(checked, args))
        if not self._aliased:
            return packed
        aliases = {each.name: each.accepted_names[0] for each in self._aliased}
        return pack_keys(_renamed(unpack_keys(packed), aliases))

    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        """Turn arguments as they were shown into what the function takes."""
        if self._aliased:
            args = _renamed(args, {each.accepted_names[0]: each.name for each in self._aliased})
        for each in self._field_defaults:  # or the function would get the Field itself
            if each.name not in args and not each.is_required:
                args[each.name] = each.info.get_default(
                    call_default_factory=True, validated_data=args
                )
        for name in self._iterators:
            if isinstance(args.get(name), list):
                args[name] = (item for item in args[name])
        return args

    def _checked(self, args: dict[str, Any]) -> dict[str, Any]:
        if self._extras is not None and self._aliased:
            refuse_reserved(args, self._shadowed(args))
        try:
            checked: dict[str, Any] = self._validate(args)
        except Exception as error:
            raise bad_arguments(error) from None
        refuse_reserved(checked, self._reserved)
        return checked

    def _shadowed(self, args: dict[str, Any]) -> set[str]:
        """The names of aliased parameters, where pydantic would take one for an extra keyword.

        That keyword would then replace the validated value.
        """
        used = {
            next((name for name in each.accepted_names if name in args), None)
            for each in self._aliased
        }
        return {each.name for each in self._aliased if each.name not in used}

    def _pack_each(self, checked: dict[str, Any], args: dict[str, Any]) -> dict[str, Packed]:
        """Pack arguments one by one, when some cannot be stored as they are.

        Such an argument, a URL object say, is stored as it was given, and parsed again when it is
        read. Such a default is left to the function.
        """
        inputs = {each.name: each for each in self._inputs}
        packed = {}
        for name, value in checked.items():
            names = inputs[name].accepted_names if name in inputs else [name]
            given = [args[accepted] for accepted in names if accepted in args]
            with suppress(UnstorableError):
                packed[name] = pack(_read_whole(name, value) if given else value, self.classes)
            if name not in packed and given:
                parser = f"argument {name if name in inputs else _EXTRAS}"
                packed[name] = ["object", [parser, pack(given[0], self.classes), None]]
        return packed


def _read_whole(name: str, value: Any) -> Any:
    try:
        return read_lazy_fields(value)
    except Exception as error:
        raise bad_arguments(error, name) from None


def bad_arguments(error: Exception, *path: str) -> BadArguments:
    """Put a validator's exception into the words that a model is told."""
    if not isinstance(error, ValidationError):
        return BadArguments.listing([(path, failure_text(error))])
    # A step of a path into a union is named after a validator, which may be an object's repr.
    return BadArguments.listing(
        ([*path, *(without_addresses(str(step)) for step in problem["loc"])], problem["msg"])
        for problem in error.errors()
    )


def _renamed(args: Mapping[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in args.items()}


def _advice(given: object) -> str:
    """What to do instead, for something that was given as a tool and cannot be called."""
    if hasattr(given, "as_tool"):
        return " For a sub-agent, use agent.as_tool(name, description)."
    if isinstance(given, str):
        return ' Pass the function itself. To rename one, use @tool(name="...").'
    return " Write one that uses it, and pass that."
