"""Time many branches on a slow server: `python benchmarks/models.py`.

The baseline is the same number of bare requests at its best: all at once, each on an httpx client
of its own, with one TLS context for them all. One client's pool is slower, with its default of 100
connections or with no limit, since its bookkeeping is quadratic in the requests that it holds.
"""

import asyncio
import json
import multiprocessing
import re
import socket
import ssl
import statistics
import time

import httpx

from agentnb import Agent, Approve, pause_on
from agentnb.models import Anthropic, OpenAIChat, OpenAIResponses, Scripted, call

BRANCHES = 500
LATENCY_S = 0.2
REPEATS = 5
TIMEOUT_S = 120  # httpx's default of 5 is too short for a busy machine
PROTOCOLS = (OpenAIChat, OpenAIResponses, Anthropic)

# One body that each protocol reads as "Done."
ANSWER = json.dumps(
    {
        "choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}],
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "Done."}]}],
        "content": [{"type": "text", "text": "Done."}],
    }
).encode()


async def refund(order: int) -> str:
    return "refunded"


async def answer_slowly(reader, writer):
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            await asyncio.sleep(LATENCY_S)
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(ANSWER), ANSWER))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def serve(listener):
    async def forever():
        server = await asyncio.start_server(answer_slowly, sock=listener, backlog=2 * BRANCHES)
        await server.serve_forever()

    asyncio.run(forever())


async def bare(url):
    body = {"model": "m", "messages": [{"role": "user", "content": "Refund order 42."}]}
    context = ssl.create_default_context()
    clients = []

    async def post():
        clients.append(httpx.AsyncClient(verify=context, timeout=TIMEOUT_S))
        response = await clients[-1].post(url, json=body)
        return response.json()["content"][0]["text"]

    start = time.perf_counter()
    texts = await asyncio.gather(*(post() for _ in range(BRANCHES)))
    seconds = time.perf_counter() - start
    for client in clients:  # not timed, since the kit too leaves its connections open
        await client.aclose()
    assert texts == ["Done."] * BRANCHES
    return seconds


async def branches(model):
    agent = Agent(Scripted([call("refund", order=42)]), [refund], gate=pause_on("refund"))
    paused = await agent.arun("Refund order 42.")
    served = agent.replace(model=model)
    start = time.perf_counter()
    arms = await paused.aresample(BRANCHES, then=Approve(), agent=served, concurrency=BRANCHES)
    seconds = time.perf_counter() - start
    assert [run.text for run in arms.values()] == ["Done."] * BRANCHES
    return seconds


def main():
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    multiprocessing.Process(target=serve, args=[listener], daemon=True).start()
    # Interleaved, so that a busy moment slows both sides. Each loop opens new connections.
    rounds = [
        [asyncio.run(bare(url)), *(asyncio.run(branches(p("m", base_url=url))) for p in PROTOCOLS)]
        for _ in range(REPEATS)
    ]
    baseline, *ours = map(statistics.median, zip(*rounds, strict=True))
    print("| Median | Seconds | Times the bare requests' |\n|---|--:|--:|")
    print(f"| Bare requests | {baseline:.2f} | |")
    for protocol, seconds in zip(PROTOCOLS, ours, strict=True):
        print(f"| `{protocol.__name__}` | {seconds:.2f} | {seconds / baseline:.2f} |")


if __name__ == "__main__":
    main()
