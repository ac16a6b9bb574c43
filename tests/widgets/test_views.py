"""The text and HTML forms."""

import pytest
from scenes import batches, refunds
from views import NASTY, PlainHtml

from agentnb import Agent, Approve, Reject, Result, Store, pause_on
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import call
from agentnb.widgets import Explorer


@pytest.fixture(params=[repr, lambda x: PlainHtml(x).text], ids=["text", "html"])
def show(request):
    return request.param


def test_a_paused_run_shows_what_waits(show):
    paused = refunds().run("go")
    assert "refund(order=42, amount=80.0)" in show(paused)
    assert "paused" in show(paused.conversation)


def test_a_comparison_shows_what_each_arm_did(show):
    half = Approve(args={"order": 42, "amount": 40})
    text = show(support_desk().run(COMPLAINT).compare(half=half, reject=Reject("Ask for a photo.")))
    for part in ("issue_voucher(", "refunded: 0.0 → 40.0", "'awaiting photo'", "send a photo"):
        assert part in text


def test_text_from_outside_stays_text():
    def echo(text: str):
        return Result(text, {text: text})

    paused = Agent(batches(call("echo", text=NASTY)), [echo], gate=pause_on(reason=NASTY)).run(
        NASTY
    )
    arms = paused.compare({NASTY: Approve(), "no": Reject(NASTY)})
    for x in (paused, arms, arms[NASTY], arms[NASTY].conversation):
        assert not PlainHtml(x).tags & {"img", "script"}
        assert NASTY[:-5] in PlainHtml(x).text
        assert "\x1b" not in repr(x)


def test_a_view_of_something_huge_is_small(show):
    def big():
        return Result("x" * 1_000_000, {"rows": list(range(10_000))})

    run = Agent(batches(*[call("big")] * 20), [big]).run("go")
    assert len(show(run)) < 20_000


def live_tree(store, _):
    view = Explorer(store, agent=refunds())
    assert view.selected.conversation.id == "kept"
    return str(view._reader.tree())


@pytest.mark.parametrize(
    "read",
    [
        lambda store, _: Explorer(store)._static().html,
        lambda store, path: store.to_html(path).read_text(),
        live_tree,
    ],
    ids=["html", "saved page", "live view"],
)
def test_a_stores_view_survives_a_prune_from_elsewhere(read, tmp_path, monkeypatch):
    agent = refunds(store=tmp_path / "s.db")
    for id in ("pruned away", "kept"):
        agent.conversation(id).send("go")
    store = Store(tmp_path / "s.db")
    listed = store._log.branches

    def list_and_then_prune(*args, **options):
        found = listed(*args, **options)
        for conversation in agent.store.conversations[:-1]:
            conversation.prune()
        return found

    monkeypatch.setattr(store._log, "branches", list_and_then_prune)
    text = read(store, tmp_path / "page.html")
    assert "kept" in text
    assert "pruned away" not in text


def test_an_import_shows_its_record_and_why_its_last_turn_has_no_answer():
    record = {"reward": 0.5, "messages": [{"role": "user", "content": "Bye."}]}
    text = PlainHtml(Store().import_messages(record)).text
    assert "reward=0.5" in text
    assert "no reply recorded" in text
