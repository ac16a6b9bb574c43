"""An agent runs in its own framework. Its log is imported, replayed and continued here."""

import asyncio
import os
from dataclasses import dataclass
from datetime import date

import agents
import langchain_core.tools
import pydantic_ai
import pytest
from framework_models import CHAT, Server, answer, build, each_chat, each_kind
from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel
from scenes import outcomes

from agentnb import Agent, Approve, Reject, Store, tool

SERVER = os.environ.get("AGENTNB_TEST_SERVER")
SYSTEM = "Use the tool for every question. Answer in one short sentence."
QUESTION = "What is the weather in Paris?"


def weather(city: str) -> dict:
    """Get the weather in one city."""
    return {"city": city, "sky": "sunny" if city == "Paris" else "rainy", "wind": None}


async def run_langgraph(model, function):
    tools = [langchain_core.tools.tool(function)]

    async def ask(state):
        messages = [SystemMessage(SYSTEM), *state["messages"]]
        return {"messages": [await model.bind_tools(tools).ainvoke(messages)]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", ask)
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=True))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return await graph.compile().ainvoke({"messages": [QUESTION]}), tools


async def run_pydantic_ai(model, function, **options):
    tools = [pydantic_ai.Tool(function)]
    theirs = pydantic_ai.Agent(model, instructions=SYSTEM, tools=tools, **options)
    return await theirs.run(QUESTION), tools


async def run_agents_sdk(model, function):
    tools = [agents.function_tool(function)]
    theirs = agents.Agent("forecaster", instructions=SYSTEM, tools=tools, model=model)
    config = agents.RunConfig(tracing_disabled=True)
    return await agents.Runner.run(theirs, QUESTION, run_config=config), tools


RUNNERS = {"langchain": run_langgraph, "pydantic": run_pydantic_ai, "agents": run_agents_sdk}


def run_and_replay(kind, model, function, **options):
    """Run a framework's own agent, and replay its log with the same model and tool objects."""
    log, tools = asyncio.run(RUNNERS[kind.split("-")[0]](model, function, **options))
    imported = Store().import_messages(log)
    live = imported.replay(Agent(model, tools, system=SYSTEM, max_rounds=3))
    assert [message.text for message in live.messages] == [m.text for m in imported.messages]
    return live


def check_it_goes_on(kind, model):
    live = run_and_replay(kind, model, weather)
    assert list(live.frames.calls.matches) == [True]
    assert "sunny" in live.last.text.lower()

    arms = live.at(2).compare(yes=Approve(), no=Reject("Paris is not covered."), then=Reject())
    assert outcomes(arms["yes"]) == ["ok"]
    assert "sunny" in arms["yes"].text.lower()
    assert set(outcomes(arms["no"])) == {"rejected"}

    later = live.send("What is the weather in Oslo?")
    assert "Oslo" in later.messages[-2].text
    assert "rainy" in later.text.lower()


@each_kind
def test_an_agent_of_each_framework_goes_on_here(kind):
    with Server() as server:
        server.answers = [
            answer(kind, calls=[("a", "weather", '{"city": "Paris"}')]),
            answer(kind, "It is sunny."),
            answer(kind, "It is sunny."),
            answer(kind, "It is sunny."),
            answer(kind, calls=[("b", "weather", '{"city": "Oslo"}')]),
            answer(kind, "It is rainy."),
        ]
        for number, body in enumerate(server.answers):
            body["id"] = f"resp_{number}"  # a graph keeps one message for each id
        check_it_goes_on(kind, build(kind, server.url))


@pytest.mark.skipif(not SERVER, reason="AGENTNB_TEST_SERVER is not set")
@each_chat
def test_an_agent_that_ran_on_a_real_server_goes_on_here(kind):
    name = os.environ.get("AGENTNB_TEST_MODEL", "granite")
    check_it_goes_on(kind, build(kind, SERVER, name))


@dataclass
class Day:
    day: date


class Sky(BaseModel):
    clouds: int


PICTURE = "https://example.com/sky.png"
PLAIN_VALUES = [
    "",
    None,
    1.0,
    [],
    ["é", "b"],
    [1, "b"],
    {"a": [None]},
    Day(date.min),
    Sky(clouds=3),
]
PNG = pydantic_ai.BinaryContent(b"\x89PNG", media_type="image/png")
OWN_VALUES = {
    "langchain-chat": [
        [{"type": "text", "text": "See:"}, {"type": "image_url", "image_url": {"url": PICTURE}}],
        ["See:", {"type": "image", "base64": "AAAA", "mime_type": "image/png"}],
        [{"type": "json", "json": {"a": 1}}, {"type": "text", "text": ""}, "b"],
        ValueError("No such city."),
    ],
    "pydantic-chat": [
        PNG,
        ["See:", pydantic_ai.ImageUrl(PICTURE)],
        [{"a": 1}, PNG, "b"],
        pydantic_ai.ToolReturn({"a": 1}, metadata="unseen"),
        date.min,
        pydantic_ai.ModelRetry("No such city."),
    ],
    "agents-responses": [
        [agents.ToolOutputText(text="See:"), agents.ToolOutputImage(image_url=PICTURE)],
        agents.ToolOutputFileContent(file_id="f"),
        ValueError("No such city."),
    ],
}
RESULTS = [(kind, value) for kind in CHAT for value in PLAIN_VALUES]
RESULTS += [(kind, value) for kind, values in OWN_VALUES.items() for value in values]


@pytest.mark.parametrize(("kind", "value"), RESULTS)
def test_a_tools_result_reads_the_same_here_as_in_its_frameworks_log(kind, value):
    def look():
        """Look at the sky."""
        if isinstance(value, Exception):
            raise value
        return value

    with Server() as server:
        server.answers = [answer(kind, calls=[("a", "look", "{}")]), answer(kind, "Seen.")]
        live = run_and_replay(kind, build(kind, server.url), look)
    assert list(live.frames.calls.matches) == [True]
    assert [run.status for run in live.runs] == ["completed"]


def test_the_content_of_a_tool_return_opens_no_turn():
    def look():
        return pydantic_ai.ToolReturn("Taken.", content=["See:", PNG])

    kind = "pydantic-chat"
    with Server() as server:
        server.answers = [answer(kind, calls=[("a", "look", "{}")]), answer(kind, "Seen.")]
        log, _ = asyncio.run(run_pydantic_ai(build(kind, server.url), look))
    [run] = Store().import_messages(log).runs
    assert [message.text for message in run.messages[2:]] == ["Taken.", "See:\n[image]", "Seen."]


def test_pydantic_ais_output_tool_is_replayed_by_a_tool_of_its_name():
    @tool(return_direct=True)
    def final_result(clouds: int) -> str:
        return "Final result processed."

    kind = "pydantic-chat"
    with Server() as server:
        server.answers = [answer(kind, calls=[("a", "final_result", '{"clouds": 3}')])]
        model = build(kind, server.url)
        log, tools = asyncio.run(run_pydantic_ai(model, weather, output_type=Sky))
    imported = Store().import_messages(log)
    live = imported.replay(Agent(model, [*tools, final_result]))
    assert [imported.last.status, live.last.status] == ["completed", "completed"]
