"""Writing a history as Chat Completions messages."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from agentnb.core.errors import ModelError
from agentnb.core.records import Call, Message
from agentnb.models.identifiers import CallIds, ToolNames
from agentnb.models.wire_json import to_json

_GEMINI_HOSTS = ("generativelanguage.googleapis.com", "aiplatform.googleapis.com")
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class HistoryWriter:
    """Writes one history for one model. `author` marks the `native` data that this model wrote."""

    def __init__(self, names: ToolNames, author: str, host: str) -> None:
        self._names = names
        self._author = author
        self._host = host
        self._ids = CallIds()

    def write(self, messages: Iterable[Message]) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        unanswered: deque[str] = deque()
        for message in messages:
            if (message.role == "tool") != bool(unanswered):
                raise _unpaired(len(items))
            item: dict[str, Any] = {"role": message.role, "content": message.text}
            if unanswered:
                item["tool_call_id"] = unanswered.popleft()
            elif message.role == "assistant":
                self._complete_turn(item, message)
                unanswered.extend([call["id"] for call in item.get("tool_calls", ())])
            items.append(item)
        if unanswered:
            raise _unpaired(len(items))
        return items

    def _complete_turn(self, item: dict[str, Any], message: Message) -> None:
        native = message.native or {}
        own = native.get("author") == self._author
        if message.calls:
            item["content"] = message.text or None
            # A provider's reasoning may refer to its own ids, so those are kept.
            item["tool_calls"] = [self._call(call, trusted=own) for call in message.calls]
        if own:
            _restore(item, native)
        if message.calls:
            self._fill_required(item)

    def _call(self, call: Call, *, trusted: bool) -> dict[str, Any]:
        # Servers parse old arguments to render the prompt, and fail on any that are not JSON.
        args = call.args if call.unparsed is None else {"invalid_json": call.unparsed}
        function = {"name": self._names.to_wire(call.name), "arguments": to_json(args).decode()}
        id = self._ids.assign(call.id, trusted=trusted)
        return {"id": id, "type": "function", "function": function}

    def _fill_required(self, item: dict[str, Any]) -> None:
        """Two providers refuse calls that come without reasoning, even another model's."""
        if self._host.endswith(_GEMINI_HOSTS) and "extra_content" not in item:
            item["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
        elif self._host == "api.deepseek.com":
            item.setdefault("reasoning_content", "")


def _restore(item: dict[str, Any], native: Mapping[str, Any]) -> None:
    item.update(native.get("fields", {}))
    if thinking := native.get("thinking"):
        text = [{"type": "text", "text": item["content"]}] if item["content"] else []
        item["content"] = [*thinking, *text]
    # Not strict: a chat filter may have changed the calls.
    for call, extra in zip(item.get("tool_calls", ()), native.get("calls", ()), strict=False):
        if extra:
            call["extra_content"] = extra


def _unpaired(position: int) -> ModelError:
    return ModelError(
        f"Calls and results do not pair up at message {position}. A filter that cuts the history "
        "must keep each assistant message together with all its results.",
        kind="bad_request",
    )
