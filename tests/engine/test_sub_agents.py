"""Agents as tools."""

import asyncio
import operator

import pytest
from scenes import PATIENCE, batches, outcomes, refunds, results

from agentnb import (
    Agent,
    Approve,
    EnvError,
    ModelError,
    Pause,
    Reject,
    Reply,
    Result,
    Retry,
    RunError,
    Slot,
    Store,
    chat_filter,
    pause_on,
    tool,
    turn_filter,
)
from agentnb.filters import log
from agentnb.models import Scripted, call


def boss(child, *others, name="helper", **options):
    calls = [*(call(other.__name__) for other in others), call(name, task="do it")]
    return Agent(batches(calls), [*others, child.as_tool(name, "Helps.")], **options)


@pytest.mark.parametrize("filters", [[], [log()]])
def test_a_gated_call_two_agents_deep(path, filters):
    ran = []

    def sibling():
        ran.append("sibling")
        return Result("fine", {"n": 1})

    def top():
        inner = refunds(
            call("look", order=1), call("refund", order=1, amount=5), ran=ran, gate=None
        )
        slots = {"n": Slot(0, operator.add)}
        middle = boss(inner, sibling, name="clerk", slots=slots, filters=filters)
        return boss(
            middle,
            sibling,
            gate=pause_on("refund"),
            slots=slots,
            store=Store(path),
            filters=filters,
        )

    first = top().conversation("c").send("go")
    assert (first.pause.kind, first.state) == ("approval", {"n": 1})
    assert "helper/clerk/refund(order=1, amount=5.0)" in repr(first)
    paused = top().conversation("c").last
    assert paused.pause == first.pause == Store(path).conversation("c").last.pause
    arms = paused.compare(yes=Approve({"order": 1, "amount": 2}), no=Reject("never"))
    assert arms["yes"].text.startswith("done: done: done: refunded 2.0")
    assert "never" in arms["no"].text
    assert sorted(map(str, ran)) == ["2.0", "look", "sibling", "sibling"]
    assert [run.state for run in arms.values()] == [{"n": 1}] * 2
    calls = arms["yes"].frames.calls.fillna({"agent": ""})
    assert calls[["agent", "tool"]].to_numpy().tolist() == [
        ["", "sibling"],
        ["", "helper"],
        ["helper", "sibling"],
        ["helper", "clerk"],
        ["helper/clerk", "look"],
        ["helper/clerk", "refund"],
    ]
    assert (calls.under[2], set(calls.attempts)) == (f"{calls.batch[1]}:1", {1})
    assert list(paused.frames.calls.outcome) == ["ok", "waiting", "ok", "waiting", "ok", "waiting"]
    assert len(paused.conversation.store.conversations) == 3


@pytest.mark.parametrize(
    ("own", "parents", "expected"),
    [
        (Approve(), Approve(), "done: refunded 80.0"),
        (Pause(), Reject("no"), "Reason: no"),
        (Reject("no"), Pause(), "Reason: no"),
        (Pause(), Reply("by hand"), "done: by hand"),
        (Approve({"order": 1, "amount": 1}), Approve(), "done: refunded 1.0"),
    ],
)
def test_a_childs_call_passes_both_gates(own, parents, expected):
    def gate(call, ctx):
        assert "budget" in ctx.state  # the parent's state, whoever calls
        return parents if call.name == "refund" else Approve()

    run = boss(refunds(gate=lambda call, ctx: own), gate=gate, slots={"budget": Slot(1)}).run("go")
    assert expected in results(run)[0].text


def test_a_person_is_asked_once_and_each_child_gets_its_own_decision():
    helper = refunds().as_tool("helper", "")
    paused = Agent(batches([call("helper", task="x")] * 2), [helper], gate=pause_on("refund")).run(
        "go"
    )
    again = paused.resume([Pause(), Approve()])
    assert (len(paused.pause.calls), len(again.pause.calls)) == (2, 1)
    assert ["refused" in m.text for m in results(again.resume(Reject()))] == [True, False]


def test_fifty_sub_agents_run_at_once():
    gather_all = asyncio.Barrier(50)

    async def script(messages):
        await asyncio.wait_for(gather_all.wait(), PATIENCE)
        return messages[0].text

    panel = Agent(Scripted(script)).as_tool("judge", "")
    run = Agent(batches([call("judge", task=str(i)) for i in range(50)]), [panel]).run("go")
    assert [m.text for m in results(run)] == list(map(str, range(50)))


def test_an_environment_failure_in_a_child_pauses_the_top_after_any_approval():
    down = [True]

    def fetch():
        if down[0]:
            raise EnvError("down")

    children = [Agent(batches(call("fetch")), [fetch]).as_tool("a", ""), refunds().as_tool("b", "")]
    agent = Agent(
        batches([call("a", task=""), call("b", task="")]), children, gate=pause_on("refund")
    )
    paused = agent.run("go").resume(Approve())
    assert (paused.pause.kind, paused.pause.calls[0].name) == ("environment", "fetch")
    down[0] = False
    assert [m.text for m in results(paused.resume(Retry()))] == [
        "done: null",
        "done: refunded 80.0",
    ]


def test_a_childs_model_failing_is_a_tool_failure_and_a_retry_continues_it():
    ran = []
    answers = iter([call("look", order=1), ModelError("no credit", kind="quota"), "done"])

    def script(messages):
        answer = next(answers)
        if isinstance(answer, Exception):
            raise answer
        return answer

    paused = boss(refunds(ran=ran).replace(model=Scripted(script)), on_env_error="pause").run("go")
    assert paused.pause.reason == "ModelError: no credit"
    assert (paused.resume(Retry()).text, ran) == ("done: done", ["look"])


def test_a_childs_gate_failing_fails_the_turn_and_its_limit_is_an_error_result():
    with pytest.raises(RunError, match="ZeroDivision"):
        boss(refunds(gate=lambda call, ctx: 1 / 0)).run("go")
    assert "max_rounds" in boss(refunds(max_rounds=0)).run("go").text


def test_a_fork_refuses_a_childs_external_tool():
    ran = []
    child = Agent(batches(call("send")), [tool(lambda: ran.append(1), name="send", external=True)])
    assert (
        boss(child, gate=pause_on("send")).run("go").compare(yes=Approve())["yes"].status == "error"
    )
    assert ran == []


def test_a_child_that_times_out_is_cancelled_and_recorded():
    async def hangs():
        await asyncio.Event().wait()

    run = boss(Agent(batches(call("hangs")), [hangs]), tool_timeout=0.05).run("go")
    assert list(run.frames.calls.outcome) == ["timeout", "cancelled"]


def test_send_cancels_a_waiting_child():
    later = boss(refunds()).run("go").conversation.send("never mind")
    assert outcomes(later) == ["cancelled"]


def test_depth_and_width_are_capped():
    agent = Agent(batches())
    for _ in range(8):
        agent = boss(agent)
    assert agent.run("go").status == "completed"
    with pytest.raises(ValueError, match="limit of 8"):
        boss(agent)
    with pytest.raises(RunError, match="limit of 4,096"):
        agent.replace(model=batches([call("helper", task="")] * 4097)).run("go")


def test_called_directly_it_just_runs():
    assert Agent(batches()).as_tool("echo", "")("hello") == "done: hello"


@pytest.mark.parametrize("kind", [chat_filter, turn_filter])
def test_a_childs_filter_failing_fails_the_turn_and_a_retry_continues_it(kind):
    faults = [KeyError("typo")]

    async def faulty(request, call_next):
        result = await call_next(request)
        if faults:
            raise faults.pop()
        return result

    with pytest.raises(RunError, match="typo") as caught:
        boss(Agent(Scripted(["fine"]), filters=[kind(faulty)])).run("go")
    assert outcomes(caught.value.run.resume(Retry())) == ["ok"]


def test_a_childs_model_failing_through_a_filter_is_still_a_tool_failure():
    assert outcomes(boss(Agent(Scripted(lambda _: 1 / 0), filters=[log()])).run("go")) == ["error"]


def test_a_serial_batch_keeps_its_order_when_a_child_pauses(path):
    ran = []

    def step():
        ran.append("child")

    @tool(serial=True)
    def note(text: str):
        ran.append(text)

    def top():
        child = Agent(batches([call("step")]), [step], gate=pause_on())
        helper = call("helper", task="do it")
        calls = [call("note", text="a"), helper, call("note", text="b"), helper]
        return Agent(batches(calls), [note, child.as_tool("helper", "Helps.")], store=path)

    first = top().conversation("x").send("go")
    assert (ran, len(first.pause.calls)) == (["a"], 1)
    assert "waiting" in set(first.frames.calls.outcome)
    paused = top().conversation("x").last.resume(Approve())
    assert ran == ["a", "child", "b"]
    assert outcomes(paused.resume(Approve())) == ["ok"] * 4
    assert ran == ["a", "child", "b", "child"]
    moved_on = first.fork().conversation.send("never mind")
    assert [m.outcome for m in moved_on.messages if m.role == "tool"] == ["ok", *["cancelled"] * 3]


def test_a_parents_keys_are_hidden_in_the_log_of_its_sub_agents():
    key = "sk-abcdefghijklmnop1234567890"

    def fetch():
        raise ValueError(f"Bad key {key}")

    child = Agent(batches([call("fetch")]), [fetch])
    found = " ".join(boss(boss(child), env={"api_key": key}).run("go").frames.calls.result)
    assert "Bad key" in found
    assert key not in found
