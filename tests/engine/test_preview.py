"""`run.preview` does what a resume would, and keeps none of it."""

import asyncio
import operator
import threading

import pytest
from file_scenes import editor, in_folder, put
from scenes import PATIENCE, batches, refunds
from views import APPROVE, NASTY, REJECT, Clicks, PlainHtml

from agentnb import (
    Agent,
    Approve,
    Ask,
    Context,
    Emit,
    EnvError,
    Event,
    Halt,
    Pause,
    Process,
    Reject,
    Reply,
    Resample,
    Result,
    Slot,
    Store,
    ask_user,
    pause_on,
    step,
    tool,
    tool_filter,
)
from agentnb.models import Scripted, call

REFUND = call("refund", order=42, amount=80)


def ends(preview):
    return [(each.name, each.outcome, each.text) for each in preview.calls]


def test_a_preview_stores_nothing_asks_no_model_and_fires_no_event(tmp_path):
    events = []
    asked = []

    def script(messages):
        asked.append(messages)
        return put({"notes.txt": "tea\n"}) if len(messages) == 1 else "Done."

    def traces():
        stored = [(tmp_path / name).read_bytes() for name in ("runs.db", "runs.db-wal")]
        return len(events), len(asked), stored

    with Store(tmp_path / "runs.db") as store:
        agent = editor(gate=pause_on(), on_event=events.append, store=store)
        paused = agent.replace(model=Scripted(script)).run("go")
        before = traces()
        preview = paused.preview()
        assert traces() == before
        assert preview.diff.endswith("@@ -1 +1 @@\n-milk\n+tea\n")
        assert paused.state["files"]["notes.txt"] == b"milk\n"
        assert paused.resume(Approve()).state == preview.state
        assert paused.preview().diff == preview.diff


def test_the_rest_of_the_batch_runs_too_with_edits_and_refusals():
    paused = refunds([call("look", order=42), REFUND, REFUND]).run("go")
    preview = paused.preview([Approve({"order": 42, "amount": 5}), Reject("No.")])
    assert [each.outcome for each in preview.calls] == ["ok", "ok", "rejected"]
    assert preview.calls[1].args == {"order": 42, "amount": 5.0}
    assert (preview.diff, preview.error) == ("refunded: 0.0 → 5.0\n", None)
    assert "refunded 5.0" in repr(preview)


def test_each_call_of_a_serial_fold_sees_the_one_before():
    copy = in_folder("(root / 'y').write_text((root / 'x').read_text() * 2)")
    paused = editor([put({"x": "ab"}), copy], serial="fold", gate=pause_on("put")).run("go")
    assert paused.preview().state["files"]["y"] == b"abab"


def test_tool_filters_run_and_draws_are_those_of_the_resume():
    @tool_filter
    async def loud(request, next):
        return Result((await next(request)).value.upper())

    def draw(ctx: Context) -> str:
        return f"drew {ctx.random.random()}"

    paused = Agent(batches(call("draw")), [draw], gate=pause_on(), filters=[loud]).run("go")
    [previewed] = asyncio.run(paused.apreview()).calls
    assert previewed.text.startswith("DREW")
    assert previewed.text == paused.resume(Approve()).messages[2].text


def test_a_step_of_a_process_is_previewed_and_the_next_is_not_run():
    ran = []
    first = step("start", name="first")(lambda: Emit(Event("next"), writes={"n": 1}))
    second = step("next", name="second")(lambda: ran.append("second"))
    paused = Process([first, second], gate=pause_on("first"), timeout=60).run()
    preview = paused.preview()
    assert (ends(preview), preview.diff, ran) == ([("first", "ok", "next")], "n: added 1\n", [])
    assert paused.resume(Approve()).status == "completed"
    assert ran == ["second"]


def test_failures_are_shown_and_not_raised():
    @tool(serial="fold")
    def fetch() -> str:
        raise EnvError("The network is down.")

    held_up = Agent(batches([call("fetch")] * 2), [fetch], gate=pause_on()).run("go").preview()
    assert [each.outcome for each in held_up.calls] == ["error", "waiting"]

    broken = refunds(slots={"refunded": Slot("", operator.add)}).run("go").preview()
    assert "TypeError" in broken.error
    assert "The turn would fail." in repr(broken)
    assert broken.state == {"refunded": ""}


def test_keys_are_masked(monkeypatch):
    key = "sk-0123456789abcdefghij"
    monkeypatch.setenv("SOME_API_KEY", key)
    leak = "import os; key = os.environ['SOME_API_KEY']; "
    calls = [
        in_folder(leak + "(root / 'k').write_text(key)"),
        in_folder(leak + "int(key)"),
        put({}),
    ]
    paused = editor(calls, gate=pause_on("put")).run("go")
    preview = paused.preview(Approve({"changes": {"typed": "text"}}))
    assert {"k", "typed"} <= set(preview.state["files"])
    assert key not in f"{preview} {preview.diff} {preview._repr_html_()} {preview.calls}"


def test_its_forms_keep_text_as_text():
    def say() -> str:
        return NASTY

    preview = Agent(batches(call("say")), [say], gate=pause_on()).run("go").preview()
    html = PlainHtml(preview)
    assert "<img src=x" in html.text
    assert "The state would not change." in html.text
    assert "img" not in html.tags
    assert "\x1b" not in repr(preview)


def offered_line(paused, *cards):
    clicks = Clicks(paused)
    return clicks.ask("check", clicks.filled(calls=list(cards)), "")["preview"]


@pytest.mark.parametrize("waits", ["send", "note"])
def test_an_external_call_anywhere_in_the_batch_is_refused_even_if_allowed(waits):
    ran = []
    send = tool(lambda: ran.append("send"), name="send", external=True)
    note = tool(lambda: ran.append("note"), name="note")
    model = batches([call("note"), call("send")])
    paused = Agent(model, [send, note], gate=pause_on(waits), allow_external=True).run("go")
    with pytest.raises(PermissionError, match="'send': it is external"):
        paused.preview()
    assert offered_line(paused, APPROVE) is None
    assert ran == []
    if waits == "send":
        assert offered_line(paused, REJECT) == "run.preview(Reject())"
        paused.preview(Reject())
        assert ran == ["note"]


@pytest.mark.parametrize("waits_inside", [False, True])
def test_a_sub_agent_is_refused(waits_inside):
    desk = refunds().as_tool("desk", "Refunds.")
    gate = None if waits_inside else pause_on("desk")
    paused = Agent(batches(call("desk", task="go")), [desk], gate=gate).run("go")
    with pytest.raises(ValueError, match="'desk': it is a sub-agent"):
        paused.preview()
    assert offered_line(paused, APPROVE) is None


@pytest.mark.parametrize("decision", [Approve(), Reply("Yes.")])
def test_a_question_is_refused(decision):
    paused = Agent(batches(call("ask_user", question="Sure?")), [ask_user]).run("go")
    with pytest.raises(ValueError, match="it is a question"):
        paused.preview(decision)


def test_a_question_or_an_agent_in_a_process_is_refused():
    asks = step("start", name="asks")(lambda: Ask("Sure?", then="answered"))
    answered = step("answered", name="answered")(lambda text: None)
    with pytest.raises(ValueError, match="it is a question"):
        Process([asks, answered]).run().preview(Reply("Yes."))
    desk = refunds().as_step("desk", on="start")
    with pytest.raises(ValueError, match="it is a sub-agent"):
        Process([desk], gate=pause_on()).run("go").preview()


def test_what_runs_no_batch_is_refused():
    paused = refunds().run("go")
    for decision in Pause(), Resample(), Halt():
        with pytest.raises(ValueError, match="nothing to preview"):
            paused.preview(decision)
    with pytest.raises(TypeError, match="not a reviewer"):
        paused.preview(lambda call, ctx: Approve())
    with pytest.raises(ValueError, match="none waits here"):
        paused.resume(Approve()).preview()
    [without_agent] = paused.conversation.store.conversations
    with pytest.raises(ValueError, match="has no agent"):
        without_agent.pauses[0].preview()


def test_the_panel_previews_the_arguments_as_edited_and_only_calls_that_were_shown():
    paused = refunds().run("go")
    edited = APPROVE | {"edits": {"amount": "5"}}
    line = offered_line(paused, edited)
    assert line == "run.preview(Approve(args={'order': 42, 'amount': 5}))"
    assert offered_line(paused, REJECT) is None
    clicks = Clicks(paused)
    summary = clicks.ask("preview", clicks.filled(calls=[edited]), "ticket").result(PATIENCE)
    assert summary.changes == ["refunded: 0.0 → 5.0"]
    with pytest.raises(ValueError, match="has not been shown"):
        clicks.ask("preview", {"receipts": [], "calls": [APPROVE]}, "ticket")


def test_a_slow_preview_leaves_the_panel_free_and_can_be_stopped():
    started = threading.Event()
    stopped = threading.Event()

    async def slow() -> None:
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    clicks = Clicks(Agent(batches(call("slow")), [slow], gate=pause_on()).run("go"))
    work = clicks.ask("preview", clicks.filled(calls=[APPROVE]), "ticket")
    assert started.wait(PATIENCE)
    assert clicks.ask("pause")["kind"] == "approval"
    clicks.requests["stopPreview"]("ticket")
    assert stopped.wait(PATIENCE)
    assert work.cancelled()
