"""Turning the parts of a framework's messages into a transcript's messages."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from agentnb.models.wire.encoding import to_json
from agentnb.records.messages import Call
from agentnb.transcripts.transcript import AssistantMessage, ToolResult, TranscriptMessage

_TOOL_WORDS = ("tool", "call", "function", "result", "return")


class Mark(NamedTuple):
    """Stands for a part that is not text, such as an image."""

    kind: str


class Reasoning(NamedTuple):
    """What the model thought, which is no part of its text."""

    text: str


Part = str | Mark | Reasoning | Call | ToolResult


def mark_of(kind: object) -> Mark:
    """Return the mark for a part that is not read, or refuse one that may be a call or a result."""
    if not isinstance(kind, str) or any(word in kind.lower() for word in _TOOL_WORDS):
        raise ValueError(
            f"it has a part of the unknown kind {kind!r:.100}, which may be a call or a result. "
            "Remove the part if it is neither."
        )
    return Mark(kind)


def joined(parts: Iterable[Part], between_texts: str = "\n") -> str:
    """Return the text of some parts, with each mark on a line of its own."""
    pieces: list[str] = []  # each follows what separates it from the one before
    follows_text = False
    for part in parts:
        if isinstance(part, Mark):
            pieces += ["\n", f"[{part.kind}]"]
            follows_text = False
        elif isinstance(part, str) and part:
            pieces += [between_texts if follows_text else "\n", part]
            follows_text = True
    return "".join(pieces[1:])


def as_text(value: Any) -> str:
    """Return a text as it is, None as no text, and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else to_json(value).decode()


def reply_messages(parts: Iterable[Part], request: AssistantMessage) -> list[TranscriptMessage]:
    """Return the messages of one response of a model.

    That is one reply, unless the provider ran tools itself and put their results among the parts.
    Then what comes after a result is a further reply.

    Args:
        parts: The response's parts, in order.
        request: An empty reply with the model's name, the tokens and the times. Only the last reply
            gets the tokens and the times, so that they count once.
    """
    messages: list[TranscriptMessage] = []
    unsent: list[Part] = []
    last_reply = None  # its position in `messages`
    for part in parts:
        if not isinstance(part, ToolResult):
            if part:
                unsent.append(part)
            continue
        if unsent:
            last_reply = len(messages)
            messages.append(_reply(unsent, AssistantMessage("", model=request.model)))
            unsent = []
        messages.append(part)
    if unsent or last_reply is None:
        return [*messages, _reply(unsent, request)]
    reply = messages[last_reply]
    assert isinstance(reply, AssistantMessage)
    messages[last_reply] = replace(request, text=reply.text, calls=reply.calls, kept=reply.kept)
    return messages


def _reply(parts: list[Part], request: AssistantMessage) -> AssistantMessage:
    calls = []
    thoughts = []
    for part in parts:
        if isinstance(part, Call):
            calls.append(part)
        elif isinstance(part, Reasoning) and part.text:
            thoughts.append(part.text)
    text = joined(parts, between_texts="")  # citations split a model's sentences
    kept = {"reasoning_content": "\n\n".join(thoughts)} if thoughts else None
    return replace(request, text=text, calls=calls, kept=kept)


def with_results_in_place(messages: Iterable[TranscriptMessage]) -> Iterator[TranscriptMessage]:
    """Yield the messages, with each late result moved up to follow the reply that made its call."""
    held: list[list[TranscriptMessage]] = []  # each is a message, followed by its results
    waiting: dict[str, list[TranscriptMessage]] = {}  # the item of `held` for each open call's id
    for message in messages:
        calls = message.calls if isinstance(message, AssistantMessage) else ()
        if not waiting and not calls:
            yield message
        elif not isinstance(message, ToolResult):
            held.append([message])
            for call in calls:
                waiting[call.id] = held[-1]
        elif message.call_id in waiting:
            waiting.pop(message.call_id).append(message)
        else:  # its id is missing, repeated or wrong, which the assembler sorts out
            held.append([message])
            waiting.clear()
        if held and not waiting:
            for group in held:
                yield from group
            held.clear()
    for group in held:
        yield from group
