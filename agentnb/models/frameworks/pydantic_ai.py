"""A model of Pydantic AI."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import direct, exceptions, messages
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.tools import ToolDefinition

from agentnb.models.frameworks.failures import agents_doing, as_model_error
from agentnb.models.frameworks.history import Reply, SentCall, SentPart
from agentnb.models.frameworks.loaded import loaded_classes
from agentnb.models.frameworks.model import Answer, FrameworkModel, Question, Source
from agentnb.models.frameworks.settings import fields_of
from agentnb.models.served.finish_reasons import is_unfinished
from agentnb.models.served.prices import Bill, price_terms, token_counts
from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.history import Part
from agentnb.models.wire.openai_format import read_call
from agentnb.records.errors import ModelError

_PART: TypeAdapter[messages.ModelResponsePart] = TypeAdapter(messages.ModelResponsePart)
_IN_OUR_RECORDS = {"content", "tool_name", "args", "tool_call_id", "part_kind"}
_WHO_ANSWERED = ("model_name", "provider_name", "provider_url", "canonical_system")
# Errors that came of what the model read or wrote, with the `cut_off` of each.
_CUT_OFFS = {
    exceptions.ModelContextWindowExceededError: "context_length",
    exceptions.ContentFilterError: "content_filter",
    exceptions.OutputTokenLimitExceeded: "length",
}


class PydanticAIModel(FrameworkModel):
    """Any `Model` of Pydantic AI, with its wrappers and fallbacks."""

    _framework = "Pydantic AI"

    def __init__(self, model: Model) -> None:
        super().__init__(model, list(_sources(model)))

    def _settings(self) -> object:
        return _settings(self.wrapped)

    async def _ask(self, question: Question) -> Answer:
        history = list(_history(question))
        parameters = ModelRequestParameters(function_tools=list(map(_tool, question.tools)))
        if not _should_stream(self.wrapped, is_heard=question.on_text is not None):
            response = await direct.model_request(
                self.wrapped, history, model_request_parameters=parameters
            )
            return self._answer(response)
        async with direct.model_request_stream(
            self.wrapped, history, model_request_parameters=parameters
        ) as stream:
            async for event in stream:
                if question.on_text:
                    question.on_text(_text_in(event))
        response = stream.get()
        if _reason_is_a_guess(self.wrapped, response):
            response = replace(response, finish_reason=None)
        return replace(self._answer(response), was_streamed=True)

    def _answer(self, response: messages.ModelResponse) -> Answer:
        usage = response.usage
        details = response.provider_details or {}
        tokens = token_counts(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens or None,
            cache_write_tokens=usage.cache_write_tokens or None,
            cache_write_1h_tokens=usage.cache_write_1h_tokens or None,
        )
        parts = list(map(_read_part, response.parts))
        extras = {}
        if any(part.fields for part in parts):
            extras = {name: getattr(response, name) for name in _WHO_ANSWERED}
        return Answer(
            parts,
            _finish_reason(response),
            Bill(tokens, price_terms(service_tier=details.get("service_tier"))),
            extras,
            model_name=response.model_name or "",
            cost=None if usage.cost is None else float(usage.cost),
            token_limit=(self.wrapped.settings or {}).get("max_tokens"),
        )

    def _model_error(self, error: Exception) -> ModelError | None:
        if isinstance(error, exceptions.FallbackExceptionGroup):
            # The agent is to blame only if it is for the failure of every model.
            failures = [
                self._model_error(each) or ModelError(str(each)) for each in error.exceptions
            ]
            return next((each for each in failures if not each.cut_off), failures[0])
        for cls, cut_off in _CUT_OFFS.items():
            if isinstance(error, cls):
                return agents_doing(error, cut_off)
        if model_error := as_model_error(error):
            return model_error
        if isinstance(error, exceptions.ModelConnectionError | exceptions.ModelRequestTimeout):
            return ModelError(str(error), kind="network", retryable=True)
        if isinstance(error, exceptions.ModelRequestRejectedError):
            return ModelError(str(error), kind="bad_request")
        if isinstance(error, exceptions.ModelAPIError | exceptions.UnexpectedModelBehavior):
            return ModelError(str(error))
        return None


def _sources(model: Model) -> Iterator[Source]:
    if isinstance(model, WrapperModel):
        yield from _sources(model.wrapped)
    elif isinstance(model, FallbackModel):
        for each in model.models:
            yield from _sources(each)
    else:
        yield Source(model.model_name, model.base_url or "")


def _settings(model: Model) -> dict[str, Any]:
    settings = {"class": type(model).__name__, **(model.settings or {})}
    if isinstance(model, WrapperModel):
        return settings | {"wraps": _settings(model.wrapped)}
    if isinstance(model, FallbackModel):
        return settings | {"models": list(map(_settings, model.models))}
    if isinstance(model, FunctionModel | TestModel):  # their fields are their script
        return settings | dict(fields_of(model) or {})
    return settings


def _should_stream(model: Model, is_heard: bool) -> bool:
    """Stream for a listener, unless that could change the answer.

    It could for a wrapper, for fallbacks, and for a class that has only `request` of its own.
    """
    if isinstance(model, FunctionModel):
        return model.function is None
    if isinstance(model, WrapperModel | FallbackModel):
        return False
    nearest = next(cls for cls in type(model).__mro__ if "request" in vars(cls))
    return is_heard and "request_stream" in vars(nearest)


def _reason_is_a_guess(model: Model, response: messages.ModelResponse) -> bool:
    """Pydantic AI says "stop" for a stream of Chat Completions that broke off with no reason."""
    is_chat = isinstance(model, loaded_classes("pydantic_ai.models.openai.OpenAIChatModel"))
    return is_chat and not {"finish_reason", "refusal"} & set(response.provider_details or ())


def _text_in(event: messages.ModelResponseStreamEvent) -> str:
    match event:
        case messages.PartStartEvent(part=messages.TextPart(content=text)):
            return text
        case messages.PartDeltaEvent(delta=messages.TextPartDelta(content_delta=text)):
            return text
    return ""


def _tool(declared: dict[str, Any]) -> ToolDefinition:
    return ToolDefinition(
        name=declared["name"],
        description=declared["description"],
        parameters_json_schema=json.loads(to_json(declared["parameters"])),  # a copy, to edit
    )


def _history(question: Question) -> Iterator[messages.ModelMessage]:
    for exchange in question.exchanges:
        if isinstance(exchange, str):
            prompt = messages.UserPromptPart(exchange)
            yield messages.ModelRequest([prompt], instructions=question.system)
            continue
        yield _response(exchange)
        if results := list(map(_result, exchange.calls)):
            yield messages.ModelRequest(results, instructions=question.system)


def _response(reply: Reply) -> messages.ModelResponse:
    return messages.ModelResponse(list(map(_written_part, reply.parts)), **reply.extras)


def _result(call: SentCall) -> messages.ToolReturnPart:
    outcome: Any = "failed" if call.failed else "success"
    return messages.ToolReturnPart(call.name, call.result, call.id, outcome=outcome)


def _written_part(part: SentPart) -> messages.ModelResponsePart:
    content = part.content
    written = dict(part.fields)
    if isinstance(content, SentCall):
        written["part_kind"] = "tool-call"
        written |= {"tool_name": content.name, "args": content.args, "tool_call_id": content.id}
    elif content is not None:
        written |= {"part_kind": "text", "content": content}
    return _PART.validate_json(to_json(written))


def _read_part(part: messages.ModelResponsePart) -> Part:
    fields = _PART.dump_python(part, mode="json", exclude_none=True)
    if not isinstance(part, messages.TextPart | messages.ToolCallPart):
        return Part(fields, None)  # thinking, or the work of a provider's own tool
    fields = {name: value for name, value in fields.items() if name not in _IN_OUR_RECORDS}
    if isinstance(part, messages.TextPart):
        return Part(fields, part.content)
    return Part(fields, read_call(part.tool_name, part.args, part.tool_call_id))


def _finish_reason(response: messages.ModelResponse) -> str | None:
    """The provider's own word where it says more than Pydantic AI's."""
    details = response.provider_details or {}
    own_word = details.get("finish_reason")
    if details.get("refusal"):
        return "refusal"
    if own_word == "completed" or is_unfinished(own_word):
        return own_word
    if response.state != "complete":
        return "incomplete"
    return response.finish_reason or own_word
