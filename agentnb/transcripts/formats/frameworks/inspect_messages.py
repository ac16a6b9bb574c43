"""The messages of one of Inspect's samples."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentnb.models.frameworks.contents import as_text
from agentnb.models.wire.openai_format import read_call
from agentnb.records.status import Outcome
from agentnb.transcripts.formats.frameworks.inspect_events import Data, Events
from agentnb.transcripts.formats.frameworks.parts import (
    Part,
    Reasoning,
    joined,
    mark_of,
    reply_messages,
)
from agentnb.transcripts.timing import UNTIMED
from agentnb.transcripts.transcript import (
    InsertedMessage,
    SystemMessage,
    ToolResult,
    TranscriptMessage,
    UserMessage,
)

# By the type of a `ToolCallError`. Any other type is an "error".
_OUTCOMES: dict[str, Outcome] = {
    "approval": "rejected",
    "timeout": "timeout",
    "cancelled": "cancelled",
}
# How the texts begin with which Inspect's agents, by default, have a model go on.
_URGINGS = (
    "Please proceed to the next step using your best judgement.",
    "Your submission was incorrect.",
)


def read_messages(messages: Iterable[Data], events: Events) -> Iterator[TranscriptMessage]:
    """Read a sample's messages, each with what the events say of it."""
    previous_id = None
    open_calls: dict[str, Data] = {}
    for message in map(events.resolved, messages):
        role = message["role"]
        if role == "assistant":
            request = events.request_of(message, previous_id)
            yield from reply_messages(_reply_parts(message), request)
            open_calls.update({call["id"]: call for call in message.get("tool_calls") or ()})
        elif role == "tool":
            call_id = message.get("tool_call_id") or ""
            event = events.tool_event(call_id, message.get("id"))
            yield _result(message, open_calls.pop(call_id, None), event, events)
        elif role == "user":
            yield _from_user(message)
        elif role == "system":
            yield SystemMessage(joined(_parts(message["content"])))
        else:
            raise ValueError(f"its role is {role!r:.100}, not system, user, assistant or tool.")
        previous_id = message.get("id")
    yield from _results_in_events(open_calls.values(), events)


def _from_user(message: Data) -> UserMessage | InsertedMessage:
    """Read a message in the user's role, which may be an agent's urging, or a result's images."""
    text = joined(_parts(message["content"]))
    is_urging = message.get("source") is None and text.lstrip().startswith(_URGINGS)
    return InsertedMessage(text) if is_urging or message.get("tool_call_id") else UserMessage(text)


def _results_in_events(calls: Iterable[Data], events: Events) -> Iterator[ToolResult]:
    """Yield the results that never became messages, since a limit or a crash ended the sample."""
    for call in calls:
        event = events.tool_event(call["id"])
        if event is None or event.get("pending"):
            continue
        error = event.get("error")
        if event.get("failed") and not error:
            error = {"message": "The call raised an exception, which ended the sample."}
        content = event.get("result")
        message = {
            "tool_call_id": call["id"],
            "content": [content] if isinstance(content, dict) else content,
            "error": error,
        }
        yield _result(events.resolved(message), call, event, events)


def _result(message: Data, call: Data | None, event: Data | None, events: Events) -> ToolResult:
    text = joined(_parts(message["content"]))
    outcome: Outcome = "ok"
    error = message.get("error")
    if message.get("tool_error"):  # the first logs have only a text
        error = {"message": message["tool_error"]}
    if error:
        outcome = _OUTCOMES.get(error.get("type"), "error")
        text = "\n".join(filter(None, [error.get("message"), text]))
    span = events.tool_span(event) if event else UNTIMED
    return ToolResult(
        text,
        call_id=message.get("tool_call_id") or "",
        tool=message.get("function"),
        outcome=outcome,
        ran_with=events.arguments_run(call, event) if call and event else None,
        started=span.started,
        seconds=span.seconds,
        ends_turn=call is not None and call["function"] == "submit",
    )


def _reply_parts(message: Data) -> Iterator[Part]:
    if message.get("reasoning"):  # where older logs have it
        yield Reasoning(message["reasoning"])
    yield from _parts(message["content"])
    for call in message.get("tool_calls") or ():
        if not isinstance(call["function"], str):
            raise ValueError("it has a call whose function is not a name, as Inspect's are.")
        yield read_call(call["function"], call.get("arguments"), call["id"])


def _parts(content: Any) -> Iterator[Part]:
    if not isinstance(content, list):
        yield as_text(content)
        return
    for part in content:
        match part["type"]:
            case "text":
                yield part["text"]
            case "reasoning":  # if it is redacted, then it is encrypted
                readable = None if part.get("redacted") else part.get("reasoning")
                yield Reasoning(readable or part.get("summary") or "")
            case "tool_use":
                yield from _server_tool_use(part)
            case "data":  # a provider's own bookkeeping
                pass
            case kind:
                yield mark_of(kind)


def _server_tool_use(part: Data) -> Iterator[Part]:
    """Yield the call and the result of a tool that the provider ran."""
    yield read_call(part.get("name") or part["tool_type"], part.get("arguments"), part["id"])
    error = part.get("error")
    text = as_text(error or part.get("result"))
    yield ToolResult(text, call_id=part["id"], outcome="error" if error else "ok")
