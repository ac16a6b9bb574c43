"""Editing a message, and the record that an edit leaves."""

from dataclasses import replace

import pytest
from scenes import batches, outcomes, refunds, shared_data

from agentnb import (
    Agent,
    Approve,
    Call,
    Message,
    Proceed,
    Resample,
    RunError,
    Slot,
    Store,
    TurnResult,
    Usage,
    pause_on,
    turn_filter,
)
from agentnb.analysis.subject import subject_of
from agentnb.analysis.tree import tree
from agentnb.api.internals import checkpoint_of, head_of, log_of, node_of
from agentnb.filters import rag, safeguard, validate
from agentnb.models import Recorded, Scripted, call
from agentnb.records.dialogue import dialogue
from agentnb.store.excerpt import Excerpt
from agentnb.store.reading.turns import turn_at

TWO_CALLS = [call("refund", order=42, amount=80), call("look", order=42)]
ECHO = Scripted(lambda messages: " / ".join(message.text for message in messages))


@pytest.fixture
def chat():
    """user, two calls, their two results, answer"""
    return refunds(TWO_CALLS, gate=None).run("Refund me.").conversation


def texts(messages):
    return [message.text for message in messages]


def test_an_edited_user_message_is_all_that_the_model_reads():
    chat = Agent(ECHO).run("One.").conversation
    point = chat.edit(0, "Two.")
    assert (point.messages, point.pause.kind) == ([Message("user", "Two.")], "checkpoint")
    assert point.resume(Proceed()).text == "Two."
    assert texts(chat.messages) == ["One.", "One."]


def test_an_edited_result_keeps_its_outcome_its_writes_and_the_rest_of_its_batch(chat):
    point = chat.edit(2, "Declined.")
    assert point.messages[2:] == [replace(chat.messages[2], text="Declined."), chat.messages[3]]
    assert (point.messages[2].writes, point.state) == ({"refunded": 80}, {"refunded": 80})
    both = point.conversation.edit(3, "Fine.").resume(Proceed())
    assert texts(both.messages[2:]) == ["Declined.", "Fine.", "done: Fine."]
    assert texts(both.conversation.at(4).messages[2:]) == ["Declined.", "Fine."]


def test_edited_calls_wait_for_approval(chat):
    point = chat.edit(1, calls=[Call("refund", {"order": "42", "amount": 5})])
    assert point.pause.kind == "approval"
    assert [dict(call.args) for call in point.pause.calls] == [{"order": 42, "amount": 5}]
    done = point.resume(Approve())
    assert (done.state["refunded"], outcomes(done)) == (5, ["ok"])
    assert done.frames.runs[["rounds", "calls"]].values.tolist() == [[1, 1]]
    assert done.rewind(0).pause.calls == done.conversation.at(2).pause.calls == point.pause.calls


def test_a_reply_can_gain_calls_or_lose_them(chat):
    answer = chat.edit(1, "No.", calls=[])
    assert (answer.status, answer.text, answer.state) == ("completed", "No.", {"refunded": 0})
    assert answer.frames.runs[["rounds", "calls"]].values.tolist() == [[0, 0]]
    more = chat.edit(-1, calls=TWO_CALLS).resume(Approve())
    assert (more.state["refunded"], list(more.frames.batches["round"])) == (160, [0, 1])


def test_an_edit_of_a_replys_text_keeps_its_calls(chat):
    assert chat.edit(1, "One moment.").messages[1] == Message("assistant", "One moment.", TWO_CALLS)


def test_an_edited_reply_can_be_resampled(chat):
    done = chat.edit(1, "One moment.").resume(Resample())
    assert done.messages == chat.messages
    assert not done.frames.messages.edited.any()


def test_an_edited_reply_is_no_longer_the_providers_and_is_paid_for_once():
    reply = Message("assistant", "Half", usage=Usage(3, 4, 0.5), cut_off="length", native={"a": 1})
    agent = Agent(Scripted([reply]))
    with pytest.raises(RunError) as failure:
        agent.run("Go.")
    chat = failure.value.run.conversation
    assert chat.at(2).status == "error"
    whole = chat.edit(1, "Whole.")
    assert (whole.status, whole.messages[1]) == ("completed", Message("assistant", "Whole."))
    assert list(agent.store.frames.requests.cost) == list(whole.frames.requests.cost) == [0.5]


@pytest.mark.parametrize(
    ("n", "change", "error", "says"),
    [
        (1, {}, ValueError, "needs a new text"),
        (5, {"text": "x"}, ValueError, "no message 5"),
        (-6, {"text": "x"}, ValueError, "no message -6"),
        (0, {"text": 3}, TypeError, "is text"),
        (2, {"calls": []}, ValueError, "Only a model's reply"),
        (1, {"calls": []}, ValueError, "no text and no calls"),
        (1, {"calls": call("look", order=1)}, TypeError, "a list of Call"),
        (1, {"calls": ["look"]}, TypeError, "Call"),
        (1, {"calls": [call("lok", order=1)]}, ValueError, "Unknown tool 'lok'"),
        (1, {"calls": [call("look", order="x")]}, ValueError, "Invalid arguments for look"),
    ],
)
def test_a_bad_edit_is_refused_and_makes_no_fork(chat, n, change, error, says):
    with pytest.raises(error, match=says):
        chat.edit(n, **change)
    assert chat.children == []


def test_keys_in_an_edit_are_masked(monkeypatch):
    key = "sk-edited-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)

    def search(query: str):
        return "nothing"

    chat = Agent(batches(call("search", query="tea")), [search]).run("Go.").conversation
    reply = chat.edit(1, f"With {key}.", calls=[call("search", query=key)]).messages[1]
    assert (reply.text, reply.calls[0].args) == ("With [redacted].", {"query": "[redacted]"})


def test_a_key_in_approved_arguments_is_refused_and_not_stored(monkeypatch):
    key = "sk-edited-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)

    def search(query: str):
        return "nothing"

    paused = Agent(batches(call("search", query="tea")), [search], gate=pause_on()).run("Go.")
    with pytest.raises(ValueError, match="a key as 'query'") as raised:
        paused.resume(Approve(args={"query": f"tea {key}"}))
    assert (key in str(raised.value), paused.conversation.last) == (False, paused)


def test_a_recording_tells_an_edited_result_from_the_original(tmp_path):
    def script(messages):
        return TWO_CALLS if len(messages) == 1 else messages[2].text

    agent = refunds(gate=None).replace(model=Recorded(Scripted(script), tmp_path / "a.jsonl"))
    chat = agent.run("Go.").conversation
    assert chat.edit(2, "Declined.").resume(Proceed()).text == "Declined."


# The record


def test_the_frames_have_an_edit_beside_the_original(path):
    agent = refunds(TWO_CALLS, gate=None, store=path)
    chat = agent.run("Refund me.").conversation
    fork = chat.edit(2, "Late.").conversation.edit(2, "Declined.").resume(Proceed()).conversation
    for conversation in (fork, Store(path).conversation(fork.id)):
        messages = conversation.frames.messages
        assert list(messages.number) == [0, 1, 2, 3, 4]
        assert list(messages.text) == texts(fork.messages)
        edited = messages[messages.edited]
        assert edited[["number", "text", "original_text"]].values.tolist() == [
            [2, "Declined.", "refunded 80.0"]
        ]
        assert messages.original_text.count() == 1
    whole = agent.store.frames
    assert list(whole.messages.query("number == 2").text) == ["refunded 80.0", "Late.", "Declined."]
    assert list(whole.calls.result) == ["refunded 80.0", "broken"]  # each tool ran once
    assert chat.edit(1, "No.", calls=[]).frames.messages.original_calls[1] == tuple(TWO_CALLS)


def test_the_tree_says_what_was_done(chat):
    chat.edit(2, "Sold out.")
    chat.edit(1, calls=[call("look", order=7)])
    chat.edit(4, "Bye.")
    chat.at(2)
    chat.at(1).fork(state={"refunded": 5.0})
    assert [point.edge for point in tree(subject_of(chat))][2:] == [
        "edit message 2: “Sold out.”",
        "edit message 1: look(order=7)",
        "edit message 4: “Bye.”",
        "rewind to round 0",
        "back to 1 message",
        "set refunded = 5.0",
    ]


def test_the_tree_shows_a_change_of_state_before_the_first_turn():
    agent = Agent(ECHO, slots={"n": Slot(0, scope="conversation")})
    chat = agent.run("Hi.").conversation
    chat.fork(0, state={"n": 1}).send("Hi.")
    assert [point.edge for point in tree(subject_of(chat))] == ["", "“Hi.”", "set n = 1"]


def test_a_timeline_has_the_new_text_and_the_edit(chat):
    asked = turn_at(checkpoint_of(chat.edit(0, "Hello.").fork(state={"refunded": 1.0})))
    assert (asked.text, asked.edits[0].original.text) == ("Hello.", "Refund me.")
    assert asked.state_edits[0].slots == ("refunded",)
    [round] = turn_at(checkpoint_of(chat.edit(1, "Hm.", calls=TWO_CALLS[1:]))).rounds
    assert (round.request.text, [lane.tool for lane in round.lanes]) == ("Hm.", ["look"])
    assert len(round.edit.original.calls) == 2
    [round] = turn_at(checkpoint_of(chat.edit(3, "Fine."))).rounds
    assert [lane.ended.text for lane in round.lanes] == ["refunded 80.0", "Fine."]
    assert [lane.edit and lane.edit.original.text for lane in round.lanes] == [None, "broken"]


def test_a_changed_fork_can_be_copied_into_another_store(chat):
    point = chat.edit(1, calls=[call("refund", order=1, amount=1)]).fork(state={"refunded": 2.0})
    other = refunds(TWO_CALLS)
    other.run("So that the ids differ.")
    excerpt = Excerpt.from_bytes(Excerpt.up_to(node_of(point)).to_bytes())
    log_of(other.store).create("copy", beginning=excerpt)
    copy = other.conversation("copy")
    assert head_of(copy).history == point.messages
    assert copy.last.resume(Approve()).state == {"refunded": 3}


# Turn filters


class Handbook:
    def retrieve(self, query):
        return ["Private."]


@turn_filter
async def censor(request, call_next):
    result = await call_next(request)
    return TurnResult(result.status, result.text.replace("secret", "***"))


def test_a_blocked_message_does_not_come_back():
    chat = Agent(ECHO, filters=[safeguard(["password"])]).conversation()
    for text in ("One.", "The password?", "Two."):
        chat.send(text)
    for point in (chat.at(3), chat.edit(2, "Three.")):
        assert "password" not in point.resume(Proceed()).text
    assert "password" not in chat.edit(1, "Hello.").conversation.send("Four.").text


def test_the_user_sees_an_edit_of_their_own_words_and_none_of_a_filters():
    chat = Agent(Scripted(["Yes."]), filters=[rag(Handbook())]).run("One?").conversation
    own = chat.edit(1, "Two?").resume(Proceed())
    assert texts(dialogue(own.messages)) == ["Two?", "Yes."]
    passages = chat.edit(0, "Also private.").resume(Proceed())
    assert texts(passages.messages) == ["Also private.", "Yes."]
    assert texts(dialogue(passages.messages)) == ["One?", "Yes."]


def test_the_model_never_reads_what_a_filter_rewrote():
    @turn_filter
    async def hide_digits(request, call_next):
        hidden = [Message("user", each.text.replace("1234", "****")) for each in request.messages]
        return await call_next(replace(request, messages=hidden))

    chat = Agent(ECHO, filters=[hide_digits]).run("PIN 1234").conversation
    for agent in (None, Agent(ECHO)):
        assert chat.at(1, agent=agent).resume(Proceed()).text == "PIN ****"
        assert chat.edit(0, "Hello.", agent=agent).resume(Proceed()).text == "Hello."


def test_an_edit_of_an_answer_that_a_filter_changed_passes_that_filter():
    chat = Agent(Scripted(["A secret."]), filters=[censor]).run("Tell me.").conversation
    assert chat.at(2).text == "A ***."
    point = chat.edit(1, "A big secret.")
    assert texts(dialogue(point.messages)) == ["Tell me."]
    assert point.resume(Proceed()).text == "A big ***."
    with pytest.raises(ValueError, match="kept the text"):
        chat.edit(1, calls=[call("look")])


def test_an_edit_of_an_answer_that_the_filters_passed_is_the_answer():
    chat = Agent(Scripted(["Hello."]), filters=[censor]).run("Hi.").conversation
    point = chat.edit(1, "Bye.")
    assert (point.text, texts(dialogue(point.messages))) == ("Bye.", ["Hi.", "Bye."])


def test_a_draft_stays_hidden_when_the_user_moves_on_from_a_checkpoint():
    digits = validate(lambda text: None if text.isdigit() else "Digits only.")
    chat = Agent(Scripted(["Four.", "4"]), filters=[digits]).run("2 + 2?").conversation
    for point in (chat.at(2), chat.at(3), chat.edit(1, "Five.")):
        moved_on = point.conversation.send("Well?")
        assert texts(dialogue(moved_on.messages)) == ["2 + 2?", "Well?", "4"]


# Imports


def test_published_runs_can_be_cut_and_edited_at_every_message():
    agent = Agent(Scripted(lambda messages: f"I read {messages[-1].text}"))
    for chat in agent.store.import_file(shared_data("tau-bench/gpt-4o-airline.json.gz"))[::20]:
        system = chat.to_messages()[0]["content"]
        for number, message in enumerate(chat.messages):
            point = chat.at(number + 1)
            assert point.messages == chat.messages[: number + 1]
            assert (point.pause is None) == (message.role == "assistant" and not message.calls)
            edited = chat.edit(number, "this.", agent=agent)
            if message.role != "assistant":
                edited = edited.resume(Proceed())
                assert edited.text == "I read this."
            exported = edited.conversation.to_messages()
            assert (exported[0]["content"], exported[number + 1]["content"]) == (system, "this.")
