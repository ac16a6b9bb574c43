"""ATIF, read and written."""

import json
import random

import atif
import pytest
from scenes import batches, refunds

from agentnb import Agent, Approve, Call, Message, Reject, Reply, Store, pause_on
from agentnb.models import Scripted, call
from agentnb.records.messages import Usage


def trajectory(*steps, **fields):
    numbered = [{"step_id": n, "message": "", **step} for n, step in enumerate(steps, 1)]
    agent = {"name": "bot", "version": "2", "model_name": "m"}
    return {"schema_version": "ATIF-v1.7", "agent": agent, "steps": numbered, **fields}


def agent_step(ids="", results=(), **fields):
    calls = [{"tool_call_id": id, "function_name": f"do_{id}", "arguments": {}} for id in ids]
    observation = {"results": list(results)}
    return {"source": "agent", "tool_calls": calls or None, "observation": observation, **fields}


def result(id, content, **extra):
    return {"source_call_id": id, "content": content, "extra": extra}


def results_in(*steps):
    messages = Store().import_messages(trajectory(*steps)).messages
    return [(message.name, message.outcome, message.text) for message in messages if message.name]


def test_results_find_their_calls_by_id_by_order_or_in_an_earlier_step():
    assert results_in(
        agent_step("abc", [result(None, "1"), result("a", "2"), result("a", "3")]),
        {"source": "user", "observation": {"results": [result("c", "late")]}},
        agent_step("", [result(None, "screen")]),
    ) == [
        ("do_a", "ok", "2\n3"),
        ("do_b", "ok", "1"),
        ("do_c", "ok", "late"),
        ("action", "ok", "screen"),
    ]


def test_failures_are_found_where_harbors_agents_put_them():
    found = results_in(
        agent_step("abc", [result("a", "", is_error=True), result("b", "", status="timeout")]),
        agent_step("d", [result("d", "")], extra={"tool_result_is_error": True}),
    )
    assert [outcome for _, outcome, _ in found] == ["error", "timeout", "unknown", "error"]


def test_copied_steps_and_sub_agents_add_no_tokens():
    metrics = {"prompt_tokens": 9, "cached_tokens": 5, "completion_tokens": 2, "cost_usd": 0.5}
    image = {"type": "image", "source": {"media_type": "image/png", "path": "a.png"}}
    document = trajectory(
        {"source": "user", "message": [{"type": "text", "text": "See"}, image]},
        agent_step(metrics=metrics, is_copied_context=True),
        agent_step("a", metrics=metrics, extra={"is_sidechain": True}),
        agent_step(metrics=metrics, reasoning_content="Hm."),
        extra={"reward": 1.0},
    )
    conversation = Store().import_messages(atif.Trajectory.model_validate(document))
    assert conversation.messages[0].text == "See\n[image]"
    assert [message.usage for message in conversation.messages] == [None, None, Usage(9, 2, 0.5)]
    assert conversation.record["steps"][2]["tool_calls"][0]["arguments"] == {}
    assert conversation.frames.requests.model.tolist() == ["m", "m"]
    again = exported(conversation)
    assert again["agent"]["name"] == "bot"
    assert again["steps"][-1]["reasoning_content"] == "Hm."
    assert Store().import_messages(again).frames.runs.reward.tolist() == [1.0]


@pytest.mark.parametrize(
    ("step", "why"),
    [
        (agent_step("a", [result("b", "")]), "its result for 'b' answers no call"),
        (agent_step("a", source="user"), "it has calls"),
        ({"source": "tool"}, "its source is 'tool'"),
        (agent_step(message=[{"type": "tool_use"}]), "it has a part of type 'tool_use'"),
    ],
)
def test_a_broken_step_is_refused(step, why):
    with pytest.raises(ValueError, match=f"step 0: {why}"):
        Store().import_messages(trajectory(step))


def exported(conversation):
    document = json.loads(json.dumps(conversation.to_atif(), allow_nan=False))
    atif.Trajectory.model_validate(document)
    return document


def essentials(messages):
    return [(item.role, item.text, item.calls, item.outcome, item.usage) for item in messages]


def test_a_run_is_written_with_its_prompt_tools_times_and_edits():
    paused = refunds(system="Be kind.").run("Refund me.")
    assert "observation" not in exported(paused.conversation)["steps"][-1]
    conversation = paused.resume(Approve(args={"order": 42, "amount": 5})).conversation
    document = exported(conversation)
    system, user, asks, _ = document["steps"]
    assert system["message"] == "Be kind."
    assert user["timestamp"] <= asks["timestamp"]
    assert asks["tool_calls"][0]["arguments"]["amount"] == 80
    tools = document["agent"]["tool_definitions"]
    assert [tool["function"]["name"] for tool in tools] == ["refund", "look"]
    calls = Store().import_messages(document).frames.calls
    assert calls.args[0]["amount"] == 5
    assert calls.duration_s[0] == conversation.frames.calls.duration_s[0]


def test_a_sub_agent_is_embedded_at_a_pause_and_after_it():
    desk = refunds().as_tool("desk", "Handles a complaint.")
    paused = Agent(batches(call("desk", task="Refund me.")), [desk]).run("Go.")
    waiting = Store().import_messages(exported(paused.conversation))
    assert waiting.messages[-1].outcome == "unknown"
    document = exported(paused.resume(Reject()).conversation)
    [child] = document["subagent_trajectories"]
    [answer] = document["steps"][1]["observation"]["results"]
    assert answer["subagent_trajectory_ref"] == [{"trajectory_id": child["trajectory_id"]}]
    assert Store().import_messages(child).frames.calls.outcome.tolist() == ["rejected"]


def test_a_conversation_with_no_messages_is_written():
    document = exported(refunds().conversation())
    assert len(document["steps"]) == 1
    assert Store().import_messages(document).to_messages() == []


DECISIONS = [Approve(), Reject("No."), Reply("Mine.")]


def echo(text: str) -> str:
    return text


def guarded(text: str) -> str:
    return text


def broken(text: str) -> str:
    raise ValueError(text)


def random_conversation(chance):
    def random_call():
        name = chance.choice(["echo", "guarded", "broken", "missing"])
        id = chance.choice(["", "same", "c00000001", str(chance.random())])
        if chance.random() < 0.1:
            return Call(name, id=id, unparsed=chance.choice(["{", "[1]"]))
        return Call(name, {"text": chance.choice(["", "é\n", str(chance.random())])}, id)

    def script(messages):
        calls = [random_call() for _ in range(chance.choice([0, 0, 1, 4]))]
        usage = chance.choice([None, Usage(0, 2), Usage(chance.randrange(99), 3, chance.random())])
        return Message("assistant", chance.choice(["So.", "Hm."]), calls, usage=usage)

    agent = Agent(Scripted(script), [echo, guarded, broken], gate=pause_on("guarded"), max_rounds=4)
    conversation = agent.conversation()
    for _ in range(3):
        run = conversation.send("Go.")
        while run.status == "paused" and chance.random() < 0.8:
            run = run.resume(chance.choices(DECISIONS, k=len(run.pause.calls)))
        if chance.random() < 0.3:
            number = chance.randrange(len(conversation.messages))
            conversation = conversation.edit(number, "New.").conversation
    return conversation


@pytest.mark.parametrize("seed", range(60))
def test_export_then_import_gives_the_same_messages(seed):
    conversation = random_conversation(random.Random(seed))
    imported = Store().import_messages(exported(conversation))
    n_messages = len(conversation.messages)
    assert essentials(imported.messages[:n_messages]) == essentials(conversation.messages)
    assert {message.outcome for message in imported.messages[n_messages:]} <= {"unknown"}
    assert essentials(Store().import_messages(exported(imported)).messages) == essentials(
        imported.messages
    )


def test_inserted_text_and_a_call_that_answers_survive_a_round_trip():
    document = trajectory(
        {"source": "user", "message": "Go."},
        {"source": "agent", "message": "Hm."},
        {"source": "user", "message": "Try again.", "extra": {"agentnb": {"inserted": True}}},
        agent_step("a", [result("a", "Taken.")], extra={"agentnb": {"ends_turn": True}}),
        {"source": "user", "message": "More."},
        agent_step("b", [result("b", "Seen.")]),
    )
    first = Store().import_messages(document)
    written = first.to_atif()
    atif.Trajectory.model_validate(written)
    second = Store().import_messages(written)
    assert second.messages == first.messages
    for conversation in first, second:
        assert [run.status for run in conversation.runs] == ["completed", "cancelled"]
