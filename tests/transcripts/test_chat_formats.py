"""The rarer kinds of call in chat messages, and the formats that only look like chat."""

import pytest
from scenes import outcomes, results, shared_data

from agentnb import Store

USER = {"role": "user", "content": "hi"}
DONE = {"type": "text", "text": "Done."}


def reply(*blocks, **more):
    return {"role": "assistant", "content": [*blocks], **more}


def uses(id, kind="server_tool_use"):
    return {"type": kind, "id": id, "name": "search", "input": {"query": id}}


def result(id, content, kind="web_search_tool_result", **more):
    return {"type": kind, "tool_use_id": id, "content": content, **more}


HITS = result("a", [{"title": "One", "encrypted_content": "xyz"}])


def test_server_tools_become_calls_and_results_and_their_blocks_are_kept():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": 5}
    old = Store().import_messages([USER, reply(uses("a"), HITS, DONE, usage=usage, model="claude")])
    assert [m.text for m in old.messages] == ["hi", "", '[{"title": "One"}]', "Done."]
    assert (old.last.status, old.messages[1].calls[0].args) == ("completed", {"query": "a"})
    requests = old.frames.requests
    assert (requests.input_tokens.sum(), list(requests.model)) == (21, ["claude", "claude"])
    written = old.to_messages()
    assert written[1]["tool_calls"][0]["server_block"] == uses("a")
    assert written[2]["server_block"] == HITS
    assert Store().import_messages(written).to_messages() == written


@pytest.mark.parametrize(
    "failure",
    [
        result("a", {"type": "web_search_tool_result_error", "error_code": "unavailable"}),
        result("a", {"return_code": 1}, "bash_code_execution_tool_result"),
        result("a", [{"type": "text", "text": "No."}], "mcp_tool_result", is_error=True),
    ],
)
def test_a_server_tools_failure_is_an_error(failure):
    assert outcomes(Store().import_messages([USER, reply(uses("a"), failure)])) == ["error"]


def test_a_server_tools_result_may_come_after_a_paused_turn_or_other_calls():
    paused = reply(uses("a"), stop_reason="pause_turn")
    answer = {"role": "user", "content": [result("b", "2", "tool_result")]}
    messages = [USER, paused, reply(uses("b", "tool_use")), answer, reply(HITS, DONE)]
    old = Store().import_messages(messages)
    assert [m.text for m in results(old)] == ['[{"title": "One"}]', "2"]
    assert old.last.text == "Done."


def test_custom_calls_and_the_retired_function_call_are_read_and_come_back():
    custom = {"id": "a", "type": "custom", "custom": {"name": "sql", "input": "SELECT"}}
    messages = [
        {"role": "assistant", "tool_calls": [custom]},
        {"role": "tool", "tool_call_id": "a", "content": "1"},
        {"role": "assistant", "function_call": {"name": "look", "arguments": '{"order": 1}'}},
        {"role": "function", "name": "look", "content": "2"},
    ]
    old = Store().import_messages(messages)
    assert old.frames.calls[["tool", "args", "result"]].to_numpy().tolist() == [
        ["sql", {"input": "SELECT"}, "1"],
        ["look", {"order": 1}, "2"],
    ]
    assert old.to_messages() == messages


def test_extra_keys_and_unknown_media_still_come_back():
    extra = {"usage": "high", "model": {"id": 1}, "toolCalls": [], "parts": [1], "recipient": "Al"}
    messages = [USER, reply({"type": "hologram"}, **extra)]
    old = Store().import_messages(messages)
    assert (old.last.text, old.to_messages()) == ("[hologram]", messages)


@pytest.mark.parametrize(
    "message",
    [
        reply({"type": "tool-call", "toolName": "look"}),
        reply({"type": "toolCall", "name": "look"}),
        reply({"type": "function_call", "name": "look"}),
        reply({"toolUse": {"name": "look"}}),
        reply({"type": "text", "value": "Hello"}),
        reply(toolInvocations=[{"toolName": "look"}]),
        reply(parts=[{"type": "tool-look"}]),
        reply(channel="commentary", recipient="functions.look"),
    ],
)
def test_another_formats_call_is_refused_and_never_becomes_text(message):
    with pytest.raises(ValueError, match=r"message 1: .*neither.* The formats that are read"):
        Store().import_messages([USER, message])


@pytest.mark.parametrize(
    "folder",
    [
        *("bedrock-converse", "cursor", "gemini", "gemini-cli", "llama-factory"),
        *("openhands", "otel-genai", "sharegpt", "vercel-ai-sdk"),
    ],
)
def test_samples_of_formats_that_are_not_read_are_refused_with_those_that_are(folder):
    files = list(shared_data(f"transcripts/{folder}").iterdir())
    assert files
    for file in files:
        with pytest.raises(ValueError, match="The formats that are read"):
            Store().import_file(file)


def test_a_call_that_is_written_both_ways_counts_once_and_one_that_is_not_is_kept():
    listed = [{"id": "a", "type": "function", "function": {"name": "search", "arguments": "{}"}}]
    message = reply(uses("a", "tool_use"), uses("b"), tool_calls=listed)
    assert [call.id for call in Store().import_messages([message]).messages[0].calls] == ["a", "b"]
    with pytest.raises(ValueError, match="order is not known"):
        Store().import_messages([reply(uses("a"), HITS, tool_calls=listed)])
