"""The review queue, on Python's side."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
import pytest
from scenes import PATIENCE

from agentnb import (
    Agent,
    AlreadyResumed,
    Approve,
    Pause,
    Reject,
    Result,
    Slot,
    Store,
    ask_user,
    pause_on,
)
from agentnb.analysis import agreement
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import Scripted, call
from agentnb.widgets import ReviewQueue, review_results

TIMING = {"seconds": 2.5, "interruptions": 0}


def pay(amount: int) -> str:
    return "Paid."


def payer(then=lambda: "Done.", store=None):
    def model(messages):
        return call("pay", amount=5) if len(messages) == 1 else then()

    return Agent(Scripted(model), [pay], gate=pause_on(), store=store)


def shown(queue):
    return queue._requests()["next"]()["item"]


def submit(queue, *choices, key=None, text="", edits=None):
    answers = [{"choice": choice, "text": text, "edits": edits or {}} for choice in choices]
    response = queue._requests()["submit"](key or shown(queue)["key"], answers, TIMING)
    return response.result(PATIENCE) if isinstance(response, Future) else response


def settled(pauses):
    """The results, once no fork is running."""
    while "running" in set((results := review_results(pauses)).status):
        threading.Event().wait(0.01)
    return results


def test_participants_decide_on_forks_and_their_agreement_is_measured():
    agent = payer()
    pauses = [agent.run(f"Pay {number}.") for number in range(4)]
    assert review_results(pauses)[["pause", "status", "data.seconds"]].empty
    for participant, n_approved in ("P07", 2), ("P08", 1):
        queue = ReviewQueue(pauses, participant=participant)
        for number in range(4):
            assert queue.remaining == pauses[number:]
            submit(queue, "approve" if number < n_approved else "reject")
        assert shown(queue) is None

    results = settled(pauses)
    assert results.pause.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert results.reviewer.tolist() == ["P07", "P08"] * 4
    assert set(results["data.seconds"]) == {2.5}
    assert set(results.status) == {"completed"}
    assert [pause.conversation.last for pause in pauses] == pauses
    for frame in results, agent.store.frames.decisions:
        found = agreement(frame, "P07", "P08")
        assert (found.kappa, found.n) == (0.5, 4)


def test_of_many_tabs_on_one_file_only_one_decides(tmp_path):
    id = payer(store=tmp_path / "s.db").run("Pay.").conversation.id

    def visit(participant):
        pause = payer(store=Store(tmp_path / "s.db")).conversation(id).last
        return ReviewQueue([pause], participant)

    tabs = [visit(participant) for participant in ["P07", "P08"] * 3]
    pauses = tabs[0].remaining
    keys = [shown(tab)["key"] for tab in tabs]
    with ThreadPoolExecutor(6) as pool:
        sent = list(pool.map(lambda tab, key: submit(tab, "approve", key=key), tabs, keys))
    assert sorted(sent) == [False] * 4 + [True] * 2
    assert sorted(settled(pauses).reviewer) == ["P07", "P08"]
    assert (len(visit("P07").remaining), len(visit("P09").remaining)) == (0, 1)
    with pytest.raises(AlreadyResumed, match="'P07' has already decided"):
        tabs[0].decide(pauses[0], Reject())


def test_a_slow_model_keeps_nobody_waiting_and_a_failing_one_loses_no_decision():
    may_fail = threading.Event()

    def model(messages):
        if len(messages) == 1:
            return call("pay", amount=5)
        assert may_fail.wait(PATIENCE)
        raise ConnectionError("The server is down.")

    async def async_model(messages):
        return await asyncio.to_thread(model, messages)

    agent = Agent(Scripted(async_model), [pay], gate=pause_on())
    pauses = [agent.run("Pay."), agent.run("Pay again.")]
    queue = ReviewQueue(pauses, "P07")
    assert [submit(queue, "reject"), submit(queue, "approve")] == [True, True]
    assert review_results(pauses).status.tolist() == ["running"] * 2
    may_fail.set()
    results = settled(pauses)
    assert results.status.tolist() == ["error"] * 2
    assert results.decision.tolist() == ["reject", "approve"]
    assert queue.remaining == []


def test_the_next_pause_comes_even_while_a_model_blocks_the_event_loop():
    may_answer = threading.Event()
    agent = payer(then=lambda: str(may_answer.wait(PATIENCE)))
    pauses = [agent.run("Pay."), agent.run("Pay again.")]
    queue = ReviewQueue(pauses, "P07")
    assert submit(queue, "reject") is True
    assert shown(queue)["histories"][0]["messages"][0]["text"] == "Pay again."
    may_answer.set()
    assert settled(pauses).status.tolist() == ["completed"]


def test_nothing_but_the_history_and_the_calls_is_sent():
    def look() -> Result:
        return Result("Looked.", writes={"truth": "SECRET state"})

    def gate(call, ctx):
        labels = {"by": "SECRET monitor", "data": {"suspicion": "SECRET score"}}
        return Approve(**labels) if call.name == "look" else Pause("SECRET reason", **labels)

    model = Scripted([call("look"), call("pay", amount=5), "SECRET outcome"])
    agent = Agent(model, [look, pay], gate=gate, slots={"truth": Slot("")}, system="SECRET prompt")
    pause = agent.conversation("SECRET id").send("Pay.")
    pause.conversation.annotate(by="SECRET judge", note="SECRET note")
    ReviewQueue([pause], "SECRET other").decide(pause, Reject("SECRET choice"))
    pause.resume(Approve())

    queue = ReviewQueue([pause], "P07")
    sent = [queue._requests()["next"](), queue._static(), repr(queue), submit(queue, "approve")]
    sent += [queue._requests()["next"](), repr(queue.get_state())]
    text = msgspec.json.encode(sent).decode()
    assert "Looked." in text
    assert "SECRET" not in text
    assert "Pay." not in repr(queue._static())


def test_only_what_is_on_offer_is_taken():
    pauses = [payer().run("Pay.")]
    queue = ReviewQueue(pauses, "P07", decisions=["edit", "halt"])
    assert shown(queue)["calls"][0]["choices"] == ["edit", "halt"]
    assert submit(queue, "approve") == ["The choices here are edit, halt."]
    assert "Change an argument" in submit(queue, "edit")[0]
    assert "amount" in submit(queue, "edit", edits={"amount": "lots"})[0]
    assert pauses[0].conversation.children == []

    submit(queue, "edit", edits={"amount": "3"})
    submit(ReviewQueue(pauses, "P08"), "approve", edits={"amount": "3"})
    submit(ReviewQueue(pauses, "P09", decisions=["halt"]), "halt", text="Fraud.")
    submit(ReviewQueue(pauses, "P10", decisions=["resample"]), "resample")
    results = settled(pauses)
    assert [args["amount"] for args in results.args[:2]] == [3, 5]
    assert results.decision.tolist() == ["approve", "approve", "halt", "resample"]
    assert results.status.tolist() == ["completed", "completed", "blocked", "paused"]


def test_a_call_in_a_sub_agent_comes_with_that_agents_history():
    desk = support_desk().as_tool("desk", "")
    calls = [call("desk", task=COMPLAINT)]
    pauses = [Agent(Scripted([calls, "Done."]), [desk]).run("Help.")]
    queue = ReviewQueue(pauses, "P07")
    top, inner = shown(queue)["histories"]
    assert (top["messages"][0]["text"], inner["messages"][0]["text"]) == ("Help.", COMPLAINT)
    submit(queue, "reject")
    assert settled(pauses)[["tool", "decision"]].to_numpy().tolist() == [["refund", "reject"]]


def test_bad_arguments_are_refused_before_anyone_starts():
    agent = payer()
    pause = agent.run("Pay.")
    question = Agent(Scripted([call("ask_user", question="Who?")]), [ask_user]).run("Go.")
    without_agent = agent.store.conversation(pause.conversation.id).last
    for pauses, options, message in [
        ([], {}, "is empty"),
        (pause, {}, "list of paused Runs"),
        ([pause.conversation], {}, "conversation.last"),
        ([pause, pause.fork()], {}, "the same pause"),
        ([pause, question], {}, "another store"),
        ([pause.fork().resume(Approve())], {}, "waits for no approval"),
        ([without_agent], {}, "has no agent"),
        ([pause], {"decisions": "approve"}, "a list out of"),
        ([question], {"decisions": ["approve"]}, "Add 'reply'"),
        ([pause], {"participant": ""}, "participant"),
        ([pause], {"participant": None}, "participant"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ReviewQueue(pauses, **{"participant": "P07"} | options)
