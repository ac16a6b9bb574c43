"""The panel sends what was typed, and shows a pause that was taken as it was decided."""

import pytest
from random_clicks import Kernel
from scenes import batches, refunds
from views import APPROVE, Clicks, PlainHtml, page_data

from agentnb import Agent, Approve, EnvError, Halt, Proceed, Reject, Reply, ask_user, pause_on
from agentnb.models import call


@pytest.mark.parametrize(
    ("typed", "got"), [("", "default"), ('""', ""), (" ", " "), ('«U+0022»"', '""')]
)
@pytest.mark.parametrize("hint", [str, str | None])
def test_an_emptied_text_field_is_left_out(hint, typed, got):
    ran = []

    def note(text: hint = "default"):
        ran.append(text)

    paused = Agent(batches(call("note", text="old")), [note], gate=pause_on()).run("go")
    Clicks(paused).decide(calls=[APPROVE | {"edits": {"text": typed}}])
    assert ran == [got]


def test_a_text_that_is_needed_cannot_be_emptied():
    def write(path: str): ...

    paused = Agent(batches(call("write", path="a")), [write], gate=pause_on()).run("go")
    with pytest.raises(ValueError, match="path"):
        Clicks(paused).decide(calls=[APPROVE | {"edits": {"path": ""}}])


@pytest.mark.parametrize("is_in_sub_agent", [False, True])
def test_each_call_of_a_past_pause_has_its_own_decision(is_in_sub_agent, tmp_path):
    agent = refunds([call("refund", order=order, amount=80) for order in range(3)])
    if is_in_sub_agent:
        agent = Agent(batches(call("desk", task="a")), [agent.as_tool("desk", "")])
    paused = agent.run("go")
    assert "decided" not in Clicks(paused).cards[0]
    paused.fork().resume(Halt())
    paused.resume([Approve({"order": 0, "amount": 40}), Reject("No.", by="P07"), Reply("Done.")])
    saved = page_data(paused.to_html(tmp_path / "page.html"))
    for pause in Clicks(paused).pause, saved["pauses"][saved["point"]]["first"]:
        assert (pause["taken"], pause["answer"]) == (True, "decided")
        assert [card["decided"] for card in pause["calls"]] == [
            {"decision": "approve", "text": "", "edits": {"amount": "40.0"}, "by": ""},
            {"decision": "reject", "text": "No.", "edits": {}, "by": "by P07"},
            {"decision": "reply", "text": "Done.", "edits": {}, "by": ""},
        ]
    assert "waiting" not in PlainHtml(paused).text
    assert "gone on from here" in PlainHtml(paused).text


@pytest.mark.parametrize("leave", [lambda chat: None, lambda chat: chat.rollback(0)])
def test_a_pause_that_was_never_answered_is_not_given_a_later_answer(leave):
    paused = refunds().run("go")
    leave(paused.conversation)
    paused.conversation.send("Again.").resume(Approve())
    pause = Clicks(paused).pause
    assert (pause["taken"], pause["answer"], "decided" in pause["calls"][0]) == (True, None, False)


def test_a_past_failure_says_how_it_went_on():
    def fetch():
        raise EnvError("The key has expired.")

    paused = Agent(batches(call("fetch")), [fetch], on_env_error="pause").run("go")
    paused.resume(Proceed())
    assert Clicks(paused).pause["answer"] == "proceed"


def test_the_advice_for_a_question_is_to_reply():
    text = PlainHtml(Agent(batches(call("ask_user", question="Which?")), [ask_user]).run("go")).text
    assert ("Reply(" in text, "Approve" in text) == (True, False)


FETCH = """
import agentnb as nb
@nb.tool
def fetch():
    raise nb.EnvError("The key has expired.")
"""


@pytest.mark.parametrize(
    ("cell", "redefined"),
    [("\n\n" + FETCH, []), ("def fetch(): ...", ["fetch"]), (FETCH.replace("key", "x"), ["fetch"])],
)
def test_a_tool_is_marked_only_if_its_code_has_changed(cell, redefined):
    kernel = Kernel(FETCH)
    agent = Agent(batches(call("fetch")), [kernel.variables["fetch"]], on_env_error="pause")
    paused = agent.run("go")
    kernel.run(cell)
    assert Clicks(paused).pause["redefined"] == redefined
