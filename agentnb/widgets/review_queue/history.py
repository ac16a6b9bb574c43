"""The history that a participant reads: the messages as the model read them, and nothing else.

The timeline's payloads are not used, since they hold verdicts, their data, and the state.
"""

from collections.abc import Container, Sequence

from agentnb.engine.pauses import WaitingCall
from agentnb.records.messages import Call, Message
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.widgets.shared.payloads import Json


def histories(pause: Node, waiting: Sequence[WaitingCall]) -> list[Json]:
    """Return the agent's history, and that of each sub-agent in which a call waits."""
    by_place: dict[object, list[WaitingCall]] = {}
    for call in waiting:
        by_place.setdefault(call.callers, []).append(call)
    described = [_history(None, pause, by_place.pop((), []))]
    for calls in by_place.values():
        described.append(_history("/".join(calls[0].agents), calls[0].pause, calls))
    return described


def _history(sub_agent: str | None, pause: Node, waiting: Sequence[WaitingCall]) -> Json:
    messages = list(pause.history)
    waiting_positions = {call.verdict.position for call in waiting}
    described = [_message(message) for message in messages[:-1]]
    described += [_message(last, waiting_positions) for last in messages[-1:]]
    return {"subAgent": sub_agent, "messages": described}


def _message(message: Message, waiting_positions: Container[int] = ()) -> Json:
    """Describe a message, less its waiting calls, which have cards of their own."""
    calls = [
        _call(call)
        for position, call in enumerate(message.calls)
        if position not in waiting_positions
    ]
    return {"role": message.role, "text": message.text, "tool": message.name, "calls": calls}


def _call(call: Call) -> Json:
    args = [
        [str(name), value if isinstance(value, str) else words.at_length(value)]
        for name, value in call.args.items()
    ]
    return {"name": call.name, "args": args, "unparsed": call.unparsed}
