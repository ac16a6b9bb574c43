"""Reading the parts of an OpenAI chat message, whether a server sent it or a file holds it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from agentnb.core.errors import UnstorableError
from agentnb.core.records import Call


def read_text(content: str | Sequence[Mapping[str, Any]] | None) -> str:
    """Join the text of a message's content, skipping other parts such as reasoning."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part.get("type") == "text")


def read_calls(tool_calls: Sequence[Mapping[str, Any]] | None) -> list[Call]:
    return [_read_call(item["function"], str(item.get("id") or "")) for item in tool_calls or ()]


def _read_call(function: Mapping[str, Any], id: str) -> Call:
    name, given = str(function.get("name") or ""), function.get("arguments")
    try:
        args = json.loads(given.strip() or "{}") if isinstance(given, str) else given
        if args is None or isinstance(args, dict):
            return Call(name, args or {}, id)
    except (ValueError, RecursionError, UnstorableError):
        pass  # never repaired: the model is told, and tries again
    return Call(name, id=id, unparsed=given if isinstance(given, str) else repr(given))
