"""Reading a transcript in OpenAI's chat format."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agentnb.core.log.entries import System
from agentnb.core.records import Call, Message
from agentnb.core.text import clean
from agentnb.models.openai_format import read_calls, read_text

_NO_RESULT = "The transcript has no result for this call."
_KNOWN_PARTS = ("text", "thinking", "reasoning")


def read_transcript(messages: Sequence[Mapping[str, Any]]) -> list[Message | System]:
    """Read a list of messages, giving each call exactly one result, in call order."""
    if not isinstance(messages, list | tuple):
        raise TypeError(f"A transcript is a list of messages, not a {type(messages).__name__}.")
    items: list[Message | System] = []
    batch = _OpenCalls(())
    for index, message in enumerate(messages):
        try:
            role, text = _role(message), _text(message)
            if role == "tool":
                batch.answer(message.get("tool_call_id"), message.get("name"), text)
                continue
            items += batch.results()
            batch = _OpenCalls(read_calls(message.get("tool_calls")) if role == "assistant" else ())
            items.append(
                System(clean(text)) if role == "system" else Message(role, text, batch.calls)
            )
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            cause = error if isinstance(error, ValueError) else f"it is malformed ({error!r})."
            raise ValueError(
                f"Cannot import message {index}: {cause} Nothing was imported."
            ) from None
    return [*items, *batch.results()]


class _OpenCalls:
    """The calls of the latest assistant message. Ids repeat, so they count only within it."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = calls
        self._texts: dict[int, str] = {}
        self._open: dict[str, list[int]] = {}
        for position, call in enumerate(calls):
            self._open.setdefault(call.id, []).append(position)

    def answer(self, id: object, name: object, text: str) -> None:
        """Give a result to the first open call with its id, or failing an id, to the next one."""
        positions = self._open.get(str(id or "")) or self._open.get("")
        if not positions and not id:
            positions = [i for i in range(len(self.calls)) if i not in self._texts]
        if not positions:
            raise ValueError(
                f"its tool_call_id {id!r} answers no open call of the message before it."
            )
        position = next((i for i in positions if self.calls[i].name == name), positions[0])
        self._open[self.calls[position].id].remove(position)
        self._texts[position] = text

    def results(self) -> Iterator[Message]:
        for position, call in enumerate(self.calls):
            known = position in self._texts
            text = self._texts.get(position, _NO_RESULT)
            yield Message("tool", text, name=call.name, outcome="ok" if known else "unknown")


def _role(message: Any) -> Any:
    if not isinstance(message, Mapping):
        raise ValueError(f"it is a {type(message).__name__}, and a message is a dict with a role.")
    if message.get("function_call"):
        raise ValueError("it uses the retired function_call field. Convert it to tool_calls.")
    role = "system" if message.get("role") == "developer" else message.get("role")
    if role not in ("system", "user", "assistant", "tool"):
        raise ValueError(f"its role is {role!r}, not system, developer, user, assistant or tool.")
    return role


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content")
    if not isinstance(content, str | list | tuple | None):
        raise ValueError(f"its content is a {type(content).__name__}, not text or a list of parts.")
    for part in () if isinstance(content, str | None) else content:
        if part.get("type") not in _KNOWN_PARTS:
            raise ValueError(f"it has a part of type {part.get('type')!r}, and only text is kept.")
    return read_text(content) or str(message.get("refusal") or "")
