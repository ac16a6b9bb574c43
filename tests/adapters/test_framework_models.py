"""What holds for the models of every framework, on their real clients."""

import asyncio
import json
import pickle
import subprocess
import sys

import httpx2
import pytest
from framework_models import (
    CHAT,
    KEY,
    RESPONSES,
    Server,
    answer,
    build,
    chunks,
    each_chat,
    each_kind,
    each_responses,
    sent_calls,
    sent_results,
    weather,
)
from scenes import PROJECT, outcomes

from agentnb import Agent, Approve, ChatRequest, Message, ModelError, RunError, events, pause_on
from agentnb.models import ModelReviewer, OpenAIChat, Recorded, SimulatedUser
from agentnb.models.accepted import as_model

PARIS = ("call_a", "weather", '{"city": "Paris"}')
LONDON = ("call_b", "weather", '{"city": "London"}')
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed-1"}
OPENAI = "https://api.openai.com/v1"


@pytest.fixture
def server():
    with Server() as running:
        yield running


def ask(model):
    return asyncio.run(as_model(model).complete(ChatRequest([Message("user", "Hi")])))


def error_of(model):
    with pytest.raises(ModelError) as caught:
        ask(model)
    return caught.value


@each_kind
def test_a_parallel_batch_runs_and_its_results_go_back(kind, server):
    server.answers = [answer(kind, "Looking.", [PARIS, LONDON]), answer(kind, "Mixed.")]
    run = Agent(build(kind, server.url), [weather], system="Be brief.").run("Weather?")
    assert [m.text for m in run.messages] == ["Weather?", "Looking.", "sunny", "rainy", "Mixed."]
    calls = sent_calls(server.requests[1])
    assert [call[1:] for call in calls] == [("weather", {"city": c}) for c in ("Paris", "London")]
    assert sent_results(server.requests[1]) == [(calls[0][0], "sunny"), (calls[1][0], "rainy")]
    for body in server.requests:
        assert json.dumps(body).count("Be brief.") == 1
        assert "Get the weather in one city." in json.dumps(body["tools"])
    requests = run.frames.requests
    assert list(requests.model) == ["m", "m"]
    assert list(requests.input_tokens) == [100, 100]
    assert list(requests.output_tokens) == [20, 20]
    assert requests.cost.isna().all()


@each_kind
@pytest.mark.parametrize("id", ["", "same"])
def test_empty_or_repeated_ids_go_back_unique(kind, id, server):
    calls = [(id, *PARIS[1:]), (id, *LONDON[1:])]
    server.answers = [answer(kind, calls=calls), answer(kind, calls=calls), answer(kind, "Done.")]
    Agent(build(kind, server.url), [weather]).run("Weather?")
    ids = [call[0] for call in sent_calls(server.requests[2])]
    assert len(set(ids) - {""}) == len(ids) == 4
    assert sent_results(server.requests[2]) == list(zip(ids, ["sunny", "rainy"] * 2, strict=True))


@each_kind
def test_arguments_that_are_not_json_never_run(kind, server):
    written = '{"city": "Par'
    server.answers = [answer(kind, calls=[("a", "weather", written)]), answer(kind, "Sorry.")]
    run = Agent(build(kind, server.url), [weather]).run("Weather?")
    assert run.messages[1].calls[0].unparsed == written
    assert outcomes(run) == ["error"]
    assert sent_calls(server.requests[1])[0][2] == {"invalid_json": written}


@each_kind
def test_arguments_that_are_a_list_are_the_agents_doing(kind, server):
    server.answers = [answer(kind, calls=[("a", "weather", "[1]")])]
    if kind.startswith("langchain"):  # which has no form for such a reply
        assert error_of(build(kind, server.url)).cut_off == "malformed"
    else:
        assert ask(build(kind, server.url)).calls[0].unparsed == "[1]"


@each_kind
@pytest.mark.parametrize("text", ["", "It is su"])
def test_a_reply_that_reached_the_limit_is_cut_off_and_still_counted(kind, text, server):
    server.answers = [answer(kind, text, [PARIS] if text else [], cut=True)]
    reply = ask(build(kind, server.url))
    assert reply.cut_off == ("length" if kind in CHAT else "max_output_tokens")
    assert (reply.calls, reply.usage.output_tokens) == ((), 20)


@each_responses
def test_a_reply_at_the_limit_is_cut_off_though_the_server_calls_it_completed(kind, server):
    server.answers = [answer(kind, "It is su")]
    assert ask(build(kind, server.url, max_tokens=20)).cut_off == "max_output_tokens"
    assert ask(build(kind, server.url, max_tokens=21)).cut_off is None


@each_kind
def test_an_empty_reply_is_cut_off(kind, server):
    server.answers = [answer(kind)]
    assert ask(build(kind, server.url)).cut_off == "empty"


@each_kind
@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (400, {"code": "context_length_exceeded"}, ("bad_request", False, "context_length")),
        (400, {"type": "exceed_context_size_error"}, ("bad_request", False, "context_length")),
        (400, {"code": "unknown_parameter"}, ("bad_request", False, None)),
        (429, {"code": "rate_limit_exceeded"}, ("rate_limit", True, None)),
        (429, {"code": "insufficient_quota"}, ("quota", False, None)),
        (401, {"code": "invalid_api_key"}, ("auth", False, None)),
        (503, {}, ("server", True, None)),
    ],
)
def test_errors_are_classified_as_for_our_own_models(kind, status, error, expected, server):
    server.answers = [(status, {"error": {"message": "It failed.", **error}})]
    for model in build(kind, server.url), OpenAIChat("m", base_url=server.url, max_retries=0):
        failure = error_of(model)
        assert (failure.kind, failure.retryable, failure.cut_off) == expected
        assert failure.status == status
        assert "It failed." in str(failure)


@each_kind
def test_an_error_under_status_200_is_a_model_error(kind, server):
    error = {"message": "Slow down.", "code": "rate_limit_exceeded"}
    failed = answer(kind) | {"status": "failed", "error": error}
    server.answers = [{"error": error} if kind in CHAT else failed]
    failure = error_of(build(kind, server.url))
    assert failure.kind in ("rate_limit", "server")
    assert failure.cut_off is None


@each_kind
def test_a_broken_connection_is_a_network_error(kind):
    def refuse(request):
        raise httpx2.ConnectError("refused")

    failure = error_of(build(kind, "http://models.test/v1", handler=refuse))
    assert (failure.kind, failure.retryable) == ("network", True)


@each_kind
def test_the_cost_is_by_the_price_list_with_cached_tokens_at_their_rate(kind):
    body = answer(kind, "Hi", tokens=(1000, 100, 400), name="gpt-4o-2024-08-06")
    model, local = (
        as_model(build(kind, url, "gpt-4o", handler=lambda _: httpx2.Response(200, json=body)))
        for url in (OPENAI, "http://models.test/v1")
    )
    assert model.has_price
    assert ask(model).usage == (1000, 100, pytest.approx((600 * 2.5 + 400 * 1.25 + 1000) / 1e6))
    assert (local.has_price, ask(local).usage.cost) == (False, None)


@each_kind
def test_a_key_reaches_no_store_reply_or_error(kind, server, path):
    def leak() -> str:
        return f"key={KEY}"

    server.answers = [
        answer(kind, f"I see {KEY}", [("a", "leak", "{}")]),
        (401, {"error": {"message": f"Incorrect API key: {KEY}"}}),
    ]
    agent = Agent(build(kind, server.url), [leak], store=path)
    with pytest.raises(RunError, match="Incorrect API key") as caught:
        agent.run("Go.")
    link = caught.value
    while link:
        assert KEY not in str(link)
        link = link.__cause__ or link.__context__
    assert KEY not in json.dumps(server.requests[1])
    assert agent.model.secrets == (KEY,)
    assert all(
        KEY.encode() not in file.read_bytes()
        for file in path.parent.glob("*.db*")
        if file.is_file()
    )


@each_kind
def test_an_identity_follows_the_name_and_the_settings_and_not_the_key(kind):
    def identity(url=OPENAI, **options):
        return as_model(build(kind, url, **{"temperature": 0.5} | options)).identity

    assert identity() == identity(key="short") == identity(key="sk-another-0123456789")
    assert identity() == identity("https://user:hunter2@api.openai.com/v1")
    others = [{"name": "n"}, {"temperature": 0}, {"top_p": 0.5}, {"url": "http://127.0.0.1:1/v1"}]
    assert len({identity(), *(identity(**options) for options in others)}) == 5


def test_identities_are_the_same_in_another_process():
    code = (
        "from framework_models import *; from agentnb.models.accepted import as_model\n"
        f"for kind in CHAT + RESPONSES: print(as_model(build(kind, {OPENAI!r}, top_p=.5)).identity)"
    )
    code = f"import sys; sys.path.append({str(PROJECT / 'tests' / 'support')!r})\n{code}"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PROJECT)
    here = [as_model(build(kind, OPENAI, top_p=0.5)).identity for kind in CHAT + RESPONSES]
    assert printed.splitlines() == here
    assert len(set(here)) == 6


@each_responses
def test_reasoning_survives_a_restart_and_goes_to_no_other_model(kind, server, path):
    server.answers = [answer(kind, "Looking.", [PARIS], before=[REASONING]), answer(kind, "Done.")]

    def agent(name="gpt-6.1-sol"):
        return Agent(build(kind, server.url, name), [weather], gate=pause_on("weather"), store=path)

    agent().conversation("c").send("Weather?")
    paused = agent().conversation("c").last
    paused.fork(agent=agent("gpt-6.1-terra")).resume(Approve())
    assert "sealed-1" not in json.dumps(server.requests[-1])
    assert "fc_0" not in json.dumps(server.requests[-1])
    paused.resume(Approve())
    items = server.requests[-1]["input"][1:4]
    assert [item["id"] for item in items] == ["rs_1", "msg_1", "fc_0"]
    assert items[0]["encrypted_content"] == "sealed-1"
    assert sent_calls(server.requests[-1]) == [("call_a", "weather", {"city": "Paris"})]


@each_kind
@pytest.mark.parametrize("first", RESPONSES)
def test_a_history_continues_on_another_model(first, kind, server):
    server.answers = [answer(first, "Looking.", [PARIS], before=[REASONING]), answer(kind, "Done.")]
    agent = Agent(build(first, server.url), [weather], gate=pause_on("weather"))
    moved = agent.run("Weather?").fork(agent=agent.replace(model=build(kind, server.url, "other")))
    assert moved.resume(Approve()).text == "Done."
    assert [text for _, text in sent_results(server.requests[1])] == ["sunny"]
    sent = json.dumps(server.requests[1])
    assert "Looking." in sent
    assert not any(mark in sent for mark in ("sealed-1", "rs_1", "msg_1", "fc_0"))


@pytest.mark.parametrize(
    ("kind", "options", "pieces"),
    [
        ("langchain-chat", {"streaming": True, "stream_usage": True}, ["Sun", "ny."]),
        ("pydantic-chat", {}, ["Sun", "ny."]),
    ],
)
def test_text_is_streamed_and_broken_arguments_are_not_repaired(kind, options, pieces, server):
    function = {"name": "weather", "arguments": '{"city": "Par'}
    call = {"index": 0, "id": "a", "type": "function", "function": function}
    server.answers = [
        chunks({"tool_calls": [call]}, finish="tool_calls"),
        chunks({"content": "Sun"}, {"content": "ny."}),
    ]
    heard = []
    run = Agent(build(kind, server.url, **options), [weather], on_event=heard.append).run("Hi")
    assert [event.text for event in heard if isinstance(event, events.TextDelta)] == pieces
    assert run.messages[1].calls[0].unparsed == '{"city": "Par'
    assert run.messages[-1].usage[:2] == (7, 3)


@pytest.mark.parametrize(
    ("kind", "options"), [("langchain-chat", {"streaming": True}), ("pydantic-chat", {})]
)
def test_a_stream_that_ends_early_is_no_answer(kind, options, server):
    server.answers = [chunks({"content": "It is su"})[:1]]
    with pytest.raises(RunError) as caught:
        Agent(build(kind, server.url, **options), on_event=lambda event: None).run("Hi")
    assert (caught.value.__cause__.kind, caught.value.__cause__.cut_off) == ("network", None)


@each_chat
def test_one_model_works_on_every_loop_and_after_its_own_framework_used_it(kind, server):
    server.answers = [answer(kind, "Hi")]
    model = build(kind, server.url)
    client = getattr(model, "root_async_client", None) or getattr(model, "_client", None)
    client = client or model.client

    async def use_directly():
        await client.chat.completions.create(model="m", messages=[])

    async def as_in_a_kernel():
        await use_directly()
        agent = Agent(model)
        assert agent.run("Hi").text == "Hi"
        assert (await agent.arun("Hi")).text == "Hi"
        assert agent.run("Hi").text == "Hi"
        await use_directly()

    asyncio.run(as_in_a_kernel())
    asyncio.run(as_in_a_kernel())
    assert len(server.requests) == 10


@each_kind
def test_an_agent_can_be_pickled_even_with_connections_open(kind, server):
    server.answers = [answer(kind, "Hi")]
    agent = Agent(build(kind, server.url, temperature=0.25))
    agent.run("Hi")
    copy = pickle.loads(pickle.dumps(agent))
    assert copy.run("Hi").text == "Hi"
    assert (copy.model.identity, copy.model.secrets) == (agent.model.identity, (KEY,))
    assert server.requests[1]["temperature"] == 0.25


@each_kind
def test_a_recording_replays_with_no_server(kind, server, tmp_path):
    server.answers = [answer(kind, calls=[PARIS], before=[REASONING]), answer(kind, "Sunny.")]
    runs = [
        Agent(Recorded(model, tmp_path / "answers.jsonl"), [weather]).run("Weather?")
        for model in (build(kind, server.url), build(kind, server.url, key="other"), None)
    ]
    assert runs[0].messages == runs[1].messages == runs[2].messages
    assert len(server.requests) == 2


@each_chat
def test_reviewers_and_simulated_users_take_one(kind, server):
    server.answers = [answer(kind, calls=[PARIS]), answer(kind, "REJECT"), answer(kind, "Sorry.")]
    model = build(kind, server.url)
    run = Agent(model, [weather], gate=ModelReviewer(model, "Refuse all.")).run("Weather?")
    assert outcomes(run) == ["rejected"]
    assert "tools" not in server.requests[1]
    assert SimulatedUser(model, "Ask about Paris.").model.identity == as_model(model).identity


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("model = Scripted(['Hi'])", []),
        ("from pydantic_ai.models.test import TestModel; model = TestModel()", ["pydantic_ai"]),
        (
            "from langchain_core.language_models import ParrotFakeChatModel as M; model = M()",
            ["langchain_core"],
        ),
    ],
)
def test_no_framework_is_imported_unless_its_object_is_passed(setup, expected):
    code = (
        f"import sys; from agentnb import Agent; from agentnb.models import *; {setup}\n"
        "Agent(model).run('Hi')\n"
        "print(sorted({'langchain_core', 'pydantic_ai', 'agents', 'openai'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PROJECT)
    assert printed.strip() == str(expected)
