"""Nothing done to a value that was handed out reaches a sibling, the history or a branch."""

import heapq
import json
import operator
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pydantic
import pytest
from scenes import batches, outcomes, results, run_tools, writing

from agentnb import (
    Agent,
    Approve,
    Context,
    FrozenError,
    Result,
    RunError,
    Slot,
    Store,
    pause_on,
)
from agentnb.models import Scripted, call

CART = {"cart": Slot({"items": ["tea"]})}


@dataclass
class Line:
    item: str
    tags: list[str]


class Order(pydantic.BaseModel):
    lines: list[Line] = []
    placed: datetime | None = None


def test_a_tool_that_edits_a_nested_list_fails_the_turn_and_leaks_nothing():
    def edits(ctx: Context):
        ctx.state["cart"]["items"].append("cake")

    def reads(ctx: Context):
        return Result(ctx.state["cart"], {"seen": True})

    with pytest.raises(RunError, match=r"Result\(value, writes=.*'edits'") as caught:
        run_tools(edits, reads, slots=CART)
    run = caught.value.run
    assert outcomes(run) == ["error", "ok"]
    assert run.state == {"cart": {"items": ["tea"]}, "seen": True}


def test_nothing_a_cell_is_handed_can_be_edited():
    def add(items: list[str]):
        items.append("mine")  # a tool's arguments are its own copy
        return Result(items, {"cart": {"items": items}})

    agent = Agent(batches(call("add", items=["a"])), [add], slots=CART, gate=pause_on("add"))
    paused = agent.run("go")
    run = paused.fork().resume(Approve())
    handed = [
        paused.state["cart"]["items"],
        paused.pause.calls[0].args["items"],
        run.messages[1].calls[0].args["items"],
        run.messages[2].writes["cart"]["items"],
        run.frames.calls.args[0]["items"],
        run.frames.writes.after[0]["items"],
        agent.slots["cart"].init["items"],
    ]
    for items in handed:
        with pytest.raises(FrozenError):
            items.append("x")
    assert paused.resume(Approve()).state == run.state == {"cart": {"items": ["a", "mine"]}}


def test_editing_what_was_written_or_given_changes_nothing():
    first, written = {"items": []}, {"items": [1]}
    agent = writing(written, slots={"y": Slot(first)})
    first["items"].append("late")
    run = agent.run("go")
    written["items"].append(2)
    assert run.state == {"y": {"items": []}, "x": {"items": [1]}}


@pytest.mark.parametrize("who", ["gate", "reducer"])
def test_a_gate_or_a_reducer_that_edits_fails_the_turn(who):
    def gate(call, ctx):
        ctx.state["x"].append(1)

    agent = writing([1], slots={"x": Slot([], operator.iadd)}, gate=gate if who == "gate" else None)
    with pytest.raises(RunError, match="cannot be edited") as caught:
        agent.run("go")
    assert caught.value.run.state == {"x": []}


def test_heapq_cannot_reach_a_slot():
    def push(ctx: Context):
        heapq.heappush(ctx.state["queue"], 0)

    run = run_tools(push, slots={"queue": Slot([1, 2])})
    heapq.heappop(run.state["queue"])
    assert run.state == {"queue": [1, 2]}


def test_what_cannot_be_frozen_arrives_as_a_private_copy():
    edited = threading.Event()

    def edits(ctx: Context):
        ctx.state["db"]["table"].loc[0, "n"] = 99
        edited.set()

    def reads(ctx: Context):
        edited.wait()
        return int(ctx.state["db"]["table"].n[0])

    run = run_tools(edits, reads, slots={"db": Slot({"table": pd.DataFrame({"n": [1]})})})
    mine = run.state["db"]["table"]
    mine.loc[0, "n"] = 5
    assert results(run)[1].text == "1"
    assert run.state["db"]["table"].n[0] == 1


def test_frozen_state_reads_as_ordinary_data():
    state = writing({"a": [1, {"b": None}]}, slots={"list": Slot([1])}).run("go").state
    plain = {"list": [1], "x": {"a": [1, {"b": None}]}}
    assert (state, repr(state), json.dumps(state)) == (plain, repr(plain), json.dumps(plain))


def test_a_dataframe_and_a_datetime_survive_a_restart(path):
    table = pd.DataFrame({"n": [1.5, np.nan], "at": pd.to_datetime(["2027-01-02", None])})
    rest = (datetime(2027, 1, 2, tzinfo=UTC), Decimal("1.10"), b"\xff", {1: {"a"}})
    agent = writing({"table": table, "rest": rest, "array": np.eye(2)}, store=path)
    agent.conversation("c").send("go")
    agent.store.close()
    read = Store(path).conversation("c").last.state["x"]
    pd.testing.assert_frame_equal(read["table"], table)
    assert repr(read["rest"]) == repr(rest)
    assert read["array"].tolist() == [[1, 0], [0, 1]]


def test_declared_classes_come_back_and_read_as_data_without_the_code(path):
    def add(line: Line):
        return Result("ok", {"order": line})

    def agent():
        slot = Slot(Order(), lambda old, line: Order(lines=[*old.lines, line]), type=Order)
        model = batches(call("add", line={"item": "tea", "tags": []}))
        return Agent(model, [add], slots={"order": slot}, store=path)

    agent().conversation("c").send("go")
    assert agent().conversation("c").last.state["order"] == Order(lines=[Line("tea", [])])
    plain = {"lines": [{"item": "tea", "tags": []}], "placed": None}
    assert Store(path).conversation("c").last.state["order"] == plain


@pytest.mark.parametrize(
    ("value", "advice"), [(Line("a", []), r"type=Line"), (threading.Lock(), "plain data")]
)
def test_an_unstorable_write_fails_the_turn_and_says_what_to_do(value, advice):
    with pytest.raises(RunError, match=f"slot 'x'.*{advice}") as caught:
        writing(value).run("go")
    assert caught.value.run.state == {}


def test_editing_a_reducer_never_changes_an_old_run(path):
    writing(2, slots={"x": Slot(3, operator.mul)}, store=path).conversation("c").send("go")
    later = writing(2, slots={"x": Slot(0, lambda old, new: 1 / 0)}, store=path)
    assert later.conversation("c").last.state == {"x": 6}


def test_env_is_shared_read_only_and_its_keys_are_never_stored(path):
    key, seen = "sk-test-0123456789abcdef", []

    def uses(ctx: Context):
        ctx.env["log"].append("used")
        raise ConnectionError(f"401 for https://shop.example/?key={ctx.env['api_key']}")

    def edits(ctx: Context):
        ctx.env["log"] = []

    agent = Agent(
        batches([call("uses"), call("edits")]),
        [uses, edits],
        env={"api_key": key, "log": seen},
        store=path,
    )
    with pytest.raises(RunError, match="cannot be edited") as caught:
        agent.run("go")
    agent.store.close()
    assert seen == ["used"]
    assert "key=[redacted]" in results(caught.value.run)[0].text
    assert key.encode() not in path.read_bytes()


def test_an_agent_cannot_be_changed():
    agent = Agent(Scripted(["hi"]), system="one")
    with pytest.raises(AttributeError):
        agent.system = "two"
    other = agent.replace(system="two")
    assert (agent.system, other.system, other.store) == ("one", "two", agent.store)


def test_a_write_built_from_the_snapshot_reads_back_from_its_message():
    def grow(ctx: Context):
        return Result("ok", {"x": {**ctx.state["x"], len(ctx.state["x"]): "more"}})

    run = Agent(batches(*[call("grow")] * 3), [grow], slots={"x": Slot({0: "first"})}).run("go")
    assert [list(m.writes["x"]) for m in results(run)] == [[0, 1], [0, 1, 2], [0, 1, 2, 3]]
