"""Putting a log in a transcript's order, where replies come in pieces and results come late."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentnb.records.messages import Call, Usage
from agentnb.transcripts.transcript import (
    AssistantMessage,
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
    kept: Mapping[str, Any] | None = None

    def reply(self) -> AssistantMessage:
        """Return the reply, with a blank line between its pieces."""
        kept = self.kept
        if any(self.reasoning):
            kept = {**(kept or {}), "reasoning_content": _joined(self.reasoning)}
        text = _joined(self.texts)
        return AssistantMessage(
            text, self.calls, self.model, self.usage, ended=self.ended, kept=kept
        )


def _joined(pieces: list[str]) -> str:
    if len(pieces) == 1:
        return pieces[0]
    return "\n\n".join(piece for piece in pieces if piece.strip())


class Rounds:
    """Collects messages, and gives them back with each result after the reply that called it."""

    def __init__(self) -> None:
        self._entries: list[Round | TranscriptMessage] = []
        self._latest = Round()
        self._waiting: dict[str, list[Round]] = defaultdict(list)  # by the id of an open call

    def __iter__(self) -> Iterator[TranscriptMessage]:
        for entry in self._entries:
            if isinstance(entry, Round):
                yield entry.reply()
                yield from entry.results
            else:
                yield entry

    def begin(self) -> Round:
        """Add a reply that is empty so far."""
        self._latest = Round()
        self._entries.append(self._latest)
        return self._latest

    def add_call(self, round: Round, call: Call) -> None:
        """Add a call to a reply."""
        round.calls.append(call)
        self._waiting[call.id].append(round)

    def is_waiting(self, call_id: str) -> bool:
        """Whether a call with this id has no result yet."""
        return bool(self._waiting.get(call_id))

    def add(self, message: TranscriptMessage) -> None:
        """Add a whole message. A result answers the latest open call that has its id."""
        if isinstance(message, ToolResult):
            self._caller_of(message).results.append(message)
        elif isinstance(message, AssistantMessage):
            round = self.begin()
            round.texts.append(message.text)
            round.model = message.model
            round.usage = message.usage
            round.kept = message.kept
            for call in message.calls:
                self.add_call(round, call)
        else:
            self._entries.append(message)

    def drop_turns(self, count: int) -> None:
        """Take back the last `count` user messages, and all that followed them."""
        while count > 0 and self._entries:
            if isinstance(self._entries.pop(), UserMessage):
                count -= 1

    def _caller_of(self, result: ToolResult) -> Round:
        if self.is_waiting(result.call_id):
            return self._waiting[result.call_id].pop()
        if not result.call_id or self.is_waiting(""):  # the assembler pairs these by position
            return self._latest
        raise ValueError(f"its id {result.call_id!r:.100} answers no open call before it.")
