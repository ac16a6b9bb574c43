"""Histories as LangChain's messages, and its replies as parts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from agentnb.models.frameworks.history import Reply, SentCall
from agentnb.models.frameworks.model import Question
from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.history import Part
from agentnb.models.wire.openai_format import read_call
from agentnb.records.messages import Call

# Some providers repeat a call as a block of the content, where its place among the others matters.
_CALL_BLOCKS = ("tool_use", "function_call", "tool_call", "invalid_tool_call", "tool_call_chunk")
_ARGUMENT_FIELDS = ("input", "args", "arguments")
_NOT_SENT_BACK = ("tool_calls", "function_call", "refusal", "parsed")  # of `additional_kwargs`
_HOW_TO_READ_BLOCKS = ("model_provider", "output_version")  # of `response_metadata`


def history(question: Question) -> Iterator[BaseMessage]:
    """The messages of a request."""
    if question.system:
        yield SystemMessage(question.system)
    for exchange in question.exchanges:
        if isinstance(exchange, str):
            yield HumanMessage(exchange)
            continue
        yield _written_reply(exchange)
        for call in exchange.calls:
            status = "error" if call.failed else "success"
            yield ToolMessage(call.result, tool_call_id=call.id, name=call.name, status=status)


def calls_in(message: AIMessage) -> list[Call]:
    """A reply's calls. LangChain keeps those that it could not parse apart, so they come last."""
    given: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    return [read_call(call["name"], call["args"], call["id"]) for call in given]


def parts_in(message: AIMessage, calls: Sequence[Call]) -> list[Part]:
    """A reply's texts, calls and other blocks, in their order."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    remaining = list(calls)
    parts = []
    for block in json.loads(to_json(blocks)):
        if isinstance(block, str):
            parts.append(Part({}, block))
        elif block.get("type") in ("text", "refusal"):
            text = block.pop(block["type"], "")
            parts.append(Part(block, text))
        elif block.get("type") not in _CALL_BLOCKS:
            parts.append(Part(block, None))
        elif call := _take_call(remaining, block.get(_id_field(block)) or ""):
            parts.append(Part(_without_arguments(block), call))
    return parts + [Part({}, call) for call in remaining]


def extras_in(message: AIMessage, parts: Sequence[Part]) -> dict[str, Any]:
    """What goes back with a reply, such as Gemini's signatures and DeepSeek's reasoning."""
    additional = {
        name: value
        for name, value in message.additional_kwargs.items()
        if value and name not in _NOT_SENT_BACK
    }
    if not (additional or any(part.fields for part in parts)):
        return {}
    metadata = message.response_metadata
    return {
        "additional_kwargs": json.loads(to_json(additional)),
        "response_metadata": {key: metadata[key] for key in _HOW_TO_READ_BLOCKS if key in metadata},
    }


def _take_call(calls: list[Call], id: str) -> Call | None:
    for position, call in enumerate(calls):
        if call.id == id:
            return calls.pop(position)
    return None


def _id_field(block: Mapping[str, Any]) -> str:
    return "call_id" if "call_id" in block else "id"


def _without_arguments(block: dict[str, Any]) -> dict[str, Any]:
    """A call's block, with None for its arguments. The history has those, perhaps edited."""
    block.pop("partial_json", None)
    if block["type"] in ("invalid_tool_call", "tool_call_chunk"):  # it goes back as a valid one
        block["type"] = "tool_call"
    return {name: None if name in _ARGUMENT_FIELDS else value for name, value in block.items()}


def _written_reply(reply: Reply) -> AIMessage:
    content: Any
    if any(part.fields for part in reply.parts):
        content = list(_blocks(reply))
    else:
        content = "".join(part.content for part in reply.parts if isinstance(part.content, str))
    calls = [{"name": call.name, "args": call.args, "id": call.id} for call in reply.calls]
    fields = {"content": content, "tool_calls": calls, **reply.extras}
    return AIMessage(**json.loads(to_json(fields)))  # plain copies, which LangChain may edit


def _blocks(reply: Reply) -> Iterator[Mapping[str, Any]]:
    for fields, content in reply.parts:
        if content is None:
            yield fields
        elif isinstance(content, str):
            if content:
                yield {**fields, "type": "text", "text": content}
        elif fields:
            yield _call_block(fields, content)


def _call_block(fields: Mapping[str, Any], call: SentCall) -> dict[str, Any]:
    forms = {"input": call.args, "args": call.args, "arguments": to_json(call.args).decode()}
    arguments = {name: form for name, form in forms.items() if name in fields}
    return {**fields, **arguments, "name": call.name, _id_field(fields): call.id}
