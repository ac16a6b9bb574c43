"""A timeline draws each attempt of a call, and each pause where the batch stopped for it."""

import time

import pytest
from scenes import batches
from views import Clicks

from agentnb import Agent, Approve, Backoff, EnvError, Proceed, Retry, Store, pause_on, tool
from agentnb.analysis.plots.timeline_layout import TimelineLayout, arms_of
from agentnb.analysis.subject import subject_of
from agentnb.models import call


def failing(error, times, **options):
    failures = [error] * times

    @tool(**options)
    def fetch():
        time.sleep(0.002)
        if failures:
            raise failures.pop()
        return "Here."

    return fetch


def agent_of(fetch, **options):
    return Agent(batches([call("fetch")]), [fetch], on_env_error="pause", **options)


def drawn(run):
    """The calls' bars as (start, end, outcome) from left to right, and where the waits are."""
    layout = TimelineLayout(arms_of(subject_of(run)))
    bars = [
        (corners[0][0], corners[1][0], kind)
        for kind, of_kind in layout.bars.items()
        for corners in of_kind
        if kind != "model"
    ]
    return sorted(bars), [line[0][0] for line in layout.rules["wait"]]


def test_automatic_retries_are_separate_bars_with_the_backoff_between_them(tmp_path):
    fetch = failing(ConnectionError(), 2, retry=Backoff(2, 0.01))
    agent_of(fetch, store=Store(tmp_path / "runs.db")).run("Go.").conversation.store.close()
    [chat] = Store(tmp_path / "runs.db").conversations
    (first, second, third), waits = drawn(chat)
    assert [bar[2] for bar in (first, second, third)] == ["error", "error", "ok"]
    assert second[0] - first[1] >= 0.009
    assert third[0] - second[1] >= 0.019
    assert waits == []


def test_each_pause_for_a_failure_comes_after_its_attempt():
    paused = agent_of(failing(EnvError("Down."), 2), gate=pause_on()).run("Go.").resume(Approve())
    [failed], waits = drawn(paused)
    assert waits[0] <= failed[0]
    assert waits[1:] == pytest.approx([failed[1]])

    bars, waits = drawn(paused.fork().resume(Proceed()))
    assert waits[1:] == pytest.approx([bars[0][1]])

    done = paused.resume(Retry()).resume(Retry())
    bars, waits = drawn(done)
    assert [bar[2] for bar in bars] == ["error", "error", "ok"]
    assert waits[1:] == pytest.approx([bars[0][1], bars[1][1]])

    round = Clicks(done).ask("turns", 1)[0]["rounds"][0]
    assert [bar[0] for bar in round["lanes"][0]["bars"]] == ["error", "error", "ok"]
    assert [wait["at"] is None for wait in round["waits"]] == [True, False, False]
