"""Threads for plain functions: one whenever it is needed, reused while there is work.

ThreadPoolExecutor would not do: its threads never retire, and one stuck in a tool keeps the
interpreter from exiting.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from inspect import isawaitable, iscoroutinefunction
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

IDLE_SECONDS = 20.0
QUICK_SECONDS = 0.0005  # the longest that the event loop stands still to wait for a thread


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._work: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._idle_count = 0  # waiting threads that no queued work has claimed

    def start(self, work: Callable[[], None]) -> None:
        """Run `work` now, in the caller's context, so that what it prints lands in their cell."""
        if not self._claim_idle_thread():
            threading.Thread(target=self._serve, name="agentnb-tool", daemon=True).start()
        self._work.put(partial(copy_context().run, work))

    def _claim_idle_thread(self) -> bool:
        with self._lock:
            if self._idle_count == 0:
                return False
            self._idle_count -= 1
            return True

    def _serve(self) -> None:
        while True:
            try:
                self._work.get(timeout=IDLE_SECONDS)()
            except Empty:
                if self._claim_idle_thread():  # itself; if it cannot, work is on its way to it
                    return
            else:
                with self._lock:
                    self._idle_count += 1


async def run(work: Callable[[], T], *, may_be_quick: bool = False) -> T:
    """Await a plain function on one of these threads.

    If it `may_be_quick`, first wait a moment for it, which is cheaper than being woken by it.
    """
    future: Future[T] = Future()

    def serve() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration as error:  # a Future cannot carry it
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    start(serve)
    if may_be_quick and wait([future], QUICK_SECONDS).done:
        await asyncio.sleep(0)  # other tasks and interrupts still get their chance
        return future.result()
    return await asyncio.wrap_future(future)


async def call(function: Callable[..., Any], *args: Any) -> Any:
    """Await a user's function, plain or async, without blocking the loop."""
    if is_async(function):
        value = function(*args)
    else:
        value = await run(partial(function, *args), may_be_quick=True)
    return await value if isawaitable(value) else value


def is_async(function: object) -> bool:
    """Whether this is an `async def`, or an object whose `__call__` is one."""
    return iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)


_pool = _Pool()
start = _pool.start

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # threads do not survive a fork
