"""Annotations, judges, and the review queue."""

import time
from concurrent.futures import Future

from agentnb import Approve
from agentnb.analysis import agreement
from agentnb.widgets import ReviewQueue, review_results
from features.cases import FRAMES, VERBS, WIDGET, case
from features.first_paint import show_explorer
from features.scenes import agent_of, continued, pausing_agent, store_of


async def judge(conversation):
    return {"good": conversation.record["reward"] == 1}


@case("A judge on n conversations", 500, VERBS)
def judged(n, bench):
    store = store_of(n)
    with bench.timed():
        table = bench.do(store, "annotate", judge, "judge")
    assert table.good.sum() == n // 2


@case("Agreement of two judges on n conversations", 500, FRAMES)
def agreed(n, bench):
    store = store_of(n)
    for name in "first", "second":
        store.annotate(judge, name)
    with bench.timed():
        found = agreement(store.frames.annotations, "first", "second", on="good")
    assert (found.kappa, found.n) == (1, n)


def annotate_each_message(conversation, n):
    for number in range(n):
        conversation.annotate(by="me", message=number, note=f"Note {number}.")


@case("n messages of one conversation annotated", 200)
def annotated(n, bench):
    conversation = continued(n, agent_of()).conversation
    with bench.timed():
        annotate_each_message(conversation, n)
    assert len(conversation.store.frames.annotations) == n


@case("frames.annotations of n annotated messages", 200, FRAMES)
def annotations(n, bench):
    conversation = continued(n, agent_of()).conversation
    annotate_each_message(conversation, n)
    with bench.timed():
        table = conversation.store.frames.annotations
    assert list(table.outdated) == [False] * n


@case("View of n annotated messages", 200, WIDGET)
def annotated_view(n, bench):
    conversation = continued(n, agent_of()).conversation
    annotate_each_message(conversation, n)
    with bench.timed():
        shown = show_explorer(conversation)
    assert "Note 1." in shown


def pauses_of(n):
    agent = pausing_agent()
    return [agent.run("Go.") for _ in range(n)]


def wait_for_the_agents(pauses):
    """A queue's turns go on in the background, and must end before their folder is removed."""
    while set(review_results(pauses).status) & {"running", "paused"}:
        time.sleep(0.01)


@case("Review queue of n pauses, each shown and submitted", 50, WIDGET)
def queue(n, bench):
    pauses = pauses_of(n)
    answer = {"choice": "approve", "text": "", "edits": {}}
    with bench.timed():
        ask = ReviewQueue(pauses, "P01")._requests()
        ask["progress"]()
        while item := ask["next"]()["item"]:
            stored = ask["submit"](item["key"], [answer], {"seconds": 1, "interruptions": 0})
            assert isinstance(stored, Future), stored
            stored.result()
    wait_for_the_agents(pauses)
    assert list(review_results(pauses).decision) == ["approve"] * n


def decide_all(pauses):
    queue = ReviewQueue(pauses, "P01")
    for pause in queue.remaining:
        queue.decide(pause, Approve())


@case("Review queue of n pauses, each decided in Python", 200)
def decided(n, bench):
    pauses = pauses_of(n)
    with bench.timed():
        decide_all(pauses)
    wait_for_the_agents(pauses)
    assert ReviewQueue(pauses, "P01").remaining == []


@case("review_results of n pauses", 200, FRAMES)
def results(n, bench):
    pauses = pauses_of(n)
    decide_all(pauses)
    wait_for_the_agents(pauses)
    with bench.timed():
        table = review_results(pauses)
    assert list(table.pause) == list(range(n))
