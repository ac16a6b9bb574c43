"""A model that needs no server. A script is a function of the history, so it forks."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from hashlib import sha256
from inspect import isawaitable
from typing import Any

from agentnb.engine.sampling import note_request
from agentnb.records.history import as_history
from agentnb.records.messages import Call, Message
from agentnb.records.model import ChatRequest
from agentnb.records.reprs import stable_repr

ScriptedReply = str | Call | Sequence[Call] | Message
ScriptFunction = Callable[[Sequence[Message]], ScriptedReply | Awaitable[ScriptedReply]]


def call(name: str, /, **args: Any) -> Call:
    """Make a tool call for a `Scripted` model to answer with.

    Args:
        name: The tool's name.
        **args: The call's arguments.

    Examples:
        >>> call("refund", order=42, amount=80)
        Call(name='refund', args={'order': 42, 'amount': 80}, id='')
    """
    return Call(name, args)


class Scripted:
    """A model that follows a script, for lessons and tests. It needs no server and no key.

    An answer is text, a `call(...)`, a list of calls to run as one batch, or a `Message`. The
    model keeps no position in its script, so every branch gets the right answer.

    Args:
        script: A list of answers, or a function of the messages, plain or async, that returns one.
            From a list, the answer is picked by how many assistant messages the history has.

    Examples:
        >>> from agentnb import Agent
        >>> def add(a: int, b: int) -> int:
        ...     return a + b
        >>> model = Scripted([call("add", a=1, b=2), "Done."])
        >>> Agent(model, [add]).run("Add 1 and 2.").text
        'Done.'

        A function can react to what has happened:

        >>> def script(messages):
        ...     last = messages[-1]
        ...     if last.role == "user":
        ...         return call("add", a=1, b=2)
        ...     return f"It is {last.text}."
        >>> Agent(Scripted(script), [add]).run("Add 1 and 2.").text
        'It is 3.'
    """

    name = "scripted"

    def __init__(self, script: ScriptFunction | Sequence[ScriptedReply]) -> None:
        if not (callable(script) or isinstance(script, list | tuple)):
            raise TypeError(f"A script is a function or a list of answers, not {script!r}.")
        self.script = script if callable(script) else [_as_message(reply) for reply in script]

    @cached_property
    def identity(self) -> str:
        """What recordings and studies know it by. A list of answers counts by its content."""
        if callable(self.script):
            return self.name
        replies = []
        for reply in self.script:
            calls = [(each.name, dict(each.args), each.unparsed) for each in reply.calls]
            replies.append((reply.text, calls, reply.cut_off, reply.usage))
        digest = sha256(stable_repr(replies).encode(errors="surrogatepass"))
        return f"{self.name}:{digest.hexdigest()[:16]}"

    async def complete(self, request: ChatRequest) -> Message:
        """Return the script's answer to this history. Past the end of a list, raise IndexError."""
        note_request()
        messages = request.messages
        if callable(self.script):
            reply = self.script(messages)
            if isawaitable(reply):
                reply = await reply
            return _as_message(reply)
        replies_so_far = as_history(messages).replies
        if replies_so_far >= len(self.script):
            raise IndexError(
                f"The script has {len(self.script)} answers, and the model was asked for number "
                f"{replies_so_far + 1}. Add one, or use a function of the messages."
            )
        return self.script[replies_so_far]

    def __repr__(self) -> str:
        if callable(self.script):
            return f"Scripted({getattr(self.script, '__name__', '...')})"
        return f"Scripted({len(self.script)} answers)"


def _as_message(reply: Any) -> Message:
    match reply:
        case str():
            return Message("assistant", reply)
        case Call():
            return Message("assistant", "", (reply,))
        case Message():
            return reply
        case [*calls] if all(isinstance(item, Call) for item in calls):
            return Message("assistant", "", calls)
    raise TypeError(
        f"A script answers with text, call(...) or a list of calls, not {reply!r:.200}."
    )
