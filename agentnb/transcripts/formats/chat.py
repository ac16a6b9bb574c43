"""Lists of messages in OpenAI's chat format or Anthropic's, bare or in a record.

One reader takes both, since their blocks have different names and loggers mix them. tau-bench's
results are such records, with the messages under "traj". Many other formats also have messages
with a role, so whatever might be a call in one of those is refused.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from agentnb.models.wire.openai_format import read_call
from agentnb.records.messages import Call
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.chat_content import (
    NOT_CHAT,
    as_openai,
    is_like_a_call,
    is_missing,
    listed,
    text_of,
)
from agentnb.transcripts.formats.chat_plain import read_plain
from agentnb.transcripts.formats.rounds import Rounds
from agentnb.transcripts.formats.token_counts import read_usage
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

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_CONTENT_KEYS = frozenset(("content", "refusal", "audio", "tool_calls", "function_call"))
# Where the messages of other formats keep their calls.
_FOREIGN_CALL_KEYS = {
    *("tool_call", "tool_use", "tool_uses", "function_calls"),
    *("toolCall", "toolCalls", "toolUses", "toolInvocations", "functionCall", "functionCalls"),
}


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
    typed = chain.from_iterable(map(read_message, cursor.each(messages, "message")))
    for message in typed:
        if type(message) is AssistantMessage and _calls_server_tool(message):
            # Its result may come several replies later, so the rest must be put in order.
            rounds = Rounds()
            for later in chain([message], typed):
                rounds.add(later)
            yield from rounds
        else:
            yield message


def _calls_server_tool(reply: AssistantMessage) -> bool:
    if not reply.calls or not reply.kept:
        return False
    return any("server_block" in call for call in reply.kept.get("tool_calls") or ())


def read_message(given: Any) -> Iterator[TranscriptMessage]:
    """Read one message. One of Anthropic's may hold several results."""
    if plain := read_plain(given):
        return iter([plain])
    if _is_whole_transcript(given):
        raise ValueError(
            "it is a whole transcript, where a message should be. Import each on its own."
        )
    return map(_typed, as_openai(given))


def _typed(message: Mapping[str, Any]) -> TranscriptMessage:
    role = _role(message)
    text = text_of(message)
    kept = {**message, "content": SAME_AS_TEXT} if message.get("content") == text else message
    if role in ("tool", "function"):
        return ToolResult(
            text,
            call_id=str(message.get("tool_call_id") or ""),
            tool=message.get("name"),
            outcome="error" if message.get("is_error") else "ok",
            kept=kept,
        )
    if role == "assistant":
        model = message.get("model")
        return AssistantMessage(
            text,
            _calls(message),
            model=model if isinstance(model, str) else None,
            usage=read_usage(message["usage"]) if "usage" in message else None,
            kept=kept,
        )
    if role == "user":
        return UserMessage(text, kept=kept)
    return SystemMessage(text, kept=kept)


def _calls(message: Mapping[str, Any]) -> list[Call]:
    if message.get("tool_calls"):
        return list(map(_call, message["tool_calls"]))
    if message.get("function_call"):
        return [_call({"function": message["function_call"]})]
    return []


def _call(item: Mapping[str, Any]) -> Call:
    if item.get("custom"):  # a tool that takes free text
        return read_call(item["custom"]["name"], {"input": item["custom"]["input"]}, item.get("id"))
    function = item["function"]
    return read_call(function.get("name"), function.get("arguments"), item.get("id"))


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
    if _CONTENT_KEYS.isdisjoint(message):
        raise ValueError(f"it has no content, only the keys {list(message)!r:.200}.")
    has_calls = message.get("tool_calls") or message.get("function_call")
    if has_calls and role != "assistant":
        raise ValueError(f"it has tool calls, and its role is {role!r}, not 'assistant'.")
    if role == "assistant" and not has_calls and len(message) > 2:  # more than role and content
        _check_for_foreign_calls(message)
    return str(role)


def _check_for_foreign_calls(reply: Mapping[str, Any]) -> None:
    """Raise ValueError if a reply has calls where another format keeps them."""
    for key in _FOREIGN_CALL_KEYS.intersection(reply):
        if reply[key] and isinstance(reply[key], list | dict):
            raise ValueError(f"it has calls under {key!r}. {NOT_CHAT}")
    match reply:
        case {"parts": list(parts)} if any(map(is_like_a_call, parts)):
            raise ValueError(f"it has calls under 'parts'. {NOT_CHAT}")
        case {"channel": _, "recipient": str(tool)} if tool not in ("all", "user"):
            raise ValueError(f"it is a call to its 'recipient', {tool!r:.100}. {NOT_CHAT}")


OPENAI_CHAT = Format("openai-chat", recognises, read)
ANTHROPIC = OPENAI_CHAT._replace(name="anthropic")
TAU_BENCH = OPENAI_CHAT._replace(name="tau-bench")
