"""Time a wide and a long process beside LangGraph: `scripts/benchmark-peers processes`.

Both sides checkpoint to a SQLite file. A figure is the median of five runs, after a warm-up.
"""

import argparse
import asyncio
import operator
import statistics
import tempfile
import time
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from agentnb import Emit, Event, Process, Slot, Store, step

SIZE = 1000
REPEATS = 5


class State(TypedDict):
    total: Annotated[int, operator.add]


def styled(function, is_async):
    """Return the function as it is, or as an async function."""

    async def as_async(data):
        return function(data)

    return as_async if is_async else function


def ours(shape, is_async, path, fsync=False):
    def split(size):
        return Emit(*[Event("item", n) for n in range(size)])

    def add(n):
        return Emit(writes={"total": 1})

    def tick(left):
        events = [Event("start", left - 1)] if left > 1 else []
        return Emit(*events, writes={"total": 1})

    wiring = {"start": split, "item": add} if shape == "fan-out" else {"start": tick}
    steps = [
        step(on, name=function.__name__)(styled(function, is_async))
        for on, function in wiring.items()
    ]
    with Store(path, fsync=fsync) as store:
        process = Process(steps, slots={"total": Slot(0, operator.add)}, store=store)
        start = time.perf_counter()
        run = asyncio.run(process.arun(SIZE)) if is_async else process.run(SIZE)
        return time.perf_counter() - start, run.state["total"]


def ours_flushed(*case):
    return ours(*case, fsync=True)


def langgraph(shape, is_async, path):
    graph = StateGraph(State).add_node("add", styled(lambda state: {"total": 1}, is_async))
    if shape == "fan-out":
        graph.add_conditional_edges(
            START, styled(lambda _: [Send("add", n) for n in range(SIZE)], is_async)
        )
    else:
        graph.add_edge(START, "add")
        graph.add_conditional_edges(
            "add", styled(lambda s: "add" if s["total"] < SIZE else END, is_async)
        )
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": 2 * SIZE}

    async def run_async():
        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            compiled = graph.compile(saver)
            start = time.perf_counter()
            state = await compiled.ainvoke({"total": 0}, config)
            return time.perf_counter() - start, state["total"]

    if is_async:
        return asyncio.run(run_async())
    with SqliteSaver.from_conn_string(path) as saver:
        compiled = graph.compile(saver)
        start = time.perf_counter()
        state = compiled.invoke({"total": 0}, config)
        return time.perf_counter() - start, state["total"]


def timed(side, *case):
    """Run one side on a new file, check its total, and return the milliseconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        seconds, total = side(*case, f"{folder}/run.db")
    assert total == SIZE
    return 1000 * seconds


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Median, ms | agentnb | LangGraph | Lead | agentnb, fsync |\n|---|--:|--:|--:|--:|")
    for shape in "fan-out", "cycle":
        for is_async in True, False:
            sides = ours, langgraph, ours_flushed
            rounds = [[timed(side, shape, is_async) for side in sides] for _ in range(1 + REPEATS)]
            mine, theirs, flushed = map(statistics.median, zip(*rounds[1:], strict=True))
            case = f"{shape.capitalize()} of {SIZE:,}, {'async' if is_async else 'plain'} steps"
            print(f"| {case} | {mine:.0f} | {theirs:.0f} | {theirs / mine:.1f}x | {flushed:.0f} |")


if __name__ == "__main__":
    main()
