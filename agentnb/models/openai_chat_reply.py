"""Reading a Chat Completions response, streamed or whole."""

import json
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import httpx
import msgspec

from agentnb.core.errors import ModelError
from agentnb.core.records import Message, Usage
from agentnb.models.failures import CHECK_URL, describe, error_body, reported_error
from agentnb.models.http import OnText, events, is_event_stream
from agentnb.models.identifiers import ToolNames
from agentnb.models.openai_chat_draft import Draft, Piece
from agentnb.models.openai_format import read_calls

# The last two are Mistral's and DeepSeek's.
_CUT_OFF = ("length", "content_filter", "model_length", "insufficient_system_resource")


class _Choice(msgspec.Struct):
    index: int | None = None
    message: Piece | None = None
    delta: Piece | None = None
    finish_reason: str | None = None
    error: Any = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


class ReplyReader:
    """Reads one response."""

    def __init__(self, names: ToolNames, author: str) -> None:
        self._names = names
        self._author = author
        self._draft = Draft()
        self._finish_reason: str | None = None
        self._usage = Usage()

    async def read(self, response: httpx.Response, on_text: OnText) -> Message:
        # Go by what came, not by what was asked for: some servers ignore `stream`.
        if is_event_stream(response):
            await self._read_stream(response, on_text)
        else:
            await response.aread()
            on_text(self._read_whole(response.text))
        return self._message()

    def _read_whole(self, body: str) -> str:
        try:
            text = self._add(json.loads(body), whole=True)
        except (ValueError, RecursionError, msgspec.ValidationError):
            raise _not_a_completion(describe(body)) from None
        if not self._draft.text:
            raise _not_a_completion(body)
        return text

    async def _read_stream(self, response: httpx.Response, on_text: OnText) -> None:
        closed = False
        async with aclosing(events(response)) as stream:
            async for event in stream:
                # Stopping here gives up the connection, which llama.cpp may be about to drop.
                if closed := event.data.strip() == "[DONE]":
                    break
                if event.event == "error":
                    raise reported_error(error_body(event.data))
                if event.event == "message" and event.data.strip():
                    on_text(self._read_event(event.data))
        if not (self._finish_reason or (closed and self._draft.text)):
            raise ModelError(
                "The stream ended before the reply did.", kind="network", retryable=True
            )

    def _read_event(self, data: str) -> str:
        try:
            return self._add(json.loads(data), whole=False)
        except (ValueError, RecursionError, msgspec.ValidationError):
            raise ModelError(f"The stream has a broken event: {data}", retryable=True) from None

    def _add(self, payload: Any, *, whole: bool) -> str:
        completion = msgspec.convert(payload, _Completion)
        choice = next((each for each in completion.choices or () if not each.index), _Choice())
        if error := completion.error or choice.error:
            raise reported_error(error)
        if choice.finish_reason == "error":
            raise reported_error("The provider failed in the middle of its reply.")
        self._finish_reason = choice.finish_reason or self._finish_reason
        if usage := completion.usage:
            counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
            self._usage = Usage(*(count if type(count) is int else None for count in counts))
        piece = choice.message if whole else choice.delta
        return self._draft.add(piece, whole=whole) if piece else ""

    def _message(self) -> Message:
        reply = Message("assistant", "".join(self._draft.text), usage=self._usage)
        if self._finish_reason in _CUT_OFF:  # its calls and signatures may be partial
            return replace(reply, cut_off=self._finish_reason)
        calls = read_calls([call.as_sent() for call in self._draft.calls])
        native = self._draft.native()
        return replace(
            reply,
            calls=[replace(call, name=self._names.from_wire(call.name)) for call in calls],
            native={"author": self._author, **native} if native else None,
        )


def _not_a_completion(found: str) -> ModelError:
    return ModelError(f"The answer is not a chat completion. {CHECK_URL} {found}")
