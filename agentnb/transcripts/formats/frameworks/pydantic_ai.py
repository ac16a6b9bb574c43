"""Pydantic AI's histories: requests and responses, each a list of parts."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agentnb.models.frameworks.contents import as_text, mark, pydantic_ai_medium
from agentnb.models.wire.openai_format import read_call
from agentnb.records.messages import Usage
from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.frameworks.parts import (
    Mark,
    Part,
    Reasoning,
    joined,
    mark_of,
    reply_messages,
)
from agentnb.transcripts.formats.rounds import with_results_in_place
from agentnb.transcripts.timing import read_time
from agentnb.transcripts.transcript import (
    AssistantMessage,
    Format,
    InsertedMessage,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

Data = Mapping[str, Any]

_MESSAGES_KEYS = ("messages", "all_messages", "message_history")  # where a record may have them

# The kinds of part that only note a change to the agent's set-up.
_BOOKKEEPING = (
    "tool-availability-delta",
    "capability-load-delta",
    "model-settings-delta",
    "instruction-baseline",
)
# The kinds of part in a request that the application or the framework wrote, and no user did.
_SYSTEM = ("system-prompt", "instruction-delta", "capability", "compaction")
_FEEDBACK = ("retry-prompt", "retry-feedback")  # on an answer that could not be used
_ANSWER_TAKEN = "Final result processed."  # the result of the output tool that ended a run

_OUTCOMES: dict[str, Outcome] = {
    "success": "ok",
    "failed": "error",
    "retried": "error",
    "denied": "rejected",
    "interrupted": "cancelled",
    "skipped": "cancelled",
}
# Before results had an outcome, the framework's own words were the only sign of one.
_OUTCOMES_BY_TEXT: dict[str, Outcome] = {
    "The tool call was denied.": "rejected",
    "Tool not executed - a final result was already processed.": "cancelled",
    "Output tool not used - a final result was already processed.": "cancelled",
    "Result tool not used - a final result was already processed.": "cancelled",
}


def recognises(document: Any) -> bool:
    """Whether this is a list that begins with a request or a response, or a record with one."""
    if isinstance(document, dict):
        return _messages_key(document) is not None
    match document:
        case [{"kind": "request" | "response", "parts": list()}, *_]:
            return True
    return False


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the one transcript of a history, or of a record that holds one."""
    record = {}
    messages = document
    if isinstance(document, dict):
        record = dict(document)
        messages = record.pop(_messages_key(document) or "messages")
    yield Transcript(
        with_results_in_place(_read_messages(cursor.each(messages, "message"))), record
    )


def from_objects(value: Any) -> Any:
    """Return a run's result, a list of `ModelMessage`, or a record with one, as JSON data."""
    module = sys.modules.get("pydantic_ai.messages")
    if module is None:
        return None
    if hasattr(value, "all_messages_json"):  # the results of a run have no base class in common
        return json.loads(value.all_messages_json())
    if isinstance(value, dict):
        messages = from_objects(value.get("messages"))
        return None if messages is None else value | {"messages": messages}
    classes = (module.ModelRequest, module.ModelResponse)
    if isinstance(value, list | tuple) and value and isinstance(value[0], classes):
        return json.loads(module.ModelMessagesTypeAdapter.dump_json(list(value)))
    return None


def _messages_key(record: Data) -> str | None:
    for key in _MESSAGES_KEYS:
        if isinstance(record.get(key), list) and recognises(record[key]):
            return key
    return None


def _read_messages(messages: Iterable[Data]) -> Iterator[TranscriptMessage]:
    instructions_seen = set()  # every request repeats them
    run_id = None  # of the latest response
    for message in messages:
        if message["kind"] == "response":
            run_id = message.get("run_id")
            yield from reply_messages(map(_response_part, message["parts"]), _request_of(message))
        elif message["kind"] == "request":
            instructions = message.get("instructions")
            if instructions and instructions not in instructions_seen:
                instructions_seen.add(instructions)
                yield SystemMessage(instructions)
            yield from _request_parts(message, run_id)
        else:
            raise ValueError(f"its kind is {message['kind']!r:.100}, not request or response.")


def _request_parts(request: Data, run_id: str | None) -> Iterator[TranscriptMessage]:
    """Read a request's parts, given the run that the response before it belongs to."""
    is_same_run = request.get("run_id") == run_id
    is_mid_run = False  # then a prompt is from a tool, as the content of a `ToolReturn` is
    for part in request["parts"]:
        kind = part["part_kind"]
        if kind == "tool-return" or (kind == "retry-prompt" and part.get("tool_name")):
            # A result from a later run waited for a person, so its time is not its duration.
            yield _result(part, ended=_time(part) if is_same_run else None)
            is_mid_run = is_same_run and run_id is not None
        elif kind in _FEEDBACK or (kind == "user-prompt" and is_mid_run):
            yield InsertedMessage(_prompt_text(part["content"]), ended=_time(part))
        elif kind == "user-prompt":
            yield UserMessage(_prompt_text(part["content"]), ended=_time(part))
        elif kind == "speech":
            yield UserMessage(part.get("transcript") or mark("audio"))
        elif kind in _SYSTEM and part.get("content"):
            yield SystemMessage(_prompt_text(part["content"]))
        elif kind not in (*_SYSTEM, *_BOOKKEEPING):
            yield SystemMessage(joined([mark_of(kind)]))


def _response_part(part: Data) -> Part:
    match part["part_kind"]:
        case "text":
            return as_text(part["content"])
        case "thinking":
            return Reasoning(part["content"])
        case "tool-call" | "builtin-tool-call":
            return read_call(part["tool_name"], _arguments(part), part.get("tool_call_id"))
        case "builtin-tool-return":  # its time is when the response was parsed, so it says nothing
            return _result(part, ended=None)
        case "file":
            return _file_mark(part["content"]) or Mark("file")
        case "speech":
            return part.get("transcript") or Mark("audio")
        case kind:
            return mark_of(kind)


def _arguments(call: Data) -> Any:
    arguments = call.get("args")
    if isinstance(arguments, dict) and arguments.keys() in ({"args_json"}, {"args_dict"}):
        (arguments,) = arguments.values()  # the first versions wrapped them
    return arguments


def _result(part: Data, ended: float | None) -> ToolResult:
    text = _result_text(part["content"])
    recorded = "retried" if part["part_kind"] == "retry-prompt" else part.get("outcome", "success")
    if recorded not in _OUTCOMES:
        raise ValueError(f"it has a result with the unknown outcome {recorded!r:.100}.")
    outcome = _OUTCOMES[recorded]
    return ToolResult(
        text,
        call_id=part.get("tool_call_id") or "",
        tool=part.get("tool_name"),
        outcome=_OUTCOMES_BY_TEXT.get(text, outcome) if outcome == "ok" else outcome,
        ended=ended,
        ends_turn=text == _ANSWER_TAKEN,
    )


def _prompt_text(content: Any) -> str:
    return joined(map(_content_part, content if isinstance(content, list) else [content]))


def _result_text(content: Any) -> str:
    """Return a result as Pydantic AI gives it to a model: its data, and then its files."""
    if isinstance(content, str):
        return content
    items = content if isinstance(content, list) else [content]
    marks = list(filter(None, map(_file_mark, items)))
    if not marks:
        return as_text(content) if items else ""
    data = [item for item in items if not _file_mark(item)]
    return joined([_result_text(data[0] if len(data) == 1 else data), *marks])


def _content_part(item: Any) -> Part:
    match item:
        case {"kind": "text-content" | "structured-content", "content": str(text)}:
            return text
        case {"kind": "cache-point"}:
            return ""
    return _file_mark(item) or as_text(item)


def _file_mark(item: Any) -> Mark | None:
    medium = pydantic_ai_medium(item)
    return Mark(medium) if medium else None


def _request_of(response: Data) -> AssistantMessage:
    """Return an empty reply with a response's model, tokens and times."""
    started = _time(response, "request_timestamp")
    ended = _time(response)
    if started is None and ended is not None and ended.is_integer():
        # Older versions give the provider's time, in whole seconds, of when it began the response.
        started = ended
        ended = None
    usage = _usage(response.get("usage") or {})
    model = response.get("model_name")
    return AssistantMessage("", model=model, usage=usage, started=started, ended=ended)


def _usage(usage: Data) -> Usage | None:
    read = usage.get("input_tokens", usage.get("request_tokens"))
    written = usage.get("output_tokens", usage.get("response_tokens"))
    if not read and not written:  # zeros are the default, for a provider that reported nothing
        return None
    cost = usage.get("cost")
    return Usage(read, written, None if cost is None else float(cost))


def _time(item: Data, key: str = "timestamp") -> float | None:
    moment = item.get(key)  # a datetime, in a dump that was not made for JSON
    return read_time(str(moment)) if moment else None


PYDANTIC_AI = Format("pydantic-ai", recognises, read, from_objects)
