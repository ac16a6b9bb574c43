"""A study's own branches in the views: a click can only fork them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from payment_study import clerk, finished_study
from scenes import PATIENCE
from views import APPROVE, Clicks, PlainHtml

from agentnb import Agent, Approve, Pause, Reject, Study
from agentnb.models import Scripted


def test_a_studys_pause_is_decided_on_a_fork_and_the_study_does_not_change(tmp_path):
    study = finished_study(arms={"yes": Approve(), "again": Reject("again"), "later": Pause()})
    samples, page = study.frames.samples, study.to_html(tmp_path / "a.html").read_bytes()
    sample = study.sample("1", 0)
    for paused in (sample.origin, sample["again"], sample["later"]):
        clicks = Clicks(paused)
        assert "belongs to a study" in clicks.pause["forkOnly"]
        with pytest.raises(
            ValueError, match=r"belongs to a study.* Use run\.resume\(.*fork='approve'\)"
        ):
            clicks.decide(calls=[APPROVE])
        clicks.decide("fork", calls=[APPROVE])
        assert paused.conversation.last == paused
        assert paused.conversation.children[-1].last.text == "paid"
    assert study.run(resume=True, progress=False).frames.samples.equals(samples)
    assert study.to_html(tmp_path / "a.html").read_bytes() == page


def test_a_fork_of_a_studys_branch_is_the_users_own():
    fork = finished_study().sample("1", 0).origin.fork()
    Clicks(fork).decide(calls=[APPROVE])
    assert fork.conversation.last.text == "paid"


def test_a_fork_of_a_sample_that_never_paused_stays_out_of_the_report(tmp_path):
    study = finished_study(agent={"gate": None})
    page = study.to_html(tmp_path / "a.html").read_bytes()
    study.sample("1", 0).rewind(0, "what if").resume(Reject())
    assert study.to_html(tmp_path / "a.html").read_bytes() == page


def test_the_plain_forms_advise_a_fork_on_a_studys_branch():
    paused = finished_study().sample("1", 0).origin
    assert ".fork().resume(Approve())" in PlainHtml(paused).text
    assert ".fork().resume(" in repr(paused)
    assert ".fork()" not in PlainHtml(paused.fork()).text + repr(paused.fork())


def test_a_lost_sample_is_retried_only_on_a_fork():
    failed = finished_study(arms={"yes": Approve(), "broken": Reject("crash")}).sample("1", 0)[
        "broken"
    ]
    with pytest.raises(ValueError, match=r"Use run\.resume\(Retry\(\), fork='retry'\)"):
        Clicks(failed).decide(recovery="retry")
    assert ".fork().resume(Retry())" in PlainHtml(failed).text


def test_a_branch_that_a_study_is_running_cannot_be_stopped():
    started, release = threading.Event(), threading.Event()

    def pay(amount: int):
        started.set()
        release.wait(PATIENCE)

    agent = Agent(Scripted(clerk), [pay])
    study = Study(agent, ["1"], {"yes": Approve()}, repeats=1)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(study.run, progress=False)
        assert started.wait(PATIENCE)
        try:
            clicks = Clicks(agent.store, agent)
            assert (clicks.pause["kind"], clicks.pause["line"]) == ("running", None)
            with pytest.raises(ValueError, match="A study is running this branch"):
                clicks.ask("stop")
        finally:
            release.set()
        running.result()
    assert study.sample("0", 0).status == "completed"
