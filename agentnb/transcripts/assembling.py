"""Putting a transcript's messages together as a history that a store can take."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from agentnb.records.safe_text import storable_text
from agentnb.records.status import Outcome
from agentnb.records.values.packing import pack
from agentnb.store.calls import (
    HALTED,
    NOT_STARTED,
    REFUSED,
    UNKNOWN,
    CallResult,
    StoredCall,
    not_run,
)
from agentnb.store.excerpt import Excerpt
from agentnb.store.imports import ImportBuilder
from agentnb.transcripts.timing import as_seconds, span_of
from agentnb.transcripts.transcript import (
    AssistantMessage,
    InsertedMessage,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

IsError = Callable[[str], object]  # says of a result's text whether the call failed

NO_RESULT = "The transcript has no result for this call."
NO_RESULT_YET = "This call has no result yet."

# How the kit's own texts begin, for calls that did not run to their end. A list of messages has no
# other sign of that, and a replay must not run them.
_OWN_OUTCOMES: dict[str, Outcome] = {
    NO_RESULT: "unknown",
    NO_RESULT_YET: "unknown",
    UNKNOWN: "unknown",
    REFUSED: "rejected",
    HALTED: "rejected",
    NOT_STARTED: "cancelled",
    not_run(None, why="").text: "cancelled",
}
_OWN_STARTS = tuple(_OWN_OUTCOMES)


def assemble(transcript: Transcript, is_error: IsError | None = None) -> Excerpt:
    """Turn a transcript into entries of the log."""
    assembler = _Assembler(is_error)
    for message in transcript.messages:
        assembler.add(message)
    columns = transcript.record if transcript.columns is None else transcript.columns
    return assembler.finish(transcript.record, _scalars(columns))


def _scalars(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the fields that are texts, numbers, bools or None."""
    scalars = {}
    for name, value in fields.items():
        if getattr(value, "shape", None) == ():  # a DataFrame's row holds numpy's numbers
            value = value.item()
        if isinstance(value, str | int | float | None):
            scalars[storable_text(str(name))] = value
    return scalars


class _Assembler:
    """Passes messages to an `ImportBuilder`, each result paired with its call."""

    def __init__(self, is_error: IsError | None) -> None:
        self._is_error = is_error
        self._builder = ImportBuilder()
        self._open_calls = _NO_CALLS
        self._reply_ended: float | None = None
        self._last_ended: float | None = None

    def add(self, message: TranscriptMessage) -> None:
        if type(message) is ToolResult:
            self._add_result(message)
            return
        self._end_open_calls()
        match message:
            case AssistantMessage():
                self._add_reply(message)
            case UserMessage():
                self._builder.add_user(
                    storable_text(message.text), message.kept, as_seconds(message.ended)
                )
                self._last_ended = as_seconds(message.ended)
            case InsertedMessage():
                self._builder.add_inserted(storable_text(message.text), message.kept)
                self._last_ended = as_seconds(message.ended)
            case SystemMessage():
                self._builder.add_system(storable_text(message.text), message.kept)

    def finish(self, record: Mapping[str, Any], columns: Mapping[str, Any]) -> Excerpt:
        self._end_open_calls()
        return self._builder.finish(record, columns)

    def _add_reply(self, reply: AssistantMessage) -> None:
        span = span_of(reply, self._last_ended)
        calls = self._builder.add_reply(
            storable_text(reply.text),
            reply.calls,
            reply.kept,
            model=reply.model,
            usage=reply.usage,
            started=span.started,
            seconds=span.seconds,
        )
        if calls:
            self._open_calls = _OpenCalls(calls)
        self._reply_ended = as_seconds(reply.ended) or span.ended
        self._last_ended = self._reply_ended

    def _add_result(self, result: ToolResult) -> None:
        position = self._open_calls.take_for(result)
        text = storable_text(result.text)
        outcome = result.outcome
        if text.startswith(_OWN_STARTS):
            outcome = next(own for start, own in _OWN_OUTCOMES.items() if text.startswith(start))
        elif outcome == "ok" and self._reads_as_error(text):
            outcome = "error"
        span = span_of(result, self._reply_ended)
        args = None if result.ran_with is None else pack(dict(result.ran_with))
        stored = CallResult(outcome, text, None, None, span.seconds, None, filtered_args=args)
        self._builder.add_result(position, stored, result.kept, span.started)
        if result.ends_turn and outcome == "ok":
            self._builder.note_answer()
        ended = as_seconds(result.ended) or span.ended
        self._last_ended = ended and max(ended, self._last_ended or ended)

    def _reads_as_error(self, text: str) -> bool:
        try:
            return self._is_error is not None and bool(self._is_error(text))
        except Exception as error:
            raise ValueError(f"is_error= raised {error!r:.200} on a result's text.") from error

    def _end_open_calls(self) -> None:
        """Give each call that the transcript leaves unanswered a result that says so."""
        for position in self._open_calls.unanswered:
            self._builder.add_result(position, CallResult("unknown", NO_RESULT, attempts=None))
        self._open_calls = _NO_CALLS


class _OpenCalls:
    """The calls of the latest assistant message. Ids repeat, so they count only within it."""

    def __init__(self, calls: Sequence[StoredCall]) -> None:
        self._calls = calls
        self.unanswered = dict(enumerate(calls))

    @cached_property
    def _queues(self) -> dict[tuple[str | None, str | None], deque[int]]:
        """The positions of the calls with an id and a name, where None stands for any."""
        queues: dict[tuple[str | None, str | None], deque[int]] = defaultdict(deque)
        for position, call in enumerate(self._calls):
            for key in (call.id, call.name), (call.id, None), (None, call.name), (None, None):
                queues[key].append(position)
        return queues

    def take_for(self, result: ToolResult) -> int:
        """Mark the call that a result answers, and return its position.

        That is the first open call with the result's id, and of those one with its name if it can
        be. A result with no id may answer any call.
        """
        id = storable_text(result.call_id)
        if len(self._calls) == 1 and self.unanswered and self._calls[0].id == id:  # the usual case
            return self.unanswered.popitem()[0]
        name = result.tool
        fallback_id = "" if id else None
        for key in (id, name), (id, None), (fallback_id, name), (fallback_id, None):
            queue = self._queues.get(key)
            while queue:
                position = queue.popleft()
                if position in self.unanswered:
                    del self.unanswered[position]
                    return position
        raise ValueError(f"its id {id!r:.100} answers no open call of the message before it.")


_NO_CALLS = _OpenCalls(())
