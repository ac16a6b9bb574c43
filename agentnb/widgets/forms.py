"""The decision panel's form: what it shows for a pause, and the decisions that it stands for."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agentnb.analysis.subject import Place
from agentnb.core import gating
from agentnb.core.config import Config
from agentnb.core.decisions import Approve, Decision, Reject, Reply
from agentnb.core.log.entries import Verdict
from agentnb.core.log.nodes import Batch, Node
from agentnb.core.text import clean, result_text
from agentnb.core.values.packing import Packed, unpack
from agentnb.widgets.payloads import Json


class Form:
    """A filled form is a list with a dict for each waiting call: `decision`, `text`, `edits`."""

    def __init__(self, config: Config | None, pause: Node) -> None:
        self._config = config
        self._batch = pause.batch or Batch(0, 0, (), {})
        self._verdicts = gating.waiting_verdicts(config, pause)

    def blank(self) -> list[Json]:
        return [self._call(verdict) for verdict in self._verdicts]

    def read(self, filled: Sequence[Json]) -> tuple[list[Decision], list[str | None]]:
        """Give the decisions, and for each what is wrong with it, if anything."""
        decisions = [self._decision(*pair) for pair in zip(self._verdicts, filled, strict=True)]
        return decisions, [
            self._problem(*pair) for pair in zip(self._verdicts, decisions, strict=True)
        ]

    def _call(self, verdict: Verdict) -> Json:
        name, args, schemas = self._name(verdict), self._args(verdict), self._schemas(verdict)
        tool = self._config.by_name.get(name) if self._config else None
        fields = [
            {
                "name": clean(field),
                "text": _write(args[field], schemas.get(field)) if field in args else "",
                "note": schemas.get(field, {}).get("description"),
                "options": [_write(v, schemas[field]) for v in _options(schemas.get(field, {}))],
            }
            for field in {**args, **schemas}
        ]
        return {
            "name": name,
            "about": tool and tool.description,
            "problem": verdict.problem,
            "fields": fields,
        }

    def _decision(self, verdict: Verdict, filled: Json) -> Decision:
        match filled:
            case {"decision": "reject", "text": text}:
                return Reject(text or None)
            case {"decision": "reply", "text": text}:
                return Reply(text)
            case {"edits": edits} if edits:
                args, schemas = self._args(verdict), self._schemas(verdict)
                for name, text in edits.items():
                    args[name] = _parse(text, schemas.get(name), args.get(name))
                    if not text.strip() and not _is_text(schemas.get(name), args[name]):
                        del args[name]  # an emptied field is an argument left out
                return Approve(args)
        return Approve()

    def _problem(self, verdict: Verdict, decision: Decision) -> str | None:
        assert self._config is not None
        try:
            gating.decide(self._config, self._batch, verdict, decision, "reviewer", 0)
        except ValueError as error:
            return clean(str(error.__cause__ or error))
        return "Write the reply." if decision == Reply("") else None

    def _name(self, verdict: Verdict) -> str:
        return self._batch.calls[verdict.position].name

    def _args(self, verdict: Verdict) -> dict[str, Any]:
        """The arguments as JSON has them. For a date or an object, that is what the model sent."""
        raw, shown = self._batch.calls[verdict.position].args, self._batch.proposed(verdict)
        source = {
            name: v if _is_json(v) else raw[name]
            for name, v in shown.items()
            if _is_json(v) or name in raw
        }
        return {
            name: unpack(v) if _is_json(v) else _as_json(unpack(v)) for name, v in source.items()
        }

    def _schemas(self, verdict: Verdict) -> Mapping[str, Json]:
        tool = self._config.by_name.get(self._name(verdict)) if self._config else None
        root = tool.parameters if tool else {}
        return {name: _resolve(one, root) for name, one in root.get("properties", {}).items()}


def describe_pause(config: Config | None, place: Place, read_only: str | None) -> Json:
    stop, calls = place.node.stop, Form(config, place.node).blank()
    return {
        "id": place.id,
        "kind": stop.pause,
        "reason": stop.reason,
        "calls": calls,
        "readOnly": read_only,
    }


def _is_json(packed: Packed) -> bool:
    if isinstance(packed, dict):
        return all(map(_is_json, packed.values()))
    if isinstance(packed, list):
        return packed[0] == "list" and all(map(_is_json, packed[1]))
    return not isinstance(packed, bytes)


def _as_json(value: Any) -> Any:
    return json.loads(result_text([value]))[0]


def _resolve(schema: Any, root: Mapping[str, Any]) -> Json:
    """A field's schema with its `$ref` followed, which is where an Enum has its members."""
    if not isinstance(schema, dict):
        return {}
    target = root.get("$defs", {}).get(str(schema.get("$ref")).removeprefix("#/$defs/"))
    return target | schema if isinstance(target, dict) else schema


def _is_text(schema: Json | None, value: Any) -> bool:
    """Is the field typed as it is, with no quotes? Any other holds JSON."""
    return (
        schema["type"] == "string"
        if schema and "type" in schema
        else isinstance(value, str) and value != ""
    )


def _is_optional_text(schema: Json | None) -> bool:
    """Such a field is typed as it is too, except that `null` means None."""
    kinds = (schema or {}).get("type") or [
        one.get("type") for one in (schema or {}).get("anyOf", ()) if isinstance(one, dict)
    ]
    return kinds in (["string", "null"], ["null", "string"])


def _write(value: Any, schema: Json | None) -> str:
    plain = isinstance(value, str) and (_is_text(schema, value) or _is_optional_text(schema))
    return clean(value if plain else json.dumps(value, ensure_ascii=False))


def _parse(text: str, schema: Json | None, before: Any) -> Any:
    if _is_optional_text(schema):
        return None if text == "null" else text
    if _is_text(schema, before):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text  # the tool's own validation then says what it wants


def _options(schema: Json) -> Sequence[Any]:
    return [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
