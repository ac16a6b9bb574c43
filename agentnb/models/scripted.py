"""A model that needs no server. A script is a function of the history, so it forks."""

from collections.abc import Awaitable, Callable, Sequence
from inspect import isawaitable
from typing import Any

from agentnb.core.history import as_history
from agentnb.core.records import Call, ChatRequest, Message

Line = str | Call | Sequence[Call] | Message


def call(name: str, /, **args: Any) -> Call:
    """A scripted model's request to run a tool."""
    return Call(name, args)


class Scripted:
    """Answers with text, a `call(...)` or a list of calls.

    Args:
        script: A function of the messages, plain or async, or a list of answers. From a list,
            the answer is picked by how many assistant messages the history has.
    """

    name = "scripted"

    def __init__(
        self, script: Callable[[Sequence[Message]], Line | Awaitable[Line]] | Sequence[Line]
    ) -> None:
        if not (callable(script) or isinstance(script, list | tuple)):
            raise TypeError(f"A script is a function or a list of answers, not {script!r}.")
        self._script = script if callable(script) else [_message(line) for line in script]

    async def complete(self, request: ChatRequest) -> Message:
        messages = request.messages
        if callable(self._script):
            line = self._script(messages)
            return _message(await line if isawaitable(line) else line)
        asked = as_history(messages).replies
        if asked >= len(self._script):
            raise IndexError(
                f"The script has {len(self._script)} answers, and the model was asked for number "
                f"{asked + 1}. Add one, or use a function of the messages."
            )
        return self._script[asked]

    def _definition(self) -> object:
        return self._script

    def __repr__(self) -> str:
        if callable(self._script):
            return f"Scripted({getattr(self._script, '__name__', '...')})"
        return f"Scripted({len(self._script)} answers)"


def _message(line: Any) -> Message:
    match line:
        case str():
            return Message("assistant", line)
        case Call():
            return Message("assistant", "", (line,))
        case Message():
            return line
        case [*calls] if all(isinstance(item, Call) for item in calls):
            return Message("assistant", "", calls)
    raise TypeError(f"A script answers with text, call(...) or a list of calls, not {line!r:.200}.")
