"""A model behind OpenAI's Responses protocol, and how its history is written."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agentnb.core.records import Call, ChatRequest, Message
from agentnb.models.http.vendors import OPENAI
from agentnb.models.openai_responses.reply import ResponsesReader
from agentnb.models.served import Prepared, ServedModel
from agentnb.models.wire.history import exchanges, own_native, parts
from agentnb.models.wire.identifiers import CallIds
from agentnb.models.wire.tools import WireTools


class OpenAIResponses(ServedModel):
    """A model on OpenAI, or on any server at `base_url` that speaks Responses.

    Keywords that are not options, such as `reasoning`, are sent in the body of each request.
    """

    _home = OPENAI
    _path = "/responses"

    def _prepare(
        self, request: ChatRequest, tools: WireTools, settings: dict[str, Any]
    ) -> Prepared:
        settings.setdefault("max_output_tokens", settings.pop("max_tokens", None))
        # Strict is the default here, and would make every optional parameter required.
        declared = [
            {"type": "function", "strict": False, **each} for each in tools.declared("parameters")
        ]
        fields = {
            "instructions": request.system or None,
            "input": list(self._items(request.messages, tools)),
            "tools": declared or None,
            "store": False,  # the history is the only truth, and it forks
        }
        return fields | settings, ResponsesReader

    def _items(self, messages: Iterable[Message], tools: WireTools) -> Iterator[Mapping[str, Any]]:
        ids = CallIds()
        for message, results in exchanges(messages):
            if message.role == "user":
                yield {"role": "user", "content": message.text}
                continue
            asked = []
            for fields, content in parts(message, own_native(message, self._author).get("layout")):
                if isinstance(content, Call):
                    asked.append(id := ids.assign(content.id, trusted=bool(fields)))
                    function = tools.function(content)
                    yield {"type": "function_call", **fields, "call_id": id, **function}
                else:
                    yield fields if content is None else _said(content, fields)
            for id, result in zip(asked, results, strict=True):
                yield {"type": "function_call_output", "call_id": id, "output": result.text}


def _said(text: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    item = {"type": "message", "role": "assistant", "content": text, **fields}
    if "id" in fields:  # an output item goes back in the form that it came in
        item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
        item["status"] = "completed"
    return item
