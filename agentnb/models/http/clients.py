"""Lending httpx clients, one to each request in flight.

One client's pool takes time quadratic in its connections, so many small clients beat a big one.
A client works only on the loop that first used it, so each loop has a pool. All models share it:
keys travel in requests, never in clients, and a model that is dropped leaves nothing behind.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from weakref import WeakValueDictionary

import httpx

MAX_IN_FLIGHT = 512  # per loop; half the usual limit on open files
LINGER_S = 5.0  # httpx would not reuse a connection that was idle for longer

# Loading the certificates is most of a client's cost.
_ssl_context = cache(httpx.create_ssl_context)


class _Pool:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop  # while the pool lives, no other loop can take this one's id
        self.places = asyncio.Semaphore(MAX_IN_FLIGHT)
        self.idle: list[httpx.AsyncClient] = []
        self.closer = _close_at_end(self.idle)


# Weak, so that only requests and their loop's timers keep a pool alive.
_pools: WeakValueDictionary[int, _Pool] = WeakValueDictionary()


@asynccontextmanager
async def lease(transport: httpx.AsyncBaseTransport | None) -> AsyncIterator[httpx.AsyncClient]:
    if transport is not None:
        # Never closed: the client owns nothing, and closing it would close the caller's transport.
        yield httpx.AsyncClient(transport=transport)
        return
    pool = await _current_pool()
    async with pool.places:
        client = pool.idle.pop() if pool.idle else httpx.AsyncClient(verify=_ssl_context())
        try:
            yield client
        finally:
            pool.idle.append(client)
            pool.loop.call_later(LINGER_S, lambda: pool)


async def _current_pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if (pool := _pools.get(id(loop))) is None:
        pool = _pools[id(loop)] = _Pool(loop)
        await anext(pool.closer)
    return pool


async def _close_at_end(clients: list[httpx.AsyncClient]) -> AsyncGenerator[None]:
    """Stand in for a destructor that can await.

    asyncio finishes a started generator when it is dropped or when its loop shuts down.
    """
    try:
        yield
    finally:
        while clients:
            await clients.pop().aclose()
