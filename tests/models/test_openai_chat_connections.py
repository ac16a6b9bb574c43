"""Real sockets, to a server that each test starts on this machine."""

import asyncio
import gc
import json
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from agentnb.core.errors import ModelError
from agentnb.core.records import ChatRequest, Message
from agentnb.models.http import clients
from agentnb.models.openai_chat import OpenAIChat

REQUEST = ChatRequest([Message("user", "Hello")])
BODY = json.dumps({"choices": [{"message": {"content": "Hi"}}]}).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(closed := threading.Event())
        try:
            super().handle()
        finally:
            closed.set()

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.seen.append(self.headers)
        self.server.together.wait(30)
        self.send_response(200)
        self.send_header("content-length", str(len(BODY)))
        self.send_header("set-cookie", "user=first")
        self.end_headers()
        self.wfile.write(BODY)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.connections, self.seen, self.together = [], [], threading.Barrier(1)

    def model(self, **options):
        url = f"http://127.0.0.1:{self.server_port}/v1"
        return OpenAIChat("m", base_url=url, max_retries=0, **options)

    def all_closed(self):
        return all(closed.wait(30) for closed in self.connections)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(clients, "LINGER_S", 600)
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def burst(model, count):
    replies = await asyncio.gather(*[model.complete(REQUEST) for _ in range(count)])
    return [reply.text for reply in replies]


def test_one_model_serves_many_requests_on_many_loops_at_once(server):
    model, server.together = server.model(), threading.Barrier(40)
    with ThreadPoolExecutor(4) as threads:
        texts = list(threads.map(lambda _: asyncio.run(burst(model, 10)), range(4)))
    assert texts == [["Hi"] * 10] * 4
    assert server.all_closed()


def test_models_share_connections_but_not_keys_or_cookies(server):
    async def main():
        await server.model(api_key="first-key").complete(REQUEST)
        await server.model().complete(REQUEST)

    asyncio.run(main())
    assert len(server.connections) == 1
    assert [headers["authorization"] for headers in server.seen] == ["Bearer first-key", None]
    assert "cookie" not in server.seen[1]


def test_a_finished_loop_is_not_kept_alive(server):
    async def main():
        await model.complete(REQUEST)
        return weakref.ref(asyncio.get_running_loop())

    model = server.model()
    loop = asyncio.run(main())
    gc.collect()
    assert loop() is None


def test_idle_connections_are_closed_while_the_loop_runs_on(server, monkeypatch):
    async def main():
        await burst(server.model(), 3)
        return await asyncio.to_thread(server.all_closed)

    monkeypatch.setattr(clients, "LINGER_S", 0)
    assert asyncio.run(main())


def test_a_cancelled_request_gives_its_place_back(server, monkeypatch):
    async def main():
        async def hold():
            async with clients.lease(None):
                held.set()
                await asyncio.Event().wait()

        held = asyncio.Event()
        task = asyncio.create_task(hold())
        await held.wait()
        task.cancel()
        return await burst(server.model(), 3)

    monkeypatch.setattr(clients, "MAX_IN_FLIGHT", 1)
    assert asyncio.run(main()) == ["Hi"] * 3
    assert len(server.connections) == 1


def test_a_given_transport_is_never_closed():
    class Transport(httpx.MockTransport):
        async def aclose(self):
            pytest.fail("The caller's transport was closed.")

    transport = Transport(lambda request: httpx.Response(200, content=BODY))
    model = OpenAIChat("m", base_url="http://models.test/v1", transport=transport)
    assert asyncio.run(burst(model, 3)) == ["Hi"] * 3


def test_a_refused_connection_says_so():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"Cannot connect.*{url}") as caught:
            asyncio.run(OpenAIChat("m", base_url=url, max_retries=0).complete(REQUEST))
    assert caught.value.kind == "network"
