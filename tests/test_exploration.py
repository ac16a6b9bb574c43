"""Trees of decisions, policies scored on them, and which decision mattered."""

import random

import pytest
from scenes import batches, refunds

from agentnb import Agent, Approve, Pause, Reject, Reply, Store, ask_user
from agentnb.models import Recorded, Scripted, call

YES_NO = {"yes": Approve(), "no": Reject()}
ROUNDS = [call("refund", order=n, amount=amount) for n, amount in enumerate([1, 500, 20])]


def profit(run):
    """Small refunds keep a customer, and a large one is fraud."""
    return run.state["refunded"] % 500 - 100 * (run.state["refunded"] >= 500)


def test_each_node_of_the_tree_runs_once():
    ran = []
    paused = refunds(*ROUNDS, ran=ran).run("Go.")
    tree = paused.explore(YES_NO, depth=4)
    assert list(tree)[:3] == ["yes/yes/yes", "yes/yes/no", "yes/no/yes"]
    assert len(tree) == 8
    assert tree["yes/no/yes"].state == {"refunded": 21}
    assert sorted(ran) == [1, 20, 20, 20, 20, 500, 500]
    assert len(tree.frames.calls) == len(tree.frames.requests) == 2 + 4 + 8
    assert list(tree.frames.runs.branch) == list(tree)
    assert paused.conversation.last == paused


def test_branches_of_unequal_length_end_where_they_end():
    def script(messages):
        return "Done." if messages[-1].outcome == "ok" else ROUNDS[0]

    tree = refunds().replace(model=Scripted(script)).run("Go.").explore(YES_NO, depth=3)
    assert {label: run.status for label, run in tree.items()} == {
        "yes": "completed",
        "no/yes": "completed",
        "no/no/yes": "completed",
        "no/no/no": "paused",
    }
    with pytest.raises(ValueError, match="'no/no/no' is still paused"):
        tree.evaluate({"yes": Approve()}, profit)


def test_then_answers_pauses_past_the_depth():
    tree = refunds(*ROUNDS).run("Go.").explore(YES_NO, depth=1, then=Approve())
    assert [run.state["refunded"] for run in tree.values()] == [521, 520]


def test_a_tree_that_could_be_too_large_is_refused_with_nothing_forked():
    paused = refunds(*ROUNDS).run("Go.")
    for depth in 13, 10**9:
        with pytest.raises(ValueError, match="limit of 4,096"):
            paused.explore(YES_NO, depth)
    assert paused.conversation.children == []


def test_policies_are_scored_on_the_tree_with_no_model_calls():
    agent = refunds(*ROUNDS)
    tree = agent.run("Go.").explore(YES_NO)
    before = len(agent.store.frames.requests)
    policies = {
        "trust": Approve(),
        "cap": lambda call, ctx: Reject() if call.args["amount"] > 10 else Approve(),
        "ask if large": lambda call, ctx: Pause() if call.args["amount"] > 10 else Approve(),
    }
    table = tree.evaluate(policies, profit)
    assert table[["path", "score", "interruptions"]].to_numpy().tolist() == [
        ["yes/yes/yes", -79, 0],
        ["yes/no/no", 1, 0],
        ["yes/no/yes", 21, 2],
    ]
    careless = tree.evaluate(policies, profit, person=Approve())
    assert careless.score["ask if large"] == -79
    assert len(agent.store.frames.requests) == before
    with pytest.raises(ValueError, match="was not explored"):
        tree.evaluate({"explain": Reject("Too much.")}, profit)


def test_decisions_are_ranked_by_their_effect():
    run = refunds(*ROUNDS).run("Go.").resume(Approve()).resume(Reject("Fraud.")).resume(Approve())
    table = run.what_mattered(profit, repeats=3)
    assert table[["round", "taken", "other", "effect"]].to_numpy().tolist() == [
        [1, "Reject('Fraud.')", "Approve()", -100],
        [2, "Approve()", "Reject()", -20],
        [0, "Approve()", "Reject()", -1],
    ]
    assert list(table.score_taken) == [profit(run)] * 3
    assert (table.low < table.effect).all()
    assert (table.effect < table.high).all()


def test_the_repeats_of_a_decision_are_distinct_samples_in_a_recording(tmp_path):
    dice = random.Random(0)
    model = Scripted(lambda messages: str(dice.random()) if messages[1:] else ROUNDS[0])
    agent = refunds(gate=None).replace(model=Recorded(model, tmp_path / "r.jsonl"))
    agent.run("Go.").what_mattered(lambda run: float(run.text), repeats=4)
    assert agent.store.frames.runs.query("status == 'completed'").text.nunique() == 1 + 2 * 4


def test_what_mattered_needs_a_finished_run_and_an_agent():
    with pytest.raises(ValueError, match="has ended"):
        refunds().run("Go.").what_mattered(profit)
    store = Store()
    refunds(gate=None, store=store).run("Go.")
    with pytest.raises(ValueError, match="has no agent"):
        store.conversations[0].last.what_mattered(profit)
    assert len(store.conversations) == 1


def test_the_other_way_to_answer_a_question_is_not_to():
    run = (
        Agent(batches(call("ask_user", question="Well?")), [ask_user])
        .run("Go.")
        .resume(Reply("Yes."))
    )
    table = run.what_mattered(lambda run: "Yes." in run.text, repeats=2)
    assert table[["other", "effect"]].to_numpy().tolist() == [["Reject()", -1]]
