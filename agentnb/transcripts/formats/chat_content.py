"""The content of a transcript's messages: Anthropic's blocks in OpenAI's terms, and as text."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from agentnb.models.frameworks.contents import mark
from agentnb.models.wire.history import THINKING
from agentnb.records.safe_text import storable_text
from agentnb.transcripts.formats.server_tools import (
    SERVER_CALLS,
    as_client_result,
    is_server_result,
)

Part = Mapping[str, Any]

_UNSPOKEN = (*THINKING, "reasoning")  # types of part that are left out of the text
# For each type of part that is text, the key that holds the text.
_TEXT_KEYS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_JSON_TYPES = frozenset((str, int, bool, list, dict, type(None)))  # but float, which may be NaN
CALLS = ("tool_use", *SERVER_CALLS)
# Other formats' types for calls and results, such as "tool-call" and "functionResponse".
_LIKE_A_CALL = re.compile(r"tool(?!_reference)|function|(\b|_)call", re.IGNORECASE)

NOT_CHAT = "So it is in neither OpenAI's chat format nor Anthropic's."


def as_openai(given: object) -> Iterator[Mapping[str, Any]]:
    """Yield the messages in OpenAI's format that say what one message of either format says.

    The format need not be known, since the two formats' blocks have different names.
    """
    message = _without_gaps(_as_dict(given, "it"))
    calls = message.get("tool_calls")
    if isinstance(calls, list | tuple):
        message["tool_calls"] = [_as_dict(call, "one of its calls") for call in calls]
    elif calls:
        raise ValueError(f"its tool_calls is a {type(calls).__name__}, not a list.")
    content = message.get("content")
    if not isinstance(content, list | tuple):
        yield message
        return
    parts = [_as_dict(part, "a part of its content") for part in content]
    for part in parts:
        check_part(part)
    if any(map(is_server_result, parts)):
        yield from _divided_at_results(message, parts)
        return
    # Results come first, since nothing may stand between a call and its result.
    results = [part for part in parts if part.get("type") == "tool_result"]
    yield from map(result_message, results)
    others = [part for part in parts if part.get("type") != "tool_result"]
    if others or not results:
        yield _with_blocks_lifted(message, others)


def text_of(message: Mapping[str, Any]) -> str:
    """Return what a message says. A part that is not text leaves a mark, such as "[image]"."""
    content = message.get("content")
    if content and type(content) is str:
        return storable_text(content)
    if isinstance(content, list | tuple):
        # A model's citations split its sentences. Anyone else's parts are separate texts.
        between_texts = "" if message.get("role") == "assistant" else "\n"
        content = "\n".join(_lines(content, between_texts))
    elif not isinstance(content, str | None):
        raise ValueError(f"its content is a {type(content).__name__}, not text or a list of parts.")
    return storable_text(content or str(message.get("refusal") or ""))


def kept_media(content: str | Sequence[Part]) -> dict[str, Any] | None:
    """Return what to keep of content beyond its text: all of it, if it has an image or a file."""
    if isinstance(content, str) or all(part["type"] == "text" for part in content):
        return None
    return {"content": content}


def kept_reasoning(reasoning: str | None) -> dict[str, str] | None:
    """Return what a reply keeps of its reasoning, if it has any."""
    return {"reasoning_content": reasoning} if reasoning else None


def is_like_a_call(part: object) -> bool:
    """Whether a part's type suggests that it is a call or a result."""
    return isinstance(part, Mapping) and bool(_LIKE_A_CALL.search(str(part.get("type"))))


def is_missing(value: object) -> bool:
    """Whether this is what a DataFrame holds in an empty cell."""
    if isinstance(value, float):
        return math.isnan(value)
    return type(value).__name__ in ("NAType", "NaTType")


def listed(value: Any) -> Any:
    """Turn a numpy array, which is how pandas reads a list from Parquet, back into a list."""
    return value.tolist() if type(value).__name__ == "ndarray" else value


def check_part(part: Part) -> None:
    """Raise ValueError for a part of another format, which could hide a call or a text."""
    kind = str(part.get("type"))
    needed = _TEXT_KEYS.get(kind, "type")
    if needed not in part:
        raise ValueError(
            f"a part of its content has no {needed!r} field, only {list(part)!r:.200}. {NOT_CHAT}"
        )
    is_known = kind in _TEXT_KEYS or kind in (*CALLS, "tool_result") or is_server_result(part)
    if not is_known and is_like_a_call(part):
        raise ValueError(f"a part of its content has the type {kind!r:.100}. {NOT_CHAT}")


def _divided_at_results(message: Part, parts: Sequence[Part]) -> Iterator[Mapping[str, Any]]:
    """Yield the replies and results in a message that has server tools' results.

    The last reply has the message's other keys, so that its usage counts once.
    """
    if message.get("tool_calls") or any(part["type"] == "tool_result" for part in parts):
        raise ValueError(
            'it has the results of server tools, beside "tool_calls" or a "tool_result", so their '
            "order is not known. Import the message as Anthropic's API gave it."
        )
    runs = [list(run) for _, run in groupby(parts, is_server_result)]
    replies = [run for run in runs if not is_server_result(run[0])]
    shared = {key: message[key] for key in ("role", "model") if key in message}
    for run in runs:
        if is_server_result(run[0]):
            yield from (
                result_message(as_client_result(block)) | {"server_block": block} for block in run
            )
        else:
            yield _with_blocks_lifted(message if run is replies[-1] else shared, run)


def _without_gaps(message: Part) -> dict[str, Any]:
    """Undo what a DataFrame does to a message: its row has a cell for every message's keys."""
    if _JSON_TYPES.issuperset(map(type, message.values())):
        return dict(message)
    filled = {
        key: None if is_missing(value) else listed(value)
        for key, value in message.items()
        if key == "content" or not is_missing(value)
    }
    id = filled.get("tool_call_id")
    if isinstance(id, float) and id.is_integer():  # beside a gap, ints become floats
        filled["tool_call_id"] = int(id)
    return filled


def _lines(parts: Sequence[Part], between_texts: str) -> Iterator[str]:
    spoken = (part for part in parts if part["type"] not in _UNSPOKEN)
    for is_text, run in groupby(spoken, lambda part: part["type"] in _TEXT_KEYS):
        if is_text:
            yield between_texts.join(part[_TEXT_KEYS[part["type"]]] for part in run)
        else:
            yield from (mark(part["type"]) for part in run)


def _as_dict(item: Any, subject: str) -> Part:
    """Return a dict, or one of an SDK's own objects as a dict. An error calls it `subject`."""
    if type(item) is dict or isinstance(item, Mapping):
        return item
    if hasattr(item, "model_dump"):
        return dict(item.model_dump(mode="json", exclude_unset=True))
    raise ValueError(f"{subject} is a {type(item).__name__}, not a dict.")


def _with_blocks_lifted(message: Mapping[str, Any], parts: Sequence[Part]) -> Mapping[str, Any]:
    """Move calls and thinking out of the content, to where OpenAI's format has them."""
    calls = [_call(part) for part in parts if part.get("type") in CALLS]
    thinking = [part for part in parts if part.get("type") in THINKING and _is_anthropic(part)]
    thinking_ids = set(map(id, thinking))
    rest = [
        _part(part)
        for part in parts
        if part.get("type") not in CALLS and id(part) not in thinking_ids
    ]
    result = {**message, "content": rest if rest or not parts else None}
    if calls:
        listed_calls = message.get("tool_calls") or []  # some loggers write a call both ways
        listed_ids = {call.get("id", "") for call in listed_calls}
        result["tool_calls"] = listed_calls + [
            call for call in calls if call["id"] not in listed_ids
        ]
    if thinking:
        result["thinking_blocks"] = thinking
    return result


def _is_anthropic(thinking: Part) -> bool:
    return not isinstance(thinking.get("thinking"), list)  # Mistral's is, and belongs in content


def _call(block: Part) -> dict[str, Any]:
    """Turn a block that is a call into an item of "tool_calls"."""
    arguments = json.dumps(block.get("input", {}), ensure_ascii=False)
    function = {"name": block["name"], "arguments": arguments}
    call = {"id": block.get("id", ""), "type": "function", "function": function}
    return call | {"server_block": block} if block["type"] in SERVER_CALLS else call


def result_message(block: Part) -> dict[str, Any]:
    """Turn a "tool_result" block into a message."""
    content = listed(block.get("content")) or ""
    if isinstance(content, list | tuple):
        content = [_part(_as_dict(part, "a part of its result")) for part in content]
    result = {"role": "tool", "tool_call_id": block.get("tool_use_id", ""), "content": content}
    return result | {"is_error": True} if block.get("is_error") else result


def _part(part: Part) -> Part:
    """Turn one of Anthropic's images into OpenAI's form. Other parts stay as they are."""
    match part:
        case {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}:
            return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
        case {"type": "image", "source": {"type": "url", "url": url}}:
            return {"type": "image_url", "image_url": {"url": url}}
    return part
