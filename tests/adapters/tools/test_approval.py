"""A tool that its framework would not run without approval never runs here without it."""

from typing import Annotated

import agents
import cloudpickle
import pydantic_ai
import pytest
from framework_tools import agent_calling
from pydantic import AfterValidator

from agentnb import Agent, Approve, Reject, Resample, pause_on, tool
from agentnb.models import Scripted, call


def wipe(disk: str) -> str:
    """Wipe a disk."""
    return f"Wiped {disk}."


def look() -> str:
    return "Seen."


@pytest.fixture(params=["pydantic_ai", "toolset", "agents"])
def guarded(request):
    if request.param == "agents":
        return agents.function_tool(wipe, needs_approval=True)
    if request.param == "toolset":
        return pydantic_ai.FunctionToolset([wipe], requires_approval=True)
    return pydantic_ai.Tool(wipe, requires_approval=True)


def agent_with(tools, **options):
    return Agent(Scripted([[call("look"), call("wipe", disk="a")], "Done."]), tools, **options)


@pytest.mark.parametrize("gate", [None, lambda call, ctx: Approve(), pause_on("wipe")])
def test_it_pauses_whatever_the_gate_approves(guarded, gate):
    run = agent_with([look, guarded], gate=gate).run("Go.")
    assert [waiting.name for waiting in run.pause.calls] == ["wipe"]
    arms = run.compare(yes=Approve(), no=Reject(), other=Approve({"disk": "b"}))
    assert arms["yes"].messages[3].text == "Wiped a."
    assert arms["no"].messages[3].outcome == "rejected"
    assert "Wiped b." in arms["other"].messages[3].text


def test_a_gate_may_still_refuse_it(guarded):
    run = agent_with([look, guarded], gate=lambda call, ctx: Reject()).run("Go.")
    assert run.messages[3].outcome == "rejected"


def test_a_gates_edit_is_not_lost_in_the_pause(guarded):
    agent = agent_calling(guarded, {"disk": "a"}, gate=lambda call, ctx: Approve({"disk": "b"}))
    run = agent.run("Go.")
    assert run.pause.calls[0].args == {"disk": "b"}
    assert "Wiped b." in run.resume(Approve()).messages[2].text


def test_a_gate_may_ask_the_model_again_with_no_pause(guarded):
    model = Scripted([call("wipe", disk="a"), "I will not."])
    run = Agent(model, [guarded], gate=lambda call, ctx: Resample()).run("Go.")
    assert run.pause is None
    assert "ok" not in list(run.frames.calls.outcome)


def test_it_survives_options_renaming_replace_and_pickling(guarded):
    agent = agent_calling(tool(guarded, name="erase", serial=True), {"disk": "a"})
    copies = [
        agent.replace(gate=None),
        agent.replace(system="Hi."),
        cloudpickle.loads(cloudpickle.dumps(agent)),
    ]
    assert [copy.run("Go.").pause.reason for copy in copies] == ["erase needs approval."] * 3


def test_it_goes_when_the_tool_is_replaced(guarded):
    gate = pause_on("look")
    assert agent_with([look, guarded], gate=gate).gate is gate
    assert agent_with([look, guarded]).replace(tools=[look, wipe]).run("Go.").pause is None


def test_it_pauses_in_a_sub_agent(guarded):
    helper = agent_with([look, guarded]).as_tool("helper", "Helps.")
    run = Agent(Scripted([call("helper", task="Go."), "Done."]), [helper]).run("Go.")
    assert "wipe" in run.pause.reason
    assert run.resume(Approve()).text == "Done."


def test_a_bad_gate_is_still_refused(guarded):
    with pytest.raises(ValueError, match="no tool of this agent"):
        agent_with([guarded], gate=pause_on("wip"))


@pytest.mark.parametrize(
    ("args", "pauses"), [({"amount": 5}, False), ({"amount": "500"}, True), ({}, True)]
)
def test_the_sdks_function_decides_call_by_call(args, pauses):
    async def is_large(ctx, args, call_id):
        return args["amount"] > ctx.context["limit"]

    @agents.function_tool(needs_approval=is_large)
    def pay(amount: int = 1000) -> str:
        return "Paid."

    run = agent_calling(pay, args, env={"limit": 100}).run("Go.")
    assert (run.pause is not None) == pauses


def test_that_function_decides_on_the_arguments_as_the_gate_left_them():
    async def is_large(ctx, args, call_id):
        return args["amount"] > 100

    @agents.function_tool(needs_approval=is_large)
    def pay(amount: int) -> str:
        return "Paid."

    agent = agent_calling(pay, {"amount": 5}, gate=lambda call, ctx: Approve({"amount": 500}))
    assert agent.run("Go.").pause.reason == "pay needs approval."


def test_as_in_the_sdk_a_validator_cannot_change_an_argument_behind_that_functions_back():
    async def is_large(ctx, args, call_id):
        return args["amount"] > 100

    @agents.function_tool(needs_approval=is_large)
    def pay(amount: Annotated[int, AfterValidator(abs)]) -> str:
        return "Paid."

    assert agent_calling(pay, {"amount": -500}).run("Go.").pause is not None
