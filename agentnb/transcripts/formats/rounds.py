"""Putting a log in a transcript's order, where replies come in pieces and results come late."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agentnb.records.messages import Call, Usage
from agentnb.transcripts.formats.chat_content import kept_reasoning
from agentnb.transcripts.transcript import (
    AssistantMessage,
    InsertedMessage,
    SystemMessage,
    ToolResult,
    TranscriptMessage,
    UserMessage,
)


@dataclass(slots=True)
class Round:
    """A reply that may still grow, and the results of its calls so far."""

    texts: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    model: str | None = None
    usage: Usage | None = None
    ended: float | None = None

    def reply(self) -> AssistantMessage:
        """Return the reply, with a blank line between its pieces."""
        kept = kept_reasoning(_joined(self.reasoning))
        text = _joined(self.texts)
        return AssistantMessage(
            text, self.calls, self.model, self.usage, ended=self.ended, kept=kept
        )


def _joined(pieces: list[str]) -> str:
    if len(pieces) == 1:
        return pieces[0]
    return "\n\n".join(piece for piece in pieces if piece.strip())


class _Whole(NamedTuple):
    """A message that came in one piece, and the results of its calls so far."""

    message: TranscriptMessage
    results: list[ToolResult]


class Rounds:
    """Collects messages, and gives them back with each result after the reply that called it."""

    def __init__(self) -> None:
        self._entries: list[Round | _Whole] = []
        self._latest_results: list[ToolResult] | None = None  # of the latest reply
        # By the id of an open call, the results of each reply that waits for that id.
        self._waiting: dict[str, list[list[ToolResult]]] = {}
        self._has_turn = False
        self._unread: list[tuple[int, str]] = []  # a program's texts since the last reply

    def __iter__(self) -> Iterator[TranscriptMessage]:
        for entry in self._entries:
            yield entry.reply() if isinstance(entry, Round) else entry.message
            yield from entry.results

    @property
    def has_open_calls(self) -> bool:
        """Whether any call has no result yet."""
        return bool(self._waiting)

    def is_waiting(self, call_id: str) -> bool:
        """Whether a call with this id has no result yet."""
        return call_id in self._waiting

    def begin(self) -> Round:
        """Add a reply that is empty so far."""
        round = Round()
        self._add_reply(round)
        return round

    def add_call(self, round: Round, call: Call) -> None:
        """Add a call to a reply."""
        round.calls.append(call)
        self._waiting.setdefault(call.id, []).append(round.results)

    def add(self, message: TranscriptMessage) -> None:
        """Add a whole message. A result answers the latest open call that has its id."""
        if isinstance(message, ToolResult):
            self._close_call(message.call_id).append(message)
            return
        entry = _Whole(message, [])
        if isinstance(message, AssistantMessage):
            self._add_reply(entry)
            for call in message.calls:
                self._waiting.setdefault(call.id, []).append(entry.results)
            return
        self._entries.append(entry)
        if isinstance(message, UserMessage):
            self._has_turn = True
            self._unread.clear()

    def add_from_program(self, text: str) -> None:
        """Add what a program wrote in the user's name.

        It is inserted in the turn if the model goes on from it. Before or between turns, where it
        only sets the scene, it is a system message.
        """
        if self._has_turn:
            self._unread.append((len(self._entries), text))
        self.add(SystemMessage(text))

    def drop_turns(self, count: int) -> None:
        """Take back the last `count` user messages, and all that followed them."""
        self._unread.clear()
        while count > 0 and self._entries:
            entry = self._entries.pop()
            if isinstance(entry, _Whole) and isinstance(entry.message, UserMessage):
                count -= 1

    def _add_reply(self, entry: Round | _Whole) -> None:
        for index, text in self._unread:
            self._entries[index] = _Whole(InsertedMessage(text), [])
        self._unread.clear()
        self._entries.append(entry)
        self._latest_results = entry.results

    def _close_call(self, call_id: str) -> list[ToolResult]:
        """Return the results of the reply that made a call, which is then no longer open."""
        for id in call_id, "":  # where either lacks an id, the assembler pairs them by position
            if id in self._waiting:
                results = self._waiting[id].pop()
                if not self._waiting[id]:
                    del self._waiting[id]
                return results
        if call_id or self._latest_results is None:
            raise ValueError(f"its id {call_id!r:.100} answers no open call before it.")
        return self._latest_results


def with_results_in_place(messages: Iterable[TranscriptMessage]) -> Iterator[TranscriptMessage]:
    """Yield messages in a transcript's order, holding them back only while a call is open."""
    held = Rounds()
    for message in messages:
        if not (held.has_open_calls or (isinstance(message, AssistantMessage) and message.calls)):
            yield message
            continue
        held.add(message)
        if not held.has_open_calls:
            yield from held
            held = Rounds()
    yield from held
