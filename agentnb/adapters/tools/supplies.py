"""What the kit can truthfully give a framework's tool, and a stand-in for what it cannot."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any, NoReturn, get_args

from agentnb.adapters.tools.adapter import Adapter
from agentnb.engine.context import Context
from agentnb.engine.tools.parameters import hint_of, parameters
from agentnb.engine.tools.wrappers import preset_values
from agentnb.records.messages import Message
from agentnb.records.redaction.search import keys_in_arguments

MISSING: Any = object()


class Unavailable:
    """Stands for a part of a framework's context that the kit lacks. Any use fails the turn."""

    def __init__(self, adapter: Adapter, what: str) -> None:
        self._adapter = adapter
        self._what = what

    def _refuse(self, *_: object) -> NoReturn:
        self._adapter.stop_turn(f"reads {self._what}", "Put what it needs in the agent's env.")

    __bool__ = __getitem__ = __iter__ = __len__ = __str__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # copy and pydantic probe for such names
            raise AttributeError(name)
        self._refuse()


def own_call_id(ctx: Context) -> str:
    """Return the id of the call that a Context is for."""
    return _call_ids(ctx.messages[-1], len(ctx.messages) - 1)[ctx.position]


def with_call_ids(messages: Iterable[Message]) -> Iterator[tuple[Message, list[str]]]:
    """Yield each message with the ids of its calls, or with that of the call that it answers."""
    unanswered: list[str] = []
    for index, message in enumerate(messages):
        if message.role == "tool":
            yield message, [unanswered.pop(0)]
        else:
            unanswered = _call_ids(message, index)
            yield message, list(unanswered)


def _call_ids(reply: Message, index: int) -> list[str]:
    """Return each call's id: the provider's, or one made of its place in the history."""
    return [call.id or f"call_{index}_{position}" for position, call in enumerate(reply.calls)]


def this_turn(messages: Sequence[Message]) -> list[Message]:
    """Return the messages from the user's latest on. A framework calls that much a run."""
    start = len(messages) - 1
    while start > 0 and messages[start].role != "user":
        start -= 1
    return list(messages[start:])


def usage_of(turn: Sequence[Message]) -> dict[str, int]:
    """Count a turn's requests and tokens, by the names that the frameworks give them."""
    replies = [message for message in turn if message.role == "assistant"]
    usages = [reply.usage for reply in replies if reply.usage]
    return {
        "requests": len(replies),
        "input_tokens": sum(usage.input_tokens or 0 for usage in usages),
        "output_tokens": sum(usage.output_tokens or 0 for usage in usages),
    }


def given_env(env: Any) -> Any:
    """Return an agent's env, or None if it was given none. The kit keeps that as an empty dict."""
    return None if isinstance(env, dict) and not env else env


def from_env(env: Any, name: str) -> Any:
    """Return an env's item or attribute of this name, or MISSING."""
    return env.get(name, MISSING) if isinstance(env, Mapping) else getattr(env, name, MISSING)


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the hint of each parameter, but for those that cannot be resolved."""
    hints = {}
    for parameter in parameters(function):
        with suppress(NameError):
            hints[parameter.name] = hint_of(function, parameter)
    return hints


def check_env(name: str, context_hint: Any, env: Any) -> None:
    """Raise if a context's hint, such as `RunContext[Shop]`, names a class and there is no env."""
    wanted: Any = next(iter(get_args(context_hint)), None)
    is_needed = inspect.isclass(wanted) and wanted not in (NoneType, object, Any)
    if is_needed and given_env(env) is None:
        raise TypeError(
            f"Tool {name!r} takes its {wanted.__name__} from the agent's env, and this agent has "
            f"none. Pass Agent(..., env={wanted.__name__}(...))."
        )


def keys_held_by(code: Iterable[Callable[..., Any]]) -> list[str]:
    """Return the keys that some functions have as defaults, or from partials."""
    return [key for function in code for key in keys_in_arguments(preset_values(function))]
