"""Lists of messages in OpenAI's chat format or Anthropic's, bare or in a record.

One reader takes both, since their blocks have different names and loggers mix them. tau-bench's
results are such records, with the messages under "traj".
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from agentnb.models.wire.openai_format import read_calls
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.chat_content import as_openai, is_missing, listed, text_of
from agentnb.transcripts.transcript import (
    SAME_AS_TEXT,
    AssistantMessage,
    Format,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

MESSAGES_KEYS = ("messages", "traj")  # where a record keeps its list of messages

_ROLES = ("system", "developer", "user", "assistant", "tool")


def recognises(document: Any) -> bool:
    """Whether this is a record with messages, or a list that begins with a message."""
    if isinstance(document, dict):
        return not document.keys().isdisjoint(MESSAGES_KEYS)
    return not document or not isinstance(document[0], dict) or "role" in document[0]


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the one transcript of a list of messages, or of a record."""
    if isinstance(document, list):
        yield Transcript(read_messages(document, cursor), {})
        return
    key = _messages_key(document)
    record = {name: listed(value) for name, value in document.items() if name != key}
    columns = dict(record)
    prompt = columns.pop("system") if isinstance(record.get("system"), str | list) else None
    yield Transcript(read_messages(listed(document[key]), cursor, prompt), record, columns)


def read_messages(
    messages: Iterable[Any], cursor: Cursor, system: str | Sequence[Any] | None = None
) -> Iterator[TranscriptMessage]:
    """Read messages of either format, after a system prompt that was kept apart from them."""
    if system:
        yield from read_message({"role": "system", "content": system})
    for given in cursor.each(messages, "message"):
        yield from read_message(given)


def read_message(given: Any) -> Iterator[TranscriptMessage]:
    """Read one message. One of Anthropic's may hold several results."""
    if _is_whole_transcript(given):
        raise ValueError(
            "it is a whole transcript, where a message should be. Import each on its own."
        )
    return map(_typed, as_openai(given))


def _typed(message: Mapping[str, Any]) -> TranscriptMessage:
    role = _role(message)
    text = text_of(message)
    kept = {**message, "content": SAME_AS_TEXT} if message.get("content") == text else message
    if role == "tool":
        return ToolResult(
            text,
            call_id=str(message.get("tool_call_id") or ""),
            tool=message.get("name"),
            outcome="error" if message.get("is_error") else "ok",
            kept=kept,
        )
    if role == "assistant":
        return AssistantMessage(text, read_calls(message.get("tool_calls")), kept=kept)
    if role == "user":
        return UserMessage(text, kept=kept)
    return SystemMessage(text, kept=kept)


def _is_whole_transcript(value: object) -> bool:
    if isinstance(value, dict):
        return "role" not in value and recognises(value)
    return isinstance(value, list | tuple)


def _messages_key(record: Mapping[str, Any]) -> str:
    """Return the key under which a record has its list of messages."""
    keys = [key for key in MESSAGES_KEYS if key in record]
    for key in keys:
        if isinstance(listed(record[key]), list | tuple):
            return key
    if not keys:
        raise ValueError(f'it has no "messages" or "traj", only the keys {list(record)!r:.200}.')
    value = record[keys[0]]
    kind = "missing" if is_missing(value) else f"a {type(value).__name__}"
    raise ValueError(f'its "{keys[0]}" is {kind}, not a list of messages.')


def _role(message: Mapping[str, Any]) -> str:
    """Return a message's role, or raise ValueError if the message does not fit any."""
    role = message.get("role")
    if role not in _ROLES:
        raise ValueError(f"its role is {role!r:.100}, not one of {', '.join(_ROLES)}.")
    if message.get("function_call"):
        raise ValueError("it uses the retired function_call field. Convert it to tool_calls.")
    if message.get("tool_calls") and role != "assistant":
        raise ValueError(f"it has tool calls, and its role is {role!r}, not 'assistant'.")
    if message.keys().isdisjoint(("content", "tool_calls", "refusal", "audio")):
        raise ValueError(f"it has no content, only the keys {list(message)!r:.200}.")
    return str(role)


OPENAI_CHAT = Format("openai-chat", recognises, read)
ANTHROPIC = OPENAI_CHAT._replace(name="anthropic")
TAU_BENCH = OPENAI_CHAT._replace(name="tau-bench")
