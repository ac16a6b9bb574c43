"""Items of OpenAI's Responses API, as data and as the objects of `openai` and the Agents SDK."""

import asyncio
import json

import httpx
import pytest
from scenes import outcomes, results

from agentnb import Store

USER = {"role": "user", "content": [{"type": "input_text", "text": "hi"}]}
USAGE = {"input_tokens": 10, "output_tokens": 3, "input_tokens_details": {"cached_tokens": 4}}


def says(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "m", "role": "assistant", "content": content}


def calls(id, name="look", arguments='{"order": 1}'):
    return {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}


def returns(id, output, kind="function", **more):
    return {"type": f"{kind}_call_output", "call_id": id, "output": output, **more}


def response(*output):
    return {"id": "r", "object": "response", "model": "gpt", "output": [*output], "usage": USAGE}


def test_a_replys_items_are_one_message_and_come_back_in_the_chat_format():
    thinks = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    items = [USER, thinks, says("Looking."), calls("a"), calls("b")]
    items += [returns("b", "2"), returns("a", "1"), says("Done.")]
    old = Store().import_messages({"instructions": "Be brief.", "input": items, "reward": 1})
    assert [m.text for m in old.messages] == ["hi", "Looking.", "1", "2", "Done."]
    system, user, reply, *_ = written = old.to_messages()
    assert (system["content"], user["content"]) == ("Be brief.", [{"type": "text", "text": "hi"}])
    assert (reply["reasoning_content"], len(reply["tool_calls"])) == ("Hm.", 2)
    assert old.record == {"reward": 1}
    assert Store().import_messages(written).messages == old.messages


def test_a_late_result_is_put_after_its_call():
    items = [calls("a"), USER, calls("b"), returns("b", "2"), says("ok"), returns("a", "1")]
    assert [m.text for m in Store().import_messages(items).messages] == [
        *("", "1", "hi", "", "2", "ok")
    ]


SHELL = {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}}
PATCH = {"type": "apply_patch_call", "call_id": "a", "operation": {"path": "x"}}
MCP = {"type": "mcp_call", "id": "m", "name": "ask", "server_label": "s", "arguments": "{}"}
APPROVAL = MCP | {"type": "mcp_approval_request", "id": "q"}
DECISION = {"type": "mcp_approval_response", "approval_request_id": "q"}


def shell_output(**outcome):
    return returns("a", [{"stdout": "out", "stderr": "err", "outcome": outcome}], "shell")


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (
            [
                {"type": "custom_tool_call", "call_id": "a", "name": "sql", "input": "SELECT"},
                returns("a", [{"type": "input_text", "text": "1"}], "custom_tool"),
            ],
            ("sql", {"input": "SELECT"}, "1", "ok"),
        ),
        (
            [SHELL, shell_output(type="exit", exit_code=2)],
            ("shell", {"commands": ["ls"]}, "out\nerr", "error"),
        ),
        (
            [SHELL, shell_output(type="timeout")],
            ("shell", {"commands": ["ls"]}, "out\nerr", "timeout"),
        ),
        (
            [
                SHELL | {"type": "local_shell_call"},
                {"type": "local_shell_call_output", "id": "a", "output": "x"},
            ],
            ("local_shell", {"commands": ["ls"]}, "x", "ok"),
        ),
        (
            [PATCH, {"type": "apply_patch_call_output", "call_id": "a", "status": "failed"}],
            ("apply_patch", {"path": "x"}, "", "error"),
        ),
        (
            [
                {"type": "computer_call", "call_id": "a", "action": {"type": "wait"}},
                returns("a", {"type": "computer_screenshot", "image_url": "data:,"}, "computer"),
            ],
            ("computer", {"type": "wait"}, "[image]", "ok"),
        ),
        (
            [{"type": "web_search_call", "id": "w", "status": "failed", "action": {"query": "q"}}],
            ("web_search", {"query": "q"}, "", "error"),
        ),
        (
            [{"type": "file_search_call", "id": "f", "queries": ["q"], "results": [{"text": "é"}]}],
            ("file_search", {"queries": ["q"]}, '[{"text": "é"}]', "ok"),
        ),
        (
            [
                {
                    "type": "code_interpreter_call",
                    "code": "1",
                    "outputs": [{"type": "logs", "logs": "1"}],
                }
            ],
            ("code_interpreter", {"code": "1"}, "1", "ok"),
        ),
        (
            [{"type": "image_generation_call", "id": "i", "result": "AA=="}],
            ("image_generation", {}, "[image]", "ok"),
        ),
        ([MCP | {"error": "Down."}], ("ask", {}, "Down.", "error")),
        (
            [APPROVAL, DECISION | {"approve": False, "reason": "No."}],
            ("ask", {}, "No.", "rejected"),
        ),
        (
            [
                APPROVAL,
                DECISION | {"approve": True},
                MCP | {"approval_request_id": "q", "output": "1"},
            ],
            ("ask", {}, "1", "ok"),
        ),
    ],
)
def test_every_kind_of_call_is_a_call(items, expected):
    old = Store().import_messages([USER, *items, says("Done.")])
    _, reply, result, answer = old.messages
    (call,) = reply.calls
    assert (call.name, call.args, result.text, result.outcome) == expected
    assert (answer.text, old.last.status) == ("Done.", "completed")


def test_a_response_that_hosted_calls_divide_counts_its_tokens_once():
    search = {"type": "web_search_call", "id": "w", "status": "completed", "action": {}}
    requests = Store().import_messages(response(search, says("Found."))).frames.requests
    assert (requests.input_tokens.sum(), requests.output_tokens.sum()) == (10, 3)
    assert list(requests.model) == ["gpt", "gpt"]


@pytest.mark.parametrize(
    ("item", "error"),
    [
        ({"type": "function_call_result", "callId": "a"}, "not a known type of item"),
        ({"type": "item_reference", "id": "fc_1"}, "only refers to the item 'fc_1'"),
        (returns("z", ""), "'z' answers no open call"),
        ({"type": "function_call_output", "call_id": "a"}, "no 'output' field"),
    ],
)
def test_an_item_that_cannot_be_read_is_named(item, error):
    with pytest.raises(ValueError, match=f"item 2: .*{error}"):
        Store().import_messages([USER, calls("a"), item])


def test_a_record_with_an_input_and_an_output_of_its_own_is_not_a_request():
    with pytest.raises(ValueError, match="The formats that are read"):
        Store().import_messages({"model": "gpt", "input": "2 + 2?", "output": "4"})


def test_the_openai_packages_objects_are_read():
    types = pytest.importorskip("openai.types.responses")
    reply = types.Response.construct(**response(calls("a")))
    assert Store().import_messages(reply).frames.requests.input_tokens.sum() == 10
    old = Store().import_messages([USER, *reply.output, returns("a", "1")])
    assert [m.text for m in results(old)] == ["1"]


def run_agents(*replies):
    """Run the real Agents SDK against a server that gives these replies."""
    agents = pytest.importorskip("agents")
    openai = pytest.importorskip("openai")
    bodies = iter(replies)

    @agents.function_tool
    def look(order: int) -> str:
        return f"order {1 / order}"

    @agents.function_tool(needs_approval=True)
    def refund(order: int) -> str:
        return "refunded"

    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=next(bodies)))
    client = openai.AsyncOpenAI(api_key="none", http_client=httpx.AsyncClient(transport=transport))
    clerk = agents.Agent("clerk", tools=[refund], model=agents.OpenAIResponsesModel("big", client))
    desk = agents.Agent(
        "desk",
        instructions="Be brief.",
        tools=[look],
        handoffs=[clerk],
        model=agents.OpenAIResponsesModel("small", client),
    )
    config = agents.RunConfig(tracing_disabled=True)
    return asyncio.run(agents.Runner.run(desk, "hi", run_config=config))


def test_a_run_of_the_agents_sdk_keeps_its_failures_handoffs_models_and_tokens(tmp_path):
    run = run_agents(
        response(calls("a"), calls("b", arguments='{"order": 0}')),
        response(says("One moment."), calls("c", "transfer_to_clerk", "{}")),
        response(says("Done.")),
    )
    old = Store().import_messages(run)
    assert list(old.frames.calls.tool) == ["look", "look", "transfer_to_clerk"]
    assert outcomes(old) == ["ok", "error", "ok"]
    assert list(old.frames.requests.model) == ["small", "small", "big"]
    assert list(old.frames.requests.input_tokens) == [10, 10, 10]
    assert (old.to_messages()[0]["content"], old.record["last_agent"]) == ("Be brief.", "clerk")

    (tmp_path / "run.json").write_text(json.dumps(run.to_input_list()))
    (saved,) = Store().import_file(tmp_path / "run.json")
    assert saved.to_messages() == old.to_messages()[1:]
    assert Store().import_messages(run.new_items).to_messages() == old.to_messages()[2:]


def test_a_run_that_waits_for_approval_has_its_call_once():
    run = run_agents(
        response(calls("a", "transfer_to_clerk", "{}")), response(calls("b", "refund"))
    )
    for given in run, run.new_items:
        assert outcomes(Store().import_messages(given)) == ["ok", "unknown"]
