"""A slot that grows costs memory and copying in proportion to its length."""

import gc
import operator
import sys
import tracemalloc
from random import Random

import pytest
from scenes import batches

from agentnb import Agent, Context, Result, Slot, Store
from agentnb.models import Scripted, call
from agentnb.state.patches import Editor


def append():
    return Result("ok", {"log": ["x"]})


def rebuild(ctx: Context):
    return Result("ok", {"plain": ctx.state["plain"] + ["x"]})


def add_key(ctx: Context):
    db = ctx.draft("db")
    db["rows"][len(db["rows"])] = 1
    return Result("ok", {"db": db})


SLOTS = {
    "log": Slot([], operator.add, "conversation"),
    "plain": Slot([], scope="conversation"),
    "db": Slot({"rows": {}}, scope="conversation"),
}


def chat_of(turns, store=None):
    calls = [call("append"), call("rebuild"), call("add_key")]
    model = Scripted(lambda messages: calls if messages[-1].role == "user" else "done")
    chat = Agent(model, [append, rebuild, add_key], slots=SLOTS, store=store).conversation("c")
    for _ in range(turns):
        chat.send("go")
    return chat


def peak_bytes(action, *args):
    gc.collect()
    tracemalloc.start()
    try:
        action(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def read_backwards(turns):
    for run in reversed(chat_of(turns).runs):
        assert run.state["log"]


def one_batch(width):
    run = Agent(batches([call("append")] * width), [append], slots=SLOTS).run("go")
    assert len(run.state["log"]) == width


def sub_agents(width):
    helper = Agent(batches()).as_tool("helper", "")
    run = Agent(batches([call("helper", task="")] * width), [helper]).run("go")
    assert len(run.messages) == width + 3


@pytest.mark.parametrize(
    ("action", "size"), [(read_backwards, 200), (one_batch, 600), (sub_agents, 100)]
)
def test_four_times_the_writes_take_about_four_times_the_memory(action, size):
    action(1)
    assert peak_bytes(action, 4 * size) < 5.5 * peak_bytes(action, size)


def test_a_cold_read_copies_in_proportion_to_the_length(tmp_path, monkeypatch):
    def items_copied(turns):
        path = tmp_path / f"{turns}.db"
        chat_of(turns, path).store.close()
        widths = []
        note = Editor._note_width
        with monkeypatch.context() as patch:
            patch.setattr(Editor, "_note_width", lambda e, n: (widths.append(n), note(e, n)))
            state = Store(path).conversation("c").last.state
        assert len(state["log"]) == len(state["plain"]) == len(state["db"]["rows"]) == turns
        return sum(widths)

    assert items_copied(800) < 6 * items_copied(200)


def test_every_turn_reads_its_own_state_in_any_order(path):
    chat = chat_of(300, path)
    for runs in (chat.runs, Store(path).conversation("c").runs):
        for turn in Random(0).choices(range(300), k=200):
            length = turn + 1
            rows = dict.fromkeys(range(length), 1)
            expected = {"log": ["x"] * length, "plain": ["x"] * length, "db": {"rows": rows}}
            assert runs[turn].state == expected
            assert runs[turn].messages[-2].writes == {"db": {"rows": rows}}


@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_calls_copy_of_a_large_slot_is_dropped_as_it_ends(in_one_batch):
    async def edit(n: int, ctx: Context):
        db = ctx.draft("db")
        db[n] = 1
        return Result("ok", {"db": db})

    calls = [call("edit", n=n) for n in range(60)]
    model = Scripted([calls, "done"] if in_one_batch else [*calls, "done"])
    db = dict.fromkeys(range(20_000), 0)
    agent = Agent(model, [edit], slots={"db": Slot(db)}, max_rounds=100)
    agent.run("go")
    gc.disable()
    try:
        assert peak_bytes(agent.run, "go") < 20 * sys.getsizeof(db)
    finally:
        gc.enable()
