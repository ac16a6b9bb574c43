"""Matching the token counts in a Codex log with the replies that they are for."""

from collections.abc import Mapping
from typing import Any

from agentnb.records.messages import Usage
from agentnb.transcripts.formats.rounds import Round
from agentnb.transcripts.formats.token_counts import read_usage


class TokenCounts:
    """Gives each count to its reply. Some versions log the count first, and others the reply.

    Attributes:
        come_first: Whether the counts of this turn have come before their replies.
        without_reply: The counts of requests that left no reply, such as those for a summary.
    """

    def __init__(self) -> None:
        self.come_first = False
        self.without_reply: list[dict[str, Any]] = []
        self._total: object = None  # the running total in the latest count
        self._waiting: Usage | None = None  # for a reply that is not in the log yet

    def add(self, info: Mapping[str, Any], latest: Round | None) -> bool:
        """Take a count, given the turn's latest reply. Return whether it is new, or a repeat."""
        usage = read_usage(info.get("last_token_usage"))
        total = info.get("total_token_usage")
        if usage is None or (total is not None and total == self._total):
            return False
        self._total = total
        if latest and latest.usage is None and not self.come_first:
            latest.usage = usage
        else:
            self._stop_waiting()
            self._waiting = usage
        return True

    def add_reply(self, reply: Round | None) -> None:
        """Give a reply the count that came before it, if one did."""
        if reply and reply.usage is None and self._waiting is not None:
            reply.usage = self._waiting
            self._waiting = None
            self.come_first = True

    def start_over(self) -> None:
        """Expect no reply for the counts so far."""
        self._stop_waiting()
        self.come_first = False

    def _stop_waiting(self) -> None:
        if self._waiting is not None:
            self.without_reply.append({"type": "token_count", **self._waiting._asdict()})
            self._waiting = None
