"""The trajectories of SWE-agent and mini-swe-agent."""

import json

import pytest

from agentnb import Store
from agentnb.records.messages import Usage

OPENING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Mend it."}]


def results(conversation):
    return [(message.outcome, message.text) for message in conversation.messages if message.outcome]


def commands(conversation):
    return [call.args.get("command") for message in conversation.messages for call in message.calls]


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def reply(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def bash(command, id):
    return {"id": id, "function": {"name": "bash", "arguments": json.dumps({"command": command})}}


def step(action, observation, **fields):
    return {"action": action, "observation": observation, "response": "So.", **fields}


def swe_run(history, steps, **info):
    history = [{"agent": "main", **entry} for entry in [*OPENING, *history]]
    return {"history": history, "trajectory": steps, "info": info}


def test_swe_agent_actions_become_calls_and_the_rest_stays_in_the_record():
    history = [
        reply("Shown.", action="demo", is_demo=True),
        reply("Look.", action="ls\n"),
        reply("Mine.", action="pwd", agent="helper"),
        user("a.py\n(Open file: n/a)"),
        reply("Done.", action="submit"),
    ]
    steps = [step("vim", ""), step("ls\n", "a.py", execution_time=1.5), step("submit", "diff")]
    run = swe_run(history, steps, exit_status="submitted", model_stats={"instance_cost": 0.5})
    conversation = Store().import_messages(run)
    assert commands(conversation) == ["ls", "submit"]
    assert results(conversation) == [("ok", "a.py\n(Open file: n/a)"), ("ok", "diff")]
    assert conversation.frames.calls.duration_s.iloc[0] == 1.5
    record = conversation.record
    assert record["demonstrations"][0]["content"] == "Shown."
    assert record["sub_agent_messages"][0]["content"] == "Mine."
    assert record["discarded_steps"] == steps[:1]
    [run] = conversation.frames.runs.itertuples()
    assert (run.exit_status, run.instance_cost, run.n_discarded_steps) == ("submitted", 0.5, 1)


@pytest.mark.parametrize("exit_action", ["", "exit_cost"])
def test_swe_agent_function_calls_time_out_and_its_exit_notice_is_no_reply(exit_action):
    late = "The command 'sleep 99' was cancelled because it took more than 30 seconds."
    history = [
        reply("Wait.", action="sleep 99", tool_calls=[bash("sleep 99", "a")]),
        {"role": "tool", "content": late, "tool_call_ids": ["a"]},
        reply("Exit due to cost limit", action=exit_action),
        user("Exited (autosubmitted)"),
    ]
    conversation = Store().import_messages(swe_run(history, [step("sleep 99", late)]))
    assert [message.role for message in conversation.messages] == ["user", "assistant", "tool"]
    assert results(conversation) == [("timeout", late)]


@pytest.mark.parametrize("history", [[], [reply("So.", action="ls"), user("a.py")]])
def test_steps_that_swe_agents_history_stops_short_of_are_read(history):
    run = swe_run(history, [step("ls", "a.py"), step("submit", "diff")])
    assert results(Store().import_messages(run)) == [("ok", "a.py"), ("ok", "diff")]


def test_each_attempt_of_swe_agent_is_a_conversation(tmp_path):
    attempts = [swe_run([reply("So.", action=name)], [step(name, "")]) for name in ("ls", "pwd")]
    path = tmp_path / "run.traj"
    path.write_text(
        json.dumps({**attempts[1], "attempts": attempts, "info": {"best_attempt_idx": 1}})
    )
    store = Store()
    assert list(map(commands, store.import_file(path))) == [["ls"], ["pwd"]]
    assert store.frames.runs[["attempt", "best_attempt"]].values.tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("exit_status", "status"), [("submitted", "completed"), ("submitted (exit_cost)", "cancelled")]
)
def test_swe_agent_has_one_turn_which_the_models_own_submission_completes(exit_status, status):
    history = [reply("Hm."), user("Give a command."), reply("Done.", action="submit"), user("diff")]
    conversation = Store().import_messages(swe_run(history, [], exit_status=exit_status))
    assert [run.status for run in conversation.runs] == [status]


def fenced(*commands):
    return reply("".join(f"THOUGHT\n```bash\n{command}\n```\n" for command in commands))


def mini_run(*messages, **info):
    return {
        "trajectory_format": "mini-swe-agent-1",
        "messages": [*OPENING, *messages],
        "info": info,
    }


@pytest.mark.parametrize("is_bare", [False, True])
def test_mini_commands_in_text_become_calls(is_bare):
    run = mini_run(
        *(fenced("ls"), user("<returncode>0</returncode>")),
        *(fenced("a", "b"), user("Please always provide EXACTLY ONE action.")),
        *(fenced("cat x"), user("<returncode>1</returncode>")),
        *(fenced("top"), user("The last command <command>top</command> timed out.")),
        *(fenced("rm x"), user("Command not executed. The user rejected your command.")),
        *(fenced("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"), user("")),
    )
    conversation = Store().import_messages(run["messages"] if is_bare else run)
    assert commands(conversation)[:-1] == ["ls", "cat x", "top", "rm x"]
    outcomes = [outcome for outcome, _ in results(conversation)]
    assert outcomes == ["ok", "error", "timeout", "rejected", "ok"]
    assert conversation.frames.runs.n_format_errors.tolist() == [1]
    assert conversation.last.status == "completed"


def test_mini_is_recognised_with_its_plainest_template():
    shown = "Observation: {'output': 'no', 'returncode': 2}"
    conversation = Store().import_messages([*OPENING, fenced("ls x"), user(shown)])
    assert results(conversation) == [("error", shown)]


def test_mini_finds_commands_by_the_runs_own_pattern_and_never_drops_one():
    messages = [reply("<do>ls</do>"), user("<returncode>0</returncode>"), user("")]
    config = {"agent": {"action_regex": "<do>(.*?)</do>"}}
    conversation = Store().import_messages(mini_run(*messages, config=config))
    assert commands(conversation) == ["ls"]
    assert len(conversation.frames.runs) == 1
    with pytest.raises(ValueError, match="message 3: it is a command's output"):
        Store().import_messages(mini_run(*messages))


def output(id, returncode=0, **extra):
    extra = {"returncode": returncode, **extra}
    return {"role": "tool", "tool_call_id": id, "content": "out", "extra": extra}


SUBMITTED = {"role": "exit", "extra": {"exit_status": "Submitted", "submission": "diff"}}
RESPONSE = {"model": "m", "usage": {"prompt_tokens": 9, "completion_tokens": 2}}


def test_mini_2_keeps_usage_times_and_its_submission():
    extra = {"response": RESPONSE, "cost": 0.5, "timestamp": 100}
    run = mini_run(
        reply(None, tool_calls=[bash("top", "a")], extra=extra),
        output("a", -1, exception_type="TimeoutExpired", timestamp=130),
        reply("```bash\nnot this\n```", extra={"actions": [{"command": "go"}], "timestamp": 132}),
        SUBMITTED,
    )
    conversation = Store().import_messages(run)
    assert commands(conversation) == ["top", "go"]
    assert results(conversation) == [("timeout", "out"), ("ok", "diff")]
    assert conversation.messages[1].usage == Usage(9, 2, 0.5)
    assert conversation.frames.calls.duration_s.iloc[0] == 30
    assert conversation.frames.requests.duration_s.iloc[1] == 2
    assert conversation.frames.runs.exit_status.tolist() == ["Submitted"]


def test_mini_2_says_why_a_command_was_not_executed():
    run = mini_run(
        reply(None, tool_calls=[bash("rm x", "a")]),
        output("a", -1, exception_info="action was not executed"),
        user("Commands not executed.", extra={"interrupt_type": "UserRejection"}),
        reply(None, tool_calls=[bash("submit", "b"), bash("ls", "c")]),
        output("b", -1, exception_info="action was not executed"),
        output("c", -1, exception_info="action was not executed"),
        SUBMITTED,
    )
    expected = [("rejected", "out"), ("ok", "diff"), ("cancelled", "out")]
    assert results(Store().import_messages(run)) == expected


def test_a_reply_that_mini_2_refused_keeps_its_call_and_its_cost():
    refused = reply(None, tool_calls=[{"id": "a", "function": {"name": "zsh", "arguments": "{"}}])
    response = {**RESPONSE, "choices": [{"message": refused}]}
    extra = {"interrupt_type": "FormatError", "response": response, "cost": 0.5}
    conversation = Store().import_messages(mini_run(user("Unknown tool.", extra=extra)))
    assert results(conversation) == [("error", "Unknown tool.")]
    assert conversation.messages[1].usage == Usage(9, 2, 0.5)


def test_mini_2_reads_models_of_the_responses_api():
    items = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Go"}],
        },
        {"type": "function_call", "call_id": "a", "name": "bash", "arguments": '{"command": "ls"}'},
    ]
    usage = {"input_tokens": 9, "output_tokens": 2}
    run = mini_run(
        {"object": "response", "output": items, "usage": usage, "extra": {"cost": 0.5}},
        {
            "type": "function_call_output",
            "call_id": "a",
            "output": "no",
            "extra": {"returncode": 2},
        },
    )
    conversation = Store().import_messages(run)
    assert commands(conversation) == ["ls"]
    assert results(conversation) == [("error", "no")]
    assert conversation.messages[1].text == "Go"
    assert conversation.messages[1].usage == Usage(9, 2, 0.5)
