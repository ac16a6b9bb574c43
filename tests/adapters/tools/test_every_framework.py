"""What holds for the tools of all three frameworks."""

import asyncio
import datetime
import functools
import multiprocessing
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from types import ModuleType
from typing import Annotated

import agents
import langchain_core.tools
import pydantic_ai
import pytest
from framework_tools import agent_calling, result_of
from pydantic import AfterValidator, BaseModel
from scenes import python

from agentnb import (
    Agent,
    Approve,
    Backoff,
    EnvError,
    Reject,
    Study,
    StudyChanged,
    Task,
    pause_on,
    tool,
    tool_filter,
)
from agentnb.models import Scripted, call

KEY = "sk-Zx81Qm3Lp0Vb7Tn5Yc2Hd9Ks"


@pytest.fixture(params=[langchain_core.tools.tool, pydantic_ai.Tool, agents.function_tool])
def make(request):
    return request.param


class Address(BaseModel):
    city: str
    floor: int = 0


def refund(order: int, amount: float = 10.0) -> str:
    """Pay money back."""
    return f"Refunded {amount} on {order}."


def test_a_plain_and_an_async_function_run(make):
    async def shout(text: str) -> str:
        """Shout."""
        return text.upper()

    assert result_of(make(refund), {"order": 1}) == ("ok", "Refunded 10.0 on 1.")
    assert result_of(make(shout), {"text": "hi"}) == ("ok", "HI")


def test_the_function_gets_the_types_that_it_asks_for(make):
    def ship(to: Address, on: datetime.date, ctx: str) -> str:
        """Ship."""
        return f"{to.city} {to.floor} {on.year} {ctx}"

    args = {"to": {"city": "Oslo"}, "on": "2026-01-02", "ctx": "x"}
    assert result_of(make(ship), args) == ("ok", "Oslo 0 2026 x")


def test_the_gate_sees_coerced_arguments_and_defaults_and_can_edit_them(make):
    theirs = make(refund)
    run = agent_calling(theirs, {"order": "7"}, gate=pause_on(theirs)).run("Go.")
    assert run.pause.calls[0].args == {"order": 7, "amount": 10.0}
    with pytest.raises(ValueError, match="does not fit refund"):
        run.resume(Approve(args={"order": "seven"}))
    assert "Refunded 4.0 on 7." in run.resume(Approve({"order": 7, "amount": 4})).messages[2].text


def test_a_default_that_does_not_fit_its_own_hint_is_left_to_the_function(make):
    def find(limit: int = None) -> str:  # noqa: RUF013
        """Find."""
        return repr(limit)

    assert result_of(make(find)) == ("ok", "None")


def even(number):
    if number % 2:
        raise ValueError("it must be even")
    return number * 10


@pytest.mark.parametrize("args", [{}, {"n": "x"}, {"n": 2, "other": 1}, {"n": 3}])
def test_nobody_is_asked_about_a_call_that_the_framework_would_refuse(make, args):
    def halve(n: Annotated[int, AfterValidator(even)]) -> int:
        """Halve."""
        return n // 2

    outcome, text = result_of(make(halve), args, gate=pause_on())
    assert outcome == "error"
    assert text.startswith("Invalid arguments for halve")
    assert result_of(make(halve), {"n": 2}) == ("ok", "10")  # the validator's change applies once


@pytest.mark.parametrize("is_async", [False, True])
def test_an_exception_is_an_error_outcome(make, is_async):
    def plain() -> str:
        """Fail."""
        raise ValueError("no such order")

    async def awaited() -> str:
        """Fail."""
        return plain()

    assert result_of(make(awaited if is_async else plain)) == ("error", "ValueError: no such order")


def test_error_classes_decide_on_retries_and_pauses(make):
    errors = [ConnectionError(), EnvError("The key has expired.")]

    def fetch() -> str:
        """Fetch."""
        raise errors.pop(0)

    retried = tool(make(fetch), retry=Backoff(delay=0))
    run = agent_calling(retried, on_env_error="pause").run("Go.")
    assert not errors
    assert "expired" in run.pause.reason


def test_a_timeout_applies(make):
    async def wait() -> str:
        """Wait."""
        await asyncio.Event().wait()

    assert result_of(make(wait), tool_timeout=0.01)[0] == "timeout"


def test_plain_functions_of_a_batch_run_at_once(make):
    barrier = threading.Barrier(50, timeout=60)  # more than any framework's own pool of threads

    def meet() -> str:
        """Meet."""
        barrier.wait()
        return "met"

    run = Agent(Scripted([[call("meet")] * 50, "Done."]), [make(meet)]).run("Go.")
    assert [message.text for message in run.messages[2:-1]] == ["met"] * 50


def test_it_takes_our_options_and_a_new_name(make):
    ours = tool(name="pay", external=True)(make(refund))
    run = agent_calling(ours, {"order": 1}, gate=pause_on(ours)).run("Go.")
    with pytest.raises(Exception, match="'pay' is external"):
        run.fork().resume(Approve())
    assert run.resume(Approve()).messages[2].outcome == "ok"


def test_a_tool_filter_can_change_a_call(make):
    @tool_filter
    async def cap(request, next):
        capped = replace(request.call, args={**request.call.args, "amount": 1})
        return await next(replace(request, call=capped))

    assert result_of(make(refund), {"order": 2}, filters=[cap]) == ("ok", "Refunded 1.0 on 2.")


def test_replace_takes_it(make):
    agent = Agent(Scripted([call("refund", order=1), "Done."])).replace(tools=[make(refund)])
    assert agent.run("Go.").messages[2].outcome == "ok"


def test_one_that_is_not_in_a_list_is_refused(make):
    with pytest.raises(TypeError, match="tools is a list"):
        Agent(Scripted([]), make(refund))


def test_it_cannot_be_wrapped_once_it_is_ours(make):
    with pytest.raises(TypeError, match="cannot be decorated or partly applied"):
        Agent(Scripted([]), [functools.partial(tool(make(refund)), order=1)])


def test_a_key_that_is_a_default_is_neither_shown_nor_stored(make):
    def search(api_key: str = KEY) -> str:
        """Search."""
        raise ValueError(f"{api_key} was refused")

    assert KEY not in str(tool(make(search)).parameters)
    assert result_of(make(search)) == ("error", "ValueError: [redacted] was refused")


# As a notebook defines them: in a module that no worker can import, and with hints that are text.
CELL = """
from __future__ import annotations
import agents, langchain_core.tools, pydantic, pydantic_ai
from langchain_core.runnables import RunnableConfig

class Item(pydantic.BaseModel):
    name: str

@langchain_core.tools.tool
def a(item: Item, config: RunnableConfig) -> str:
    "Name."
    return item.name + config["configurable"]["user"]

def b(ctx: pydantic_ai.RunContext[dict], item: Item, count: int = 1) -> str:
    return item.name + ctx.deps["user"]

@agents.function_tool(needs_approval=True)
def c(ctx: agents.RunContextWrapper[dict], item: Item) -> str:
    return item.name + ctx.context["user"]
"""


def test_a_study_runs_them_in_another_process(monkeypatch):
    notebook = ModuleType("__main__")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "__main__", notebook)
        exec(CELL, vars(notebook))
        model = Scripted([[call(name, item={"name": "tea "}) for name in "abc"], "Done."])
        agent = Agent(model, [notebook.a, notebook.b, notebook.c], env={"user": "nobody"})
    agent.run("Go.").resume(Approve())  # which fills the frameworks' caches
    study = Study(agent, [Task("Go.", env={"user": "ada"})], arms={"yes": Approve()})
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        results = study.run(executor=executor)
    assert list(results.frames.calls["result"]) == ["tea ada"] * 3


def test_a_study_notices_a_change_to_the_function(make, path):
    def first():
        def price() -> int:
            """Price."""
            return 1

        return price

    def second():
        def price() -> int:
            """Price."""
            return 2

        return price

    def study(function):
        agent = agent_calling(make(function), gate=pause_on(), store=path)
        return Study(agent, ["Go."], arms={"yes": Approve(), "no": Reject()}, name="prices")

    study(first()).run()
    study(first()).run(resume=True)
    with pytest.raises(StudyChanged, match="tool 'price'"):
        study(second()).run(resume=True)


LOADED = """
import sys
{setup}
import agentnb, agentnb.models
def plain(n: int) -> int:
    "Echo."
    return n
script = [agentnb.models.call("plain", n=1), "Done."]
agentnb.Agent(agentnb.models.Scripted(script), [{tool}]).run("Go.")
print(*sorted({{"agents", "langchain_core", "langgraph", "pydantic_ai"}} & set(sys.modules)))
"""


@pytest.mark.parametrize(
    ("setup", "given", "loaded"),
    [
        ("", "plain", ""),
        ("from langchain_core.tools import tool", "tool(plain)", "langchain_core"),
        ("from pydantic_ai import Tool", "Tool(plain)", "pydantic_ai"),
        ("from agents import function_tool", "function_tool(plain)", "agents"),
        ("sys.modules['agents'] = type(sys)('agents')  # the user's own", "plain", "agents"),
    ],
)
def test_no_framework_is_imported_unless_its_object_is_passed(setup, given, loaded):
    process = python(LOADED.format(setup=setup, tool=given))
    assert process.communicate()[0].strip() == loaded
    assert process.returncode == 0
