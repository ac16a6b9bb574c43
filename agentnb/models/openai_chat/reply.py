"""Reading a Chat Completions response."""

from dataclasses import replace
from typing import Any

import msgspec

from agentnb.core.records import Message
from agentnb.models.http.failures import reported_error
from agentnb.models.openai_chat.draft import Draft, Piece
from agentnb.models.prices import counts, terms
from agentnb.models.reading import ReplyReader, nested
from agentnb.models.wire.openai_format import read_call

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
    service_tier: Any = None
    error: Any = None


class ChatReader(ReplyReader):
    """`states_cost` is for a server whose `usage.cost` is known to be in dollars."""

    expected = "a chat completion"

    def __init__(self, *, states_cost: bool) -> None:
        super().__init__()
        self._states_cost = states_cost
        self._draft = Draft()
        self._finish_reason: str | None = None

    def _add_whole(self, payload: Any) -> None:
        if (piece := self._choice(payload).message) is None:
            raise ValueError("There is no message")
        self._draft.add(piece, whole=True)

    def _add_event(self, payload: Any) -> str:
        piece = self._choice(payload).delta
        return self._draft.add(piece, whole=False) if piece else ""

    def _is_complete(self) -> bool:
        return bool(self._finish_reason or (self._closed and self._draft.text))

    def _choice(self, payload: Any) -> _Choice:
        completion = msgspec.convert(payload, _Completion)
        choice = next((each for each in completion.choices or () if not each.index), _Choice())
        if error := completion.error or choice.error:
            raise reported_error(error)
        if choice.finish_reason == "error":
            raise reported_error("The provider failed in the middle of its reply.")
        self._finish_reason = choice.finish_reason or self._finish_reason
        if completion.usage:
            self._add_usage(completion.usage, completion.service_tier)
        return choice

    def _add_usage(self, usage: dict[str, Any], tier: Any) -> None:
        tokens = counts(
            input_tokens=usage.get("prompt_tokens"),
            output_tokens=usage.get("completion_tokens"),
            cache_read_tokens=nested(usage, "prompt_tokens_details", "cached_tokens"),
            cache_write_tokens=nested(usage, "prompt_tokens_details", "cache_write_tokens"),
        )
        self._count(tokens, terms(service_tier=tier))
        match self.usage, usage.get("total_tokens"):
            case (int(read), int(written), _), int(total) if total > read + written:
                # Gemini bills thinking as output, but counts it only in the total.
                self.bill = replace(self.bill, tokens=tokens | {"output_tokens": total - read})
        # With the user's own upstream key, the stated cost is only OpenRouter's fee.
        if self._states_cost and type(usage.get("cost")) in (int, float):
            stated = None if usage.get("is_byok") else float(usage["cost"])
            self.usage = self.usage._replace(cost=stated)

    def _message(self) -> Message:
        text = "".join(self._draft.text)
        if self._finish_reason in _CUT_OFF:  # its calls and signatures may be partial
            return Message("assistant", text, cut_off=self._finish_reason)
        calls = [read_call(c.name, "".join(c.arguments), c.id) for c in self._draft.calls]
        return Message("assistant", text, calls, native=self._draft.native())
