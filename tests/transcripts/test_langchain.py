"""LangChain's messages, made by a real graph with a mock model, and each provider's blocks."""

import json

import pytest
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.load import dumpd, dumps
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    RemoveMessage,
    ToolMessage,
    messages_to_dict,
)
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from agentnb import Store

THREAD = {"configurable": {"thread_id": "1"}}


@tool
def price(item: str) -> dict:
    """Look up a price."""
    if item == "gold":
        raise ValueError("Not sold here.")
    return {"price": 2}


@pytest.fixture(scope="module")
def graph():
    calls = [{"name": "price", "args": {"item": item}, "id": item} for item in ("tea", "gold")]
    usage = {"input_tokens": 30, "output_tokens": 3, "total_tokens": 33}
    details = {"usage_metadata": usage, "response_metadata": {"model_name": "mock"}}
    replies = [AIMessage("", tool_calls=calls, **details), AIMessage("Done.", **details)]
    model = FakeMessagesListChatModel(responses=replies)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([price], handle_tool_errors=True))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    return builder.compile(checkpointer=InMemorySaver())


@pytest.fixture(scope="module")
def state(graph):
    return graph.invoke({"messages": [("system", "Be brief."), ("user", "Prices?")]}, THREAD)


def assert_is_the_run(store, imported):
    system, question, reply, tea, gold, last = imported.to_messages()
    assert system == {"role": "system", "content": "Be brief."}
    assert question == {"role": "user", "content": "Prices?"}
    assert [call["id"] for call in reply["tool_calls"]] == ["tea", "gold"]
    assert tea["content"] == '{"price": 2}'
    assert "Not sold here." in gold["content"]
    assert last == {"role": "assistant", "content": "Done."}
    assert list(store.frames.calls.outcome) == ["ok", "error"]
    assert list(store.frames.requests.input_tokens) == [30, 30]
    assert list(store.frames.requests.model) == ["mock", "mock"]


WRITERS = {
    "model_dump": lambda messages: json.dumps([message.model_dump() for message in messages]),
    "a line each": lambda messages: "\n".join(message.model_dump_json() for message in messages),
    "dumps": dumps,
    "messages_to_dict": lambda messages: json.dumps(messages_to_dict(messages)),
    "state": lambda messages: dumps({"messages": messages}),
    "thread": lambda messages: json.dumps({"values": {"messages": dumpd(messages)}, "next": []}),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_run_is_read_however_it_was_saved(state, form, tmp_path):
    (tmp_path / "run.json").write_text(WRITERS[form](state["messages"]))
    store = Store()
    assert_is_the_run(store, *store.import_file(tmp_path / "run.json"))


def test_a_run_is_read_from_its_objects(graph, state):
    opening = [("system", "Be brief."), {"role": "user", "content": "Prices?"}]
    mixed = opening + state["messages"][2:]
    for value in (state, state["messages"], graph.get_state(THREAD), mixed):
        store = Store()
        assert_is_the_run(store, store.import_messages(value))


def test_a_states_other_fields_are_its_record(state):
    store = Store()
    imported = store.import_messages(state | {"score": 0.5, "plan": ["ask"]})
    assert imported.record == {"score": 0.5, "plan": ["ask"]}
    assert store.frames.runs.score[0] == 0.5


def after_a_question(*messages):
    return Store().import_messages([HumanMessage("Hello."), *messages]).messages[1:]


def test_an_invalid_call_is_a_call_and_a_rejection_is_not_an_error():
    reply, rejected, unanswered = after_a_question(
        AIMessage(
            "",
            tool_calls=[{"name": "f", "args": {}, "id": "a"}],
            invalid_tool_calls=[{"name": "f", "args": "{broken", "id": "b", "error": None}],
        ),
        ToolMessage(
            "User rejected the tool call for `f` with id a", tool_call_id="a", status="error"
        ),
    )
    assert reply.calls[1].unparsed == "{broken"
    assert (rejected.outcome, unanswered.outcome) == ("rejected", "unknown")


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_call", "id": "a", "name": "f", "args": {"x": 1}},
        {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}},
        {"type": "function_call", "id": "i", "call_id": "a", "name": "f", "arguments": '{"x":1}'},
    ],
)
@pytest.mark.parametrize("listed", [[], [{"name": "f", "args": {"x": 1}, "id": "a"}]])
def test_a_call_in_the_content_counts_once(block, listed):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Wait."}, block]
    reply, _ = after_a_question({"type": "ai", "content": content, "tool_calls": listed})
    assert reply.text == "Wait."
    assert [(call.name, call.args, call.id) for call in reply.calls] == [("f", {"x": 1}, "a")]


FAILED_ON_THE_SERVER = {
    "standard": [
        {"type": "server_tool_call", "id": "s", "name": "web_search", "args": {"code": "x"}},
        {"type": "server_tool_result", "tool_call_id": "s", "status": "error"},
    ],
    "anthropic": [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"code": "x"}},
        {
            "type": "web_search_tool_result",
            "tool_use_id": "s",
            "content": {"type": "web_search_tool_result_error", "error_code": "unavailable"},
        },
    ],
    "openai": [{"type": "code_interpreter_call", "id": "s", "code": "x", "status": "failed"}],
    "gemini": [
        {"type": "executable_code", "executable_code": "x"},
        {"type": "code_execution_result", "code_execution_result": "Oops", "outcome": 2},
    ],
}


@pytest.mark.parametrize("provider", FAILED_ON_THE_SERVER)
def test_a_tool_that_the_provider_ran_is_a_call(provider):
    reply, result, last = after_a_question(AIMessage([*FAILED_ON_THE_SERVER[provider], "Sorry."]))
    assert [call.args for call in reply.calls] == [{"code": "x"}]
    assert result.outcome == "error"
    assert last.text == "Sorry."


def test_older_messages_have_calls_and_tokens_in_the_providers_terms():
    function = {"name": "f", "arguments": '{"x": 1}'}
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 2}
    first, result, second, _ = after_a_question(
        {
            "type": "ai",
            "content": "",
            "additional_kwargs": {"function_call": function},
            "response_metadata": {"token_usage": {"prompt_tokens": 7, "completion_tokens": 1}},
        },
        {"type": "function", "name": "f", "content": "Yes."},
        {
            "type": "ai",
            "content": "",
            "additional_kwargs": {"tool_calls": [{"id": "a", "function": function}]},
            "response_metadata": {"usage": usage},
        },
    )
    assert first.calls[0].args == second.calls[0].args == {"x": 1}
    assert result.text == "Yes."
    assert (first.usage, second.usage) == ((7, 1, None), (25, 2, None))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"type": "text", "text": "See:"}, {"type": "image", "base64": "AA"}], "See:\n[image]"),
        ([{"type": "file", "name": "a.py"}], '[{"type":"file","name":"a.py"}]'),
        ([], "[]"),
    ],
)
def test_a_results_list_is_blocks_or_else_data(content, text):
    reply = AIMessage("", tool_calls=[{"name": "f", "args": {}, "id": "a"}])
    assert after_a_question(reply, ToolMessage(content, tool_call_id="a"))[1].text == text


@pytest.mark.parametrize(
    ("messages", "why"),
    [
        ([AIMessage([{"type": "remote_tool"}])], "message 1: .*'remote_tool', which may be a call"),
        ([ToolMessage("Yes.", tool_call_id="x")], "message 1: .*answers no open call"),
        ([RemoveMessage(id="x")], "message 1: its type is 'remove'"),
        ([AIMessageChunk("H", id="x"), AIMessageChunk("i", id="x")], "message 2: .*chunk"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_place(messages, why):
    with pytest.raises(ValueError, match=why):
        after_a_question(*messages)


def test_a_structured_response_completes_the_turn():
    messages = [
        {"type": "human", "content": "Go."},
        {"type": "ai", "content": "", "tool_calls": [{"name": "Sky", "args": {}, "id": "a"}]},
        {"type": "tool", "content": "Returning structured response: {}", "tool_call_id": "a"},
    ]
    assert Store().import_messages(messages).last.status == "completed"
