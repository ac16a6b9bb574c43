"""Noticing that Ollama dropped part of a prompt.

Ollama fits a prompt to its context by leaving out the oldest messages, and does not say so. It does
count the tokens that it kept, and a count below the fewest that the prompt can have gives it away.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.history import own_native
from agentnb.records.errors import ModelError
from agentnb.records.messages import Message
from agentnb.records.model import ChatRequest

PORT = 11434
FINGERPRINT = "fp_ollama"  # on Chat Completions, whatever the port

# A word, or a piece of a long word or number, takes at least about one token. Punctuation is not
# counted, which leaves a margin. A word runs on past apostrophes, and the vowel signs of Hindi.
_WORD = re.compile(r"[^\W\d_](?:[A-Za-z']|[^\s\x00-\x7f]){0,11}|\d{1,4}")
_MIN_CHARACTERS = 1000  # a shorter history is far from filling any default context


def check_prompt_was_whole(reply: Message, request: ChatRequest, author: str) -> Message:
    """Raise ModelError if Ollama cut the prompt. Otherwise return the reply.

    The reply's `native` gains the prompt's count of tokens, for the check of a later request.
    """
    counted = reply.usage.input_tokens if reply.usage else None
    if not counted:
        return reply
    messages = list(request.messages)
    digests = _prefix_digests(request)
    if sum(len(message.text) for message in messages) >= _MIN_CHARACTERS:
        by_words = _count_words([request.system or "", *_texts_always_shown(messages)])
        fewest = max(by_words, _fewest_by_growth(messages, digests, author))
        if counted < fewest:
            raise ModelError(
                f"Ollama read {counted:,} tokens of a prompt that has at least {fewest:,}, so the "
                "model did not see all of it. Restart Ollama with the environment variable "
                "OLLAMA_CONTEXT_LENGTH set higher, such as to 64000, or shorten the history.",
                kind="bad_request",
                cut_off="context_length",
            )
    if reply.cut_off:
        return reply
    prompt = {"digest": digests[-1], "tokens": counted}
    return replace(reply, native={**(reply.native or {}), "prompt": prompt})


def _fewest_by_growth(messages: Sequence[Message], digests: Sequence[str], author: str) -> int:
    """The count of an earlier prompt that this one extends, plus the words added since, or 0.

    Only prompts that end alike are compared. A template may show the tools only when the user
    spoke last, and the model's reasoning only until the user speaks again.
    """
    last_role = messages[-1].role
    for position in range(len(messages) - 1, 0, -1):
        if last_role == "tool" and messages[position].role == "user":
            break
        earlier = own_native(messages[position], author).get("prompt")
        ends_alike = messages[position - 1].role == last_role
        if earlier and ends_alike and earlier["digest"] == digests[position]:
            return int(earlier["tokens"]) + _count_words(_texts_always_shown(messages[position:]))
    return 0


def _texts_always_shown(messages: Iterable[Message]) -> list[str]:
    """The texts that every template shows. Some leave out a reply's text, or its calls."""
    return [message.text for message in messages if message.role != "assistant"]


def _count_words(texts: Iterable[str]) -> int:
    return sum(len(_WORD.findall(text)) for text in texts)


def _prefix_digests(request: ChatRequest) -> list[str]:
    """Identify the prompt as far as each message: item n covers the first n messages."""
    tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
    running = hashlib.sha256(to_json([request.system, tools]))
    digests = [running.hexdigest()[:16]]
    for message in request.messages:
        calls = [(call.name, call.args) for call in message.calls]
        running.update(to_json([message.role, message.text, calls]))
        digests.append(running.hexdigest()[:16])
    return digests
