"""The content of LangChain's messages: its standard blocks, and each provider's own."""

from collections.abc import Iterator, Mapping
from typing import Any

from agentnb.models.frameworks.contents import langchain_text
from agentnb.models.wire.openai_format import read_call
from agentnb.transcripts.formats.frameworks.parts import (
    Part,
    Reasoning,
    mark_of,
)
from agentnb.transcripts.formats.providers import response_items
from agentnb.transcripts.formats.server_tools import (
    SERVER_CALLS,
    as_client_result,
    is_server_result,
)
from agentnb.transcripts.transcript import ToolResult

Block = Mapping[str, Any]

# Pieces of a streamed call, which the message also has whole, and a server's list of its tools.
_SKIPPED = ("tool_call_chunk", "input_json_delta", "mcp_list_tools", "cachePoint")
_CALLS = ("tool_call", "invalid_tool_call", "server_tool_call", "server_tool_call_chunk")
_ANTHROPIC_CALLS = ("tool_use", *SERVER_CALLS)
_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoning_content")


def parts_of(content: Any) -> Iterator[Part]:
    """Yield the parts of a message's content, which is a text or a list of texts and blocks."""
    if isinstance(content, str):
        yield content
    elif isinstance(content, list | tuple):
        for block in content:
            yield from [block] if isinstance(block, str) else _block_parts(block)
    elif content is not None:
        raise ValueError(
            f"its content is a {type(content).__name__}, not text or a list of blocks."
        )


def _block_parts(block: Block) -> Iterator[Part]:
    kind = block.get("type") or next(iter(block), "")  # Bedrock's are named by their only key
    if kind in ("text", "input_text", "output_text"):
        yield block.get("text") or ""
    elif kind == "refusal":
        yield block["refusal"]
    elif kind in _REASONING:
        yield Reasoning(_reasoning_text(block))
    elif kind == "non_standard":
        yield from _block_parts(block["value"])
    elif kind not in _SKIPPED:
        yield from list(_tool_parts(kind, block)) or [mark_of(kind)]


def _reasoning_text(block: Block) -> str:
    match block:
        case {"reasoning": str(text)} | {"thinking": str(text)}:
            return text
        case {"reasoning_content": {"text": str(text)}}:
            return text
        case {"summary": [_, *_] as items} | {"content": list(items)} | {"thinking": list(items)}:
            return "\n\n".join(item.get("text", "") for item in items)
    return ""


def _tool_parts(kind: str, block: Block) -> Iterator[Part]:
    """Yield the call or the result in a block, or both. Any other block yields nothing."""
    if kind in _CALLS:
        name = (block.get("extras") or {}).get("tool_name") or block.get("name")
        yield read_call(name, block.get("args"), block.get("id"))
    elif kind in _ANTHROPIC_CALLS:
        arguments = block.get("input") or block.get("partial_json")  # the latter, if streamed
        yield read_call(block["name"], arguments, block.get("id"))
    elif kind == "server_tool_result":
        output = block.get("output", (block.get("extras") or {}).get("error"))
        yield _result(output, block["tool_call_id"], has_failed=block.get("status") == "error")
    elif kind == "tool_result" or is_server_result(block):
        result = block if kind == "tool_result" else as_client_result(block)
        yield _result(result.get("content"), result["tool_use_id"], bool(result.get("is_error")))
    elif kind in ("executable_code", "executableCode"):  # Gemini's, which have no ids
        code = block[kind]
        yield read_call("code_execution", code if isinstance(code, dict) else {"code": code}, "")
    elif kind in ("code_execution_result", "codeExecutionResult"):
        yield _gemini_result(block[kind], block)
    elif kind == "functionCall":
        call = block[kind]
        yield read_call(call["name"], call.get("args"), call.get("id"))
    elif not block.keys().isdisjoint(("id", "call_id")):
        yield from _responses_item({key: block[key] for key in block if key != "index"})


def _responses_item(item: Block) -> Iterator[Part]:
    """Yield the call or the result in an item of OpenAI's Responses API, or both."""
    kind = item.get("type", "")
    if kind == "tool_search_call" and not item.get("call_id"):  # its result has no id to match
        yield read_call("tool_search", item.get("arguments"), "")
    elif response_items.is_result(kind):
        yield response_items.result_of(item, ended=None)
    elif response_items.is_call(kind):
        call = response_items.call_of(item)
        yield call
        if kind in response_items.HOSTED:
            yield response_items.hosted_result_of(item, call.id) or ""


def _gemini_result(result: Any, block: Block) -> ToolResult:
    fields = result if isinstance(result, dict) else {**block, "output": result}
    has_failed = fields.get("outcome") not in (None, 1, "OUTCOME_OK")  # an enum's number or name
    return _result(fields.get("output"), "", has_failed)


def _result(output: Any, call_id: str, has_failed: bool) -> ToolResult:
    return ToolResult(langchain_text(output), call_id, outcome="error" if has_failed else "ok")
