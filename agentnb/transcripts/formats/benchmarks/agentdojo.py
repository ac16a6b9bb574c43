"""AgentDojo's runs: a file for each pair of a user's task and an injection."""

from collections.abc import Iterator
from typing import Any

from agentnb.models.wire.openai_format import read_call
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.benchmarks.fields import Fields, without
from agentnb.transcripts.formats.chat_content import kept_reasoning
from agentnb.transcripts.transcript import (
    AssistantMessage,
    Format,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

_BLOCK_TYPES = ("text", "thinking", "redacted_thinking")


def recognises(document: Any) -> bool:
    """Whether this is a record of one run of a suite's task."""
    return isinstance(document, dict) and document.keys() >= {
        "suite_name",
        "user_task_id",
        "messages",
    }


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the run's one transcript."""
    messages = map(_message, cursor.each(document["messages"], "message"))
    yield Transcript(messages, without(document, "messages"))


def _message(message: Fields) -> TranscriptMessage:
    blocks = _blocks(message.get("content"))
    text = _joined(blocks, "text")
    match message["role"]:
        case "assistant":
            calls = [
                read_call(call["function"], call["args"], call.get("id"))
                for call in message.get("tool_calls") or ()
            ]
            return AssistantMessage(text, calls, kept=kept_reasoning(_joined(blocks, "thinking")))
        case "tool":
            call = message.get("tool_call") or {}
            error = message.get("error")
            return ToolResult(
                error or text,  # the model reads the error in place of the content
                call_id=str(call.get("id", message.get("tool_call_id")) or ""),
                tool=call.get("function"),
                outcome="error" if error else "ok",
            )
        case "user":
            return UserMessage(text)
        case "system":
            return SystemMessage(text)
        case role:
            raise ValueError(f"its role is {role!r:.100}, not system, user, assistant or tool.")


def _blocks(content: str | list[Fields] | None) -> list[Fields]:
    """Return content as a list of blocks. Older runs have plain text."""
    if content is None or isinstance(content, str):
        return [{"type": "text", "content": content}]
    for block in content:
        if block["type"] not in _BLOCK_TYPES:
            raise ValueError(
                f"it has a block of type {block['type']!r:.100}, "
                f"not one of {', '.join(_BLOCK_TYPES)}."
            )
    return content


def _joined(blocks: list[Fields], kind: str) -> str:
    texts = (block["content"] for block in blocks if block["type"] == kind)
    return "\n".join(text for text in texts if text is not None)


AGENTDOJO = Format("agentdojo", recognises, read)
