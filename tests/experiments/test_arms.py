"""An arm's first answer, policy, agent and change, in `compare` and in a study."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from scenes import batches, outcomes, refunds
from study_scenes import REFUND, Clerk, clerked, refunded

from agentnb import (
    Agent,
    Approve,
    Arm,
    Context,
    Emit,
    Event,
    FrozenError,
    Proceed,
    Process,
    Reject,
    Slot,
    Study,
    Task,
    pause_on,
    step,
)
from agentnb.models import Recorded, Scripted, call

HALF = call("refund", order=42, amount=40)


def in_compare(agent, arms, **options):
    return agent.run("Go.").compare(arms, **options)


def in_study(agent, arms, user=None, executor=None, **options):
    study = Study(agent, [Task("Go.", user=user)], arms, score=refunded, **options)
    return study.run(executor=executor).sample("0", 0)


def on_worker(agent, arms, **options):
    with ThreadPoolExecutor(1) as pool:
        return in_study(agent, arms, executor=pool, **options)


each_way = pytest.mark.parametrize("run_arms", [in_compare, in_study, on_worker])


def once_more(messages):
    return "Again." if sum(message.role == "user" for message in messages) < 2 else None


def coin():
    dice = random.Random(0)
    return Scripted(lambda m: REFUND if m[-1].role == "user" else dice.choice(["Heads", "Tails"]))


@each_way
def test_first_answers_the_fork_and_policy_the_rest_of_the_episode(run_arms):
    arms = {
        "bare": Reject(),
        "first": Arm(Reject(), policy=Approve()),
        "policy": Arm(policy=Approve()),
        "default": Arm(),
    }
    runs = run_arms(refunds(REFUND, REFUND), arms, then=Reject(), user=once_more)
    assert {label: outcomes(run).count("ok") for label, run in runs.items()} == {
        "bare": 0,
        "first": 3,
        "policy": 4,
        "default": 0,
    }
    assert runs.origin.pause.kind == "approval"
    assert len(runs.origin.messages) == 2


@each_way
def test_a_change_is_made_at_the_fork_and_leaves_no_stray_branch(run_arms):
    agent = refunds(slots={"refunded": Slot(0.0, lambda old, new: old + new, "conversation")})
    arms = {
        "same": Arm(policy=Approve()),
        "richer": Arm(policy=Approve(), change=lambda run: run.fork(state={"refunded": 5.0})),
        "half": Arm(Approve(), change=lambda run: run.conversation.edit(-1, calls=[HALF])),
        "asked": Arm(policy=Approve(), change=lambda run: run.conversation.edit(0, "Please.")),
    }
    runs = run_arms(agent, arms)
    assert [refunded(run) for run in runs.values()] == [80, 85, 40, 80]
    assert runs["asked"].messages[0].text == "Please."
    assert runs.origin.messages[0].text == "Go."
    assert set(runs.frames.calls.branch) == set(arms)
    labels = [conversation.label.split(",")[0] for conversation in agent.store.conversations[1:]]
    assert set(labels) == set(arms)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda run: None, "returns a Run"),
        (lambda run: refunds().run("Other."), "a branch made from it"),
        (lambda run: run.fork(agent=refunds()), r"Arm\(agent=\)"),
    ],
)
def test_a_bad_change_forks_nothing(change, why):
    agent = refunds()
    paused = agent.run("Go.")
    with pytest.raises((TypeError, ValueError), match=why):
        paused.compare(good=Approve(), bad=Arm(Approve(), change=change))
    assert len(agent.store.conversations) == 1


def test_a_change_is_made_once_and_first_still_answers_after_a_loss():
    changes = []
    clerk = Clerk()
    clerk.down.add("study/0/0/a")

    def change(run):
        changes.append(run)
        return run.conversation.edit(-1, calls=[HALF])

    arms = {"a": Arm(Approve(), policy=Reject(), change=change)}
    study = Study(clerked(clerk), ["Go."], arms, score=refunded).run()
    clerk.down.clear()
    assert list(study.run(resume=True).frames.samples.score) == [40]
    assert len(changes) == 1


def test_in_compare_an_arms_agent_goes_on_from_the_fork():
    other = refunds().replace(model=Scripted(lambda messages: "Another agent."))
    runs = in_compare(refunds(), {"own": Approve(), "other": Arm(Approve(), agent=other)})
    assert [run.text for run in runs.values()] == ["done: refunded 80.0", "Another agent."]


@pytest.mark.parametrize("run_arms", [in_study, on_worker])
def test_in_a_study_an_arms_agent_runs_a_prompt_from_the_start(run_arms):
    arms = {"own": Approve(), "other": Arm(Reject(), policy=Approve(), agent=refunds(HALF, HALF))}
    runs = run_arms(refunds(), arms)
    assert (refunded(runs["own"]), refunded(runs["other"])) == (80, 40)
    assert outcomes(runs["other"]) == ["rejected", "ok"]


def test_agents_that_never_pause_are_still_compared_and_never_stand_in_for_each_other():
    agent = refunds(gate=None)
    half = Arm(agent=refunds(HALF, gate=None))
    Study(agent, ["Go."], {"half": half}, score=refunded, repeats=2).run()
    arms = {"half": half, "own": Arm(), "third": Arm(agent=refunds(REFUND, HALF, gate=None))}
    study = Study(agent, ["Go."], arms, score=refunded, repeats=2).run(resume=True)
    assert list(study.summary()["mean"]) == [40, 80, 120]
    assert study.effect("half", versus="own").mean == -40
    assert list(study.sample("0", 1)) == list(arms)


@pytest.mark.parametrize("same_store", [True, False])
@pytest.mark.parametrize("on_workers", [True, False])
def test_a_task_may_be_a_checkpoint_with_a_user(same_store, on_workers):
    agent = refunds()
    source = agent if same_store else refunds()
    point = source.run("Go.").conversation.edit(0, "Please.")
    arms = {"go": Proceed(), "a": Arm(policy=Approve()), "b": Arm(policy=Approve())}
    study = Study(agent, [Task(point, user=once_more)], arms, then=Reject(), repeats=2)
    with ThreadPoolExecutor(1) as pool:
        runs = study.run(executor=pool if on_workers else None).sample("0", 1)
    assert [outcomes(run) for run in runs.values()] == [["rejected"] * 2, ["ok"] * 2, ["ok"] * 2]
    assert runs.origin.pause.kind == "checkpoint"
    assert (study.requests_made, study.requests_saved) == (16, 8)


def test_a_task_that_is_a_run_refuses_what_cannot_apply_to_it():
    done = refunds().run("Go.").resume(Approve())
    with pytest.raises(ValueError, match="keeps its own state"):
        Task(done, state={})
    with pytest.raises(ValueError, match="waits for no approval"):
        Study(refunds(), [done], {"a": Arm(policy=Approve())})
    with pytest.raises(ValueError, match=r"give Arm\(policy"):
        Study(refunds(), [done.conversation.at(1)], {"a": Approve()})
    study = Study(refunds(), [Task(done, user=once_more)], {"a": Arm(policy=Reject())}).run()
    assert outcomes(study.sample("0", 0)["a"]) == ["ok", "rejected"]


def test_the_task_reaches_gates_reviewers_tools_sub_agents_and_scorers():
    seen = set()

    def peek(ctx: Context) -> str:
        seen.add(("tool", ctx.task.name, ctx.task.data["gold"][0]))
        with pytest.raises(FrozenError):
            ctx.task.data["gold"].pop()
        return "Seen."

    def reviewer(call, ctx):
        seen.add(("reviewer", ctx.task.name, ctx.sub_agent.task.data["gold"][0]))
        return Approve()

    child = Agent(batches(call("peek")), [peek]).as_tool("child", "Peeks.")
    agent = Agent(batches(call("child", task="Peek.")), [child], gate=pause_on("peek"))
    tasks = [Task("Go.", data={"gold": [7]}, name="seven")]
    study = Study(agent, tasks, {"a": reviewer}, score=lambda run: run.task.data["gold"][0]).run()
    assert seen == {("tool", "seven", 7), ("reviewer", "seven", 7)}
    assert study.frames.samples[["score", "tool_errors"]].to_numpy().tolist() == [[7, 0]]
    assert agent.run("Go.").task is None


def test_ctx_random_is_the_same_in_every_arm_and_differs_by_task_and_repeat():
    def draw(call, ctx):
        return Approve(data={"draw": ctx.random.random()})

    arms = {"bare": draw, "policy": Arm(policy=draw)}
    decisions = Study(refunds(), ["Go.", "Go."], arms, repeats=3).run().frames.decisions
    draws = decisions.groupby(["task", "repeat"])["data.draw"]
    assert set(draws.nunique()) == {1}
    assert draws.first().nunique() == 6


def test_the_error_for_a_sample_that_pauses_again_explains_both_designs():
    study = Study(refunds(REFUND, REFUND), ["Go."], {"yes": Approve()}, score=refunded).run()
    with pytest.raises(ValueError, match=r"one decision.*then=.*whole episode.*Arm\(policy="):
        study.summary()


def test_resample_gives_distinct_samples_that_a_recording_replays(tmp_path):
    def answers(model):
        paused = refunds().replace(model=Recorded(model, tmp_path / "r.jsonl")).run("Go.")
        return {label: run.text for label, run in paused.resample(20, then=Approve()).items()}

    first = answers(coin())
    assert list(first) == [str(index) for index in range(20)]
    assert set(first.values()) == {"Heads", "Tails"}
    assert answers(None) == first


def test_resample_goes_on_from_a_checkpoint_with_draws_of_its_own():
    point = refunds().run("Go.").conversation.at(1)
    tries = point.resample(5, then=lambda call, ctx: Approve(data={"draw": ctx.random.random()}))
    assert tries.frames.decisions["data.draw"].nunique() == 5
    assert {run.status for run in point.resample(2).values()} == {"paused"}


def test_resample_says_what_it_needs():
    paused = refunds().run("Go.")
    with pytest.raises(ValueError, match=r"then=.*at\(-1\)"):
        paused.resample(3)
    with pytest.raises(ValueError, match="nothing waits"):
        paused.resume(Approve()).resample(3)
    with pytest.raises(ValueError, match="at most 4,096"):
        paused.resample(5000, then=Approve())


def test_repeated_explores_of_a_fair_coin_are_distinct_under_a_recording(tmp_path):
    paused = refunds().replace(model=Recorded(coin(), tmp_path / "r.jsonl")).run("Go.")
    tree = paused.explore({"yes": Approve(), "no": Reject()}, depth=1, repeats=30)
    assert list(tree)[:3] == ["yes #0", "no #0", "yes #1"]
    row = tree.evaluate({"trusting": Approve()}, lambda run: run.text == "Heads").loc["trusting"]
    assert row.n == 30
    assert 0 < row.low < 0.5 < row.high < 1


def test_explore_goes_on_with_a_user_and_from_a_checkpoint():
    point = refunds().run("Go.").conversation.at(1)
    tree = point.explore({"yes": Approve(), "no": Reject()}, user=once_more)
    assert list(tree) == ["yes/yes", "yes/no", "no/yes", "no/no"]
    assert outcomes(tree["no/yes"]) == ["rejected", "ok"]


def test_a_policy_that_is_evaluated_on_a_tree_remembers_its_own_decisions():
    def one_audit(call, ctx):
        has_audited = any(made.data.get("audited") for made in ctx.decisions)
        return Approve() if has_audited else Reject(data={"audited": True})

    tree = refunds(REFUND, REFUND).run("Go.").explore({"yes": Approve(), "no": Reject()})
    assert tree.evaluate({"budget": one_audit}, refunded).path["budget"] == "no/yes"


def test_the_arms_of_a_process_share_its_steps():
    ran = []

    @step(on="start", emits=["paid"])
    def pay(data):
        ran.append("pay")
        return Emit(Event("paid", data))

    @step(on="paid")
    def ship(data):
        ran.append("ship")

    def no_shipping(call, ctx):
        return Reject() if call.name == "ship" else Approve()

    paused = Process([pay, ship], gate=pause_on()).run("Order 42.")
    runs = paused.compare(all=Arm(policy=Approve()), some=Arm(policy=no_shipping))
    assert ran == ["pay", "ship"]
    assert list(runs.frames.calls.outcome) == ["ok", "ok", "ok", "rejected"]
    assert list(runs.frames.calls.shared_by) == [2, 1, 2, 1]
    assert list(runs.frames.events.query("name == 'paid'").shared_by) == [2, 2]


def test_a_checkpoint_task_that_never_pauses_has_compared_no_arms():
    point = refunds(gate=None).run("Go.").conversation.at(1)
    arms = {"a": Arm(policy=Approve()), "b": Arm(policy=Reject())}
    study = Study(refunds(gate=None), [point], arms, score=refunded, repeats=3).run()
    assert list(study.summary().n_paused) == [0, 0]
    assert list(study.sample("0", 0)) == ["a", "b"]
    with pytest.raises(ValueError, match="No repeat paused"):
        study.effect("a", versus="b")
