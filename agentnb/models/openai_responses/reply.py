"""Reading a response of OpenAI's Responses protocol."""

from typing import Any

import msgspec

from agentnb.core.records import Message
from agentnb.models.http.failures import reported_error
from agentnb.models.prices import counts, terms
from agentnb.models.reading import ReplyReader, nested, reply_of
from agentnb.models.wire.history import Part, layout_of
from agentnb.models.wire.openai_format import read_call

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_TEXT = ("response.output_text.delta", "response.refusal.delta")


class _Response(msgspec.Struct):
    output: list[dict[str, Any]] | None = None
    status: str | None = None
    incomplete_details: Any = None
    usage: Any = None
    service_tier: Any = None
    error: Any = None


class _Content(msgspec.Struct):
    text: str | None = None
    refusal: str | None = None


class ResponsesReader(ReplyReader):
    expected = "a response of the Responses protocol"

    def __init__(self) -> None:
        super().__init__()
        self._items: list[dict[str, Any]] = []
        self._streamed: list[str] = []
        self._parts: list[Part] | None = None
        self._cut_off: str | None = None

    def _add_whole(self, payload: Any) -> None:
        response = msgspec.convert(payload, _Response)
        if response.error or response.status == "failed":
            raise reported_error(response.error or "The provider failed to reply.")
        if response.output is None and not self._items:
            raise ValueError("There is no output")
        # Some servers leave the output out of a stream's last event.
        items = max(self._items, response.output or [], key=len)
        self._parts = _parts(items) or [({}, "".join(self._streamed))]
        statuses = [response.status, *(item.get("status") for item in items)]
        if status := next((each for each in statuses if each and each != "completed"), None):
            self._cut_off = str(nested(response.incomplete_details, "reason") or status)
        tokens = counts(
            input_tokens=nested(response.usage, "input_tokens"),
            output_tokens=nested(response.usage, "output_tokens"),
            cache_read_tokens=nested(response.usage, "input_tokens_details", "cached_tokens"),
            cache_write_tokens=nested(response.usage, "input_tokens_details", "cache_write_tokens"),
        )
        self._count(tokens, terms(service_tier=response.service_tier))

    def _add_event(self, payload: Any) -> str:
        match payload:
            case {"type": kind, "delta": str(text)} if kind in _TEXT:
                self._streamed.append(text)
                return text
            case {"type": "response.output_item.done", "item": dict(item)}:
                self._items.append(item)
            case {"type": kind, "response": response} if kind in _ENDINGS:
                self._add_whole(response)
                self._closed = True
            case {"type": "error"} | {"error": dict() | str()}:
                raise reported_error(payload)
        return ""

    def _is_complete(self) -> bool:
        return self._parts is not None

    def _message(self) -> Message:
        found = self._parts or []
        needed = any(content is None or "phase" in fields for fields, content in found)
        return reply_of(found, self._cut_off, {"layout": layout_of(found)} if needed else None)


def _parts(items: list[dict[str, Any]]) -> list[Part]:
    # Reasoning with nothing in it is only a pointer to what the server did not store. The ids of
    # the other items would make the server look for it.
    hollow = [item for item in items if item.get("type") == "reasoning" and not _has_body(item)]
    kept = ("phase",) if hollow else ("id", "phase")
    found: list[Part] = []
    for item in items:
        fields = {name: item[name] for name in kept if item.get(name)}
        match item.get("type"):
            case "message":
                content = msgspec.convert(item.get("content") or [], list[_Content])
                found.append((fields, "".join(c.text or c.refusal or "" for c in content)))
            case "function_call":
                call = read_call(item.get("name"), item.get("arguments"), item.get("call_id"))
                found.append((fields, call))
            case "reasoning" if _has_body(item):
                given = {k: v for k, v in item.items() if v is not None and k != "status"}
                found.append((given, None))
    return found


def _has_body(reasoning: dict[str, Any]) -> bool:
    return bool(reasoning.get("encrypted_content") or reasoning.get("content"))
