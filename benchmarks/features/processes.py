"""Processes: wide, long, and fed from outside."""

import operator

from agentnb import Emit, Event, Process, Slot, step
from features.cases import VERBS, case
from features.scenes import total


@step(on="start")
async def fan_out(n):
    return Emit(*[Event("item", i) for i in range(n)])


@step(on="start")
async def count_down(n):
    if n == 1:
        return Emit(Event("item", n))
    return Emit(Event("item", n), Event("start", n - 1))


@step(on="item")
async def handle_item(i):
    return Emit(Event("done", i), writes={"total": 1})


@step(on="done", gather=True)
async def gather(items):
    return Emit(writes={"gathered": len(items)})


def process_of(*steps):
    slots = {"total": Slot(0, operator.add)}
    return Process([*steps, handle_item, gather], slots=slots, store="store.db", max_events=None)


@case("Process, cycle of n with a gather", 1000, VERBS, first=count_down)
@case("Process, fan-out of n with a gather", 1000, VERBS, first=fan_out)
def process(n, bench, first):
    process = process_of(first)
    with bench.timed():
        run = bench.do(process, "run", n)
    assert total(run) == n


@case("Process, n events sent to a handle", 500)
def handle(n, bench):
    started = process_of().start(auto_complete=False)
    with bench.timed():
        for i in range(n):
            started.send("item", i)
        run = started.stop()
    assert total(run) == n
