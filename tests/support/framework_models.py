"""The frameworks' real OpenAI models, and a server on this machine for them to ask."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import agents
import httpx2
import openai
import pytest
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentnb.models import AgentsSDKModel

KEY = "sk-test-0123456789abcdefXYZ"
CHAT = ["langchain-chat", "pydantic-chat", "agents-chat"]
RESPONSES = ["langchain-responses", "pydantic-responses", "agents-responses"]
each_chat = pytest.mark.parametrize("kind", CHAT)
each_responses = pytest.mark.parametrize("kind", RESPONSES)
each_kind = pytest.mark.parametrize("kind", CHAT + RESPONSES)


def build(kind, url, name="m", key=KEY, handler=None, **settings):
    """A framework's model. With a `handler`, its requests go to that and not to `url`."""
    framework, protocol = kind.split("-")
    is_chat = protocol == "chat"
    http = handler and httpx2.AsyncClient(transport=httpx2.MockTransport(handler))
    options = {"base_url": url, "api_key": key, "max_retries": 0}
    if framework == "langchain":
        options |= {"use_responses_api": not is_chat, "http_async_client": http}
        return ChatOpenAI(model=name, **options, **settings)
    client = openai.AsyncOpenAI(http_client=http, **options)
    if framework == "pydantic":
        cls = OpenAIChatModel if is_chat else OpenAIResponsesModel
        return cls(name, provider=OpenAIProvider(openai_client=client), settings=settings or None)
    cls = agents.OpenAIChatCompletionsModel if is_chat else agents.OpenAIResponsesModel
    model = cls(name, client)
    return AgentsSDKModel(model, agents.ModelSettings(**settings)) if settings else model


class Server(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then repeats the last. It keeps connections open.

    An answer is a body, a status with a body, or a list of events to stream.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        answer = server.answers[min(len(server.requests), len(server.answers)) - 1]
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        is_stream = isinstance(body, list)
        text = "".join(map(_event, body)) if is_stream else json.dumps(body)
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def answer(kind, text="", calls=(), cut=False, before=(), tokens=(100, 20, 0), name="m"):
    """A body in that kind's protocol. A call is (id, name, text); tokens are (in, out, cached)."""
    read, written, cached = tokens
    common = {"id": "resp_1", "model": name}
    if kind in CHAT:
        message = {"role": "assistant", "content": text}
        if calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}}
                for id, tool, arguments in calls
            ]
        finish = "tool_calls" if calls else "stop"
        choice = {"index": 0, "message": message, "finish_reason": "length" if cut else finish}
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": written // 2},
        }
        body = {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}
        return common | body
    output = list(before)
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        output.append(message | {"content": content})
    for number, (id, tool, arguments) in enumerate(calls):
        call = {"call_id": id, "name": tool, "arguments": arguments}
        output.append({"type": "function_call", "id": f"fc_{number}", **call})
    usage = {
        "input_tokens": read,
        "output_tokens": written,
        "total_tokens": read + written,
        "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": written // 2},
    }
    body = {"object": "response", "created_at": 1, "output": output, "usage": usage}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed"}
    if cut:
        body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return common | body


def chunks(*deltas, finish="stop"):
    """A stream of Chat Completions."""
    common = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    choices = [{"delta": {"role": "assistant", **delta}} for delta in deltas]
    choices.append({"delta": {}, "finish_reason": finish})
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    events = [common | {"choices": [{"index": 0, **choice}]} for choice in choices]
    return [*events, common | {"choices": [], "usage": usage}]


def sent_calls(body):
    """The id, name and arguments of each call in a request of either protocol."""
    calls = [item for item in body.get("input", ()) if item.get("type") == "function_call"]
    for message in body.get("messages", ()):
        calls += [{"call_id": c["id"], **c["function"]} for c in message.get("tool_calls", ())]
    return [(call["call_id"], call["name"], json.loads(call["arguments"])) for call in calls]


def sent_results(body):
    """The id and the text of each result in a request of either protocol."""
    if "messages" in body:
        return [(m["tool_call_id"], m["content"]) for m in body["messages"] if m["role"] == "tool"]
    items = [item for item in body["input"] if item.get("type") == "function_call_output"]
    return [(item["call_id"], item["output"]) for item in items]


def weather(city: str) -> str:
    """Get the weather in one city."""
    if city == "Atlantis":
        raise LookupError("no such city")
    return "sunny" if city == "Paris" else "rainy"
