import asyncio
from dataclasses import dataclass

import pydantic_ai
import pytest
from framework_tools import agent_calling, result_of
from pydantic import BaseModel
from pydantic_ai import (
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    FunctionToolset,
    ModelResponse,
    ModelRetry,
    RunContext,
    TextPart,
    Tool,
    ToolCallPart,
    ToolReturn,
)
from pydantic_ai.models.function import FunctionModel

from agentnb import Agent, Approve, Result, RunError, Slot, tool
from agentnb.models import Scripted, call


@dataclass
class Shop:
    name: str


class Order(BaseModel):
    """An order."""

    item: str
    count: int = 1


def price(ctx: RunContext[Shop], item: str, /, *extras: str, unit: str = "kg") -> dict:
    """Give a price.

    Args:
        item: What to price.
    """
    return {"shop": ctx.deps.name, "item": item, "extras": extras, "unit": unit}


def place(order: Order) -> Order:
    return order


SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}
KINDS = [
    (Tool(price), {"item": "tea", "extras": ["milk"]}),
    (Tool(place), {"item": "tea"}),
    (Tool(place, name="typed", include_return_schema=True), {"item": "tea"}),
    (Tool.from_schema(lambda **args: args, "echo", "Echo.", SCHEMA), {"n": 1, "more": 2}),
    (Tool(lambda: None, name="nothing"), {}),
]


@pytest.mark.parametrize(("theirs", "args"), KINDS, ids=[kind[0].name for kind in KINDS])
def test_a_model_sees_the_tool_and_its_result_as_it_would_in_pydantic_ai(theirs, args):
    seen = {}

    def reply(messages, info):
        [seen["tool"]] = info.function_tools
        if len(messages) == 1:
            return ModelResponse([ToolCallPart(theirs.name, args)])
        seen["text"] = messages[-1].parts[0].model_response_str()
        return ModelResponse([TextPart("Done.")])

    native = pydantic_ai.Agent(FunctionModel(reply), tools=[theirs], deps_type=Shop)
    asyncio.run(native.run("Go.", deps=Shop("Teas")))
    ours = tool(theirs)
    assert ours.name == seen["tool"].name
    assert ours.description == (seen["tool"].description or "")
    assert ours.parameters == seen["tool"].parameters_json_schema
    assert result_of(theirs, args, env=Shop("Teas")) == ("ok", seen["text"])


def test_a_bare_function_gets_a_run_context_that_follows_the_turn():
    def probe(ctx: RunContext) -> str:
        if not ctx.retry:
            raise ModelRetry("Once more.")
        first, second = (message.tool_calls[0] for message in ctx.messages[1::2])
        assert ctx.messages[2].parts[0].tool_call_id == first.tool_call_id
        assert ctx.tool_call_id == second.tool_call_id != first.tool_call_id
        return (
            f"{ctx.prompt} {ctx.deps} {ctx.run_step} {ctx.usage.requests} {ctx.tool_call_approved}"
        )

    run = Agent(Scripted([call("probe"), call("probe"), "Done."]), [probe]).run("Go.")
    assert (run.messages[2].outcome, run.messages[2].text) == ("error", "ModelRetry: Once more.")
    assert run.messages[4].text == "Go. None 2 2 False"


def test_a_tool_return_gives_its_value_and_its_content_but_not_its_metadata():
    def snap() -> ToolReturn:
        image = BinaryContent(b"x", media_type="image/png")
        return ToolReturn("Taken.", content=["The screen:", image], metadata={"secret": 1})

    assert result_of(Tool(snap)) == ("ok", "Taken.\nThe screen:\n[image]")


def test_it_may_return_a_result():
    theirs = Tool(lambda: Result("Set.", {"n": 1}), name="set")
    assert agent_calling(theirs, slots={"n": Slot(0)}).run("Go.").state == {"n": 1}


@pytest.mark.parametrize("is_async", [False, True])
def test_an_args_validator_can_refuse_a_call(is_async):
    def plain(ctx, n):
        if n > ctx.deps["most"]:
            raise ModelRetry("Too many.")

    async def awaited(ctx, n):
        plain(ctx, n)

    def buy(n: int) -> int:
        return n

    theirs = Tool(buy, args_validator=awaited if is_async else plain)
    assert result_of(theirs, {"n": 9}, env={"most": 3}) == ("error", "ModelRetry: Too many.")
    assert result_of(theirs, {"n": 2}, env={"most": 3}) == ("ok", "2")


def test_a_toolset_gives_its_tools_with_their_settings():
    toolset = FunctionToolset([place, Tool(price, timeout=2)], timeout=5, sequential=True)
    tools = Agent(Scripted([]), [toolset], env=Shop("Teas")).tools
    settings = [(each.name, each.timeout, each.serial) for each in tools]
    assert settings == [("place", 5, True), ("price", 2, True)]
    assert toolset.tools["place"].timeout is None
    with pytest.raises(TypeError, match="takes one tool"):
        tool(toolset)


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (price, "takes its Shop from the agent's env"),
        (Tool(place, prepare=lambda ctx, definition: None), "has prepare="),
        (FunctionToolset([place]).approval_required(), "ApprovalRequiredToolset"),
        (FunctionToolset([place], instructions="Be kind."), "Put them in system="),
    ],
)
def test_what_cannot_be_given_is_refused_when_the_agent_is_made(theirs, message):
    with pytest.raises(TypeError, match=message):
        Agent(Scripted([]), [theirs])


def delete(ctx: RunContext) -> str:
    if not ctx.tool_call_approved:
        raise ApprovalRequired
    return "Deleted."


def defer(ctx: RunContext) -> str:
    raise CallDeferred


def introspect(ctx: RunContext) -> str:
    return ctx.model.model_name


@pytest.mark.parametrize(
    ("function", "message"),
    [(delete, "requires_approval=True"), (defer, "CallDeferred"), (introspect, "RunContext.model")],
)
def test_what_shows_only_in_a_call_fails_the_turn(function, message):
    with pytest.raises(RunError, match=message):
        agent_calling(function).run("Go.")


def test_a_tool_is_told_that_its_call_was_approved():
    run = agent_calling(Tool(delete, requires_approval=True)).run("Go.")
    assert run.resume(Approve()).messages[2].text == "Deleted."
