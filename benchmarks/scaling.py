"""Time each verb on a short and a long history, in a file: `python benchmarks/scaling.py`."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from agentnb import Agent, Approve, Reject, Store, pause_on
from agentnb.models import Scripted, call

SIZES = (100, 10_000)
REPEATS = 200


async def work(i: int) -> str:
    return "done"


async def gated() -> str:
    return "done"


def script(messages):
    last = messages[-1]
    if last.role == "tool":
        return "Finished."
    return call("gated") if last.text == "pause" else [call("work", i=i) for i in range(4)]


def median_ms(action, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def measure(path, size, fsync):
    store = Store(path, fsync=fsync)
    agent = Agent(Scripted(script), [work, gated], gate=pause_on("gated"), store=store)
    history = [{"role": ("user", "assistant")[i % 2], "content": f"{i:0200}"} for i in range(size)]
    start = store.import_messages(history).fork(agent=agent)
    paused = start.fork().send("pause")
    forks = [start.fork() for _ in range(2 * REPEATS)]
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        cases = {
            "send": lambda: forks.pop().send("go"),
            "asend": lambda: loop.run_until_complete(forks.pop().asend("go")),
            "fork": paused.fork,
            "fork and resume": lambda: paused.fork().resume(Approve()),
            "compare, 3 arms": lambda: paused.compare(a=Approve(), b=Approve(), c=Reject()),
            "Run.frames.calls": lambda: paused.frames.calls,
            "Run as HTML": paused._repr_html_,
        }
        times = {name: median_ms(action) for name, action in cases.items()}
    times["first read of a branch"] = median_ms(lambda: Store(path).conversation(start.id).last, 9)
    return times


def main():
    setups = [(size, False) for size in SIZES] + [(SIZES[0], True)]
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(Path(folder, f"{i}.db"), *setup) for i, setup in enumerate(setups)]
    titles = [f"{size:,} messages{', fsync' * fsync}" for size, fsync in setups]
    print(f"| Median, ms | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:.2f}' for column in columns)} |")


if __name__ == "__main__":
    main()
