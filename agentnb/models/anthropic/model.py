"""A model behind Anthropic's Messages protocol."""

from functools import partial
from types import MappingProxyType
from typing import Any

from agentnb.core.records import ChatRequest
from agentnb.models.anthropic.history import MessagesWriter
from agentnb.models.anthropic.reply import MessagesReader
from agentnb.models.http.vendors import ANTHROPIC
from agentnb.models.reading import nested
from agentnb.models.served import Prepared, ServedModel
from agentnb.models.wire.tools import WireTools

MAX_TOKENS = 8192  # the protocol has no default


class Anthropic(ServedModel):
    """A model on Anthropic, or on any server at `base_url` that speaks Messages.

    Keywords that are not options, such as `thinking`, are sent in the body of each request.
    `cache_control` is the marker for the prompt cache, and None turns caching off.
    """

    _home = ANTHROPIC
    _path = "/messages"
    # The later version refuses `temperature` on every model, and other servers know only this one.
    _headers = MappingProxyType({"anthropic-version": "2023-06-01"})
    _key_header = "x-api-key"

    def _prepare(
        self, request: ChatRequest, tools: WireTools, settings: dict[str, Any]
    ) -> Prepared:
        prompt = request.system or ""
        system = [{"type": "text", "text": prompt}] if prompt.strip() else []
        declared = tools.declared("input_schema")
        writer = MessagesWriter(tools, self._author, preamble=[declared, system])
        messages = writer.write(request.messages)
        reader = partial(MessagesReader, writer.digest())
        if marker := settings.pop("cache_control", {"type": "ephemeral"}):
            _mark_for_cache(system or declared, messages, marker)
        if nested(settings, "thinking", "type") == "enabled" and writer.turn_lacks_thinking:
            settings["thinking"] = None  # it cannot be switched on in the middle of a turn
        budget = nested(settings, "thinking", "budget_tokens")
        fields = {
            "max_tokens": MAX_TOKENS + (budget if isinstance(budget, int) else 0),
            "system": system or None,
            "tools": declared or None,
            "messages": messages,
        }
        return fields | settings, reader


def _mark_for_cache(
    preamble: list[dict[str, Any]], messages: list[dict[str, Any]], marker: Any
) -> None:
    """Mark what all runs share, what the last request sent, and what this one does.

    The second is what the arms of a fork share. The server looks back only 20 blocks from a
    marker, which one wide batch would exceed.
    """
    for blocks in preamble, *(message["content"] for message in messages[-1:-4:-2]):
        if blocks:
            blocks[-1]["cache_control"] = marker
