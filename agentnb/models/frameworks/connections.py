"""Using a model's HTTP clients on several event loops, and in other processes.

A client keeps its connections open, and each works only on the loop that opened it. But one model
is used on the kernel's loop, on the loop of blocking calls, and on that of each `asyncio.run`.
httpx has no public way to part the connections, so this file reaches into its transports.
"""

import asyncio
import copy
import inspect
import io
import pickle
import ssl
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

from agentnb.models.frameworks.loaded import loaded_classes
from agentnb.models.http.certificates import ssl_context

_MAX_DEPTH = 12  # of the attributes between a model, inside its wrappers, and its transport
_MAX_WIDTH = 200  # a longer list holds data, and not clients
_MAX_LEVEL = 5000  # values at one depth: a callback may hold on to anything
_POOLS = (
    "httpcore.ConnectionPool",
    "httpcore.AsyncConnectionPool",
    "httpcore2.ConnectionPool",
    "httpcore2.AsyncConnectionPool",
)
# OpenAI's and Anthropic's clients make these on first use, out of closures.
_CACHED_VIEWS = ("with_raw_response", "with_streaming_response")
_MADE_ANEW: dict[type, Callable[[], object]] = {
    type(new()): new for new in (threading.Lock, threading.RLock, threading.local)
}


def share_between_loops(model: object) -> None:
    """Have each HTTP client within a model keep separate connections for each event loop."""
    for transport in _transports_in(model):
        if not isinstance(transport._pool, _PoolPerLoop):  # noqa: SLF001
            transport._pool = _PoolPerLoop(transport._pool)  # noqa: SLF001


def reduce_without_connections(
    build: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Any, ...]:
    """A `__reduce__` value for arguments that may hold HTTP clients, which cannot be pickled."""
    file = io.BytesIO()
    pickler = _ClientPickler(file)
    pickler.dump(arguments)
    return _rebuild, (build, file.getvalue(), pickler.set_aside)


class _PoolPerLoop:
    """Stands in for a transport's pool of connections, and keeps one like it for each loop."""

    def __init__(self, original: Any) -> None:
        self._original = original
        self._pools: dict[asyncio.AbstractEventLoop, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._original,)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    async def handle_async_request(self, request: Any) -> Any:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for other in list(self._pools):
                if other.is_closed():
                    self._pools.pop(other, None)
            self._pools[loop] = _emptied(self._original)
        return await self._pools[loop].handle_async_request(request)

    async def aclose(self) -> None:
        if pool := self._pools.pop(asyncio.get_running_loop(), None):
            await pool.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _emptied(pool: Any) -> Any:
    """A pool with the same limits, proxy and certificates, and no connections."""
    empty = copy.copy(pool)
    vars(empty).update(_connections=[], _requests=[])
    return empty


def _transports_in(model: object) -> Iterator[Any]:
    transports = loaded_classes("httpx.AsyncHTTPTransport", "httpx2.AsyncHTTPTransport")
    seen = set()
    level = [model]
    for _ in range(_MAX_DEPTH):
        deeper: list[object] = []
        for value in level:
            if type(value) in (str, int, float, bool, type(None)) or id(value) in seen:
                continue
            seen.add(id(value))
            if issubclass(type(value), transports):
                yield value
            else:
                deeper += _held_by(value)
        level = deeper[:_MAX_LEVEL]


def _held_by(value: object) -> list[object]:
    """The items of a container, or the attributes of an object. No property is run."""
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return list(items) if len(items) <= _MAX_WIDTH else []
    if isinstance(value, type | asyncio.AbstractEventLoop) or inspect.ismodule(value):
        return []
    private = getattr(value, "__pydantic_private__", None) if _is_pydantic(value) else None
    return [*getattr(value, "__dict__", {}).values(), private]


def _is_pydantic(value: object) -> bool:
    return hasattr(type(value), "__pydantic_private__")


class _ClientPickler(pickle.Pickler):
    """Pickles clients as they were before their first request.

    Code and random generators are set aside for the pickler that called this one, since a study's
    has rules of its own for them.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.set_aside: list[object] = []
        self._pools = loaded_classes(*_POOLS)
        self._generators = loaded_classes(
            "random.Random", "numpy.random.Generator", "numpy.random.RandomState"
        )

    def persistent_id(self, value: object) -> int | None:
        if not (inspect.isfunction(value) or isinstance(value, (type, *self._generators))):
            return None
        self.set_aside.append(value)
        return len(self.set_aside) - 1

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, self._pools):
            return _emptied(value).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if any(hasattr(type(value), name) for name in _CACHED_VIEWS):
            return _without_cached_views(value).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if isinstance(value, ssl.SSLContext):
            return ssl_context, ()
        if isinstance(value, asyncio.AbstractEventLoop):  # the one that a client last ran on
            return type(None), ()
        if new := _MADE_ANEW.get(type(value)):
            return new, ()
        return NotImplemented


def _without_cached_views(client: object) -> object:
    bare = object.__new__(type(client))
    vars(bare).update(
        (name, each) for name, each in vars(client).items() if name not in _CACHED_VIEWS
    )
    return bare


class _ClientUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, set_aside: list[object]) -> None:
        super().__init__(io.BytesIO(data))
        self._set_aside = set_aside

    def persistent_load(self, position: int) -> object:
        return self._set_aside[position]


def _rebuild(build: Callable[..., Any], data: bytes, set_aside: list[object]) -> Any:
    return build(*_ClientUnpickler(data, set_aside).load())
