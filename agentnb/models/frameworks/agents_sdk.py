"""A model of the OpenAI Agents SDK."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import agents
from openai.types.chat import ChatCompletion

from agentnb.models.frameworks.failures import as_model_error
from agentnb.models.frameworks.history import SentCall, SentPart
from agentnb.models.frameworks.model import Answer, FrameworkModel, Question, Source
from agentnb.models.http.failures import ReportedError
from agentnb.models.served.prices import Bill, token_counts
from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.history import Part
from agentnb.models.wire.openai_format import read_call
from agentnb.records.errors import ModelError

_KEPT_FIELDS = ("id", "phase", "provider_data")  # of a text or a call
# The SDK raises for some unfinished replies, and gives the reason only in its message.
_REASON_IN_ERROR = re.compile(r"(?:finish_reason|IncompleteDetails\(reason)='(\w+)'")
_CODE_IN_ERROR = re.compile(r"""\bcode['"]?[=:] ?['"]?(\w+)""")


class AgentsSDKModel(FrameworkModel):
    """A model of the OpenAI Agents SDK, with settings.

    The SDK keeps settings such as the temperature on its agent, and not on its model. Without any,
    give the SDK's model to `Agent` as it is. Nothing is traced.

    Args:
        model: Such as an `OpenAIResponsesModel` or an `OpenAIChatCompletionsModel`.
        settings: An `agents.ModelSettings`, which is laid over the SDK's defaults for the model.
    """

    _framework = "the Agents SDK"

    def __init__(self, model: agents.Model, settings: agents.ModelSettings | None = None) -> None:
        if not (
            isinstance(model, agents.Model) and isinstance(settings, agents.ModelSettings | None)
        ):
            raise TypeError(
                "AgentsSDKModel takes an agents.Model and an agents.ModelSettings, not a "
                f"{type(model).__name__} and a {type(settings).__name__}."
            )
        name = getattr(model, "model", type(model).__name__)
        address = getattr(getattr(model, "_client", model), "base_url", None)
        super().__init__(model, [Source(str(name), str(address or ""))])
        defaults = model.get_default_model_settings() or agents.ModelSettings()
        self._model_settings = defaults.resolve(settings)

    def _arguments(self) -> tuple[Any, ...]:
        return self.wrapped, self._model_settings

    def _settings(self) -> object:
        return {"class": type(self.wrapped).__name__, "settings": self._model_settings}

    async def _ask(self, question: Question) -> Answer:
        completions: list[ChatCompletion] = []
        try:
            response = await _keeping_completions(self.wrapped, completions).get_response(
                system_instructions=question.system,
                input=json.loads(to_json(list(_items(question)))),
                model_settings=self._model_settings,
                tools=list(map(_tool, question.tools)),
                output_schema=None,
                handoffs=[],
                tracing=agents.ModelTracing.DISABLED,
                previous_response_id=None,
                conversation_id=None,
                prompt=None,
            )
        except agents.ModelBehaviorError as error:
            reason = _REASON_IN_ERROR.search(str(error))
            if reason is None:
                raise
            return Answer([], reason[1], _bill(getattr(error, "_terminal_usage", None)))
        items = [item.model_dump(mode="json", exclude_none=True) for item in response.output]
        return Answer(
            list(map(_read_part, items)),
            _finish_reason(items, completions),
            _bill(response.usage),
            token_limit=self._model_settings.max_tokens,
        )

    def _model_error(self, error: Exception) -> ModelError | None:
        if isinstance(error, agents.ModelBehaviorError):  # an error that came under status 200
            code = _CODE_IN_ERROR.search(str(error))
            return ReportedError({"message": str(error), "code": code[1] if code else None})
        return as_model_error(error)


def _keeping_completions(model: agents.Model, completions: list[ChatCompletion]) -> Any:
    """A copy of a Chat Completions model that adds what its server sends to `completions`.

    The SDK drops the finish reason, without which half an answer would pass for a whole one.
    """
    if not isinstance(model, agents.OpenAIChatCompletionsModel):
        return model

    async def fetch(*args: Any, **kwargs: Any) -> Any:
        completion = await model._fetch_response(*args, **kwargs)  # noqa: SLF001
        completions.append(completion)
        return completion

    watched = copy.copy(model)
    vars(watched)["_fetch_response"] = fetch
    return watched


def _tool(declared: dict[str, Any]) -> agents.FunctionTool:
    return agents.FunctionTool(
        name=declared["name"],
        description=declared["description"],
        params_json_schema=json.loads(to_json(declared["parameters"])),  # a copy, to edit
        on_invoke_tool=_never_invoked,
        strict_json_schema=False,
    )


async def _never_invoked(context: object, arguments: str) -> NoReturn:
    raise RuntimeError("A model is only told about its tools. The agent runs them.")


def _items(question: Question) -> Iterator[dict[str, Any]]:
    for exchange in question.exchanges:
        if isinstance(exchange, str):
            yield {"role": "user", "content": exchange}
            continue
        yield from map(_written_item, exchange.parts)
        for call in exchange.calls:
            yield {"type": "function_call_output", "call_id": call.id, "output": call.result}


def _written_item(part: SentPart) -> dict[str, Any]:
    fields, content = part
    if content is None:
        return dict(fields)
    if isinstance(content, SentCall):
        call = {"call_id": content.id, "name": content.name}
        arguments = to_json(content.args).decode()
        return {"type": "function_call", **fields, **call, "arguments": arguments}
    text = {"type": "output_text", "text": content, "annotations": []}
    return {
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [text],
        **fields,
    }


def _read_part(item: dict[str, Any]) -> Part:
    fields = {name: item[name] for name in _KEPT_FIELDS if name in item}
    match item["type"]:
        case "message":
            texts = [piece.get("text") or piece.get("refusal", "") for piece in item["content"]]
            return Part(fields, "".join(texts))
        case "function_call":
            call = read_call(item.get("name"), item.get("arguments"), item.get("call_id"))
            return Part(fields, call)
    return Part({name: value for name, value in item.items() if name != "status"}, None)


def _finish_reason(items: list[dict[str, Any]], completions: list[ChatCompletion]) -> str | None:
    reason: str | None = completions[-1].choices[0].finish_reason if completions else "completed"
    pieces = [piece for item in items if item["type"] == "message" for piece in item["content"]]
    if reason != "content_filter" and any(piece.get("refusal") for piece in pieces):
        return "refusal"
    if any(item.get("status") == "incomplete" for item in items):
        return "incomplete"
    return reason


def _bill(usage: agents.Usage | None) -> Bill:
    if usage is None:
        return Bill({})
    details = usage.input_tokens_details
    tokens = token_counts(
        input_tokens=usage.input_tokens,
        # Gemini bills thinking as output, but counts it only in the total.
        output_tokens=max(usage.output_tokens, usage.total_tokens - usage.input_tokens),
        cache_read_tokens=details.cached_tokens or None,
        cache_write_tokens=details.cache_write_tokens or None,
    )
    return Bill(tokens)
