"""What `operator.add` and `operator.or_` add is folded without a look at the slot."""

import operator
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import batches
from strict import exactly, seeded, values

from agentnb import Agent, Context, Result, Slot, Store, tool
from agentnb.api.internals import node_of
from agentnb.models import Scripted, call
from agentnb.records.values.packing import to_bytes
from agentnb.state.patches import Editor
from agentnb.store.entries import Barrier

few_keys = st.sampled_from(["a", "b", b"a", 0, 1, 1.0, True, (1,)])
KINDS = {
    "list": (operator.add, st.lists(values, max_size=3)),
    "tuple": (operator.add, st.lists(values, max_size=3).map(tuple)),
    "text": (operator.add, st.sampled_from(["", "a", "\ud83d", "long " * 300])),
    "dict": (operator.or_, st.dictionaries(few_keys, values, max_size=3)),
    "set": (operator.or_, st.sets(few_keys)),
}


def writer(init, reduce, writes, model, *, serial=False, store=None):
    @tool(serial=serial)
    def write(n: int):
        return Result("ok", {"slot": writes(n)})

    slots = {"slot": Slot(init, reduce, "conversation")}
    return Agent(model, [write], slots=slots, max_rounds=10_000, store=store)


@seeded
@given(st.sampled_from(list(KINDS)), st.data())
def test_additions_give_what_the_reducer_gives(kind, data):
    reduce, strategy = KINDS[kind]
    init, *writes = data.draw(st.lists(strategy, min_size=5, max_size=5))
    calls = [call("write", n=n) for n in range(4)]
    model = batches(calls[:1], calls[1:3], calls[3:])
    run = writer(init, reduce, writes.__getitem__, model).run("go")
    expected = init
    for write, after in zip(writes, run.frames.writes.after, strict=True):
        expected = reduce(expected, write)
        assert exactly(after) == exactly(expected)
    assert exactly(run.state["slot"]) == exactly(expected)


GROWING = {
    "list": ([], operator.add, lambda n: [n]),
    "tuple": ((), operator.add, lambda n: (n,)),
    "text": ("", operator.add, lambda n: "." * 64),
    "dict": ({}, operator.or_, lambda n: {n: {"n": n}}),
    "set": (set(), operator.or_, lambda n: {n}),
}


@pytest.mark.parametrize("kind", GROWING)
@pytest.mark.parametrize("how", ["rounds", "batch", "fold"])
def test_a_slot_that_is_only_added_to_is_never_copied_until_it_is_read(monkeypatch, kind, how):
    widths = []
    note = Editor._note_width
    monkeypatch.setattr(Editor, "_note_width", lambda e, n: (widths.append(n), note(e, n)))
    calls = [call("write", n=n) for n in range(100)]
    model = Scripted([*calls, "done"] if how == "rounds" else [calls, "done"])
    run = writer(*GROWING[kind], model, serial="fold" if how == "fold" else False).run("go")
    assert sum(widths) == 0
    assert len(run.state["slot"]) == (6400 if kind == "text" else 100)


def test_appends_go_on_from_the_right_length_in_a_reopened_store(path):
    def agent(store):
        model = Scripted(lambda seen: call("write", n=len(seen)) if seen[-1].role == "user" else "")
        return writer(*GROWING["list"], model, store=store)

    for _ in range(3):
        with Store(path) as store:
            state = agent(store).conversation("c").send("go").state
    assert state == {"slot": [1, 5, 9]}


def test_a_write_that_repeats_its_slot_is_still_stored_as_its_change():
    def add_row(ctx: Context):
        return Result("ok", {"db": {"rows": {**ctx.state["db"]["rows"], "new": 1}}})

    slots = {"db": Slot({"rows": dict.fromkeys(map(str, range(5000)), 0)}, operator.or_)}
    run = Agent(batches([call("add_row")]), [add_row], slots=slots).run("go")
    barrier = next(node.entry for node in node_of(run).back() if type(node.entry) is Barrier)
    assert len(to_bytes(barrier)) < 300
    assert len(run.state["db"]["rows"]) == 5001


def test_drafts_of_a_tuple_merge_with_each_other_and_with_an_addition():
    def edit(n: int, ctx: Context):
        pair = ctx.draft("slot")
        pair[n].append(n)
        return Result("ok", {"slot": pair})

    def append():
        return Result("ok", {"slot": ("new",)})

    model = batches([call("append"), call("edit", n=0), call("edit", n=1)])
    run = Agent(model, [append, edit], slots={"slot": Slot(([], []), operator.add)}).run("go")
    assert run.state["slot"] == ([0], [1], "new")


def test_drafts_merge_when_their_threads_are_the_first_to_read_the_slot():
    together = threading.Barrier(8)

    def edit(n: int, ctx: Context):
        together.wait(10)
        log = ctx.draft("slot")
        log[n] = "edited"
        return Result("ok", {"slot": log})

    def append():
        return Result("ok", {"slot": [0]})

    model = batches([call("append")] * 3000, [call("edit", n=n) for n in range(8)])
    run = Agent(model, [append, edit], slots={"slot": Slot([0] * 10**5, operator.add)}).run("go")
    assert run.state["slot"] == ["edited"] * 8 + [0] * (10**5 + 2992)
