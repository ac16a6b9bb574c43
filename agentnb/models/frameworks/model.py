"""What the adapters for other frameworks' models share."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from agentnb.engine.sampling import note_request
from agentnb.models.frameworks import connections
from agentnb.models.frameworks.failures import as_model_error
from agentnb.models.frameworks.history import Exchange, ExchangeWriter
from agentnb.models.frameworks.settings import bare_address, plain_settings
from agentnb.models.http.live_text import LiveText
from agentnb.models.http.masking import masked_error, masked_reply
from agentnb.models.served import ollama, prices
from agentnb.models.served.finish_reasons import cut_off_of, is_empty
from agentnb.models.served.prices import Bill
from agentnb.models.served.reader import reply_of
from agentnb.models.wire.history import Part, layout_of
from agentnb.models.wire.tools import WireTools
from agentnb.records.errors import ModelError
from agentnb.records.messages import Message, Usage
from agentnb.records.model import ChatRequest
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in

_VARIABLE_NAME = re.compile("[A-Z_]+_(KEY|TOKEN)")  # LangChain notes where a key would be read from


class Source(NamedTuple):
    """One model that may answer. An object with fallbacks has several."""

    name: str
    address: str  # its server's base URL, or "" if that is not known


class Question(NamedTuple):
    """A request, with names, ids and schemas that every provider accepts."""

    system: str | None
    exchanges: Sequence[Exchange]
    tools: list[dict[str, Any]]  # each has a name, a description and parameters
    on_text: Callable[[str], None] | None


@dataclass(frozen=True, slots=True)
class Answer:
    """What a framework's model replied.

    Attributes:
        parts: Its texts, calls and reasoning, in order.
        finish_reason: Why it ended, in the provider's word or the framework's.
        bill: The tokens that it used.
        extras: What the framework needs to see again, besides the parts' own fields.
        model_name: The model that wrote it, as the server names it.
        cost: The price, if the server stated one.
        token_limit: The most output tokens that the request allowed, if that is known.
        was_streamed: Whether it came in pieces.
    """

    parts: Sequence[Part]
    finish_reason: str | None
    bill: Bill
    extras: dict[str, Any] = field(default_factory=dict)
    model_name: str = ""
    cost: float | None = None
    token_limit: object = None
    was_streamed: bool = False


class FrameworkModel(ABC):
    """Another framework's model. Each framework has a subclass, which asks it.

    Attributes:
        wrapped: The framework's object.
        name: The model's name, or the first one's if there are fallbacks.
    """

    _framework: ClassVar[str]

    def __init__(self, wrapped: Any, sources: Sequence[Source]) -> None:
        self.wrapped = wrapped
        self._sources = [Source(name, bare_address(address)) for name, address in sources]
        self.name: str = self._sources[0].name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return connections.reduce_without_connections(type(self), self._arguments())

    @property
    def secrets(self) -> tuple[str, ...]:
        """The keys that the object and its clients hold."""
        return self._redactor.secrets

    @property
    def identity(self) -> str:
        """The names, addresses and settings: the same in every process, and with no key."""
        settings = self._redactor.mask(plain_settings(self._settings()))
        return f"{self._author} {json.dumps(settings, sort_keys=True)}"

    @property
    def has_price(self) -> bool:
        """Whether the price list has each model that may answer, at its address."""
        return all(prices.has_price(*source) for source in self._sources)

    async def complete(self, request: ChatRequest) -> Message:
        """Ask the framework's model, and return its reply.

        Raises:
            ModelError: If the server cannot be reached, fails or refuses.
        """
        note_request()
        tools = WireTools(request.tools)
        declared = tools.declared("parameters")
        is_claude = any("claude" in source.name.lower() for source in self._sources)
        writer = ExchangeWriter(tools, self._author, [declared, request.system], is_claude)
        exchanges = writer.write(request.messages)
        text = LiveText(self._redactor, request.on_text)
        on_text = text.write if request.on_text else None
        connections.share_between_loops(self._arguments())
        try:
            answer = await self._ask(Question(request.system or None, exchanges, declared, on_text))
            text.finish()
            reply = self._reply(answer, request, tools, writer.signature())
        except Exception as error:
            failure = self._failure(error)
        else:
            if request.on_text and reply.text and not text.shown:
                request.on_text(reply.text)
            return reply
        raise failure  # out here, so that it is not chained to an error that shows a key

    @abstractmethod
    async def _ask(self, question: Question) -> Answer:
        """Put a question in the framework's form, and read its answer."""

    @abstractmethod
    def _settings(self) -> object:
        """Whatever decides the answers, besides the sources. Keys in it are left out later."""

    def _arguments(self) -> tuple[Any, ...]:
        """What makes this adapter again."""
        return (self.wrapped,)

    def _model_error(self, error: Exception) -> ModelError | None:
        """Classify a failure of the provider. Any other error, such as a bug, gives None."""
        return as_model_error(error)

    @cached_property
    def _redactor(self) -> Redactor:
        found = [key for argument in self._arguments() for key in keys_in(argument)]
        return Redactor(key for key in found if not _VARIABLE_NAME.fullmatch(key))

    @cached_property
    def _author(self) -> str:
        """Marks the `native` data of this model's replies, which no other model can read."""
        places = [f"{name} at {address}" if address else name for name, address in self._sources]
        return str(self._redactor.mask(f"{' or '.join(places)} through {self._framework}"))

    def _failure(self, error: Exception) -> Exception:
        if model_error := self._model_error(error):
            return masked_error(model_error, self._redactor, self._author)
        return self._redactor.mask_exception(error)

    def _reply(
        self, answer: Answer, request: ChatRequest, tools: WireTools, signature: dict[str, str]
    ) -> Message:
        has_server = any(source.address for source in self._sources)
        if answer.was_streamed and has_server and not answer.finish_reason:
            raise ModelError(
                "The stream ended before the reply did.", kind="network", retryable=True
            )
        whole = reply_of(answer.parts, _native(answer, signature))
        usage = self._usage(answer)
        reply = replace(whole, calls=[tools.from_wire(call) for call in whole.calls], usage=usage)
        if cut_off := _cut_off(reply, answer, request):
            reply = Message("assistant", reply.text, usage=usage, cut_off=cut_off)
        if all(urlsplit(source.address).port == ollama.PORT for source in self._sources):
            reply = ollama.check_prompt_was_whole(reply, request, self._author)
        native = {"author": self._author, **reply.native} if reply.native else None
        return masked_reply(replace(reply, native=native), self._redactor)

    def _usage(self, answer: Answer) -> Usage:
        tokens = answer.bill.tokens
        if not any(tokens.values()):  # the frameworks give 0 where the server gave no count
            return Usage(cost=answer.cost)
        cost = answer.cost
        source = self._source_of(answer)
        if cost is None and source:
            cost = prices.cost(*source, answer.bill)
        return Usage(tokens.get("input_tokens"), tokens.get("output_tokens"), cost)

    def _source_of(self, answer: Answer) -> Source | None:
        """Which model answered, or None if that cannot be told. A server may add a date to it."""
        if len(self._sources) == 1:
            return self._sources[0]
        named = [source for source in self._sources if answer.model_name.startswith(source.name)]
        longest = max((len(source.name) for source in named), default=0)
        best = {source for source in named if len(source.name) == longest}
        return best.pop() if len(best) == 1 else None


def _native(answer: Answer, signature: dict[str, str]) -> dict[str, Any] | None:
    if not (answer.extras or any(part.fields for part in answer.parts)):
        return None
    return {"layout": layout_of(answer.parts), "extras": answer.extras, **signature}


def _cut_off(reply: Message, answer: Answer, request: ChatRequest) -> str | None:
    # On the Responses protocol, llama.cpp and Ollama say "completed" even at the limit.
    limit = answer.token_limit
    output_tokens = answer.bill.tokens.get("output_tokens", 0)
    if answer.finish_reason == "completed" and isinstance(limit, int) and limit <= output_tokens:
        return "max_output_tokens"
    if cut_off := cut_off_of(reply, answer.finish_reason or "stop"):
        return cut_off
    has_reasoning = any(part.is_reasoning for part in answer.parts)
    judged = reply if has_reasoning else replace(reply, native=None)
    return "empty" if is_empty(judged, request.messages) else None
