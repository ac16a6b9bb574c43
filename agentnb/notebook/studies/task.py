"""Task: one situation that a study puts its agent in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from agentnb.core.config import check_count, check_message
from agentnb.core.records import Message
from agentnb.notebook.outcomes import Scorer


@dataclass(frozen=True)
class Task:
    """A prompt, with a world, a user and a scorer of its own.

    Args:
        state: First values for the agent's conversation slots.
        env: Takes the place of the agent's `env`.
        user: `user(messages)`, plain or async, gives the user's next message, or None to end.
        score: Takes the place of the study's.
        max_turns: The most user messages, the prompt included.
    """

    prompt: str
    _: KW_ONLY
    state: Mapping[str, Any] | None = None
    env: Any = field(default=None, repr=False)
    user: Callable[[Sequence[Message]], Any] | None = None
    score: Scorer | None = None
    max_turns: int = 30

    def __post_init__(self) -> None:
        check_message(self.prompt)
        check_count(self.max_turns, "max_turns")
        for name in ("user", "score"):
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise TypeError(f"A task's {name} is a function, not {getattr(self, name)!r:.100}.")
