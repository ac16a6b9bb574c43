"""Pydantic AI's histories, made by the real package with its mock model, and older forms."""

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, ToolDenied
from pydantic_ai.messages import BinaryContent, ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from agentnb import Store


def answer(messages, info):
    parts = [ThinkingPart("All is known."), TextPart("Done.")]
    if len(messages) == 1:
        parts = [
            ToolCallPart("price", {"item": "tea"}, "a"),
            ToolCallPart("price", '{"item": "gold"}', "b"),
            ToolCallPart("price", "{broken", "c"),
            ToolCallPart("buy", {}, "d"),
        ]
    usage = RequestUsage(input_tokens=30, cache_read_tokens=20, output_tokens=3)
    return ModelResponse(parts, usage=usage)


@pytest.fixture(scope="module")
def result():
    agent = Agent(
        FunctionModel(answer, model_name="mock"),
        instructions="Be brief.",
        output_type=[str, DeferredToolRequests],
        retries=3,
    )

    @agent.tool_plain
    def price(item: str) -> dict:
        if item == "gold":
            raise ModelRetry("Not sold here.")
        return {"price": 2}

    @agent.tool_plain(requires_approval=True)
    def buy() -> str:
        return "Bought."

    paused = agent.run_sync(["Buy this.", BinaryContent(b"\x89\xff", media_type="image/png")])
    denial = DeferredToolResults(approvals={"d": ToolDenied("Not today.")})
    return agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=denial)


@pytest.mark.parametrize("form", ["file", "messages", "result", "record"])
def test_a_run_is_read_from_its_json_and_from_its_objects(result, form, tmp_path):
    store = Store()
    if form == "file":
        (tmp_path / "run.json").write_bytes(result.all_messages_json())
        (imported,) = store.import_file(tmp_path / "run.json")
    elif form == "record":
        imported = store.import_messages({"reward": 1, "messages": result.all_messages()})
        assert store.frames.runs.reward[0] == 1
    else:
        imported = store.import_messages(result if form == "result" else result.all_messages())

    system, question, reply, *results, last = imported.to_messages()
    assert system == {"role": "system", "content": "Be brief."}
    assert question["content"] == "Buy this.\n[image]"
    assert reply["tool_calls"][2]["function"]["arguments"] == "{broken"
    texts = {item["tool_call_id"]: item["content"] for item in results}
    assert [texts[id] for id in "abd"] == ['{"price":2}', "Not sold here.", "Not today."]
    assert last == {"role": "assistant", "content": "Done.", "reasoning_content": "All is known."}
    assert list(store.frames.calls.outcome) == ["ok", "error", "error", "rejected"]
    assert list(store.frames.calls.duration_s.notna()) == [True, True, True, False]
    requests = store.frames.requests
    assert list(requests.input_tokens) == [30, 30]
    assert list(requests.model) == ["mock", "mock"]
    assert requests.duration_s.notna().all()


def request(*parts):
    return {"kind": "request", "parts": list(parts)}


def response(*parts, **fields):
    return {"kind": "response", "parts": list(parts), **fields}


def part(kind, content=None, **fields):
    return {"part_kind": kind, "content": content, **fields}


QUESTION = request(part("user-prompt", "Hello.", timestamp="2025-01-01T00:00:00.5Z"))


def test_the_fields_of_older_versions_are_read():
    store = Store()
    imported = store.import_messages(
        [
            QUESTION,
            response(
                part("tool-call", tool_name="f", args={"args_json": '{"x": 1}'}, tool_call_id=None),
                part("tool-call", tool_name="g", args={"args_dict": {"y": 2}}, tool_call_id=None),
                usage={"request_tokens": 7, "response_tokens": 2},
                timestamp="2025-01-01T00:00:01Z",
            ),
            request(
                part("retry-prompt", [{"msg": "Field required"}], tool_name="g"),
                part("tool-return", "The tool call was denied.", tool_name="f"),
            ),
        ]
    )
    assert [call.args for call in imported.messages[1].calls] == [{"x": 1}, {"y": 2}]
    assert imported.messages[1].usage == (7, 2, None)
    assert list(store.frames.calls.outcome) == ["rejected", "error"]
    assert (
        store.frames.requests.duration_s.isna().all()
    )  # the provider's time is not the reply's end


@pytest.mark.parametrize("kind", ["retry-prompt", "retry-feedback"])
def test_feedback_on_an_answer_is_not_a_users_message(kind):
    store = Store()
    wrong = response(part("text", "One."))
    history = [QUESTION, wrong, request(part(kind, "Use digits.")), response(part("text", "1"))]
    assert store.import_messages(history).to_messages()[2]["content"] == "Use digits."
    assert len(store.frames.runs) == 1


def test_a_tool_that_the_provider_ran_is_a_call_and_its_tokens_count_once():
    store = Store()
    search = {"tool_name": "web_search", "tool_call_id": "s"}
    reply = response(
        part("builtin-tool-call", args={"query": "x"}, **search),
        part("builtin-tool-return", [{"title": "X"}], **search),
        part("text", "It is X."),
        usage={"input_tokens": 9, "output_tokens": 4, "cost": "0.25"},
    )
    imported = store.import_messages([QUESTION, reply])
    assert [m.text for m in imported.messages[1:]] == ["", '[{"title":"X"}]', "It is X."]
    assert store.frames.requests.input_tokens.sum() == 9
    assert store.frames.requests.cost.sum() == 0.25


@pytest.mark.parametrize(
    ("message", "why"),
    [
        (request(part("tool-return", "Sunny.", tool_call_id="x")), "answers no open call"),
        (response(part("remote-call")), "'remote-call', which may be a call"),
        (request(part("remote-return")), "'remote-return', which may be a call"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_place(message, why):
    with pytest.raises(ValueError, match=f"message 1: .*{why}"):
        Store().import_messages([QUESTION, message])
