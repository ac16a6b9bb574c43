"""Comparisons, decision trees, arms that share a branch, and studies."""

from agentnb import Approve, Arm, Reject
from features.cases import FRAMES, VERBS, case
from features.scenes import agent_of, pausing_agent, study_of, total


def refusing(chance):
    return lambda call, ctx: Reject() if ctx.random.random() < chance else Approve()


SHARING_ARMS = {str(chance): Arm(policy=refusing(chance)) for chance in (0, 0.05, 0.1, 0.2)}


@case("compare, n sharing arms that part", 200, VERBS, arm=lambda i: Arm(policy=Reject(i)))
@case("compare, n sharing arms that agree", 200, VERBS, arm=lambda i: Arm(policy=Approve(by=i)))
@case("compare, n arms", 200, VERBS, arm=lambda i: Approve())
def compare(n, bench, arm):
    paused = pausing_agent().run("Go.")
    arms = {label: arm(label) for label in map(str, range(n))}
    with bench.timed():
        ends = bench.do(paused, "compare", arms)
    assert [run.text for run in ends.values()] == ["Done."] * n


@case("compare, 4 sharing arms of n pauses", 100, VERBS)
def long_shared_episode(n, bench):
    paused = pausing_agent(rounds=n).run("Go.")
    arms = {str(i): Arm(policy=Approve(by=str(i))) for i in range(4)}
    with bench.timed():
        ends = bench.do(paused, "compare", arms)
    assert list(map(total, ends.values())) == [n] * 4


@case("explore, n leaves", 400, VERBS)
def explore(n, bench):
    paused = pausing_agent(rounds=2).run("Go.")
    decisions = {str(i): Approve() for i in range(round(n**0.5))}
    with bench.timed():
        tree = bench.do(paused, "explore", decisions, 2)
    assert list(map(total, tree.values())) == [2] * len(decisions) ** 2


@case("resample, n continuations", 400, VERBS)
def resample(n, bench):
    point = pausing_agent().run("Go.").conversation.at(1)
    with bench.timed():
        tries = bench.do(point, "resample", n, then=Approve())
    assert sum(map(total, tries.values())) == n


@case("Distribution of n continuations", 400, FRAMES)
def distribution(n, bench):
    tries = pausing_agent().run("Go.").conversation.at(1).resample(n, then=Approve())
    with bench.timed():
        table = tries.distribution()
    assert table["count"].max() == n


@case("what_mattered, 5 rounds, n repeats", 10, VERBS)
def what_mattered(n, bench):
    run = agent_of(rounds=5).run("Go.")
    with bench.timed():
        table = bench.do(run, "what_mattered", total, n)
    assert list(table.effect) == [-1] * 5


@case("Study of n samples, 4 sharing arms", 400, VERBS, arms=SHARING_ARMS, rounds=3)
@case("Study of n samples", 1000, VERBS)
def study(n, bench, **design):
    study = study_of(n, **design)
    with bench.timed():
        bench.do(study, "run", progress=False)
    assert study.summary().n.sum() >= n


@case("Study's frames.decisions of n samples, 4 sharing arms", 400, FRAMES)
def sharing_study_frames(n, bench):
    study = study_of(n, SHARING_ARMS, rounds=3).run(progress=False)
    with bench.timed():
        decisions = study.frames.decisions
    assert sum(decisions.by == "reviewer") == 3 * study.summary().n.sum()


@case("Study summary of n samples", 1000, FRAMES)
def summary(n, bench):
    study = study_of(n).run(progress=False)
    with bench.timed():
        table = study.summary()
        study.effect("no", "yes")
    assert table["mean"].to_dict() == {"yes": 1, "no": 0}
