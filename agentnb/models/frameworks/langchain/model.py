"""Asking a chat model of LangChain."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

from langchain_core import exceptions
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.language_models import BaseChatModel, fake_chat_models
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from pydantic import BaseModel, ValidationError

from agentnb.models.frameworks.failures import agents_doing, as_model_error
from agentnb.models.frameworks.langchain import messages, runnables
from agentnb.models.frameworks.langchain.runnables import AnyRunnable
from agentnb.models.frameworks.model import Answer, FrameworkModel, Question, Source
from agentnb.models.frameworks.settings import fields_of
from agentnb.models.http.failures import ReportedError
from agentnb.models.http.vendors import OPENROUTER
from agentnb.models.served.prices import Bill, price_terms, token_counts
from agentnb.models.served.reader import nested
from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.openai_format import read_call
from agentnb.records.errors import ModelError
from agentnb.records.messages import Call

# LangChain's test doubles cannot bind tools, and need not: they play their script.
_FAKES = (
    fake_chat_models.FakeChatModel,
    fake_chat_models.FakeListChatModel,
    fake_chat_models.FakeMessagesListChatModel,
    fake_chat_models.GenericFakeChatModel,
    fake_chat_models.ParrotFakeChatModel,
)
# Each provider's package has its own names for these.
_NAMES = ("model_name", "model", "model_id", "deployment_name")
_ADDRESSES = (
    "root_async_client.base_url",
    "_async_client.base_url",
    "client.meta.endpoint_url",
    "base_url",
)
_FINISH_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
# The HTTP status that each of LangChain's own errors stands for.
_STATUSES = {
    exceptions.ModelAuthenticationError: 401,
    exceptions.ModelPermissionDeniedError: 403,
    exceptions.ModelInvalidRequestError: 400,
    exceptions.ModelNotFoundError: 404,
    exceptions.ModelRateLimitError: 429,
}
_NETWORK_ERRORS = (
    exceptions.ModelConnectionError,
    exceptions.ModelTimeoutError,
    exceptions.IncompleteStreamError,
)


class LangChainModel(FrameworkModel):
    """A chat model of LangChain, with its bindings, retries and fallbacks."""

    _framework = "LangChain"

    def __init__(self, model: AnyRunnable) -> None:
        runnable = runnables.resolved(model)
        self._chat_models = list(runnables.chat_models(runnable))
        super().__init__(runnable, [_source(*each) for each in self._chat_models])

    def _settings(self) -> object:
        return [_settings(*each) for each in self._chat_models]

    async def _ask(self, question: Question) -> Answer:
        if question.tools:
            runnable = runnables.with_tools(self.wrapped, partial(_bind, question.tools))
        else:
            runnable = runnables.without_tool_settings(self.wrapped)
        listener = _Listener(question.on_text)
        reply = await runnable.ainvoke(list(messages.history(question)), {"callbacks": [listener]})
        if not isinstance(reply, AIMessage):  # ParrotFakeChatModel hands back what it was sent
            reply = AIMessage(reply.content)
        parts = messages.parts_in(reply, listener.calls() or messages.calls_in(reply))
        metadata = reply.response_metadata
        is_openrouter = any(source.address == OPENROUTER.base_url for source in self._sources)
        stated_cost = nested(metadata, "token_usage", "cost") if is_openrouter else None
        return Answer(
            parts,
            _finish_reason(reply),
            _bill(reply),
            messages.extras_in(reply, parts),
            model_name=str(metadata.get("model_name") or ""),
            cost=stated_cost if isinstance(stated_cost, int | float) else None,
            token_limit=_token_limit(*self._chat_models[0]),
            was_streamed=listener.has_heard,
        )

    def _model_error(self, error: Exception) -> ModelError | None:
        if isinstance(error, exceptions.ContextOverflowError):
            return agents_doing(error, "context_length")
        if isinstance(error, exceptions.ModelRefusalError):
            return agents_doing(error, "refusal")
        if model_error := as_model_error(error):
            return model_error
        if isinstance(error, _NETWORK_ERRORS):
            return ModelError(str(error), kind="network", retryable=True)
        if isinstance(error, exceptions.ModelError):
            status = next((code for cls, code in _STATUSES.items() if isinstance(error, cls)), None)
            return ReportedError(str(error), status)
        match error:
            case ValidationError(title="AIMessage"):  # as for arguments that are a JSON list
                return agents_doing(error, "malformed")
            # The errors that come under status 200, on each of OpenAI's protocols.
            case ValueError(args=[{"message": _} as body]):
                return ReportedError(body)
            case ValueError(args=[BaseModel() as body]):
                return ReportedError(body.model_dump())
        return None


class _Listener(AsyncCallbackHandler):
    """Hears the pieces of a reply, from a model that was made with `streaming=True`."""

    run_inline = True
    raise_error = True

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self._on_text = on_text
        self.has_heard = False
        self._chunks_with_calls: list[AIMessageChunk] = []

    async def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Forget an attempt that failed."""
        self.has_heard = False
        self._chunks_with_calls.clear()

    async def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        message = getattr(chunk, "message", None)
        if not isinstance(message, AIMessageChunk):
            return
        self.has_heard = True
        if message.tool_call_chunks:
            self._chunks_with_calls.append(message)
        if self._on_text:
            self._on_text(str(message.text))

    def calls(self) -> list[Call]:
        """The streamed calls as the model wrote them. LangChain would complete broken JSON."""
        if not self._chunks_with_calls:
            return []
        joined = add_ai_message_chunks(*self._chunks_with_calls)
        return [
            read_call(each["name"], each["args"], each["id"]) for each in joined.tool_call_chunks
        ]


def _bind(tools: list[dict[str, Any]], model: BaseChatModel) -> AnyRunnable:
    declared = [{"type": "function", "function": tool} for tool in tools]
    try:
        return model.bind_tools(json.loads(to_json(declared)))  # a copy, which LangChain may edit
    except NotImplementedError:
        if isinstance(model, _FAKES):
            return model
        raise TypeError(
            f"{type(model).__name__} has no bind_tools, so it cannot be told about the agent's "
            "tools. Use a chat model that supports tool calling."
        ) from None


def _source(model: BaseChatModel, bound: Mapping[str, Any]) -> Source:
    names = [bound.get("model"), *(getattr(model, field, None) for field in _NAMES)]
    name = next((each for each in names if each and isinstance(each, str)), type(model).__name__)
    addresses = (_attribute_at(model, path) for path in _ADDRESSES)
    return Source(name, str(next(filter(None, addresses), "")))


def _attribute_at(value: object, path: str) -> object:
    return reduce(lambda found, name: getattr(found, name, None), path.split("."), value)


def _settings(model: BaseChatModel, bound: Mapping[str, Any]) -> dict[str, Any]:
    settings = {**model._identifying_params, **(fields_of(model) or {}), **bound}  # noqa: SLF001
    if isinstance(model, _FAKES):
        # Only the script counts: not how far it has come, or the ids that its messages are given.
        settings = {"script": list(map(_line_of_script, getattr(model, "responses", ())))}
    return {"class": type(model).__name__, **settings}


def _line_of_script(reply: object) -> object:
    return [reply.content, reply.tool_calls] if isinstance(reply, AIMessage) else reply


def _token_limit(model: BaseChatModel, bound: Mapping[str, Any]) -> object:
    limit = bound.get("max_output_tokens") or bound.get("max_tokens")
    return limit or getattr(model, "max_tokens", None)


def _finish_reason(reply: AIMessage) -> str | None:
    blocks = [block for block in reply.content if isinstance(block, dict)]
    if reply.additional_kwargs.get("refusal") or any("refusal" in block for block in blocks):
        return "refusal"
    metadata = reply.response_metadata
    reasons = [
        nested(metadata, "incomplete_details", "reason"),
        *map(metadata.get, _FINISH_REASONS),
    ]
    reason = next(filter(None, reasons), None)
    # LangChain joins a stream's texts, so a reason that was sent twice arrives as "stopstop".
    return re.sub(r"^(.+?)\1+$", r"\1", str(reason)) if reason else None


def _bill(reply: AIMessage) -> Bill:
    usage: Mapping[str, Any] = reply.usage_metadata or {}
    if not usage:
        return Bill({})
    details = usage.get("input_token_details") or {}
    tier = reply.response_metadata.get("service_tier")

    def detail(name: str) -> int:
        return details.get(name) or details.get(f"{tier}_{name}") or 0

    # Anthropic's package counts writes to the cache either in all, or by how long they stay.
    written_for_an_hour = detail("ephemeral_1h_input_tokens")
    written = detail("cache_creation") or detail("ephemeral_5m_input_tokens") + written_for_an_hour
    tokens = token_counts(
        input_tokens=usage["input_tokens"],
        # Gemini bills thinking as output, but counts it only in the total.
        output_tokens=max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"]),
        cache_read_tokens=detail("cache_read") or None,
        cache_write_tokens=written or None,
        cache_write_1h_tokens=written_for_an_hour or None,
    )
    return Bill(tokens, price_terms(service_tier=tier))
