"""Anthropic's server tools, whose calls and results are all blocks of the assistant's message."""

import json
from collections.abc import Mapping
from typing import Any

Block = Mapping[str, Any]

SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def is_server_result(block: Block) -> bool:
    """Whether a block is the result of a call that the provider ran."""
    return "tool_use_id" in block and str(block.get("type")).endswith("_tool_result")


def as_client_result(block: Block) -> Block:
    """Return the "tool_result" block that says what a server tool's result says."""
    content = block.get("content")
    if block["type"] == "mcp_tool_result":
        return block
    text = json.dumps(_readable(content), ensure_ascii=False)
    return {"tool_use_id": block["tool_use_id"], "content": text, "is_error": _is_failure(content)}


def _is_failure(content: object) -> bool:
    if not isinstance(content, Mapping):
        return False
    return str(content.get("type")).endswith("_error") or bool(content.get("return_code"))


def _readable(value: Any) -> Any:
    """Leave out what only the provider can read, and the bytes of files."""
    if isinstance(value, list):
        return [_readable(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    if value.get("type") == "base64":
        return f"[{value.get('media_type')}]"
    return {key: _readable(item) for key, item in value.items() if not key.startswith("encrypted_")}
