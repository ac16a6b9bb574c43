"""The session logs of Claude Code."""

import json

import pytest
from scenes import outcomes, shared_data

from agentnb import Store

USAGE = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}


def user(content, **more):
    return {"type": "user", "message": {"role": "user", "content": content}, **more}


def reply(id, block, output_tokens=5, **more):
    usage = USAGE | {"output_tokens": output_tokens}
    message = {"id": id, "role": "assistant", "model": "claude", "content": [block], "usage": usage}
    return {"type": "assistant", "message": message, **more}


def says(text, **more):
    return reply(text, {"type": "text", "text": text}, **more)


def uses(id):
    return {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": id}}


def returns(id, text="ok", is_error=False, **more):
    block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}
    return user([block], **more)


def log(*lines, session="s"):
    """Give each line its number as a uuid and a time, and by default the line before as parent."""
    return [
        {
            "uuid": f"{session}{number}",
            "parentUuid": f"{session}{number - 1}" if number else None,
            "sessionId": session,
            "timestamp": f"2026-01-01T00:00:{number:02}Z",
            **line,
        }
        for number, line in enumerate(lines)
    ]


def read(*lines):
    return Store().import_messages(log(*lines))


def texts(conversation):
    return [m.text for m in conversation.messages]


@pytest.fixture
def from_file(tmp_path):
    def save_and_read(lines):
        (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return Store().import_file(tmp_path / "log.jsonl")

    return save_and_read


def test_a_reply_is_gathered_from_its_lines_and_counts_its_tokens_once():
    old = read(
        user("hi"),
        reply("m", {"type": "thinking", "thinking": "Hm."}),
        reply("m", uses("a")),
        returns("a", "1"),
        reply("m", uses("b"), output_tokens=9, parentUuid="s2"),
        returns("b", "2"),
        says("Done."),
        user("Thanks"),
    )
    assert texts(old) == ["hi", "", "1", "2", "Done.", "Thanks"]
    assert old.to_messages()[1]["reasoning_content"] == "Hm."
    requests = old.frames.requests
    assert (list(requests.input_tokens), list(requests.output_tokens)) == ([321, 321], [9, 5])
    assert (list(requests.duration_s), list(old.frames.calls.duration_s)) == ([4, 1], [1, 1])


def test_a_branch_that_the_user_went_back_from_is_set_aside():
    old = read(
        *(user("hi"), says("Hello.")),
        *(user("Wrong"), reply("m", uses("a")), returns("a")),
        *(user("Right", parentUuid="s1"), says("Done.")),
    )
    assert texts(old) == ["hi", "Hello.", "Right", "Done."]
    assert [line["uuid"] for line in old.record["abandoned"]] == ["s2", "s3", "s4"]


def test_a_local_command_opens_no_turn_and_abandons_nothing():
    command = user("<bash-input>ls</bash-input>", parentUuid="s0")
    old = read(user("Caveat", isMeta=True), user("hi"), says("Hello."), command)
    assert texts(old) == ["hi", "Hello."]


def test_a_command_that_the_model_answers_opens_a_turn():
    command = "<command-name>/init</command-name>"
    old = read(user(command), user("Look.", isMeta=True), says("ok"))
    assert texts(old) == [command, "Look.", "ok"]
    assert len(old.runs) == 1


def test_a_sub_agents_lines_are_set_aside_unless_the_log_is_its_own():
    side = [user("Search", isSidechain=True, parentUuid=None), says("Found.", isSidechain=True)]
    old = read(user("hi"), reply("m", uses("a")), *side, returns("a", parentUuid="s1"))
    assert (texts(old), len(old.record["sidechains"])) == (["hi", "", "ok"], 2)
    assert texts(read(*side)) == ["Search", "Found."]


def test_compaction_and_repeated_lines_change_nothing():
    boundary = {"type": "system", "parentUuid": None, "logicalParentUuid": "s1"}
    summary = user("So far", isCompactSummary=True)
    lines = log(user("hi"), says("Hello."), boundary, summary, user("More"), says("Done."))
    old = Store().import_messages([{"type": "summary", "leafUuid": "s5"}, *lines, *lines[:2]])
    assert texts(old) == ["hi", "Hello.", "More", "Done."]
    assert old.to_messages()[2] == {"role": "system", "content": "So far"}


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Exit code 1", "error"),
        ("The user doesn't want to proceed with this tool use. It was rejected.", "rejected"),
        ("Permission to use Bash with command rm has been denied.", "rejected"),
        ("[Request interrupted by user for tool use]", "cancelled"),
        ("Command timed out after 2m 0.0s", "timeout"),
    ],
)
def test_a_failed_call_says_how_it_failed(text, outcome):
    start = user("hi"), reply("m", uses("a"))
    old = read(*start, returns("a", text, is_error=True), user("[Request interrupted by user]"))
    assert (outcomes(old), [run.status for run in old.runs]) == ([outcome], ["cancelled"])
    assert outcomes(read(*start, returns("a", text))) == ["ok"]


def test_an_api_error_is_not_an_answer():
    old = read(user("hi"), says("API Error: 529", isApiErrorMessage=True))
    assert (texts(old), old.last.status, len(old.record["notes"])) == (["hi"], "cancelled", 1)


def test_what_the_user_typed_meanwhile_is_a_message_and_a_reminder_is_not():
    reminder = "<system-reminder>Mind.</system-reminder>"
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Stop"}}
    old = read(user(f"{reminder} hi"), reply("m", uses("a")), user(reminder), returns("a"), queued)
    assert texts(old) == [f"{reminder} hi", "", "ok", "Stop"]


def test_a_server_tools_result_comes_before_the_answer():
    result = {"type": "web_search_tool_result", "tool_use_id": "a", "content": []}
    blocks = [uses("a") | {"type": "server_tool_use"}, result, {"type": "text", "text": "None."}]
    old = read(user("hi"), *(reply("m", block) for block in blocks))
    assert (texts(old), old.last.status) == (["hi", "", "[]", "None."], "completed")
    assert old.frames.requests.input_tokens.sum() == 321


def test_what_the_command_line_prints_is_read():
    old = Store().import_messages(
        [
            {"type": "system", "subtype": "init", "session_id": "s"},
            reply("m", uses("a"), parent_tool_use_id=None),
            says("Aside", parent_tool_use_id="a"),
            returns("a"),
            {"type": "result", "total_cost_usd": 0.5},
        ]
    )
    assert (texts(old), old.frames.runs.total_cost_usd[0]) == (["", "ok"], 0.5)


def test_joined_logs_are_apart_and_bookkeeping_alone_is_no_conversation(from_file):
    lines = user("hi"), says("Hello.")
    assert [len(c.messages) for c in from_file(log(*lines) + log(*lines, session="t"))] == [2, 2]
    assert from_file([{"type": "file-history-snapshot"}]) == []


@pytest.mark.parametrize(
    "line", [{"type": "tool_use", "name": "Bash"}, reply("m", {"type": "tool-call"})]
)
def test_what_may_be_a_call_and_is_not_known_is_refused(from_file, line):
    with pytest.raises(ValueError, match=r"line 2: .*type"):
        from_file(log(user("hi"), line))


def test_the_sample_has_all_its_calls():
    (old,) = Store().import_file(shared_data("transcripts/claude-code/sample_session.jsonl"))
    assert (len(old.runs), list(old.frames.calls.tool)) == (2, ["Write", "Bash"])


def test_another_log_that_is_said_to_be_claude_codes_is_refused():
    with pytest.raises(ValueError, match="not a list of lines with"):
        Store().import_messages([{"type": "event"}], format="claude-code")
