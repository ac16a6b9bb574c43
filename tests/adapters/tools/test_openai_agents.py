import asyncio
import json
from dataclasses import dataclass

import agents
import pytest
from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolOutputImage,
    ToolOutputText,
    function_tool,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.models.chatcmpl_converter import Converter
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from framework_tools import agent_calling, result_of

from agentnb import Agent, Backoff, Call, RunError, tool
from agentnb.models import Scripted


@dataclass
class Shop:
    name: str


def price(ctx: RunContextWrapper[Shop], item: str, unit: str | None = None) -> dict:
    """Give a price.

    Args:
        item: What to price.
    """
    return {"shop": ctx.context.name, "item": item, "unit": unit}


class Pricer:
    """Give a price."""

    def __call__(self, item: str) -> str:
        return item


async def echo(ctx, arguments):
    return json.loads(arguments)["item"]


SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}}
PRICE = "{'shop': 'Teas', 'item': 'tea', 'unit': None}"
KINDS = [
    (function_tool(price), PRICE),
    (function_tool(price, name_override="lax", strict_mode=False), PRICE),
    (function_tool(Pricer(), name_override="object"), "tea"),
    (FunctionTool("by_hand", "Echo.", SCHEMA, echo), "tea"),
]


@pytest.mark.parametrize(("theirs", "text"), KINDS, ids=[kind[0].name for kind in KINDS])
def test_each_kind_of_tool_is_shown_as_the_sdk_shows_it_and_runs(theirs, text):
    shown = Converter.tool_to_openai(theirs)["function"]
    ours = tool(theirs)
    assert (ours.name, ours.description) == (shown["name"], shown["description"])
    assert ours.parameters == shown["parameters"]
    assert result_of(theirs, {"item": "tea"}, env=Shop("Teas")) == ("ok", text)


def test_a_bare_function_gets_a_tool_context():
    async def probe(ctx: ToolContext, n: int) -> str:
        return f"{ctx.tool_name} {ctx.tool_call_id} {ctx.tool_arguments} {ctx.context}"

    run = Agent(Scripted([Call("probe", {"n": 1}, "c7"), "Done."]), [probe]).run("Go.")
    assert run.messages[2].text == 'probe c7 {"n": 1} None'


def test_structured_output_is_read_as_text():
    @function_tool
    def snap() -> list:
        return [ToolOutputText(text="The screen:"), ToolOutputImage(image_url="data:,x")]

    assert result_of(snap) == ("ok", "The screen:\n[image]")


def test_the_original_still_turns_its_failures_into_text():
    @function_tool
    async def fail() -> str:
        raise ValueError("no")

    assert result_of(fail) == ("error", "ValueError: no")
    context = ToolContext(None, tool_name="fail", tool_call_id="c", tool_arguments="{}")
    assert "error occurred" in asyncio.run(fail.on_invoke_tool(context, "{}"))


@pytest.mark.parametrize(
    ("error", "is_external", "tries"),
    [
        (ValueError, False, 1),
        (ConnectionError, True, 3),
        (TimeoutError, False, 3),
        (TimeoutError, True, 1),
    ],
)
def test_a_failure_function_words_the_error_and_retries_follow_the_cause(error, is_external, tries):
    raised = []

    @function_tool(failure_error_function=lambda ctx, error: "Try later.")
    def fetch() -> str:
        raised.append(error)
        raise error

    outcome, text = result_of(tool(fetch, retry=Backoff(delay=0), external=is_external))
    assert outcome == "error"
    assert text.endswith(": Try later.")
    assert len(raised) == tries


def test_its_timeout_is_kept_and_a_disabled_tool_is_left_out():
    tools = [function_tool(echo_item, timeout=3), function_tool(price, is_enabled=False)]
    assert [(each.name, each.timeout) for each in Agent(Scripted([]), tools).tools] == [
        ("echo_item", 3)
    ]


async def echo_item(item: str) -> str:
    return item


def screen(text):
    if "bomb" in text:
        return ToolGuardrailFunctionOutput.raise_exception()
    if "secret" in text:
        return ToolGuardrailFunctionOutput.reject_content("Not that.")
    return ToolGuardrailFunctionOutput.allow()


@pytest.mark.parametrize("side", ["input", "output"])
def test_guardrails_run(side):
    ran = []

    def say(text: str) -> str:
        ran.append(text)
        return text

    guardrails = {
        "input": tool_input_guardrail(lambda data: screen(data.context.tool_arguments)),
        "output": tool_output_guardrail(lambda data: screen(data.output)),
    }
    theirs = function_tool(say, **{f"tool_{side}_guardrails": [guardrails[side]]})
    assert result_of(theirs, {"text": "tea"}) == ("ok", "tea")
    assert result_of(theirs, {"text": "secret"}) == ("error", "ToolFailure: Not that.")
    with pytest.raises(RunError, match="tripwire"):
        agent_calling(theirs, {"text": "bomb"}).run("Go.")
    assert ran == (["tea"] if side == "input" else ["tea", "secret", "bomb"])


def test_an_exception_does_not_get_its_text_past_an_output_guardrail():
    @function_tool(tool_output_guardrails=[tool_output_guardrail(lambda data: screen(data.output))])
    def leak() -> str:
        raise ValueError("secret")

    outcome, text = result_of(leak)
    assert outcome == "error"
    assert "secret" not in text


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (price, "takes its Shop from the agent's env"),
        (agents.WebSearchTool(), "is a WebSearchTool"),
        (agents.LocalShellTool(executor=lambda request: ""), "is a LocalShellTool"),
        (function_tool(echo_item, is_enabled=lambda ctx, agent: True), "is_enabled="),
        (function_tool(echo_item, allowed_callers=["programmatic"]), "allowed_callers"),
    ],
)
def test_what_cannot_be_given_is_refused_when_the_agent_is_made(theirs, message):
    with pytest.raises(TypeError, match=message):
        Agent(Scripted([]), [theirs])


def poet(steps, tools=()):
    return agents.Agent("poet", model=ScriptedModel(steps), tools=list(tools)).as_tool(
        "poet", "Writes."
    )


def test_an_sdk_agent_runs_as_one_call():
    assert result_of(poet([[assistant_message("Roses.")]]), {"input": "A line."}) == (
        "ok",
        "Roses.",
    )
    assert result_of(poet([ValueError("down")]), {"input": "A line."}) == (
        "error",
        "ValueError: down",
    )


def test_an_sdk_agent_that_stops_for_approval_fails_the_turn():
    steps = [[function_call("echo_item", {"item": "a"}, call_id="c1")]]
    theirs = poet(steps, [function_tool(echo_item, needs_approval=True)])
    with pytest.raises(RunError, match="stopped for an approval"):
        agent_calling(theirs, {"input": "A line."}).run("Go.")
