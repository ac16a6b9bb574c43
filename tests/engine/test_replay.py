"""Replay: a recorded history, run again through an agent's tools."""

import asyncio
import operator
import random
import warnings
from dataclasses import dataclass, make_dataclass, replace

import pytest
from scenes import batches, outcomes, refunds, results

from agentnb import (
    Agent,
    Approve,
    Arm,
    Context,
    FrozenError,
    Halt,
    Proceed,
    Reject,
    ReplayMismatch,
    Reply,
    Resample,
    Result,
    Slot,
    Store,
    Study,
    Task,
    UnstorableError,
    chat_filter,
    pause_on,
    tool,
    tool_filter,
)
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import Scripted, call


def bank(*rounds, start=100, serial=False, external=False, ran=None, **options):
    @tool(serial=serial, external=external)
    def pay(amount: int, ctx: Context) -> Result:
        if ran is not None:
            ran.append(amount)
        if amount > ctx.state["balance"]:
            raise ValueError("too little money")
        return Result({"left": ctx.state["balance"] - amount}, writes={"balance": -amount})

    slots = {"balance": Slot(start, operator.add, scope="conversation")}
    return Agent(batches(*rounds), [pay], slots=slots, **options)


def log_of(*payments):
    """A transcript with a turn for each (amount, result)."""
    messages = []
    for amount, result in payments:
        function = {"name": "pay", "arguments": {"amount": amount}}
        messages += [
            {"role": "user", "content": f"Pay {amount}."},
            {"role": "assistant", "tool_calls": [{"id": "a", "function": function}]},
            {"role": "tool", "tool_call_id": "a", "content": result},
            {"role": "assistant", "content": "Done."},
        ]
    return messages


TWO_PAYMENTS = log_of((30, '{"left": 70}'), (20, '{ "left":50.0 }'))


def said(conversation):
    return [(m.role, m.text, m.calls, m.outcome) for m in conversation.messages]


def test_every_checkpoint_has_its_true_state_also_after_a_restart(path):
    imported = Store(path).import_messages({"reward": 1, "messages": TWO_PAYMENTS}, "old")
    live = imported.replay(bank(gate=lambda call, ctx: Reject(), max_rounds=1))
    assert (live.label, live.parent, said(live)) == ("old (replay)", None, said(imported))
    assert list(live.frames.calls.matches) == [True, True]
    assert imported.frames.calls.matches.isna().all()
    assert (live.record, "reward" in live.frames.runs) == ({}, False)
    again = bank(store=path).conversation(live.id)
    assert [again.at(n).state["balance"] for n in range(1, 9)] == [100, 100, *[70] * 4, 50, 50]
    arms = again.at(6).compare(yes=Approve(), no=Reject())
    assert (arms["yes"].state["balance"], arms["no"].state["balance"]) == (50, 70)


def test_the_async_form_and_a_given_first_state():
    imported = Store().import_messages(TWO_PAYMENTS)
    live = asyncio.run(imported.areplay(bank(start=0), state={"balance": 100}, label="mine"))
    assert (live.label, live.last.state) == ("mine", {"balance": 50})


def test_a_mismatch_shows_both_texts_and_stores_nothing():
    imported = Store().import_messages(log_of((30, '{"left": 70}'), (20, '{"left": 55}')))
    with pytest.raises(ReplayMismatch, match=r"(?s)message 6, the call of pay.*55.*50") as raised:
        imported.replay(bank())
    assert (raised.value.number, raised.value.recorded) == (6, '{"left": 55}')
    assert imported.store.conversations == [imported]


def test_long_texts_are_shown_where_they_differ():
    def read() -> str:
        return "x" * 5000 + "NEW" + "y" * 5000

    old = Agent(batches(call("read")), [read]).run("go").conversation.to_messages()
    old[2]["content"] = old[2]["content"].replace("NEW", "OLD")
    with pytest.raises(ReplayMismatch, match=r"(?s)xOLDy.*xNEWy") as raised:
        Store().import_messages(old).replay(Agent(Scripted([]), [read]))
    assert len(str(raised.value)) < 1500


def test_without_strict_the_text_is_the_old_and_the_writes_are_the_new():
    imported = Store().import_messages(log_of((30, "paid"), (500, "paid"), (20, '{"left": 50}')))
    live = imported.replay(bank(), strict=False)
    calls = live.frames.calls
    assert (said(live), live.last.state) == (said(imported), {"balance": 50})
    assert list(calls.matches) == [False, False, True]
    assert "too little money" in calls.replayed_result[1]


@pytest.mark.parametrize(
    ("new", "old", "matches"),
    [
        ('{"a": 1, "b": [2]}', '{"b":[2.0],"a":1}', True),
        ("[NaN]", "[ NaN ]", True),
        ("[true]", "[1]", False),
        ("[1, 2]", "[2, 1]", False),
        ("ok", "ok ", False),
        ("[" * 100_000, "[", False),
    ],
    ids=range(6),
)
def test_texts_match_if_they_are_equal_json(new, old, matches):
    def pay(amount: int) -> str:
        return new

    live = Store().import_messages(log_of((1, old))).replay(Agent(batches(), [pay]), strict=False)
    assert live.frames.calls.matches[0] == matches


def test_a_recorded_error_matches_only_if_the_call_fails_again():
    def imported(*payments):
        return Store().import_messages(log_of(*payments), is_error=lambda text: "Error" in text)

    live = imported((500, "Error: no funds"), ("lots", "Error: no number")).replay(bank())
    assert (outcomes(live), list(live.frames.calls.matches)) == (["error"] * 2, [True] * 2)
    with pytest.raises(ReplayMismatch):
        imported((5, "Error: no funds")).replay(bank())
    with pytest.raises(ReplayMismatch, match="is_error="):
        Store().import_messages(log_of((500, "Error: no funds"))).replay(bank())
    with pytest.raises(ReplayMismatch, match=r"(?s)Unknown tool.*could not run it"):
        imported((5, "paid")).replay(refunds())


def test_calls_that_did_not_run_do_not_run_and_edits_run_as_edited():
    payments = [call("pay", amount=amount) for amount in (1, 2, 3, 4)]
    paused = bank(payments, gate=pause_on("pay")).run("go")
    decisions = [Reject("No."), Reply("Later."), Approve(args={"amount": 30}), Approve()]
    old = paused.resume(decisions).conversation
    ran = []
    live = old.replay(bank(ran=ran))
    assert (sorted(ran), said(live), live.last.state) == ([4, 30], said(old), old.last.state)
    assert list(live.frames.calls.matches.isna()) == [True, True, False, False]
    assert live.frames.decisions.empty
    unanswered = Store().import_messages(TWO_PAYMENTS[:6]).replay(bank())
    assert (outcomes(unanswered), unanswered.last.state) == (["ok", "unknown"], {"balance": 70})


@pytest.mark.parametrize("serial", [False, "fold"])
def test_an_external_tool_keeps_its_results_and_its_writes(serial):
    ran = []
    payments = [call("pay", amount=1), call("pay", amount=2)]
    agent = bank(payments, external=True, serial=serial, ran=ran)
    old = agent.run("go").conversation
    live = old.replay(agent)
    assert (len(ran), said(live), live.last.state) == (2, said(old), {"balance": 97})
    assert live.frames.calls.matches.isna().all()


def test_a_sub_agent_keeps_its_result():
    def boss(model):
        return Agent(batches(call("ask", task="?")), [Agent(model).as_tool("ask", "Asks.")])

    live = boss(Scripted(["42"])).run("go").conversation.replay(boss(Scripted([])))
    assert results(live)[0].text == "42"


def test_tool_filters_apply_once_and_other_filters_never():
    @tool_filter
    async def double(request, call_next):
        doubled = replace(request.call, args={"amount": request.call.args["amount"] * 2})
        return await call_next(replace(request, call=doubled))

    @chat_filter
    async def refuse(request, call_next):
        raise AssertionError("no model is asked")

    old = bank(call("pay", amount=5), filters=[double]).run("go").conversation
    assert old.replay(bank(filters=[double, refuse])).last.state == {"balance": 90}
    assert old.replay(bank()).last.state == {"balance": 90}


def test_calls_that_ran_in_turn_need_serial_fold():
    old = bank([call("pay", amount=1), call("pay", amount=2)], serial="fold").run("go").conversation
    imported = Store().import_messages(old.to_messages())
    with pytest.raises(ReplayMismatch, match='serial="fold"'):
        imported.replay(bank())
    assert imported.replay(bank(serial="fold")).last.state == {"balance": 97}


def test_a_paused_history_replays_to_its_pause():
    agent = bank(call("pay", amount=1), call("pay", amount=2), gate=pause_on("pay"))
    paused = agent.run("go").resume(Approve()).conversation.replay(agent).last
    assert (paused.pause.calls[0].args, paused.state) == ({"amount": 2}, {"balance": 99})
    assert paused.resume(Approve()).state == {"balance": 97}


def test_a_tools_own_mistake_is_raised_as_itself():
    def pay(amount: int, ctx: Context) -> None:
        ctx.state["log"].append(amount)

    agent = Agent(batches(), [pay], slots={"log": Slot([])})
    with pytest.raises(FrozenError):
        Store().import_messages(TWO_PAYMENTS).replay(agent, strict=False)


def random_history(rng, agent):
    chat = agent.conversation(state={"balance": rng.randint(0, 60)})
    choices = [
        Approve(),
        Approve(),
        Reject(),
        Reply("Hm."),
        Approve(args={"amount": 7}),
        Resample(),
    ]
    for _ in range(rng.randint(1, 4)):
        run = chat.send("go")
        while run.pause and rng.random() < 0.9:
            run = run.resume([rng.choice(choices) for _ in run.pause.calls])
        if rng.random() < 0.3:
            run = run.fork(state={"balance": rng.randint(0, 60)})
        if rng.random() < 0.3:
            run = run.conversation.edit(rng.randrange(len(run.messages)), "Edited.")
        chat = run.conversation
    return chat


@pytest.mark.parametrize("serial", [False, "fold"])
def test_any_history_replays_to_the_same_messages_and_states(serial):
    rng = random.Random(0)
    for _ in range(40):
        amounts = [rng.choices([1, 20, 50, "x"], k=rng.randint(1, 3)) for _ in range(3)]
        rounds = [[call("pay", amount=amount) for amount in batch] for batch in amounts]
        agent = bank(*rounds, serial=serial, gate=pause_on("pay"), max_rounds=rng.randint(2, 9))
        old = random_history(rng, agent)
        live = old.replay(agent)
        assert live.messages == old.messages
        assert [(r.status, r.state) for r in live.runs] == [(r.status, r.state) for r in old.runs]
        assert live.replay(agent).messages == old.messages


GOING_ON = {
    "fork": lambda old, agent: old.fork(agent=agent),
    "at": lambda old, agent: old.at(6, agent=agent),
    "edit": lambda old, agent: old.edit(4, "Pay 5.", agent=agent),
    "rewind": lambda old, agent: old.last.rewind(0).fork(agent=agent),
    "compare": lambda old, agent: old.at(6).compare(no=Reject(), agent=agent),
    "resample": lambda old, agent: old.at(5).resample(2, agent=agent),
    "explore": lambda old, agent: old.at(6).explore({"no": Reject()}, agent=agent),
    "an arm's agent": lambda old, agent: old.at(6).compare(no=Arm(Reject(), agent=agent)),
    "send": lambda old, agent: agent.conversation(old.id).send("More."),
    "resume": lambda old, agent: agent.conversation(old.id).last.rewind(0).resume(Approve()),
    "study": lambda old, agent: Study(agent, [old.at(6)], {"no": Reject()}),
}


@pytest.mark.parametrize("go_on", GOING_ON.values(), ids=GOING_ON)
def test_an_import_cannot_go_on_without_its_state(go_on):
    ran = []
    agent = bank(call("pay", amount=1), ran=ran)
    old = agent.store.import_messages(TWO_PAYMENTS)
    with pytest.raises(ValueError, match=r"'balance'.*replay.*state="):
        go_on(old, agent)
    assert (ran, len(old.messages)) == ([], 8)


def test_an_import_goes_on_before_any_call_or_with_a_given_state():
    old = Store().import_messages(TWO_PAYMENTS)
    assert old.at(2, agent=bank()).resume(Approve()).state == {"balance": 70}
    given = old.at(6).fork(agent=bank(), state={"balance": 70})
    assert given.fork().resume(Approve()).state == {"balance": 50}
    assert old.at(5).fork(agent=bank(), state={}).resume(Proceed()).state == {"balance": 100}
    other_tools = refunds(slots={"refunded": Slot(0, scope="conversation")})
    assert old.fork(agent=other_tools).send("Hi.").status == "paused"


def test_a_turn_with_other_tools_does_not_make_an_imports_state_known():
    agent = bank("Done.")
    old = agent.store.import_messages(TWO_PAYMENTS)
    talker = agent.replace(model=Scripted(lambda messages: "Hello."), tools=[], gate=None)
    talked = old.fork(agent=talker)
    assert [talked.send("Hi.").state for _ in range(2)] == [{"balance": 100}] * 2
    with pytest.raises(ValueError, match=r"'balance'.*replay.*state="):
        talked.fork(agent=agent)
    with pytest.raises(ValueError, match=r"'balance'.*replay.*state="):
        agent.conversation(talked.id).send("More.")
    given = talked.fork(agent=agent, state={"balance": 50})
    assert given.fork().send("More.").state == {"balance": 50}


def test_a_turns_slots_are_warned_of_only_inside_an_imported_turn():
    agent = bank().replace(slots={"balance": Slot(100, operator.add)})
    old = Store().import_messages(TWO_PAYMENTS)
    with pytest.warns(UserWarning, match="'balance' will start from its first value"):
        old.at(3, agent=agent)
    assert old.at(6, agent=agent).resume(Approve()).state == {"balance": 80}


def mailer(*rounds, serial=False):
    @tool(external=True, serial=serial)
    def mail(to: str, ctx: Context) -> Result:
        db = ctx.draft("db")
        if "outbox" in db:
            db["outbox"].append(to)
        else:
            db[to] = "sent"
        return Result("Sent.", writes={"db": db})

    return Agent(batches(*rounds), [mail], slots={"db": Slot({}, scope="conversation")})


@pytest.mark.parametrize("serial", [False, "fold"])
def test_the_drafts_of_external_calls_merge_as_they_did(serial):
    agent = mailer([call("mail", to="a"), call("mail", to="b")], serial=serial)
    old = agent.run("go").conversation
    assert old.replay(agent).last.state["db"] == {"a": "sent", "b": "sent"}
    other_start = old.replay(agent, state={"db": {"z": 1}})
    assert other_start.last.state["db"] == {"z": 1, "a": "sent", "b": "sent"}


def test_an_external_calls_edit_of_a_list_needs_that_list_as_it_was():
    agent = mailer(call("mail", to="a"))
    old = agent.conversation(state={"db": {"outbox": ["x"]}})
    old.send("go")
    live = old.replay(agent, state={"db": {"outbox": ["x"], "z": 1}})
    assert live.last.state["db"] == {"outbox": ["x", "a"], "z": 1}
    with pytest.raises(ValueError, match="slot 'db' that it edited now has another value"):
        old.replay(agent, state={"db": {"outbox": ["x", "y"]}})


def test_a_studys_sample_is_replayed_with_its_task_its_env_and_its_seed():
    def draw(ctx: Context) -> Result:
        return Result("Done.", writes={"got": [ctx.task.data, ctx.env["k"], ctx.random.random()]})

    agent = Agent(batches(call("draw")), [draw], env={"k": 0}, gate=pause_on("draw"))
    tasks = {"a/b": Task("go", env={"k": 1}, data=2)}
    study = Study(agent, tasks, {"yes": Approve()}, repeats=2, score=lambda run: 1).run()
    old = study.sample("a/b", 1)["yes"]
    assert old.conversation.replay(agent).last.state == old.state
    assert old.fork().conversation.replay(agent).last.state == old.state


def test_a_replay_by_the_wrong_agent_can_be_replayed_by_the_right_one():
    log = log_of((500, "Error"), (30, '{"left": 70}'))
    wrong = Store().import_messages(log, is_error="Error".__eq__).replay(refunds(), strict=False)
    right = wrong.replay(bank())
    assert (right.last.state, list(right.frames.calls.matches)) == ({"balance": 70}, [True, True])


@pytest.mark.parametrize(
    ("go_on", "outcome"),
    [
        (lambda run: run, "unknown"),
        (lambda run: run.resume(Reject("No.")), "rejected"),
        (lambda run: run.resume(Halt()), "rejected"),
        (lambda run: run.conversation.send("Never mind."), "cancelled"),
    ],
)
def test_a_call_that_did_not_run_does_not_run_after_an_export_either(go_on, outcome):
    paused = bank(call("pay", amount=1), gate=pause_on("pay")).run("go")
    log = go_on(paused).conversation.to_messages()
    ran = []
    imported = Store().import_messages(log)
    live = imported.replay(bank(ran=ran))
    assert (outcomes(live)[0], ran, imported.to_messages()) == (outcome, [], log)


def test_the_state_of_a_replay_is_a_dict():
    with pytest.raises(TypeError, match="state= is a dict"):
        Store().import_messages(TWO_PAYMENTS).replay(bank(), state=0)


@dataclass
class Receipt:
    number: int


def test_a_kept_write_that_the_agent_cannot_read_is_not_dropped_in_silence():
    @tool(external=True)
    def buy() -> Result:
        return Result("Bought.", writes={"receipt": Receipt(7)})

    agent = Agent(batches(call("buy")), [buy], slots={"receipt": Slot(None, type=Receipt | None)})
    old = agent.run("go").conversation
    assert old.replay(agent).last.state == {"receipt": Receipt(7)}
    changed = make_dataclass("Receipt", ["total"], namespace={"__module__": __name__})
    with pytest.raises(UnstorableError, match="Receipt"):
        old.replay(agent.replace(slots={"receipt": Slot(None, type=changed | None)}))


def test_giving_the_state_vouches_for_the_slots_that_last_a_turn_too():
    original = support_desk(gate=None).run(COMPLAINT).conversation
    point = Store().import_messages(original.to_messages()).at(7)
    with warnings.catch_warnings(action="error"):
        vouched = point.fork(agent=support_desk(), state={})
        assert vouched.fork().resume(Proceed()).state["refunded"] == 0
