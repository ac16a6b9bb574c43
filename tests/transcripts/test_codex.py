"""The rollout logs of Codex CLI."""

import json

import pytest
from scenes import outcomes, shared_data

from agentnb import Store


def log(*entries):
    """Wrap each (type, payload) as a line, a second after the one before."""
    return [
        {"timestamp": f"2026-01-01T00:00:{second:02}Z", "type": kind, "payload": payload}
        for second, (kind, payload) in enumerate(entries)
    ]


def message(role, text):
    content = [{"type": "input_text", "text": text}]
    return "response_item", {"type": "message", "role": role, "content": content}


def calls(id):
    item = {"type": "function_call", "call_id": id, "name": "shell", "arguments": "{}"}
    return "response_item", item


def returns(id, output="ok"):
    return "response_item", {"type": "function_call_output", "call_id": id, "output": output}


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def count(tokens, total):
    last = {"input_tokens": tokens, "cached_input_tokens": 1, "output_tokens": 2}
    return event(
        "token_count", info={"last_token_usage": last, "total_token_usage": {"input_tokens": total}}
    )


HEADER = "session_meta", {"id": "s", "cwd": "/work", "base_instructions": {"text": "Be brief."}}
USER = message("user", "hi")
ANSWER = message("assistant", "Done.")


def read(*entries):
    return Store().import_messages(log(HEADER, *entries))


def texts(conversation):
    return [m.text for m in conversation.messages]


def test_a_log_keeps_times_and_the_model_and_only_a_person_opens_a_turn():
    old = read(
        message("user", "<environment_context>zsh</environment_context>"),
        ("turn_context", {"model": "gpt"}),
        USER,
        event("user_message", message="hi"),
        *(calls("a"), calls("b"), returns("a"), returns("b")),
        event("agent_message", message="Done."),
        ANSWER,
    )
    assert texts(old) == ["hi", "", "ok", "ok", "Done."]
    assert [m["role"] for m in old.to_messages()[:3]] == ["system", "system", "user"]
    assert (list(old.frames.requests.duration_s), old.frames.runs.cwd[0]) == ([3, 2], "/work")
    assert list(old.frames.calls.duration_s) == [1, 2]
    assert set(old.frames.requests.model) == {"gpt"}


@pytest.mark.parametrize(
    "entries",
    [
        [calls("a"), count(10, 10), returns("a"), count(10, 10), ANSWER, count(20, 30)],
        [calls("a"), returns("a"), count(10, 10), ANSWER, count(20, 30)],
        [count(10, 10), calls("a"), returns("a"), count(10, 10), count(20, 30), ANSWER],
        [
            *(calls("a"), returns("a"), count(10, 10)),
            *(count(5, 15), ("compacted", {"message": ""}), ANSWER, count(20, 35)),
        ],
    ],
    ids=["before results", "after results", "before the reply", "with a summary"],
)
def test_each_reply_has_its_own_tokens_wherever_the_counts_are(entries):
    old = read(USER, event("token_count", info=None), *entries)
    assert list(old.frames.requests.input_tokens) == [10, 20]


def test_a_call_that_was_logged_after_it_ran_has_no_duration():
    old = read(USER, count(10, 10), calls("a"), returns("a"))
    assert old.frames.calls.duration_s.isna().all()


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Exit code: 0\nOutput:\nExit code: 1", "ok"),
        ("Exit code: 2\nWall time: 0 seconds", "error"),
        ("Exit code: 124\nWall time: 10 seconds", "timeout"),
        ("Chunk ID: a\nWall time: 0.1 seconds\nProcess exited with code 1\n", "error"),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), "error"),
        (json.dumps({"output": '"metadata": {"exit_code": 1', "metadata": {"exit_code": 0}}), "ok"),
        ({"content": "no", "success": False}, "error"),
        ("exec command rejected by user", "rejected"),
        ("aborted by user after 1.0s", "cancelled"),
    ],
)
def test_a_failure_is_read_from_the_output(output, outcome):
    assert outcomes(read(USER, calls("a"), returns("a", output))) == [outcome]


def test_a_failure_is_read_from_the_calls_event():
    failed = event("mcp_tool_call_end", call_id="a", result={"Ok": {"isError": True}})
    assert outcomes(read(USER, calls("a"), failed, returns("a"))) == ["error"]


def test_a_turn_that_was_rolled_back_is_left_out():
    undo = event("thread_rolled_back", num_turns=1)
    old = read(USER, ANSWER, message("user", "Oops"), calls("a"), returns("a"), undo, USER, ANSWER)
    assert (texts(old), old.record["notes"]) == (["hi", "Done."] * 2, [undo[1]])


def test_events_stand_in_for_messages_that_have_no_items():
    assert texts(read(event("user_message", message="hi"), ANSWER)) == ["hi", "Done."]


def test_the_oldest_layout_is_read():
    header = {"id": "s", "timestamp": "2025-08-01T00:00:00Z", "instructions": None}
    items = [item for _, item in (USER, calls("a"), returns("a"), ANSWER)]
    old = Store().import_messages([header, {"record_type": "state"}, *items])
    assert texts(old) == ["hi", "", "ok", "Done."]


def test_joined_logs_are_apart_and_a_fork_is_whole(tmp_path):
    fork = "session_meta", {"id": "t", "forked_from_id": "s"}
    lines = log(HEADER, USER, ANSWER, fork, HEADER, USER, ANSWER, USER)
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert [len(c.messages) for c in Store().import_file(tmp_path / "all.jsonl")] == [2, 3]


def test_the_sample_has_all_its_calls():
    (old,) = Store().import_file(shared_data("transcripts/codex/small.jsonl"))
    assert (len(old.runs), len(old.frames.calls), old.frames.calls.tool[0]) == (1, 8, "shell")
