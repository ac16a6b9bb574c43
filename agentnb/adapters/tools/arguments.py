"""The schema that a framework gives a model, and the check of a call against it."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from agentnb.engine.tools.schemas import Schema
from agentnb.engine.tools.signatures import bad_arguments
from agentnb.records.redaction.search import keys_in_arguments
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.objects import Classes
from agentnb.records.values.packing import Packed, pack, same, unpack


class FrameworkArguments:
    """The `Arguments` of another framework's tool. They stay JSON until the framework takes them.

    Args:
        name: The tool's name.
        schema: What the model sees.
        secrets: The keys that the tool holds.
        validate: The framework's own validator, if the schema was made from Python types. It is
            tried before the gate, so that nobody is asked about a call that cannot run.
        accepted: What the framework takes, if that is not `schema`.
        hidden: The parameters that the program fills in.
    """

    classes: Classes = EMPTY

    def __init__(
        self,
        name: str,
        schema: Mapping[str, Any],
        secrets: Iterable[str],
        *,
        validate: Callable[[dict[str, Any]], object] | None = None,
        accepted: Mapping[str, Any] | None = None,
        hidden: Iterable[str] = (),
    ) -> None:
        self.secrets = list(secrets)
        self.schema = _without_keys(schema)
        self._validate = validate
        self._defaults: dict[str, Packed] = {}
        accepted = _without_keys(accepted or schema)
        if validate is not None:
            self._defaults = _defaults_in(accepted)
            # Some validators skip a name that they do not know, which would mislead a reviewer.
            accepted.setdefault("additionalProperties", False)
        self._accepted = Schema(name, accepted, frozenset(hidden))

    def check(self, args: dict[str, Any]) -> Packed:
        """Validate and coerce the arguments, and fill in defaults for the gate to see."""
        checked = unpack(self._accepted.check(self._without_defaults(args)))
        if self._validate is not None:
            try:
                self._validate(copy.deepcopy(checked))
            except Exception as error:
                raise bad_arguments(error) from None
        for name, default in self._defaults.items():
            checked.setdefault(name, unpack(default))
        return pack(checked)

    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        """Pass the arguments as one dict, so that none can clash with the adapter's own."""
        return {"args": self._without_defaults(args)}

    def _without_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        """Leave defaults to the framework. Their JSON may not validate, as in `n: int = None`."""
        return {name: value for name, value in args.items() if not self._is_default(name, value)}

    def _is_default(self, name: str, value: Any) -> bool:
        is_json = isinstance(value, str | int | float | list | dict | None)
        return is_json and name in self._defaults and same(pack(value), self._defaults[name])


def _defaults_in(schema: Mapping[str, Any]) -> dict[str, Packed]:
    return {name: pack(part["default"]) for name, part in _with_defaults(schema).items()}


def _without_keys(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of a schema, less the defaults that are keys."""
    copied = copy.deepcopy(dict(schema))
    for name, part in _with_defaults(copied).items():
        if keys_in_arguments({name: part["default"]}):
            del part["default"]
    return copied


def _with_defaults(schema: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the schemas of the parameters that have a default, by name."""
    parts = schema.get("properties", {}).items()
    return {name: part for name, part in parts if isinstance(part, dict) and "default" in part}
