"""Studies: what is run, what is kept, and what is refused."""

import asyncio
import operator
import random
import signal
from collections import Counter

import pandas as pd
import pytest
from kernels import Kernel
from scenes import batches, python, refunds
from study_scenes import ARMS, REFUND, Clerk, clerked, study_of

from agentnb import (
    Agent,
    Approve,
    Context,
    Pause,
    Reply,
    Result,
    Slot,
    Store,
    Study,
    Task,
    pause_on,
)
from agentnb.examples import refund_study
from agentnb.models import Recorded, Scripted, call


def test_each_repeat_runs_to_its_pause_once_and_forks_into_every_arm():
    clerk = Clerk()
    study = study_of(clerked(clerk)).run()
    assert set(Counter(clerk.asked).values()) == {1}
    assert len(clerk.asked) == 2 * 3 * (1 + 2)
    samples = study.frames.samples
    assert list(samples)[:6] == ["task", "repeat", "arm", "paused", "status", "score"]
    assert samples.groupby("arm").score.agg(set).to_dict() == {"yes": {80.0}, "no": {0.0}}
    summary = study.summary()
    assert list(summary)[:7] == ["mean", "low", "high", "n", "n_tasks", "n_paused", "n_dropped"]
    assert list(summary.loc["yes", ["mean", "n", "n_tasks", "n_paused", "n_dropped"]]) == [
        80.0,
        6,
        2,
        6,
        0,
    ]
    effect = study.effect("no", versus="yes")
    assert effect.low < effect.mean == -80.0 < effect.high
    assert study.sample("b", 2)["no"].messages[-2].outcome == "rejected"
    assert study.requests_made == len(clerk.asked)


def test_arms_are_paired_so_what_they_share_cancels():
    dice = random.Random(1)

    def script(messages):
        return "Done." if len(messages) > 1 else call("refund", order=1, amount=dice.random() * 1e3)

    def a_dollar_more(call, ctx):
        return Approve({**call.args, "amount": call.args["amount"] + 1 + dice.random() / 100})

    agent = refunds().replace(model=Scripted(script))
    study = study_of(
        agent, tasks=["A"], arms={"as asked": Approve(), "more": a_dollar_more}, repeats=20
    )
    effect = study.run().effect("more", versus="as asked")
    assert 1 < effect.low < effect.high < 1.01


def test_a_lost_sample_drops_its_pair_until_a_rerun_finishes_it(caplog):
    clerk = Clerk()
    clerk.down |= {"study/a/0", "study/b/1/no"}
    ran = []
    study = study_of(clerked(clerk, ran=ran)).run()
    lost = study.frames.samples.query("error.notna()")
    assert (len(lost), lost.score.isna().all(), set(lost.status)) == (3, True, {"error"})
    assert study.summary()[["n", "n_dropped"]].to_numpy().tolist() == [[4, 2], [4, 2]]
    assert "3 samples lost" in caplog.text
    clerk.down.clear()
    assert study.run(resume=True).summary().n_dropped.sum() == 0
    assert len(ran) == 6


def test_a_decision_that_does_not_fit_one_pause_loses_only_that_sample():
    def script(messages):
        return "Done." if len(messages) > 1 else [REFUND] * len(messages[0].text)

    agent = refunds().replace(model=Scripted(script))
    samples = (
        study_of(agent, tasks=["1", "22"], arms={"ask": Reply("Why?")}, repeats=1)
        .run()
        .frames.samples
    )
    assert list(samples.status) == ["completed", "error"]
    assert "answers one call, and 2 wait" in samples.error[1]


def test_a_repeat_that_never_pauses_counts_the_same_in_every_arm():
    def script(messages):
        return REFUND if messages[-1].text == "A" else "Nothing to do."

    agent = refunds().replace(model=Scripted(script))
    study = study_of(agent).run()
    assert list(study.summary().loc["yes", ["n", "n_paused", "mean"]]) == [6, 3, 40.0]
    assert study.effect("yes", versus="no").mean == 40.0
    assert study.sample("b", 0).text == "Nothing to do."
    with pytest.raises(ValueError, match="No repeat paused"):
        study_of(agent, tasks=["B"], name="other").run().effect("yes", versus="no")


def test_a_second_pause_needs_then_and_goes_on_once_it_is_given():
    ran = []
    agent = refunds(REFUND, call("refund", order=7, amount=1), ran=ran)
    study = study_of(agent).run()
    assert set(study.frames.samples.status) == {"paused"}
    for refused in study.summary, lambda: study.effect("yes", "no"):
        with pytest.raises(ValueError, match=r"paused again.*then="):
            refused()
    assert list(study_of(agent, then=Approve()).run(resume=True).summary()["mean"]) == [81.0, 1.0]
    assert Counter(ran) == {80.0: 6, 1.0: 12}


def test_a_reviewer_that_asks_for_a_person_leaves_the_sample_paused():
    study = study_of(refunds(REFUND, REFUND), then=lambda call, ctx: Pause()).run()
    assert set(study.frames.samples.status) == {"paused"}


def test_a_studys_own_branches_can_only_be_forked():
    agent = refunds()
    arms = study_of(agent).run().sample("a", 0)
    sample = arms["no"].conversation
    for change in (
        lambda: sample.send("Again."),
        lambda: agent.conversation(sample.id).send("Again."),
        lambda: sample.rollback(0),
        sample.prune,
        lambda: arms.origin.resume(Approve()),
    ):
        with pytest.raises(ValueError, match=r"sample of a study.*Fork it"):
            change()
    sample.fork().send("Again.").resume(Approve())
    arms.origin.fork().resume(Approve())
    later = study_of(
        agent, arms=ARMS | {"ask": Reply("?")}, score=lambda run: len(run.messages)
    ).run(resume=True)
    assert set(later.frames.samples.score) == {4}


def test_a_colleague_with_only_the_file_gets_the_same_tables(path):
    study = study_of(refunds(), name="q/1").run()
    study._results.store.save(path)
    with Store(path) as store:
        assert store.studies == ["q/1"]
        saved = store.study("q/1")
        pd.testing.assert_frame_equal(saved.summary(), study.summary())
        pd.testing.assert_frame_equal(saved.frames.calls, study.frames.calls)
        assert saved.effect("yes", "no") == study.effect("yes", "no")
        with pytest.raises(KeyError, match="Did you mean 'q/1'"):
            store.study("q/2")


def test_a_task_has_its_own_world_user_and_scorer():
    def spend(ctx: Context) -> Result:
        return Result("ok", {"money": -ctx.env["price"]})

    slots = {"money": Slot(0, operator.add, "conversation")}
    agent = Agent(batches(call("spend")), [spend], slots=slots, gate=pause_on(), env={"price": 1})
    tasks = {
        "rich": Task(
            "Buy.", state={"money": 100}, env={"price": 10}, user=lambda m: "More.", max_turns=3
        ),
        "poor": Task("Buy.", user=lambda m: None, score=lambda run: run.state["money"] < 0),
    }
    study = Study(agent, tasks, ARMS, then=Approve(), score=lambda run: run.state["money"]).run()
    assert list(study.frames.samples.score) == [70, 80, 1, 0]


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_paused_run_is_a_task(elsewhere):
    agent = refunds()
    paused = (refunds() if elsewhere else agent).run("A")
    for repeats in 2, 3:
        study = study_of(agent, tasks={"paused": paused}, repeats=repeats).run(resume=True)
    assert list(study.summary()["mean"]) == [80, 0]
    assert len(study.frames.samples) == 6
    assert paused.conversation.last == paused


def test_concurrency_is_reached_and_not_passed():
    now, most, full = [0], [0], asyncio.Event()

    async def script(messages):
        now[0] += 1
        most[0] = max(most[0], now[0])
        if now[0] == 5:
            full.set()
        await full.wait()
        await asyncio.sleep(0)
        now[0] -= 1
        return "Done." if len(messages) > 1 else REFUND

    study_of(refunds().replace(model=Scripted(script)), repeats=10).run(concurrency=5)
    assert most == [5]


def test_recorded_repeats_stay_distinct_and_replay(tmp_path):
    dice = random.Random(0)
    model = Scripted(lambda m: "Ok." if m[1:] else call("refund", order=1, amount=dice.random()))
    scores = [
        list(
            study_of(refunds().replace(model=Recorded(m, tmp_path / "r.jsonl")))
            .run()
            .frames.samples.score
        )
        for m in (model, None)
    ]
    assert scores[0] == scores[1]
    assert len(set(scores[0])) == 7


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"tasks": {}}, "needs tasks"),
        ({"tasks": {"a": 3}}, "Task 'a' is a prompt"),
        ({"arms": {"yes": Approve}}, "Arm 'yes' is a decision"),
        ({"then": "approve"}, "then= is one decision"),
        ({"score": 1}, "score is a function"),
        ({"repeats": 0}, "repeats is a whole number"),
        ({"tasks": [Task("A", state={"refunded": 1})]}, "restarts from its init"),
        ({"tasks": [refunds(gate=None).run("A")]}, "waits for no approval"),
    ],
)
def test_a_bad_design_is_refused_before_anything_runs(changes, error):
    with pytest.raises((TypeError, ValueError), match=error):
        study_of(refunds(), **changes)


STALLING = """
import asyncio, sys
from scenes import refunds
from agentnb import Approve, Reject, Study
from agentnb.engine.sampling import current_sample
from agentnb.models import Scripted, call

asked, stall = [], {"study/0/2/no"}

async def script(messages):
    asked.append(current_sample.get())
    if current_sample.get() in stall:
        print("stalled", flush=True)
        await asyncio.Event().wait()
    return "Done." if len(messages) > 1 else call("refund", order=1, amount=5)

def study(store):
    agent = refunds(store=store).replace(model=Scripted(script))
    arms = {"yes": Approve(), "no": Reject()}
    return Study(agent, ["A"], arms, score=lambda run: run.state["refunded"], repeats=4)
"""
REST = ["study/0/2/no", "study/0/3", "study/0/3/no", "study/0/3/yes"]


def test_a_killed_process_loses_no_finished_sample_and_its_pause_is_reused(path):
    with python(STALLING + "study(sys.argv[1]).run(concurrency=1)", path) as worker:
        assert worker.stdout.readline() == "stalled\n"
        worker.send_signal(signal.SIGKILL)
    cell = {}
    exec(STALLING, cell)
    cell["stall"].clear()
    assert list(cell["study"](path).run(resume=True).summary()["mean"]) == [5, 0]
    assert sorted(cell["asked"]) == REST


def test_an_interrupted_kernel_goes_on_where_it_stopped():
    kernel = Kernel()
    try:
        kernel.run_all(STALLING + "it = study(None)")
        stopped = kernel.interrupt("it.run(concurrency=1)")
        [again] = kernel.run_all(
            "stall.clear(); asked.clear(); it.run(resume=True); print(sorted(asked), end='')"
        )
    finally:
        kernel.close()
    assert stopped.error.startswith("KeyboardInterrupt")
    assert stopped.shown == [{"text/plain": ""}]  # the output in which the bar is drawn
    assert (again.error, again.printed.splitlines()[-1]) == (None, str(REST))


def test_the_recorded_study_reruns_with_no_server():
    summary = refund_study().run().summary()
    assert (list(summary.n), list(summary.n_tasks), summary.n_dropped.sum()) == (
        [30] * 3,
        [6] * 3,
        0,
    )
