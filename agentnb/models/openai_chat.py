"""A model behind an OpenAI-compatible Chat Completions server."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import httpx

from agentnb.core.errors import ModelError
from agentnb.core.records import ChatRequest, Message, ToolSpec
from agentnb.models.endpoint import Endpoint, Vendor
from agentnb.models.http import OnText, Server
from agentnb.models.identifiers import ToolNames
from agentnb.models.openai_chat_history import HistoryWriter
from agentnb.models.openai_chat_reply import ReplyReader
from agentnb.models.wire_json import to_json

OPENAI = Vendor("https://api.openai.com/v1", "OPENAI_API_KEY")

_TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls")
_NOT_SETTINGS = {
    "model": "Give the model's name as the first argument.",
    "messages": "The agent sends the history.",
    "tools": "Give tools to the Agent.",
    "extra_body": "Pass its fields as keywords.",
    "extra_headers": "Use headers=.",
    "default_headers": "Use headers=.",
}


class OpenAIChat:
    """A model on OpenAI, or on any server at `base_url` that speaks Chat Completions.

    `OPENAI_API_KEY` is used for OpenAI's own address only. `timeout` is the longest silence, in
    seconds. `sleep` waits between retries. Other keywords, such as `temperature`, are sent in the
    body of each request, unless they are None.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        stream: bool = False,
        transport: httpx.AsyncBaseTransport | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = 600.0,
        max_retries: int = 3,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
        **settings: Any,
    ) -> None:
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"The model's name is {name!r}. Give the name that its server uses.")
        endpoint = Endpoint(OPENAI, base_url, api_key, headers or {})
        self.name = name
        self.secrets = endpoint.redactor.secrets
        self._stream = stream
        self._settings = _checked(settings)
        if endpoint.is_vendor and "max_tokens" in settings:  # its reasoning models refuse this name
            self._settings.setdefault("max_completion_tokens", self._settings.pop("max_tokens"))
        self._author = f"{name} at {endpoint.base_url}"
        self._server = Server(endpoint, "/chat/completions", transport, timeout, max_retries, sleep)

    def __repr__(self) -> str:
        endpoint = self._server.endpoint
        shown = {"base_url": endpoint.base_url, "stream": self._stream, **self._settings}
        options = ", ".join(f"{key}={value!r}" for key, value in shown.items())
        return f"OpenAIChat({self.name!r}, {endpoint.redactor.mask(options)})"

    async def complete(self, request: ChatRequest) -> Message:
        names = ToolNames(tool.name for tool in request.tools)

        async def read(response: httpx.Response, on_text: OnText) -> Message:
            return await ReplyReader(names, self._author).read(response, on_text)

        body = to_json(self._body(request, names))
        try:
            return await self._server.post(body, read, request.on_text if self._stream else None)
        except ModelError as error:
            if error.status == 400 and "/v1/responses" in str(error) and request.tools:
                error.args = (f'{error} To use tools here, try reasoning_effort="none".',)
            raise

    def _body(self, request: ChatRequest, names: ToolNames) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        writer = HistoryWriter(names, self._author, self._server.endpoint.host)
        body: dict[str, Any] = {
            "model": self.name,
            "messages": system + writer.write(request.messages),
            **({"stream": True, "stream_options": {"include_usage": True}} if self._stream else {}),
            **self._settings,
            **self._tool_fields(request, names),
        }
        return {key: value for key, value in body.items() if value is not None}

    def _tool_fields(self, request: ChatRequest, names: ToolNames) -> dict[str, Any]:
        if not request.tools:
            return dict.fromkeys(_TOOL_SETTINGS)  # servers refuse these without tools
        fields: dict[str, Any] = {"tools": [_declare(tool, names) for tool in request.tools]}
        match self._settings.get("tool_choice"):
            case {"function": {"name": str(name)}}:
                forced = {"name": names.to_wire(name)}
                fields["tool_choice"] = {"type": "function", "function": forced}
        return fields


def _declare(tool: ToolSpec, names: ToolNames) -> dict[str, Any]:
    name = names.to_wire(tool.name)
    function = {"name": name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Copy the settings, so that editing one afterwards does not change the model."""
    copies = {}
    for key, value in sorted(settings.items()):
        if key in _NOT_SETTINGS:
            raise TypeError(f"{key}= is not a setting. {_NOT_SETTINGS[key]}")
        try:
            copies[key] = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise TypeError(f"{key}= is sent to the server, so it must be JSON. {error}.") from None
    return copies
