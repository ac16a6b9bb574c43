"""What a model is asked, and the one method that it must have."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from agentnb.records.messages import Message


class ToolSpec(Protocol):
    """What a model is told about a tool."""

    @property
    def name(self) -> str:
        """The name that the model calls it by."""

    @property
    def description(self) -> str:
        """What it does, and when to use it."""

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The JSON Schema of its arguments."""


@dataclass(frozen=True, slots=True)
class ChatRequest:
    """What a model is asked. A chat filter changes one with `dataclasses.replace`.

    Attributes:
        messages: The history. The results of a reply's calls follow it directly, in call order.
        tools: What the model may call. Each has `name`, `description` and `parameters`, which is
            a JSON Schema.
        system: The system prompt, or None.
        on_text: A function for a model that streams to call with each piece of text, or None if
            nobody is listening.
    """

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    system: str | None = None
    on_text: Callable[[str], None] | None = field(default=None, repr=False)


class Model(Protocol):
    """Anything with an async `complete` method. It need not inherit from this class.

    `help(Model.complete)` has a worked example.

    Four attributes are optional:

    - `name`, which the frames show.
    - `secrets`, strings to keep out of stores and errors.
    - `identity`, text that changes when the answers would. Recordings and studies go by it.
    - `has_price`, true if each reply has a `usage.cost`.
    """

    async def complete(self, request: ChatRequest) -> Message:
        """Answer a history with one assistant message: text, tool calls, or both.

        The agent runs the calls and asks again, until a reply has none. Forks call one model at
        the same time, so work from `request` alone, and keep no conversation state in the model.

        Args:
            request: The history, the tools and the system prompt.

        Raises:
            ModelError: For a failure of the model's server.

        Examples:
            A model that asks for a tool, and then answers with its result:

            >>> from agentnb import Agent, Call, Message
            >>> class Forecaster:
            ...     async def complete(self, request):
            ...         last = request.messages[-1]
            ...         if last.role == "user":
            ...             call = Call("weather", {"city": last.text})
            ...             return Message("assistant", calls=[call])
            ...         return Message("assistant", f"It is {last.text}.")
            >>> def weather(city: str) -> str:
            ...     return f"sunny in {city}"
            >>> run = Agent(Forecaster(), [weather]).run("Lisbon")
            >>> [message.role for message in run.messages]
            ['user', 'assistant', 'tool', 'assistant']
            >>> run.text
            'It is sunny in Lisbon.'
        """


def check_model(model: object) -> None:
    """Raise TypeError unless this is an object with an async `complete` method."""
    if isinstance(model, type):
        raise TypeError(f"A model is an object, not a class. Write {model.__name__}(...).")
    complete = getattr(model, "complete", None)
    if not callable(complete):
        raise TypeError(
            "A model is an object with `async def complete(request)`, or a model of LangChain, "
            f"Pydantic AI or the OpenAI Agents SDK, not a {type(model).__name__}. Try "
            'Scripted(function), OpenAIChat(...) or "openai:NAME".'
        )
    if not _is_async(complete):
        raise TypeError(
            f"{type(model).__name__}.complete is not async. Write `async def complete(self, "
            "request)`, and call a blocking client in it with `await asyncio.to_thread(...)`."
        )


def _is_async(function: Callable[..., Any]) -> bool:
    """True of an async function, even under decorators, and of an object with an async call."""
    if inspect.iscoroutinefunction(function):
        return True
    beneath = inspect.unwrap(function, stop=inspect.iscoroutinefunction)
    return any(map(inspect.iscoroutinefunction, (beneath, type(beneath).__call__)))


def name_of_model(model: object) -> str:
    """Return what the log and the frames call a model."""
    return str(getattr(model, "name", type(model).__name__))
