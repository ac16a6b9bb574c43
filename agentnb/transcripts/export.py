"""Writing a conversation as a list of messages in OpenAI's chat format."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.identifiers import CallIds
from agentnb.records.messages import Call
from agentnb.store.imports import imported_messages
from agentnb.store.nodes import Node
from agentnb.transcripts.transcript import SAME_AS_TEXT

_NO_RESULT_YET = "This call has no result yet."
_FAILURES = ("error", "timeout", "rejected")


def as_imported(head: Node) -> list[dict[str, Any]] | None:
    """Return the messages as their transcript had them, or None if it is not just an import."""
    imported = imported_messages(head)
    if imported is None:
        return None
    plain = list(_history(head, lambda call: call.id))
    messages = []
    for number, text, kept in imported:
        if kept.get("content") is SAME_AS_TEXT:
            kept["content"] = text
        if "role" in kept:
            messages.append(kept)
        elif number is None:
            messages.append({"role": "system", "content": text} | kept)
        elif head.history[number].outcome in _FAILURES:
            messages.append(plain[number] | {"is_error": True} | kept)
        else:
            messages.append(plain[number] | kept)
    return messages


def as_read(head: Node, system: str | None) -> list[dict[str, Any]]:
    """Return the history as a model reads it, and as a provider accepts it.

    Args:
        head: The end of the history.
        system: The agent's system prompt, for a history in which no request has logged one. None
            means that of the import, if it had one.
    """
    if head.prompt is not None:
        prompt = head.prompt.system_text()
    else:
        prompt = head.system if system is None else system
    call_ids = CallIds()
    messages = list(_history(head, lambda call: call_ids.assign(call.id, trusted=True)))
    if prompt:
        messages.insert(0, {"role": "system", "content": prompt})
    return messages


def _history(head: Node, id_of: Callable[[Call], str]) -> Iterator[dict[str, Any]]:
    unanswered_ids: deque[str] = deque()
    for message in head.history:
        item: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.role == "tool":
            item["tool_call_id"] = unanswered_ids.popleft()
        elif message.calls:
            unanswered_ids.extend(map(id_of, message.calls))
            item["content"] = message.text or None
            item["tool_calls"] = list(map(_call, message.calls, unanswered_ids))
        yield item
    for position, id in enumerate(unanswered_ids):  # a batch that is paused, or running
        result = head.batch.results.get(position) if head.batch else None
        text = result.text if result else _NO_RESULT_YET
        yield {"role": "tool", "content": text, "tool_call_id": id}


def _call(call: Call, id: str) -> dict[str, Any]:
    arguments = to_json(call.args).decode() if call.unparsed is None else call.unparsed
    return {"id": id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
