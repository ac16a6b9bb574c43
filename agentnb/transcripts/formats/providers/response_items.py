"""The calls, results and content in the items of OpenAI's Responses API.

A hosted call is one that the provider ran itself. Its item holds its result too.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from agentnb.models.wire.openai_format import read_call
from agentnb.records.messages import Call
from agentnb.records.status import Outcome
from agentnb.transcripts.formats.chat_content import kept_media, text_of
from agentnb.transcripts.transcript import ToolResult

Item = Mapping[str, Any]

# For each type of hosted call, the key that holds its result.
HOSTED = {
    "web_search_call": "results",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
    "image_generation_call": "result",
    "mcp_call": "output",
}

_TEXT_PARTS = ("text", "input_text", "output_text")
# The keys that any item may have, which say nothing of its content.
_ENVELOPE = {"type", "id", "status", "metadata", "internal_chat_message_metadata_passthrough"}
_NOT_ARGUMENTS = {
    *_ENVELOPE,
    *HOSTED.values(),
    *("call_id", "caller", "container_id", "created_by", "error", "execution", "fingerprint"),
}
_OUTCOME_OF_STATUS: dict[str, Outcome] = {"failed": "error", "incomplete": "cancelled"}
_UNFINISHED = ("in_progress", "searching", "interpreting", "generating", "calling")

# An item has no field for a function's failure. These are the Agents SDK's words for one.
_FAILURES: dict[Outcome, re.Pattern[str]] = {
    "error": re.compile(r"An error occurred while (running the tool|parsing tool arguments)"),
    "rejected": re.compile(r"Tool execution was not approved\.$"),
    "timeout": re.compile(r"Tool '[^']+' timed out after [\d.]+ seconds\.$"),
}


def is_call(kind: str) -> bool:
    """Whether items of this type are calls."""
    return kind.endswith("_call") or kind in ("program", "mcp_approval_request")


def is_result(kind: str) -> bool:
    """Whether items of this type are results."""
    return kind.endswith("_call_output") or kind in ("tool_search_output", "program_output")


def call_of(item: Item) -> Call:
    """Read a call. A built-in tool is named after the item's type, such as "web_search"."""
    kind = item["type"]
    is_named = kind in ("function_call", "custom_tool_call") or kind.startswith("mcp_")
    name = item["name"] if is_named else kind.removesuffix("_call")
    if item.get("namespace"):
        name = f"{item['namespace']}.{name}"
    return read_call(name, _arguments(item), item.get("call_id") or item.get("id"))


def _arguments(item: Item) -> Any:
    if item["type"] == "custom_tool_call":
        return {"input": item["input"]}
    if "arguments" in item:
        return item["arguments"]
    if item.get("actions"):
        return {"actions": item["actions"]}
    for key in "action", "operation":
        if isinstance(item.get(key), dict):
            return item[key]
    return {
        key: value for key, value in item.items() if key not in _NOT_ARGUMENTS and value is not None
    }


def result_of(item: Item, ended: float | None) -> ToolResult:
    """Read an item that is a result."""
    call_id = item.get("call_id")
    if item["type"] == "local_shell_call_output":
        call_id = call_id or item.get("id")
    key = next((key for key in ("tools", "result") if key in item), "output")
    # Of all results, only that of a patch may have no output.
    output = item.get(key) if item["type"] == "apply_patch_call_output" else item[key]
    text, kept = _read_output(output)
    outcome = _outcome(item, text)
    return ToolResult(text, str(call_id or ""), outcome=outcome, kept=kept, ended=ended)


def hosted_result_of(item: Item, call_id: str) -> ToolResult | None:
    """Read the result in a hosted call, or return None if the call had not finished."""
    output = item.get(HOSTED[item["type"]])
    if item.get("status") in _UNFINISHED and not output:
        return None
    if item["type"] == "image_generation_call" and output:
        url = f"data:image/{item.get('output_format') or 'png'};base64,{output}"
        output = [{"type": "input_image", "image_url": url}]
    text, kept = _read_output(item.get("error") or output)
    return ToolResult(text, call_id, outcome=_outcome(item, text), kept=kept)


def outcome_of_text(text: str, failures: Mapping[Outcome, re.Pattern[str]]) -> Outcome | None:
    """Return the first outcome whose pattern a result starts with, if there is one."""
    for outcome, pattern in failures.items():
        if pattern.match(text):
            return outcome
    return None


def _outcome(item: Item, text: str) -> Outcome:
    if item.get("error"):
        return "error"
    if item["type"] == "shell_call_output" and isinstance(item["output"], list):
        endings = [command.get("outcome") or {} for command in item["output"]]
        if any(ending.get("type") == "timeout" for ending in endings):
            return "timeout"
        if any(ending.get("exit_code") for ending in endings):
            return "error"
    return (
        _OUTCOME_OF_STATUS.get(item.get("status", "")) or outcome_of_text(text, _FAILURES) or "ok"
    )


def as_chat_message(item: Item) -> Item:
    """Return a message item as a message of OpenAI's chat format."""
    message = {key: value for key, value in item.items() if key not in _ENVELOPE}
    if isinstance(message.get("content"), list):
        message["content"] = [_as_chat_part(part) or part for part in message["content"]]
    return message


def _read_output(content: Any) -> tuple[str, dict[str, Any] | None]:
    """Return an output as text, and what to keep of it if it has an image or a file.

    One that is neither text nor parts, such as a search's hits, reads as its JSON.
    """
    if isinstance(content, str | None):
        return content or "", None
    given = content if isinstance(content, list) else [content]
    parts = [part for part in map(_as_chat_part, given) if part is not None]
    if len(parts) < len(given):
        return json.dumps(content, ensure_ascii=False), None
    return text_of({"content": parts}), kept_media(parts)


def _as_chat_part(part: Any) -> Item | None:
    """Return a part in the form that OpenAI's chat format has, or None if it is not a part."""
    match part:
        case {"type": kind, "text": str(text)} if kind in _TEXT_PARTS:
            return {"type": "text", "text": text}
        case {"type": "refusal", "refusal": str(text)} | {"type": "logs", "logs": str(text)}:
            return {"type": "text", "text": text}
        case {"stdout": str(out), "stderr": str(error)}:
            return {"type": "text", "text": "\n".join(filter(None, (out, error)))}
        case {"type": "input_image" | "computer_screenshot" | "image"}:
            url = part.get("image_url") or part.get("url")
            return {"type": "image_url", "image_url": {"url": url}} if url else _file(part, "image")
        case {"type": "input_file"}:
            return _file(part, "file")
        case {"type": "input_audio" | "input_video" | "image_url" | "encrypted_content"}:
            return dict(part)
    return None


def _file(part: Item, kind: str) -> Item:
    return {"type": kind, kind: {key: value for key, value in part.items() if key != "type"}}
