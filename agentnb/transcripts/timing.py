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
_LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()  # pandas holds no time much later


def read_time(text: str | None) -> float | None:
    """Turn an ISO 8601 time into seconds since the epoch. One with no zone is taken as UTC."""
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def as_seconds(number: float | None) -> float | None:
    """Return a log's time or duration as a float. One that no clock could give is not known."""
    if number is None:
        return None
    seconds = float(number)
    return seconds if 0 <= seconds < _LATEST else None


def span_of(message: AssistantMessage | ToolResult, could_start: float | None) -> Span:
    """Work out a message's span.

    Args:
        message: A reply or a result.
        could_start: When the message that led to it was complete. It stands for the start, where a
            log has only one time for each message.
    """
    if message.started is None and message.seconds is None and message.ended is None:
        return UNTIMED
    started = as_seconds(message.started)
    seconds = as_seconds(message.seconds)
    ended = as_seconds(message.ended)
    if ended is None:
        return Span(started, seconds)
    if seconds is not None:
        return Span(ended - seconds if started is None else started, seconds)
    if started is None:
        started = could_start
    if started is None or started > ended:
        return Span(ended, None)
    return Span(started, ended - started)
