"""Turns a call's arguments into the panel's fields, and edited fields back into arguments.

A text argument is typed as it is, with no quotes. Any other is typed as JSON. An emptied field
leaves its argument out, so the empty text is typed as "".
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agentnb.analysis import invisible
from agentnb.engine.pauses import WaitingCall
from agentnb.engine.tools.results import result_text
from agentnb.engine.tools.tool import Tool
from agentnb.records.values.packing import Packed, Tagged, same, unpack, unpack_keys
from agentnb.widgets.shared.payloads import Json

EMPTY_TEXT = '""'


def tool_of(waiting: WaitingCall) -> Tool | None:
    """Return the tool that would take a call, or None if there is no agent or no such tool."""
    name = waiting.batch.calls[waiting.verdict.position].name
    return waiting.config.by_name.get(name) if waiting.config else None


def fields_of(waiting: WaitingCall) -> list[Json]:
    """Return a field for each argument that the tool gets, and for each that it could get."""
    given = unpack_keys(waiting.batch.args_after_edit(waiting.verdict))
    editable = _editable_arguments(waiting)
    schemas = _parameter_schemas(waiting)
    fields = []
    for name in {**given, **schemas}:
        schema = schemas.get(name, {})
        shown_name = invisible.spell_out(str(name))
        text = _to_text(editable[name], schema) if name in editable else ""
        validated = _validated(given[name], editable, name, schema) if name in given else None
        all_shown = [shown_name, text, validated or ""]
        fields.append(
            {
                "name": shown_name,
                "text": text,
                "validated": validated,
                "placeholder": EMPTY_TEXT if editable.get(name) == "" else _placeholder(schema),
                "note": schema.get("description"),
                "options": [_to_text(option, schema) for option in _options(schema)],
                "hasInvisible": any(map(invisible.has_spelled, all_shown)),
                "hasRightToLeft": any(map(invisible.has_right_to_left, all_shown)),
            }
        )
    return fields


def edited_arguments(waiting: WaitingCall, edits: Mapping[str, str]) -> dict[str, Any]:
    """Return all of a call's arguments, given the new text of the fields that were changed."""
    args = _editable_arguments(waiting)
    schemas = _parameter_schemas(waiting)
    for shown_name, typed in edits.items():
        name = invisible.restore(shown_name)
        text = invisible.restore(typed)
        schema = schemas.get(name, {})
        takes_text = _is_text(schema, args.get(name)) or _is_optional_text(schema)
        is_emptied = not text if takes_text else not text.strip()
        if is_emptied:
            args.pop(name, None)
        elif typed == EMPTY_TEXT:
            args[name] = ""
        else:
            args[name] = _from_text(text, schema, args.get(name))
    return args


def edits_between(proposed: WaitingCall, decided: WaitingCall) -> dict[str, str]:
    """Return what would be typed, by field, to turn one call's arguments into the other's."""
    before = _typed_texts(proposed)
    after = _typed_texts(decided)
    emptied = dict.fromkeys(before.keys() - after.keys(), "")
    return emptied | {name: text for name, text in after.items() if before.get(name) != text}


def _typed_texts(waiting: WaitingCall) -> dict[str, str]:
    schemas = _parameter_schemas(waiting)
    return {
        invisible.spell_out(str(name)): _to_text(value, schemas.get(name, {})) or EMPTY_TEXT
        for name, value in _editable_arguments(waiting).items()
    }


def _editable_arguments(waiting: WaitingCall) -> dict[str, Any]:
    """Return the arguments as JSON values. For a date or an object, that is what the model sent."""
    batch = waiting.batch
    sent_by_model = unpack_keys(batch.calls[waiting.verdict.position].args)
    proposed = unpack_keys(batch.proposed_args(waiting.verdict))
    args = {}
    for name, packed in unpack_keys(batch.args_after_edit(waiting.verdict)).items():
        if _is_json(packed):
            args[name] = unpack(packed)
        elif name not in proposed or not same(packed, proposed[name]):  # a gate or a person set it
            args[name] = as_json(packed)
        elif name in sent_by_model:
            args[name] = as_json(sent_by_model[name])
    return args


def _validated(given: Packed, editable: Mapping[str, Any], name: str, schema: Json) -> str | None:
    """Return what the tool gets, as JSON, or None if the field already says it all.

    Validation may have changed the value or filled in defaults, and a field of optional text
    reads the same for None and for the word "null".
    """
    value = as_json(given)
    is_word_null = value == "null" and _is_optional_text(schema)
    if name in editable and value == editable[name] and not is_word_null:
        return None
    return invisible.spell_out(json.dumps(value, ensure_ascii=False))


def _placeholder(schema: Json) -> str:
    """Return what an empty field says."""
    return "default" if "default" in schema else "not given"


def _options(schema: Json) -> Sequence[Any]:
    return [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])


def _parameter_schemas(waiting: WaitingCall) -> Mapping[str, Json]:
    tool = tool_of(waiting)
    if tool is None:
        return {}
    properties = tool.parameters.get("properties", {})
    return {name: _resolve(schema, tool.parameters) for name, schema in properties.items()}


def _resolve(schema: object, root: Mapping[str, Any]) -> Json:
    """Return a parameter's schema with its `$ref` followed, which is where an Enum has members."""
    if not isinstance(schema, dict):
        return {}
    definition_name = str(schema.get("$ref")).removeprefix("#/$defs/")
    definition = root.get("$defs", {}).get(definition_name)
    return definition | schema if isinstance(definition, dict) else schema


def _is_json(packed: Packed) -> bool:
    """Is a value made only of dicts, lists and JSON's scalars?"""
    if isinstance(packed, dict):
        return all(map(_is_json, packed.values()))
    if isinstance(packed, list):  # any other packed value is a list that begins with its kind
        tagged: Tagged = packed
        tag, payload = tagged
        return tag == "list" and all(map(_is_json, payload))
    return not isinstance(packed, bytes)


def as_json(packed: Packed) -> Any:
    """Return a value as the JSON that a model would be sent for it."""
    value = unpack(packed)
    if _is_json(packed):
        return value
    try:
        [converted] = json.loads(result_text([value]))  # in a list, so that text is quoted
    except ValueError:  # JSON has no form for it, as for bytes that are not text
        return repr(value)
    return converted


def _is_text(schema: Json, value: object) -> bool:
    """Is a field typed with no quotes? If its schema has no type, its value decides."""
    if "type" in schema:
        return bool(schema["type"] == "string")
    return isinstance(value, str) and value != ""


def _is_optional_text(schema: Json) -> bool:
    """Is it `str | None`? That is typed with no quotes too, and `null` means None."""
    alternatives = [each for each in schema.get("anyOf", ()) if isinstance(each, dict)]
    types = schema.get("type") or [each.get("type") for each in alternatives]
    return types in (["string", "null"], ["null", "string"])


def _to_text(value: object, schema: Json) -> str:
    if isinstance(value, str) and (_is_text(schema, value) or _is_optional_text(schema)):
        return invisible.spell_out(value)
    return invisible.spell_out(json.dumps(value, ensure_ascii=False))


def _from_text(text: str, schema: Json, old_value: object) -> Any:
    if _is_optional_text(schema):
        return None if text == "null" else text
    if _is_text(schema, old_value):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text  # the tool's own validation then says what it wants
