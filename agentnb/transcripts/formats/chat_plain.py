"""A quick way through chat messages that have only the usual keys, as most do.

An export can build such a message again from its entry, so next to nothing of it is kept.
"""

from typing import Any

from agentnb.models.wire.openai_format import read_call
from agentnb.records.values.packing import is_text
from agentnb.store.imports import Kept
from agentnb.transcripts.transcript import (
    ARGUMENTS_AS_WRITTEN,
    SAME_AS_TEXT,
    AssistantMessage,
    SystemMessage,
    ToolResult,
    TranscriptMessage,
    UserMessage,
)

_TEXT_KEYS = {"role", "content"}
_CALLING_KEYS = {"role", "content", "tool_calls"}
_RESULT_KEYS = ({"role", "content", "tool_call_id"}, {"role", "content", "tool_call_id", "name"})
_PART_KEYS = {"type", "text"}
_CALL_KEYS = {"id", "type", "function"}
_FUNCTION_KEYS = {"name", "arguments"}


def read_plain(message: Any) -> TranscriptMessage | None:
    """Read a message that has only the usual keys, or return None for any other."""
    if type(message) is not dict:
        return None
    keys = message.keys()
    role = message.get("role")
    text = message.get("content")
    if keys == _TEXT_KEYS and is_text(text):
        return _only_text(role, message["content"])
    if keys == _TEXT_KEYS and _is_one_text_part(text):
        return _only_text(role, message["content"][0]["text"], kept=message)
    if keys == _CALLING_KEYS and role == "assistant" and (text is None or (is_text(text) and text)):
        return _with_calls(text or "", message["tool_calls"])
    if keys in _RESULT_KEYS and role == "tool" and all(map(is_text, message.values())):
        kept = message | {"content": SAME_AS_TEXT}  # whole, so that it gains no "is_error"
        return ToolResult(
            message["content"], message["tool_call_id"], message.get("name"), kept=kept
        )
    return None


def _is_one_text_part(content: Any) -> bool:
    if type(content) is not list or len(content) != 1 or type(content[0]) is not dict:
        return False
    [part] = content
    return part.keys() == _PART_KEYS and part["type"] == "text" and is_text(part["text"])


def _only_text(role: object, text: str, kept: Kept = None) -> TranscriptMessage | None:
    match role:
        case "user":
            return UserMessage(text, kept=kept)
        case "assistant":
            return AssistantMessage(text, kept=kept)
        case "system":
            return SystemMessage(text, kept=kept)
    return None


def _with_calls(text: str, items: object) -> AssistantMessage | None:
    if type(items) is not list or not items or not all(map(_is_plain_call, items)):
        return None
    written = [item["function"]["arguments"] for item in items]
    calls = [
        read_call(item["function"]["name"], arguments, item["id"])
        for item, arguments in zip(items, written, strict=True)
    ]
    return AssistantMessage(text, calls, kept={ARGUMENTS_AS_WRITTEN: written})


def _is_plain_call(item: Any) -> bool:
    if type(item) is not dict or item.keys() != _CALL_KEYS or item["type"] != "function":
        return False
    function = item["function"]
    if type(function) is not dict or function.keys() != _FUNCTION_KEYS:
        return False
    return is_text(item["id"]) and is_text(function["name"])
