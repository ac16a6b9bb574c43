"""What a tool, a gate or a reviewer can see."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentnb.core.records import Message
from agentnb.core.state import Slots, expose
from agentnb.core.values.frozen import FrozenDict


class Context:
    """Passed to gates and reviewers, and to any tool parameter with this type.

    Attributes:
        env: The agent's `env`: read-only, shared by all branches, never stored.
        messages: The history, ending with the reply that made this call.
        position: The call's place in its batch, from 0.
    """

    __slots__ = ("_slots", "_snapshot", "_state", "env", "messages", "position")

    def __init__(
        self,
        snapshot: FrozenDict,
        slots: Slots,
        env: Any,
        messages: Sequence[Message],
        position: int,
    ) -> None:
        self._snapshot, self._slots = snapshot, slots
        self._state: Mapping[str, Any] | None = None
        self.env, self.messages, self.position = env, messages, position

    @property
    def state(self) -> Mapping[str, Any]:
        """The state as it was when the round began."""
        if self._state is None:
            self._state = expose(self._snapshot, self._slots)
        return self._state

    def __repr__(self) -> str:
        return f"Context(position={self.position}, slots={list(self._snapshot)})"
