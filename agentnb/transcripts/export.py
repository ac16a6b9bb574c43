"""Writing a conversation as a list of messages in OpenAI's chat format."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.identifiers import CallIds
from agentnb.records.messages import Call
from agentnb.store.imports import imported_messages
from agentnb.store.nodes import Node
from agentnb.transcripts.assembling import NO_RESULT_YET
from agentnb.transcripts.transcript import ARGUMENTS_AS_WRITTEN, SAME_AS_TEXT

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
        else:
            messages.append(_with_kept(plain[number], head.history[number].outcome, kept))
    return messages


def _with_kept(plain: dict[str, Any], outcome: str | None, kept: dict[str, Any]) -> dict[str, Any]:
    """Add to a message that was built from the log what the log's entry lacks."""
    written = kept.pop(ARGUMENTS_AS_WRITTEN, ())
    for call, arguments in zip(plain.get("tool_calls", ()), written, strict=False):
        call["function"]["arguments"] = arguments
    if outcome in _FAILURES:
        plain["is_error"] = True
    return plain | kept


def as_read(head: Node, system: str | None) -> list[dict[str, Any]]:
    """Return the history as a model reads it, and as a provider accepts it."""
    call_ids = CallIds()
    messages = list(_history(head, lambda call: call_ids.assign(call.id, trusted=True)))
    if prompt := system_prompt(head, system):
        messages.insert(0, {"role": "system", "content": prompt})
    return messages


def system_prompt(head: Node, agents_own: str | None) -> str | None:
    """Return the latest request's system prompt, or else the agent's, or else the import's."""
    if head.prompt is not None:
        return head.prompt.system_text()
    return head.system if agents_own is None else agents_own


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
        text = result.text if result else NO_RESULT_YET
        yield {"role": "tool", "content": text, "tool_call_id": id}


def _call(call: Call, id: str) -> dict[str, Any]:
    arguments = to_json(call.args).decode() if call.unparsed is None else call.unparsed
    return {"id": id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
