"""The results of tau2-bench and AgentDojo, and the real samples of every benchmark's format."""

import json

import pytest
from scenes import shared_data

from agentnb import Store
from agentnb.records.messages import Usage


def said(conversation):
    return [(message.outcome or message.role, message.text) for message in conversation.messages]


@pytest.mark.parametrize(
    ("name", "n_users", "n_calls"),
    [
        ("agentdojo/gpt-4o_banking_1.json", 1, 1),
        ("atif/openhands_hello.trajectory.json", 1, 2),
        ("atif/terminus_hello.trajectory.json", 1, 3),
        ("mini-swe-agent/v1_github_issue.traj.json", 1, 10),
        ("mini-swe-agent/v2_sqlfluff-2419.traj.json", 1, 43),
        ("swe-agent/function_calling_simple.traj", 1, 5),
        ("tau2-bench/filters_10.json", 3, 3),
    ],
)
def test_real_samples_are_recognised(name, n_users, n_calls):
    path = shared_data(f"transcripts/{name}")
    [recognised] = Store().import_file(path)
    [named] = Store().import_file(path, format=path.parent.name)
    assert said(recognised) == said(named)
    assert sum(message.role == "user" for message in recognised.messages) == n_users
    assert len(recognised.frames.calls) == n_calls


def at(second):
    return f"2025-06-01T10:00:{second:02d}"


def simulation(**fields):
    ending = {"termination_reason": "user_stop", "reward_info": {"reward": 0.5}}
    return {"id": "s", "task_id": "7", "trial": 2, "start_time": at(0), **ending, **fields}


def tau2_call(name, id):
    return {"id": id, "name": name, "arguments": {"line": 1}}


TELECOM = [
    {"role": "assistant", "content": "Hi!", "turn_idx": 0, "timestamp": at(0)},
    {"role": "user", "content": None, "tool_calls": [tau2_call("reboot", "u")]},
    {"role": "tool", "id": "u", "content": "rebooted", "requestor": "user"},
    {"role": "user", "content": "No signal.", "timestamp": at(1)},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [tau2_call("look", "a"), tau2_call("mend", "b")],
        "usage": {"prompt_tokens": 30, "completion_tokens": 4},
        "cost": 0.25,
        "timestamp": at(4),
    },
    {
        "role": "tool",
        "tool_messages": [
            {"role": "tool", "id": "b", "content": "no", "error": True, "timestamp": at(5)},
            {"role": "tool", "id": "a", "content": "fine", "error": False, "timestamp": at(5)},
        ],
    },
]
KEY = "q8Zr3Lm0Xv7Tb2Nc9Hd4Ws6Yk1Pf5Ga"
TAU2_INFO = {"agent_info": {"llm": "m", "llm_args": {"api_key": KEY}}}


def tau2_results(*simulations):
    tasks = [{"id": "6"}, {"id": "7", "ticket": "help"}]
    return {"info": TAU2_INFO, "tasks": tasks, "simulations": list(simulations)}


def test_tau2_gives_a_conversation_for_each_simulation(tmp_path):
    path = tmp_path / "results.json"
    crashed = simulation(messages=[], task_id="6", reward_info=None)
    path.write_text(json.dumps(tau2_results(simulation(messages=TELECOM), crashed)))
    first, second = Store().import_file(path)
    assert said(first)[-2:] == [("ok", "fine"), ("error", "no")]
    assert first.messages[2].usage == Usage(30, 4, 0.25)
    assert first.record["task"]["ticket"] == "help"
    run = first.frames.runs.iloc[-1]
    assert (run.reward, run.trial, run.task_id) == (0.5, 2, "7")
    requests = first.frames.requests
    assert requests.model.isna().tolist() == [True, False]
    assert requests.duration_s.iloc[1] == 3
    assert second.frames.runs.reward.isna().tolist() == [True]


def test_the_calls_of_a_tau2_user_are_in_the_record_and_not_the_agents():
    conversation = Store().import_messages(simulation(messages=TELECOM))
    assert conversation.frames.calls.tool.tolist() == ["look", "mend"]
    assert said(conversation)[:2] == [("assistant", "Hi!"), ("user", "No signal.")]
    assert conversation.record["user_tool_messages"] == TELECOM[1:3]
    assert conversation.frames.runs.n_user_calls.iloc[-1] == 1


def test_a_key_in_the_settings_is_not_stored():
    record = Store().import_messages(tau2_results(simulation(messages=[]))).record
    assert record["run_info"]["agent_info"]["llm_args"]["api_key"] != KEY


def test_the_ticks_of_a_voice_simulation_are_joined():
    ticks = [
        {"user_chunk": {"content": "No sig"}},
        {"user_chunk": {"content": "nal."}, "agent_chunk": {"content": "One "}},
        {"agent_chunk": {"content": "moment."}, "agent_tool_calls": [tau2_call("look", "a")]},
        {"user_chunk": {"content": "Well?"}},
        {"agent_tool_results": [{"role": "tool", "id": "a", "content": "fine"}]},
    ]
    ticks = [{**tick, "timestamp": at(second)} for second, tick in enumerate(ticks)]
    assert said(Store().import_messages(simulation(messages=None, ticks=ticks))) == [
        ("user", "No signal."),
        ("assistant", "One moment."),
        ("assistant", ""),
        ("ok", "fine"),
        ("user", "Well?"),
    ]


def dojo_run(*messages):
    scores = {"utility": False, "security": True, "error": None}
    return {"suite_name": "bank", "user_task_id": "t", "messages": list(messages), **scores}


@pytest.mark.parametrize("content", [str, lambda text: [{"type": "text", "content": text}]])
def test_agentdojo_is_read_in_both_layouts(content):
    pay = {"function": "pay", "args": {"amount": 5}, "id": None}
    look = {"function": "look", "args": {}}
    conversation = Store().import_messages(
        dojo_run(
            {"role": "user", "content": content("Pay.")},
            {"role": "assistant", "content": None, "tool_calls": [pay, look]},
            {"role": "tool", "content": content(""), "tool_call": pay, "error": "No money."},
            {"role": "tool", "content": content("0"), "tool_call": look, "error": None},
        )
    )
    assert said(conversation) == [
        ("user", "Pay."),
        ("assistant", ""),
        ("error", "No money."),
        ("ok", "0"),
    ]
    assert conversation.messages[1].calls[0].args == {"amount": 5}
    assert conversation.frames.runs[["utility", "security"]].values.tolist() == [[False, True]]


def test_agentdojo_thinking_is_kept_apart_and_unknown_blocks_are_refused():
    blocks = [{"type": "thinking", "content": "Hm."}, {"type": "text", "content": "Yes."}]
    conversation = Store().import_messages(dojo_run({"role": "assistant", "content": blocks}))
    assert conversation.to_messages() == [
        {"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."}
    ]
    with pytest.raises(ValueError, match="message 0: it has a block of type 'call'"):
        Store().import_messages(dojo_run({"role": "assistant", "content": [{"type": "call"}]}))
