"""The three onions, and the built-in filters."""

import logging
from dataclasses import replace

import pydantic
import pytest
from scenes import assert_one_result_per_call, batches, outcomes, refunds, results, run_tools

from agentnb import (
    Agent,
    Approve,
    Backoff,
    Message,
    Result,
    Retry,
    RunError,
    Store,
    TransientError,
    TurnResult,
    Usage,
    chat_filter,
    tool,
    tool_filter,
    turn_filter,
)
from agentnb.filters import log, rag, safeguard, validate, window
from agentnb.models import Scripted, call


def said(run):
    return [m.text for m in run.messages if m.role == "user"]


def test_the_first_listed_is_outermost_in_each_onion():
    order = []

    def marking(kind, name):
        async def layer(request, call_next):
            order.append(name)
            response = await call_next(request)
            order.append(f"/{name}")
            return response

        return kind(layer)

    filters = [
        marking(tool_filter, "a"),
        marking(turn_filter, "T"),
        marking(tool_filter, "b"),
        marking(chat_filter, "c"),
    ]
    refunds(gate=None, filters=filters).run("go")
    assert " ".join(order) == "T c /c a b /b /a c /c /T"


def test_what_a_tool_filter_really_ran_is_validated_and_recorded():
    @tool_filter
    async def halve(request, call_next):
        args = {**request.call.args, "amount": "40"}
        return await call_next(replace(request, call=replace(request.call, args=args)))

    run = refunds(gate=None, filters=[halve]).run("go")
    assert (run.state, run.frames.calls.args[0]["amount"]) == ({"refunded": 40.0}, 40.0)
    assert run.messages[1].calls[0].args["amount"] == 80


def test_a_tools_exception_stays_its_own_and_a_retry_reruns_the_onion():
    entered = []

    @tool_filter
    async def counts(request, call_next):
        entered.append(request.ctx.attempt)
        return await call_next(request)

    @tool(retry=Backoff(1, 0))
    def fails():
        raise TransientError("down")

    run = run_tools(fails, filters=[counts])
    assert (run.status, results(run)[0].text, entered) == (
        "completed",
        "TransientError: down",
        [1, 2],
    )


@pytest.mark.parametrize("kind", [tool_filter, chat_filter, turn_filter])
@pytest.mark.parametrize("fault", ["raises", "returns nothing"])
def test_a_filter_that_fails_fails_the_turn_and_retry_goes_on(kind, fault):
    async def broken(request, call_next):
        if fault == "raises":
            raise KeyError("bug")

    agent = refunds(gate=None)
    with pytest.raises(RunError, match=r"bug|broken returned None") as caught:
        agent.replace(filters=[kind(broken)]).run("go")
    assert_one_result_per_call(caught.value.run.messages)
    run = caught.value.run.fork(agent=agent).resume(Retry())
    assert (run.state, said(run)) == ({"refunded": 80.0}, ["go"])


def test_filters_can_answer_in_place_of_what_they_wrap():
    @tool_filter
    async def cached(request, call_next):
        return Result("cached", {"refunded": 1})

    @turn_filter
    async def canned(request, call_next):
        return TurnResult("completed", "canned")

    assert refunds(gate=None, filters=[cached]).run("go").state == {"refunded": 1.0}
    assert [m.text for m in refunds(filters=[canned]).run("go").messages] == ["go", "canned"]


def test_a_chat_filter_changes_the_request_and_every_token_is_counted():
    class Echo:
        async def complete(self, request):
            return Message("assistant", request.system, usage=Usage(10, 1))

    @chat_filter
    async def twice(request, call_next):
        await call_next(replace(request, system="first"))
        return await call_next(replace(request, system="second"))

    run = Agent(Echo(), filters=[twice]).run("go")
    assert (run.text, run.frames.requests.input_tokens.sum()) == ("second", 20)


def test_a_turn_filter_goes_again_on_a_fresh_budget_and_sees_resumes():
    seen = []

    @turn_filter
    async def again(request, call_next):
        seen.append((request.resumed, [m.text for m in request.messages]))
        result = await call_next(request)
        if result.status == "completed" and len(seen) == 2:
            return await call_next(replace(request, messages=[Message("user", "more")]))
        return result

    run = refunds(filters=[again], max_rounds=1).run("go").resume(Approve()).resume(Approve())
    assert seen == [(False, ["go"]), (True, []), (True, [])]
    assert (run.status, run.state, said(run)) == ("completed", {"refunded": 160.0}, ["go", "more"])
    assert len(run.conversation.runs) == 1


def test_a_pause_passes_out_and_cannot_be_entered_again():
    @turn_filter
    async def hides(request, call_next):
        await call_next(request)
        return TurnResult("completed", "all fine")

    @turn_filter
    async def insists(request, call_next):
        await call_next(request)
        return await call_next(request)

    assert refunds(filters=[hides]).run("go").status == "paused"
    with pytest.raises(RunError, match="not completed"):
        refunds(filters=[insists]).run("go")


def test_what_is_not_a_filter_is_refused():
    with pytest.raises(TypeError, match=r"log\(\)"):
        refunds(filters=[log])
    with pytest.raises(TypeError, match="async def"):
        tool_filter(lambda request, call_next: None)


def test_log_uses_standard_logging(caplog):
    with caplog.at_level(logging.INFO, "agentnb"):
        refunds(filters=[log()]).run("go").resume(Approve())
    assert [r.getMessage().split(" in ")[0] for r in caplog.records] == [
        "model: 1 calls",
        "turn: paused",
        "tool refund: ok",
        "model: 0 calls",
        "resume: completed",
    ]


@pytest.mark.parametrize("size", range(1, 10))
def test_window_never_parts_a_call_from_its_result(size):
    sent, plan = [], iter([3, 1, 0, 2, 4, 0])

    def script(messages):
        sent.append(messages)
        return [call("look", order=1)] * next(plan) or "done"

    conversation = refunds(filters=[window(size)]).replace(model=Scripted(script)).conversation()
    for text in "ab":
        conversation.send(text)
    for messages in sent:
        assert_one_result_per_call(messages)
        latest_batch = next((len(m.calls) + 1 for m in reversed(messages) if m.calls), 0)
        assert len(messages) <= max(size, latest_batch + 1)
        assert any(m.role == "user" for m in messages)
    assert (len(conversation.messages), sent[-1][-1]) == (18, conversation.messages[-2])


def test_validate_counts_its_retries_across_pauses_and_restarts(path):
    def agent():
        return refunds(filters=[validate(lambda text: "Not good.", retries=2)], store=Store(path))

    run = agent().conversation("c").send("go")
    while run.status == "paused":
        run = agent().conversation("c").last.resume(Approve())
    assert (run.status, outcomes(run)) == ("invalid", ["ok"] * 3)
    assert "Not good." in said(run)[-1]


def test_validate_takes_a_pydantic_model():
    class Verdict(pydantic.BaseModel):
        score: int

    run = Agent(Scripted(['{"score": "high"}', '{"score": 3}']), filters=[validate(Verdict)]).run(
        "go"
    )
    assert (run.status, run.text) == ("completed", '{"score": 3}')
    assert "score: Input should be a valid integer" in said(run)[1]


def test_safeguard_keeps_a_message_from_the_model_for_good():
    conversation = Agent(
        batches(), filters=[safeguard(["bomb", "top secret", "炸弹"])]
    ).conversation()
    texts = ["A BOMB!", "top\n secret", "做炸弹吧", "bombastic"]
    assert [conversation.send(text).status for text in texts] == ["blocked"] * 3 + ["completed"]
    assert said(conversation) == ["bombastic"]


def test_rag_retrieves_once_a_turn():
    class Shelf:
        def __init__(self):
            self.queries = []

        def retrieve(self, query):
            self.queries.append(query)
            return ["Refunds take a week."]

    run = refunds(filters=[rag(shelf := Shelf())]).run("How long?").resume(Approve())
    assert (shelf.queries, said(run)[1]) == (["How long?"], "How long?")
    assert "Refunds take a week." in said(run)[0]
