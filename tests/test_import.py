"""Transcripts in OpenAI's format."""

import pytest
from scenes import assert_one_result_per_call, outcomes, refunds, results

from agentnb import Agent, Approve, Message, Store

USER = {"role": "user", "content": "hi"}


def asks(*ids, arguments='{"order": 1, "amount": 5}'):
    function = {"name": "refund", "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answers(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def test_results_are_put_in_call_order_though_ids_repeat_or_are_empty():
    messages = [
        *(USER, asks("a", "b"), answers("b", "2"), answers("a", "1")),
        *(asks("a", "a"), answers("a", "3"), answers("a", "4")),
        *(asks("", ""), answers("", "5"), answers(None, "6")),
    ]
    assert [m.text for m in results(Store().import_messages(messages))] == list("123456")


def test_a_call_with_no_result_is_unknown_and_nothing_has_a_time():
    conversation = Store().import_messages([USER, asks("a", "b"), answers("b", ""), USER], "old")
    assert (conversation.label, outcomes(conversation)) == ("old", ["unknown", "ok"])
    assert_one_result_per_call(conversation.messages)
    assert conversation.frames.calls[["started", "duration_s", "attempts"]].isna().all(axis=None)
    assert conversation.frames.runs.duration_s.isna().all()


def test_an_imported_run_is_rewound_and_continued(path):
    messages = [USER, asks("a"), answers("a", "old"), {"role": "assistant", "content": "ok"}]
    id = Store(path).import_messages(messages).id
    run = Store(path).conversation(id).last
    assert (run.status, run.text) == ("completed", "ok")
    assert run.rewind(0).fork(agent=refunds()).resume(Approve()).state == {"refunded": 5.0}


def test_the_transcripts_system_message_is_used_unless_the_agent_has_one():
    class Echo:
        async def complete(self, request):
            return Message("assistant", request.system)

    parts = [{"type": "text", "text": "Be "}, {"type": "text", "text": "brief."}]
    messages = [{"role": "developer", "content": parts}, {"role": "assistant", "content": "Hello"}]
    conversation = Store().import_messages(messages)
    assert conversation.fork(agent=Agent(Echo())).send("go").text == "Be brief."
    assert conversation.fork(agent=Agent(Echo(), system="Mine")).send("go").text == "Mine"


def test_broken_arguments_are_kept_as_they_were():
    conversation = Store().import_messages([USER, asks("a", arguments='{"order": ')])
    assert conversation.messages[1].calls[0].unparsed == '{"order": '


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("hello", "it is a str"),
        ({"content": "x"}, "role is None"),
        ({"role": "user", "content": 5}, "content is a int"),
        ({"role": "user", "content": [{"type": "image_url"}]}, "image_url"),
        ({"role": "assistant", "tool_calls": [{}]}, "malformed"),
        (answers("z", "x"), "'z' answers no open call"),
    ],
)
def test_a_broken_message_is_named_and_nothing_is_imported(message, error):
    store = Store()
    with pytest.raises(ValueError, match=f"message 1: .*{error}"):
        store.import_messages([USER, message])
    assert store.conversations == []
