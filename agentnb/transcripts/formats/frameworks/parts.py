"""Turning the parts of a framework's messages into a transcript's messages."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from agentnb.models.frameworks.contents import mark
from agentnb.records.messages import Call
from agentnb.transcripts.formats.chat_content import kept_reasoning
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
            pieces += ["\n", mark(part.kind)]
            follows_text = False
        elif isinstance(part, str) and part:
            pieces += [between_texts if follows_text else "\n", part]
            follows_text = True
    return "".join(pieces[1:])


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
    kept = kept_reasoning("\n\n".join(thoughts))
    return replace(request, text=text, calls=calls, kept=kept)
