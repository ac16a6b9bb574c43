"""When a recorded reply or call began and how long it took, from the times that its log has."""

from datetime import UTC, datetime
from typing import NamedTuple

from agentnb.transcripts.transcript import AssistantMessage, ToolResult


class Span(NamedTuple):
    """A start, in seconds since the epoch, and a length. None means not known."""

    started: float | None = None
    seconds: float | None = None

    @property
    def ended(self) -> float | None:
        """When it was over, if both are known."""
        if self.started is None or self.seconds is None:
            return None
        return self.started + self.seconds


UNTIMED = Span()


def read_time(text: str | None) -> float | None:
    """Turn an ISO 8601 time into seconds since the epoch. One with no zone is taken as UTC."""
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def span_of(message: AssistantMessage | ToolResult, could_start: float | None) -> Span:
    """Work out a message's span.

    Args:
        message: A reply or a result.
        could_start: When the message that led to it was complete. It stands for the start, where a
            log has only one time for each message.
    """
    started = message.started
    seconds = message.seconds
    ended = message.ended
    if ended is None:
        return UNTIMED if started is None and seconds is None else Span(started, seconds)
    if seconds is not None:
        return Span(ended - seconds if started is None else started, seconds)
    if started is None:
        started = could_start
    if started is None or started > ended:
        return Span(ended, None)
    return Span(started, ended - started)
