"""Every experiment keeps a bound on its model requests in flight, and uses all of it."""

import asyncio

import pytest

from agentnb import Agent, Approve, Arm, Reject, Study, pause_on
from agentnb.models import Scripted, call

MANY = 80
BOUND = 32


class Server:
    """Counts the requests in flight: those of agents, and of whoever else calls `request`."""

    def __init__(self):
        self.in_flight = 0
        self.peak = 0

    async def request(self):
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        for _ in range(50):  # long enough for everything that may start to do so
            await asyncio.sleep(0)
        self.in_flight -= 1

    def agent(self, rounds=2, helpers=0):
        async def script(messages):
            await self.request()
            done = sum(message.role == "assistant" for message in messages)
            if done < rounds:
                return call("refund")
            if done == rounds and helpers:
                return [call("helper", task="Go.")] * helpers
            return "Done."

        tools = [refund, self.agent(rounds=0).as_tool("helper", "Help.")] if helpers else [refund]
        return Agent(Scripted(script), tools, gate=pause_on("refund"))

    def reviewer(self, decision):
        async def review(call, ctx):
            await self.request()
            return decision

        return review


async def refund() -> str:
    return "refunded"


def rejections(n):
    return {str(i): Reject(str(i)) for i in range(n)}


def reviewers(server, decisions):
    return {label: server.reviewer(decision) for label, decision in decisions.items()}


def policies(server, decisions):
    return {label: Arm(policy=each) for label, each in reviewers(server, decisions).items()}


def agreeing(server):
    return policies(server, {str(i): Approve() for i in range(MANY)})


def mixed(server):
    alone = {f"alone {i}": Arm(Approve(), policy=Approve()) for i in range(MANY)}
    return alone | policies(server, rejections(MANY))


ARMS = {
    "decisions": lambda server: rejections(MANY),
    "reviewers": lambda server: reviewers(server, rejections(MANY)),
    "policies that agree": agreeing,
    "policies that part": lambda server: policies(server, rejections(MANY)),
    "arms alone beside arms that share": mixed,
}


@pytest.fixture
def server():
    return Server()


@pytest.mark.parametrize("kind", ARMS)
def test_compare_bounds_its_requests(server, kind):
    arms = ARMS[kind](server)
    ends = server.agent().run("Go.").compare(arms, then=Approve())
    assert server.peak == BOUND
    assert list(ends) == list(arms)
    assert {run.text for run in ends.values()} == {"Done."}


@pytest.mark.parametrize("kind", ["policies that agree", "policies that part"])
def test_a_study_bounds_the_reviewers_of_arms_that_share(server, kind):
    study = Study(server.agent(), ["Go."], ARMS[kind](server), score=lambda run: 1, repeats=2)
    study.run(concurrency=5, progress=False)
    assert server.peak == 5
    assert study.summary().n.sum() == 2 * MANY


@pytest.mark.parametrize(
    ("width", "depth", "repeats"), [(MANY, 1, 1), (2, 7, 1), (20, 1, 4), (3, 2, 10)]
)
@pytest.mark.parametrize("by_model", [False, True])
def test_explore_bounds_its_requests(server, width, depth, repeats, by_model):
    decisions = reviewers(server, rejections(width)) if by_model else rejections(width)
    tree = server.agent(rounds=depth).run("Go.").explore(decisions, depth, repeats=repeats)
    assert server.peak == BOUND
    assert len(tree) == repeats * width**depth


def test_explore_bounds_its_requests_on_the_way_to_the_first_pause(server):
    start = server.agent(rounds=1).run("Go.").conversation.at(1)
    tree = start.explore({"yes": Approve()}, 1, repeats=MANY)
    assert server.peak == BOUND
    assert len(tree) == MANY


def test_resample_bounds_its_requests_with_those_of_reviewers_and_users(server):
    async def user(messages):
        await server.request()

    paused = server.agent().run("Go.")
    paused.resample(MANY, then=server.reviewer(Approve()), user=user, concurrency=5)
    assert server.peak == 5


def test_what_mattered_bounds_its_requests(server):
    done = server.agent().run("Go.").resume(Approve()).resume(Approve())
    done.what_mattered(lambda run: 1, repeats=MANY)
    assert server.peak == BOUND


def test_sub_agents_multiply_the_bound_by_their_batch(server):
    server.agent(rounds=1, helpers=3).run("Go.").compare(rejections(MANY))
    assert BOUND < server.peak <= 3 * BOUND


def test_an_experiment_inside_another_has_a_bound_of_its_own(server):
    inner = server.agent(rounds=1).run("Go.")

    async def look_ahead(call, ctx):
        await inner.acompare(rejections(40))
        return Approve()

    server.agent(rounds=1).run("Go.").resample(4, then=look_ahead, concurrency=2)
    assert BOUND < server.peak <= 2 * BOUND


EXPERIMENTS = {
    "compare": lambda paused, **bound: paused.compare(rejections(MANY), **bound),
    "explore": lambda paused, **bound: paused.explore(rejections(MANY), 1, **bound),
    "what_mattered": lambda paused, **bound: paused.resume(Approve()).what_mattered(
        lambda run: 1, MANY, **bound
    ),
}


@pytest.mark.parametrize("name", EXPERIMENTS)
@pytest.mark.parametrize("concurrency", [1, 6, 64])
def test_concurrency_sets_the_bound(server, name, concurrency):
    EXPERIMENTS[name](server.agent(rounds=1).run("Go."), concurrency=concurrency)
    assert server.peak == concurrency


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_concurrency_of_zero_is_refused_before_any_fork(server, name):
    paused = server.agent(rounds=1).run("Go.")
    with pytest.raises(ValueError, match="concurrency"):
        EXPERIMENTS[name](paused, concurrency=0)
    assert paused.conversation.children == []
