"""Checking a call's arguments against its tool: the model's, a reviewer's, and saved ones."""

import copy
from typing import Any

from msgspec.structs import replace

from agentnb.engine.config import Config
from agentnb.engine.tools.parameters import BadArguments
from agentnb.records.errors import UnstorableError
from agentnb.records.hints import hint
from agentnb.records.safe_text import scrub
from agentnb.records.values.packing import Packed, class_names, pack_keys, same, unpack, unpack_keys
from agentnb.records.values.rebuilding import ClassChanged, ForDisplay
from agentnb.store.batch import Batch
from agentnb.store.calls import StoredCall, Verdict


def validate(config: Config, position: int, call: StoredCall) -> Verdict:
    """Check a call against its tool. The verdict is an approval, or has a `problem`."""
    tool = config.by_name.get(call.name)
    if tool is None:
        problem = f"Unknown tool {call.name!r}. {hint(call.name, config.by_name)}"
        return Verdict(position, problem=problem)
    try:
        if call.unparsed is not None:
            raise BadArguments(f"they are not a JSON object: {call.unparsed[:200]}")
        args = tool.arguments.check(unpack(call.args, tool.arguments.classes))
    except BadArguments as error:
        problem = scrub(f"Invalid arguments for {call.name}: {error}", config.redactor)
        return Verdict(position, schema=tool.checksum, problem=problem)
    return Verdict(
        position, validated_args=None if same(args, call.args) else args, schema=tool.checksum
    )


def revalidate(config: Config, batch: Batch, verdict: Verdict) -> Verdict:
    """Check a saved call again if its tool has changed since, as under `fork(agent=)`.

    If there is no need, the same verdict object is returned.
    """
    call = batch.calls[verdict.position]
    tool = config.by_name.get(call.name)
    was_never_gated = verdict.problem is not None and verdict.decision != "pause"
    is_same_schema = tool is not None and tool.checksum == verdict.schema
    if was_never_gated or is_same_schema:
        return verdict
    if verdict.edited_args is None:
        fresh = validate(config, verdict.position, call)
        shown = _with_shown_objects(verdict.validated_args, fresh.validated_args)
        return replace(verdict, validated_args=shown, schema=fresh.schema, problem=fresh.problem)
    try:
        fresh = validate(config, verdict.position, StoredCall(call.name, verdict.edited_args))
    except ClassChanged:  # it is shown as it was written, and the tool refuses it
        return verdict
    edit = verdict.edited_args if fresh.validated_args is None else fresh.validated_args
    return replace(verdict, edited_args=edit, schema=fresh.schema, problem=fresh.problem)


def check_edit(config: Config, batch: Batch, verdict: Verdict, args: dict[str, Any]) -> Packed:
    """Validate and pack arguments that replace a call's, or raise ValueError.

    An argument that is still as it was shown has been through its validator, which may have
    changed it. So it keeps that value, and the validator is given the model's original again.
    """
    call = batch.calls[verdict.position]
    tool = config.by_name.get(call.name)
    if tool is None:
        raise ValueError(f"Cannot edit the call to {call.name!r}: this agent has no such tool.")
    args = copy.deepcopy(args)
    original = unpack(call.args)
    proposed = batch.proposed_args(verdict)
    shown = {} if verdict.problem else unpack(proposed, ForDisplay(tool.arguments.classes))
    unchanged = [name for name in shown if name in args and _is_same(shown[name], args[name])]

    to_check = {}
    for name, value in args.items():
        if name not in unchanged:
            to_check[name] = value
        elif name in original:
            to_check[name] = original[name]
    try:
        checked = tool.arguments.check(to_check)
    except (BadArguments, UnstorableError) as error:
        raise ValueError(
            f"Approve(args=) does not fit {call.name}: {error}. It replaces all the arguments; to "
            "change one, use args={**call.args, name: value}."
        ) from error
    kept = {name: value for name, value in unpack_keys(proposed).items() if name in unchanged}
    return pack_keys({**unpack_keys(checked), **kept})


def refuse_new_key(config: Config, batch: Batch, verdict: Verdict, edit: Packed) -> None:
    """Raise if a reviewer's edit adds a key. The tool reads its arguments from the log."""
    config.redactor.refresh_if_stale()
    mask = config.redactor.mask
    call = batch.calls[verdict.position]
    original = unpack_keys(batch.proposed_args(verdict))
    for name, value in unpack_keys(edit).items():
        if not same(mask(value), value) and not same(value, original.get(name)):
            raise ValueError(
                f"Approve(args=) gives {call.name} a key as {name!r}, and a decision's arguments "
                "are stored. Have the tool read the key from ctx.env, or add it in a tool filter."
            )


def _with_shown_objects(saved: Packed, fresh: Packed) -> Packed:
    """Return freshly validated arguments, but with the objects that a reviewer was shown.

    Parsed again, the same JSON could give another object, as when an enum's values have changed.
    """
    if saved is None or fresh is None:
        return fresh
    merged = dict(unpack_keys(fresh))
    for name, value in unpack_keys(saved).items():
        if class_names(merged.get(name)) & class_names(value):
            merged[name] = value
    return pack_keys(merged)


def _is_same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and (one == other) is True  # an array's == gives an array
