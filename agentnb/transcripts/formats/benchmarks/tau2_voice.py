"""tau2-bench's voice simulations, which are logged in ticks: slices of time in which both speak."""

from collections.abc import Iterable
from typing import Any

from agentnb.transcripts.formats.benchmarks.fields import Fields

_ROLES = {"agent": "assistant", "user": "user"}  # by the word that begins a tick's fields


def messages_in_ticks(ticks: Iterable[Fields]) -> list[Fields]:
    """Join ticks into tau2-bench's own messages, in the order in which they began.

    A side's message ends when only the other speaks, or when the agent calls a tool. A result goes
    right after its call, however many ticks later it came.
    """
    joiner = _Joiner()
    for tick in ticks:
        joiner.add_speech(tick)
        for side in _ROLES:
            joiner.add_calls(tick, side)
    return joiner.messages()


class _Joiner:
    """Gathers the pieces of each message."""

    def __init__(self) -> None:
        self._groups: list[list[dict[str, Any]]] = []  # each is a message, then its calls' results
        self._speaking: dict[str, dict[str, Any]] = {}  # each side's unfinished message
        self._by_call: dict[tuple[str, str], list[dict[str, Any]]] = {}  # by side and id

    def add_speech(self, tick: Fields) -> None:
        speaking = {}
        for side, role in _ROLES.items():
            words = (tick.get(f"{side}_chunk") or {}).get("content")
            if not words:
                continue
            message = self._speaking.get(side)
            if message is None:
                message = {"role": role, "content": ""}
                self._groups.append([message])
            message["content"] += words
            message["timestamp"] = tick.get("timestamp")
            speaking[side] = message
        self._speaking = speaking or self._speaking

    def add_calls(self, tick: Fields, side: str) -> None:
        calls = tick.get(f"{side}_tool_calls")
        if calls:
            group = [{"role": _ROLES[side], "tool_calls": calls, "timestamp": tick["timestamp"]}]
            self._groups.append(group)
            self._by_call.update({(side, call["id"]): group for call in calls})
            if side == "agent":
                self._speaking = {}
        for result in tick.get(f"{side}_tool_results") or ():
            if (side, result["id"]) not in self._by_call:
                raise ValueError(f"its result for {result['id']!r:.100} answers no call.")
            self._by_call[side, result["id"]].append({**result, "requestor": _ROLES[side]})

    def messages(self) -> list[Fields]:
        return [message for group in self._groups for message in group]
