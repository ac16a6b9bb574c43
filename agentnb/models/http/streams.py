"""A response as server-sent events."""

from collections.abc import AsyncGenerator, AsyncIterator

import httpx
from httpx_sse import EventSource, ServerSentEvent

_EVENT_STREAM = "text/event-stream"


def is_event_stream(response: httpx.Response) -> bool:
    return _EVENT_STREAM in response.headers.get("content-type", "").lower()


def events(response: httpx.Response) -> AsyncGenerator[ServerSentEvent]:
    """Iterate over a response's server-sent events, which are always UTF-8."""

    async def terminated() -> AsyncIterator[bytes]:
        async for chunk in response.aiter_bytes():
            yield chunk
        yield b"\n\n"  # httpx-sse drops a last event that has no blank line after it

    whole = httpx.Response(200, headers={"content-type": _EVENT_STREAM}, content=terminated())
    return EventSource(whole).aiter_sse()
