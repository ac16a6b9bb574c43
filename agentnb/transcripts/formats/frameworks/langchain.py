"""LangChain's messages, from Python or JavaScript: a list of them, or a LangGraph state."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agentnb.models.frameworks.contents import langchain_text
from agentnb.models.frameworks.loaded import loaded, loaded_classes
from agentnb.models.wire.openai_format import read_call, read_calls
from agentnb.records.messages import Call, Usage
from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.frameworks.langchain_blocks import parts_of
from agentnb.transcripts.formats.frameworks.parts import (
    Part,
    Reasoning,
    joined,
    reply_messages,
)
from agentnb.transcripts.formats.rounds import with_results_in_place
from agentnb.transcripts.formats.token_counts import read_usage
from agentnb.transcripts.transcript import (
    AssistantMessage,
    Format,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

Data = Mapping[str, Any]

_STATE_KEYS = ("values", "channel_values")  # where a thread and a checkpoint have their state
_REJECTION = "User rejected the tool call for `"  # how LangChain's approval middleware says so
_STRUCTURED_ANSWER = "Returning structured response: "  # its agent's result for an output tool


def recognises(document: Any) -> bool:
    """Whether this is a list with a message of LangChain's in it, or a state with such a list."""
    messages = _state(document).get("messages") if isinstance(document, dict) else document
    return isinstance(messages, list) and any(map(_is_langchains, messages))


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the one transcript of a list of messages or of a state."""
    record = {}
    messages = document
    if isinstance(document, dict):
        state = _state(document)
        record = {name: value for name, value in document.items() if value is not state} | state
        messages = record.pop("messages")
    yield Transcript(
        with_results_in_place(_read_messages(cursor.each(messages, "message"))), record
    )


def from_objects(value: Any) -> Any:
    """Return a list with message objects in it, or a state with such a list, as data."""
    message_class = loaded("langchain_core.messages.base.BaseMessage")
    if message_class is None:
        return None
    if isinstance(value, loaded_classes("langgraph.types.StateSnapshot")):
        return from_objects(value.values)
    if isinstance(value, loaded_classes("langgraph.types.GraphOutput")):  # from newer graphs
        return from_objects(dict(value.value))
    if isinstance(value, Mapping):
        messages = from_objects(value.get("messages"))
        return None if messages is None else {**value, "messages": messages}
    if isinstance(value, list | tuple) and any(isinstance(m, message_class) for m in value):
        return [dict(item) if isinstance(item, message_class) else item for item in value]
    return None


def _state(document: dict[str, Any]) -> dict[str, Any]:
    if "messages" not in document:
        for key in _STATE_KEYS:
            state = document.get(key)
            if isinstance(state, dict):
                return state
    return document


def _is_langchains(message: object) -> bool:
    if not isinstance(message, dict) or "type" not in message:
        return False
    match message:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict()}:
            return name.endswith(("Message", "MessageChunk"))
        case {"type": "human" | "ai", "content": _} | {"content": _, "additional_kwargs": _}:
            return True
        case {"type": "human" | "ai" | "system" | "tool" | "chat", "data": {"content": _}}:
            return True
    return False


def _fields(message: Any) -> Data:
    """Return a message's fields, with its "type", whichever way it was written."""
    if isinstance(message, dict) and "content" in message:
        return message
    match message:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:  # `dumpd`, and JavaScript
            return {"type": name} | fields
        case {"type": kind, "data": dict(fields)}:  # `messages_to_dict`
            return fields | {"type": kind}
        case dict():  # a reply with calls may have no content
            return message
        case str():
            return {"type": "human", "content": message}
        case [str(role), content]:
            return {"type": role, "content": content}
    raise ValueError(f"it is a {type(message).__name__}, not a message.")


def _role(fields: Data) -> str:
    """Return who speaks: "ai" for the type "ai", and for "AIMessage" or "AIMessageChunk" too."""
    kind = str(fields.get("role") or fields["type"])
    return kind.removesuffix("Chunk").removesuffix("Message").lower()


def _read_messages(messages: Iterable[Any]) -> Iterator[TranscriptMessage]:
    chunk_id = None  # of the message before, if it came from a stream
    for fields in map(_fields, messages):
        if chunk_id is not None and fields.get("id") == chunk_id:
            raise ValueError("it is one more chunk of the message before it. Join them with +.")
        chunk_id = fields.get("id") if fields.get("type") == "AIMessageChunk" else None
        yield from _read_message(fields)


def _read_message(fields: Data) -> Iterable[TranscriptMessage]:
    role = _role(fields)
    if role in ("ai", "assistant"):
        return reply_messages(_reply_parts(fields), _request_of(fields))
    if role in ("tool", "function"):
        return [_result(fields)]
    if role not in ("human", "user", "system", "developer"):
        raise ValueError(f"its type is {role!r:.100}, not human, ai, system, tool or function.")
    parts = list(parts_of(fields["content"]))
    if fields.get("tool_calls") or any(isinstance(part, Call) for part in parts):
        raise ValueError(f"it has tool calls, and its type is {role!r}, not 'ai'.")
    if role in ("system", "developer"):
        return [SystemMessage(joined(parts))]
    results = [part for part in parts if isinstance(part, ToolResult)]  # as Anthropic sends them
    text = joined(parts)
    return [*results, UserMessage(text)] if text or not results else results


def _result(fields: Data) -> ToolResult:
    text = langchain_text(fields["content"])
    outcome: Outcome = "ok"
    if fields.get("status") == "error" or fields.get("is_error"):
        outcome = "rejected" if text.startswith(_REJECTION) else "error"
    return ToolResult(
        text,
        call_id=str(fields.get("tool_call_id") or ""),
        tool=fields.get("name"),
        outcome=outcome,
        ends_turn=text.startswith(_STRUCTURED_ANSWER),
    )


def _reply_parts(fields: Data) -> list[Part]:
    extras = fields.get("additional_kwargs") or {}
    parts: list[Part] = []
    reasoning = extras.get("reasoning_content") or extras.get("reasoning")
    if reasoning:
        parts += [Reasoning(reasoning)] if isinstance(reasoning, str) else parts_of([reasoning])
    # Older versions have the calls of OpenAI's own tools in "tool_outputs".
    for content in extras.get("tool_outputs"), fields.get("content"), extras.get("refusal"):
        if content:
            parts += parts_of(content)
    calls = _listed_calls(fields, extras)
    if not calls or not parts:
        return [*parts, *calls]
    # Many providers' content has the calls again. One that has no id there is known by its name.
    listed = {call.id for call in calls if call.id} | {call.name for call in calls}
    parts = [p for p in parts if not isinstance(p, Call) or (p.id or p.name) not in listed]
    return [*parts, *calls]


def _listed_calls(fields: Data, extras: Data) -> list[Call]:
    """Return the calls that a reply lists beside its content."""
    listed = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    if listed:
        return list(map(_call, listed))
    if extras.get("tool_calls"):  # all that older versions have
        return read_calls(extras["tool_calls"])
    function = extras.get("function_call") or fields.get("function_call")
    return read_calls([{"function": function}]) if function else []


def _call(item: Data) -> Call:
    if "function" in item:  # from a dict in OpenAI's form, among LangChain's messages
        return read_calls([item])[0]
    return read_call(item.get("name"), item["args"], item.get("id"))


def _request_of(fields: Data) -> AssistantMessage:
    """Return an empty reply with a message's model and tokens. LangChain records no times."""
    metadata = fields.get("response_metadata") or {}
    model = metadata.get("model_name") or metadata.get("model") or metadata.get("model_id")
    return AssistantMessage("", model=model, usage=_usage(fields.get("usage_metadata"), metadata))


def _usage(standard: Data | None, metadata: Data) -> Usage | None:
    """Read a reply's tokens. Older versions have only what the provider said, in its own terms."""
    said = metadata.get("token_usage") or metadata.get("tokenUsage") or metadata.get("usage") or {}
    cost = metadata.get("cost", said.get("cost"))
    if "promptTokens" in said:  # JavaScript's terms
        said = {"input_tokens": said["promptTokens"], "output_tokens": said.get("completionTokens")}
    return read_usage(standard or said, cost if isinstance(cost, int | float) else None)


LANGCHAIN = Format("langchain", recognises, read, from_objects)
