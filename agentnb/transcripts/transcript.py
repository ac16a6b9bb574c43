"""The one typed form that every format is read into.

Times are seconds since the epoch. A reader gives only those that its format records, and
`timing.py` works out the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from agentnb.records.messages import Call, Usage
from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor

SAME_AS_TEXT = True  # as a kept message's "content": it is the text, which is stored already
ARGUMENTS_AS_WRITTEN = "arguments"  # a kept reply's key for the text of each call's arguments


class Item(Struct, frozen=True, gc=False, kw_only=True):
    """The base of a transcript's messages.

    Attributes:
        ended: When the message was complete. That is what a log's one time for a message means.
        kept: What `to_messages()` gives back beyond the other fields, by its key in OpenAI's chat
            format, such as "reasoning_content". With a "role", it is the whole message.
    """

    ended: float | None = None
    kept: Mapping[str, Any] | None = None


class SystemMessage(Item, frozen=True):
    """The system prompt, or a part of it."""

    text: str


class UserMessage(Item, frozen=True):
    """A user's message, which opens a turn."""

    text: str


class InsertedMessage(Item, frozen=True):
    """What a program told the model in the user's name, such as to try again. It opens no turn."""

    text: str


class AssistantMessage(Item, frozen=True):
    """One reply of the model. Its calls are one batch, and their results follow it."""

    text: str
    calls: Sequence[Call] = ()
    model: str | None = None
    usage: Usage | None = None
    started: float | None = None
    seconds: float | None = None


class ToolResult(Item, frozen=True):
    """The result of a call in the latest reply.

    Attributes:
        call_id: The call's id. With none, it answers the first call that has no result yet.
        tool: The tool's name, which tells apart calls that have the same id.
        ran_with: The arguments that the tool got, if they were not those that the model gave.
        ends_turn: The call gave the answer, as a "submit" does, so no reply need follow.
    """

    text: str
    call_id: str = ""
    tool: str | None = None
    outcome: Outcome = "ok"
    ran_with: Mapping[str, Any] | None = None
    started: float | None = None
    seconds: float | None = None
    ends_turn: bool = False


TranscriptMessage = SystemMessage | UserMessage | InsertedMessage | AssistantMessage | ToolResult


class Transcript(NamedTuple):
    """One recorded conversation.

    Attributes:
        messages: In order. If they are read lazily, an error in one can say where it is.
        record: All else that was recorded, as JSON data. It becomes `conversation.record`.
        columns: Columns for `frames.runs`, such as a reward that the record has deep inside. With
            None, they are the record's own texts, numbers, booleans and nulls.
    """

    messages: Iterable[TranscriptMessage]
    record: Mapping[str, Any]
    columns: Mapping[str, Any] | None = None


class Format(NamedTuple):
    """A way in which runs are logged, and how to read it.

    Attributes:
        name: What `format=` calls it.
        recognises: Whether a document is in this format. It gets any dict or list, never raises,
            and is quick. A dict is recognised only if it holds whole transcripts, and never if it
            is one message or one line.
        read: Yields a document's transcripts. It raises ValueError for one that is broken, and
            goes through lists with the cursor, so that the error can say where.
        from_objects: Turns a framework's own objects into a document, or returns None for any
            other value. It imports no framework that is not loaded already.
    """

    name: str
    recognises: Callable[[Any], bool]
    read: Callable[[Any, Cursor], Iterator[Transcript]]
    from_objects: Callable[[Any], Any] | None = None
