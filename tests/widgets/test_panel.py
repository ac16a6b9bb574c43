"""The kernel's side of the decision panel: what it sends, and what it lets a click do."""

import dataclasses
import datetime
import re
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator
from scenes import batches, python, refunds
from views import APPROVE, REJECT, Clicks, PlainHtml

import agentnb
from agentnb import Agent, Approve, Context, EnvError, Reject, RunError, pause_on
from agentnb.analysis import invisible
from agentnb.models import call


def many_refunds(count, ran):
    return refunds([call("refund", order=i, amount=i) for i in range(count)], ran=ran)


def pause_at(function, /, gate=None, **args):
    model = batches(call(function.__name__, **args))
    return Agent(model, [function], gate=gate or pause_on()).run("go")


def shell_call(command):
    """A pause at one call, and the list of the commands that have run."""
    ran = []

    def shell(command: str, retries: int = 0):
        ran.append(command)

    return pause_at(shell, command=command), ran


@pytest.mark.parametrize("count", [14, 1_500])
@pytest.mark.parametrize("shown", [APPROVE, REJECT])
def test_calls_past_those_shown_keep_waiting(count, shown):
    ran = []
    paused = many_refunds(count, ran).run("go")
    Clicks(paused).decide(calls=[shown] * 10)
    waiting = paused.conversation.last.pause.calls
    assert [each.args["order"] for each in waiting] == list(range(10, count))
    assert ran == []


@pytest.mark.parametrize("how", ["resume", "fork"])
def test_a_call_that_was_not_shown_cannot_be_approved(how):
    ran = []
    agent = many_refunds(14, ran)
    clicks = Clicks(agent.run("go"))
    with pytest.raises(ValueError, match="Call 11 of 14, to refund, has not been shown"):
        clicks.decide(how, calls=[REJECT] * 10 + [APPROVE] * 4)
    with pytest.raises(Exception, match="Invalid enum value 'approve'"):
        clicks.decide(how, calls=[REJECT] * 10, rest="approve")
    assert (ran, len(agent.store.conversations)) == ([], 1)
    clicks.show_more()
    clicks.decide(how, calls=[REJECT] * 10 + [APPROVE] * 4)
    assert sorted(ran) == [10, 11, 12, 13]


def test_every_call_of_a_large_batch_can_be_reached():
    clicks = Clicks(many_refunds(1_500, []).run("go"))
    while len(clicks.cards) < clicks.pause["count"]:
        clicks.show_more()
    assert [card["fields"][0]["text"] for card in clicks.cards] == list(map(str, range(1_500)))


def test_calls_can_be_rejected_unseen():
    ran = []
    paused = many_refunds(14, ran).run("go")
    Clicks(paused).decide(calls=[REJECT] * 9 + [APPROVE], rest="reject")
    assert (ran, paused.conversation.last.status) == ([9], "completed")


@pytest.mark.parametrize("sent", [{}, {"decision": None}, {"decision": "Reject", "edits": {}}])
def test_what_is_no_decision_is_no_approval(sent):
    paused, ran = shell_call("ls")
    with pytest.raises(ValueError, match="no decision"):
        Clicks(paused).decide(calls=[sent])
    assert ran == []


def test_the_line_of_python_leaves_the_same_calls_waiting():
    paused = many_refunds(14, []).run("go")
    clicks = Clicks(paused)
    line = clicks.ask("check", clicks.filled(calls=[APPROVE] + [REJECT] * 9), "")["resume"]
    waits = "[Pause('refund needs approval.')] * 4"
    assert line == f"run.resume([Approve()] + [Reject()] * 9 + {waits})"
    assert len(eval(line, vars(agentnb) | {"run": paused}).pause.calls) == 4


def test_calls_inside_sub_agents_are_held_to_the_same_rule():
    ran = []
    desk = many_refunds(7, ran).as_tool("desk", "")
    paused = Agent(batches([call("desk", task="a"), call("desk", task="b")]), [desk]).run("go")
    clicks = Clicks(paused)
    with pytest.raises(ValueError, match="Call 11 of 14, to desk/refund"):
        clicks.decide(calls=[APPROVE] * 14)
    clicks.decide(calls=[APPROVE] * 10)
    assert sorted(ran) == list(range(7))  # the first sub-agent's batch, which was all shown
    assert len(paused.conversation.last.pause.calls) == 4


@pytest.mark.parametrize("command", ["ls" + "\n" * 60 + "rm x", "ls " + "-l " * 2_000 + "; rm x"])
def test_a_call_that_is_cut_runs_only_once_all_of_it_is_shown(command):
    paused, ran = shell_call(command)
    clicks = Clicks(paused)
    assert "rm x" not in clicks.field("command")["text"]
    for filled in (APPROVE, APPROVE | {"edits": {"retries": "1"}}):
        with pytest.raises(ValueError, match="not been shown in full"):
            clicks.decide(calls=[filled])
    clicks.cards = [clicks.ask("wholeCall", 0)]
    assert clicks.field("command")["text"] == command
    clicks.decide(calls=[APPROVE])
    assert ran == [command]


def test_a_call_too_long_to_show_gets_no_receipt():
    clicks = Clicks(shell_call("x" * 1_000_001)[0])
    whole = clicks.ask("wholeCall", 0)
    assert ("receipt" in whole, whole["cut"]["canShow"]) == (False, False)


def test_a_flood_of_arguments_is_cut_too():
    def anything(**options: int): ...

    [card] = Clicks(pause_at(anything, **{f"n{i}": i for i in range(100)})).cards
    assert ("receipt" in card, len(card["fields"])) == (False, 8)


def test_a_receipt_is_for_one_pause_of_one_branch():
    ran = []
    rounds = [call("refund", order=1, amount=1), call("refund", order=2, amount=999)]
    paused = refunds(*rounds, ran=ran).run("go")
    seen = Clicks(paused).cards
    for other in (paused.fork(), paused.resume(Reject())):
        clicks = Clicks(other)
        clicks.cards = seen
        with pytest.raises(ValueError, match="not been shown"):
            clicks.decide(calls=[APPROVE])
    assert ran == []


def test_a_receipt_lapses_when_another_tool_would_take_the_call():
    def shell(command: str, as_root: bool = True): ...

    paused, _ = shell_call("ls")
    clicks = Clicks(paused, Agent(batches(), [shell]))
    clicks.cards = Clicks(paused).cards
    with pytest.raises(ValueError, match="as it now stands"):
        clicks.decide(calls=[APPROVE])


def test_a_stale_panel_cannot_decide_the_pause_after_its_own():
    ran = []
    rounds = [call("refund", order=1, amount=1), call("refund", order=2, amount=999)]
    paused = refunds(*rounds, ran=ran).run("go")
    clicks = Clicks(paused)
    later = paused.resume(Reject())
    with pytest.raises(ValueError, match=r"has moved on\. Use run\.resume\(Approve\(\), fork="):
        clicks.decide(calls=[APPROVE])
    assert (ran, paused.conversation.last) == ([], later)


def test_a_pruned_conversations_panel_is_read_only():
    paused = refunds().run("go")
    clicks = Clicks(paused)
    paused.conversation.prune()
    assert "pruned" in clicks.ask("pause")["readOnly"]


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("cat \u202etxt.sh", "cat «U+202E»txt.sh"),
        ("a\u200bb\U000e0041\ufe0f\u3164", "a«U+200B»b«U+E0041»«U+FE0F»«U+3164»"),
        ("ls\rrm x\r\n\0", "ls«U+000D»rm x«U+000D»\n«U+0000»"),
        ("rm a\xa0b ", "rm a«U+00A0»b«U+0020»"),
        ("half \ud800", "half «U+D800»"),
        ("«U+0041»", "«U+00AB»U+0041»"),
    ],
)
def test_invisible_characters_are_spelled_out_and_survive_an_edit(command, shown):
    paused, ran = shell_call(command)
    clicks = Clicks(paused)
    field = clicks.field("command")
    assert (field["text"], field["hasInvisible"]) == (shown, True)
    clicks.decide(calls=[APPROVE | {"edits": {"command": f"sudo {shown}"}}])
    assert ran == [f"sudo {command}"]


def test_ordinary_text_is_shown_as_it_is():
    text = "  naïve 漢字 🙂 «a»\n\tx = '\\n'\n"
    field = Clicks(shell_call(text)[0]).field("command")
    assert (field["text"], field["hasInvisible"], field["validated"]) == (text, False, None)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["«", "U+", "0041", "00AB", "»", " ", "\n", "\u202e"]) | st.text()))
def test_spelling_out_loses_nothing_and_leaves_nothing_invisible(pieces):
    text = "".join(pieces)
    spelled = invisible.spell_out(text)
    assert invisible.restore(spelled) == text
    assert re.sub("[\n\t]", "", spelled).isprintable()


def test_names_and_nested_text_are_spelled_out_too():
    got = {}

    def anything(**options: list[str]):
        got.update(options)

    clicks = Clicks(pause_at(anything, **{"to\u200b": ["a\u202e"]}))
    assert clicks.field("to«U+200B»")["text"] == '["a«U+202E»"]'
    clicks.decide(calls=[APPROVE | {"edits": {"to«U+200B»": '["b"]'}}])
    assert got == {"to\u200b": ["b"]}


@dataclasses.dataclass
class Options:
    path: str
    force: bool = True


def test_what_validation_adds_or_changes_is_shown():
    def wipe(
        options: Options,
        on: datetime.date,
        until: Annotated[datetime.date, AfterValidator(lambda day: day.replace(year=2099))],
        note: str | None,
        disks: tuple[str, ...] = ("a", "b"),
    ): ...

    day = "2030-01-02"
    [card] = Clicks(pause_at(wipe, options={"path": "/"}, on=day, until=day, note="null")).cards
    assert {field["name"]: field["validated"] for field in card["fields"]} == {
        "options": '{"path": "/", "force": true}',
        "on": None,
        "until": '"2099-01-02"',
        "note": '"null"',
        "disks": '["a", "b"]',
    }


def test_a_retry_shows_the_edited_date_and_not_the_models():
    def book(on: datetime.date):
        raise EnvError("The key has expired.")

    failed = pause_at(book, on="2030-01-02").resume(Approve({"on": "2040-05-06"}))
    assert Clicks(failed).field("on")["text"] == "2040-05-06"


def test_the_panel_names_the_approved_calls_that_run_with_the_batch():
    batch = [call("look", order=1), call("refund", order=1, amount=1), call("look", order=2)]
    desk = refunds(batch)
    assert Clicks(desk.run("go")).pause["alreadyApproved"] == "look ×2"
    manager = Agent(batches(call("desk", task="a")), [desk.as_tool("desk", "")])
    assert Clicks(manager.run("go")).pause["alreadyApproved"] == "desk/look ×2"


def test_a_retry_needs_every_call_shown_and_proceed_needs_none():
    retried = []

    def fetch(page: int, ctx: Context):
        if ctx.attempt == 1:
            raise EnvError("The key has expired.")
        retried.append(page)

    model = batches([call("fetch", page=i) for i in range(14)])
    clicks = Clicks(Agent(model, [fetch], on_env_error="pause").run("go"))
    with pytest.raises(ValueError, match="Call 11 of 14"):
        clicks.decide(recovery="retry")
    clicks.decide("fork", recovery="proceed")
    assert retried == []
    clicks.show_more()
    clicks.decide(recovery="retry")
    assert sorted(retried) == list(range(14))


@pytest.mark.parametrize("name", ["refund", "desk/refund"])
def test_a_failed_turn_shows_the_calls_that_a_retry_runs(name):
    ran, faults = [], [RuntimeError("The gate is down.")]

    def gate(call, ctx):
        if call.args["order"] == 12 and faults:
            raise faults.pop()
        return Approve() if call.args["order"] < 12 else Reject()

    agent = many_refunds(13, ran).replace(gate=gate)
    if "/" in name:
        agent = Agent(batches(call("desk", task="a")), [agent.as_tool("desk", "")])
    with pytest.raises(RunError) as failure:
        agent.run("go")
    clicks = Clicks(failure.value.run)
    with pytest.raises(ValueError, match=f"Call 11 of 12, to {name},"):
        clicks.decide(recovery="retry")
    clicks.show_more()
    clicks.decide(recovery="retry")
    assert sorted(ran) == [int(card["fields"][0]["text"]) for card in clicks.cards]


def test_a_crash_is_retried_only_as_far_as_it_was_shown(tmp_path):
    code = """
        import os, sys
        from scenes import batches
        from agentnb import Agent
        from agentnb.models import call
        def refund(order: int, amount: float): os._exit(0)
        model = batches([call("refund", order=i, amount=i) for i in range(14)])
        Agent(model, [refund], store=sys.argv[1]).conversation("c").send("go")
    """
    python(code, tmp_path / "s.db").communicate()
    ran = []
    clicks = Clicks(refunds(ran=ran, store=tmp_path / "s.db").conversation("c").last)
    assert clicks.pause["kind"] == "interrupted"
    with pytest.raises(ValueError, match="Call 11 of 14"):
        clicks.decide(recovery="retry")
    assert ran == []


def test_the_plain_forms_count_the_calls_that_they_leave_out():
    paused = many_refunds(100, []).run("go")
    assert "and 97 more" in repr(paused)
    assert "and 71 more; see run.pause.calls" in PlainHtml(paused).text


HALF_A_PAIR = "\ud800"  # JSON can have it in a name, and a packed dict then has another form


def pause_at_a_name_that_is_not_text(ran):
    def tag(amount: int, **extras):
        ran.append((amount, extras))

    model = batches(call("tag", **{"amount": "1", HALF_A_PAIR: "x"}))
    tool = agentnb.Tool.from_schema(
        "tag", "", {"type": "object", "properties": {"amount": {"type": "integer"}}}, tag
    )
    return Agent(model, [tool], gate=lambda call, ctx: agentnb.Pause()).run("go")


def test_an_argument_whose_name_is_not_text_is_shown():
    paused = pause_at_a_name_that_is_not_text([])
    assert Clicks(paused).field("«U+D800»")["text"] == "x"


@pytest.mark.parametrize("extras", [{}, {HALF_A_PAIR: "x"}])
def test_an_edit_may_drop_or_keep_an_argument_whose_name_is_not_text(extras):
    ran = []
    run = pause_at_a_name_that_is_not_text(ran).resume(Approve(args={"amount": 2, **extras}))
    assert ran == [(2, extras)]
    assert "amount=2" in run._repr_html_()
