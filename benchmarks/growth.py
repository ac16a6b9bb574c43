"""Measure what grows with a job: `python benchmarks/growth.py [WORD]`.

Each case runs at some size and at ten times that, once for its CPU time and once under tracemalloc
for its memory. A cost that is linear has a ratio near 10. WORD picks the cases that have it in
their names. Stores are files, unless a case says otherwise.
"""

import gc
import operator
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from agentnb import Agent, Approve, Context, Result, Slot, Store, pause_on, tool
from agentnb.models import Scripted, call

ROWS = 100_000
TABLE_ROUNDS = 10


def draft_a_key(ctx, n):
    draft = ctx.draft("slot")
    draft[n] = n
    return draft


def draft_a_nested_item(ctx, n):
    draft = ctx.draft("slot")
    draft["log"].append(n)
    return draft


# By name: a slot's first value, its reducer, and what the nth call writes to it.
SLOTS = {
    "list": ([], operator.add, lambda ctx, n: [n]),
    "dict": ({}, operator.or_, lambda ctx, n: {n: n}),
    "set": (set(), operator.or_, lambda ctx, n: {n}),
    "text": ("", operator.add, lambda ctx, n: f"line {n}\n"),
    "list, own reducer": ([], lambda old, new: old + new, lambda ctx, n: [n]),
    "dict, drafted": ({}, None, draft_a_key),
    "list in a dict, drafted": ({"log": []}, None, draft_a_nested_item),
}


def writer(kind, replies, store, *, scope="turn", serial=False):
    """An agent whose one tool writes to a slot of this kind."""
    init, reduce, value = SLOTS[kind] if isinstance(kind, str) else kind

    @tool(serial=serial)
    async def write(n: int, ctx: Context):
        return Result("ok", {"slot": value(ctx, n)})

    slots = {"slot": Slot(init, reduce, scope)}
    return Agent(Scripted(replies), [write], slots=slots, max_rounds=10**6, store=store)


def calls(n):
    return [call("write", n=each) for each in range(n)]


# A case sets itself up, and returns what is to be measured.


def rounds(kind, n, store):
    chat = writer(kind, [*calls(n), "done"], store).conversation("c")
    return lambda: chat.send("go").state["slot"]


def rounds_in_memory(kind, n, store):
    return rounds(kind, n, Store())


def turns(kind, n, store):
    numbers = count()

    def reply(messages):
        return call("write", n=next(numbers)) if messages[-1].role == "user" else "done"

    chat = writer(kind, reply, store, scope="conversation").conversation("c")
    return lambda: [chat.send("go") for _ in range(n)][-1].state["slot"]


def one_batch(kind, n, store, serial=False):
    chat = writer(kind, [calls(n), "done"], store, serial=serial).conversation("c")
    return lambda: chat.send("go").state["slot"]


def cold(written_by, read, kind, n, store):
    """Read a store that was just opened. Both measurements read the one that the first filled."""
    path = Path(store.path).with_name("timed.db")
    if Path(store.path) == path:
        written_by(kind, n, store)()
        store.close()
    return partial(read_cold, path, read)


def read_cold(path, read):
    with Store(path) as store:
        chat = store.conversation("c")
        return chat, read(chat)


def last_state(chat):
    return chat.last.state["slot"]


def every_state(chat):
    return sum(len(run.state["slot"]) for run in chat.runs)


def sub_agents(kind, n, store):
    def act():
        return "ok"

    gate = pause_on("act") if kind == "paused" else None
    child = Agent(Scripted([call("act"), "done"]), [tool(act)], gate=gate)
    model = Scripted([[call("child", task="go")] * n, "done"])
    agent = Agent(model, [child.as_tool("child", "Helps.")], store=store)

    def run():
        run = agent.conversation("c").send("go")
        run = run.resume(Approve()) if run.pause else run
        assert run.text == "done", run
        return run

    return run


LISTS = ["list", "list in a dict, drafted"]
CASES = [  # a name, the case, the kinds of slot, and the smaller size
    ("rounds", rounds, SLOTS, 150),
    ("rounds in memory", rounds_in_memory, ["list"], 150),
    ("turns", turns, LISTS, 100),
    ("one batch", one_batch, SLOTS, 200),
    ('serial="fold"', partial(one_batch, serial="fold"), LISTS, 150),
    ("cold read", partial(cold, rounds, last_state), ["list"], 500),
    ("cold read of every run", partial(cold, turns, every_state), ["list"], 200),
    ("frames.writes", partial(cold, rounds, lambda chat: chat.frames.writes), LISTS, 500),
    ("frames.batches", partial(cold, rounds, lambda chat: chat.frames.batches), ["list"], 150),
    ("frames.runs", partial(cold, turns, lambda chat: chat.frames.runs), ["list"], 300),
    ("sub-agents", sub_agents, ["at once", "paused"], 100),
]


class Cost(NamedTuple):
    ms: float
    peak_mb: float
    held_mb: float
    stored_kb: float


def cost_of(case, kind, n):
    with tempfile.TemporaryDirectory() as folder:
        with Store(Path(folder, "timed.db")) as store:
            action = case(kind, n, store)
            gc.collect()
            began = time.process_time()
            action()
            ms = 1000 * (time.process_time() - began)
        stored = Path(folder, "timed.db").stat().st_size
        with Store(Path(folder, "traced.db")) as store:
            action = case(kind, n, store)
            tracemalloc.start()
            result = action()
            gc.collect()
            held, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            del result
    return Cost(ms, peak / 1e6, held / 1e6, stored / 1e3)


def print_growth(word):
    headings = [f"{name} at n, 10n".rjust(27) for name in Cost._fields]
    print(f"{'case':46}{'n':>5}" + "".join(headings))
    for name, case, kinds, n in CASES:
        for kind in kinds:
            title = f"{name}: {kind}"
            if word in title:
                costs = zip(cost_of(case, kind, n), cost_of(case, kind, 10 * n), strict=True)
                cells = [f"{one:10.1f}{ten:9.1f}{ten / one:7.1f}x" for one, ten in costs]
                print(f"{title:46}{n:5}" + "".join(cells), flush=True)


def change_a_cell(ctx, n):
    table = ctx.state["slot"]
    cells = table.iloc if isinstance(table, pd.DataFrame) else table
    cells[1000 * n, 0] = n
    return table


def append_a_row(ctx, n):
    table = ctx.state["slot"]
    if isinstance(table, pd.DataFrame):
        return pd.concat([table, table.iloc[[n]]], ignore_index=True)
    return np.vstack([table, table[n]])


def add_a_column(ctx, n):
    table = ctx.state["slot"]
    column = np.random.default_rng(n + 1).random(len(table))
    if isinstance(table, pd.DataFrame):
        return table.assign(**{f"new {n}": column})
    return np.column_stack([table, column])


def print_tables(word):
    """Print the cost of a round that changes a large table. A new column is 800 kB."""
    array = np.random.default_rng(0).random((ROWS, 4))
    frame = pd.DataFrame(array).assign(name=[f"name {row}" for row in range(ROWS)])
    print(f"\n{f'{ROWS:,} rows':32}  ms a round  kB a round  peak MB  held MB")
    for name, table in {"DataFrame": frame, "array": array}.items():
        for change in (change_a_cell, append_a_row, add_a_column):
            title = f"{name}: {change.__name__.replace('_', ' ')}"
            if word in title:
                first = cost_of(rounds, (table, None, change), 1)
                cost = cost_of(rounds, (table, None, change), 1 + TABLE_ROUNDS)
                ms = (cost.ms - first.ms) / TABLE_ROUNDS
                kb = (cost.stored_kb - first.stored_kb) / TABLE_ROUNDS
                print(f"{title:32}{ms:12.1f}{kb:12.1f}{cost.peak_mb:9.0f}{cost.held_mb:9.0f}")


if __name__ == "__main__":
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    cost_of(partial(cold, rounds, lambda chat: chat.frames.writes), "list", 1)  # late imports
    print_growth(word)
    print_tables(word)
