"""Running many branches at once, so that an interrupt or a failure leaves each one recorded."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


async def gather_all(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like gather, but if one raises, the others are first cancelled and waited for."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


async def for_each(items: Iterable[T], do: Callable[[T], Awaitable[R]], at_once: int) -> list[R]:
    """Return `await do(item)` for each item. They start in order, `at_once` of them at a time."""
    all_items = list(items)
    not_started = enumerate(all_items)
    results: dict[int, R] = {}

    async def worker() -> None:
        for position, item in not_started:
            results[position] = await do(item)

    await gather_all(worker() for _ in range(min(at_once, len(all_items))))
    return [results[position] for position in range(len(all_items))]
