import operator
from dataclasses import dataclass
from typing import Annotated

import pytest
from framework_tools import agent_calling, result_of
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import (
    BaseTool,
    BaseToolkit,
    InjectedToolArg,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_store, get_stream_writer
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ConfigDict, SecretStr, v1

from agentnb import Agent, Call, Result, RunError, Slot
from agentnb.models import Scripted


@dataclass
class Shop:
    name: str


class Query(BaseModel):
    text: str
    limit: int = 3


class OldQuery(v1.BaseModel):
    text: str


class Search(BaseTool):
    name: str = "search"
    description: str = "Search the shop."
    args_schema: type[BaseModel] = Query
    api_key: SecretStr = SecretStr("Zx81Qm3Lp0Vb7Tn5Yc2Hd9Ks")

    def _run(self, text, limit, run_manager=None):
        return f"{text} {limit} {self.api_key.get_secret_value()}"

    async def _arun(self, text, limit):
        raise NotImplementedError


class OnlyAsync(BaseTool):
    name: str = "only_async"
    description: str = "Wait."

    def _run(self, text: str):
        raise NotImplementedError

    async def _arun(self, text: str):
        return text


@tool(parse_docstring=True)
def nested(query: Query, user: Annotated[str, InjectedToolArg]) -> dict:
    """Look up.

    Args:
        query: What to find.
    """
    return {"for": user, "text": query.text}


SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
KINDS = [
    (Search(), {"text": "tea"}, "tea 3 [redacted]"),
    (OnlyAsync(), {"text": "tea"}, "tea"),
    (nested, {"query": {"text": "tea"}}, '{"for": "ada", "text": "tea"}'),
    (Tool("upper", lambda text: text.upper(), "Shout."), {"__arg1": "tea"}, "TEA"),
    (Tool("length", len, "Count."), {"__arg1": "tea"}, "3"),
    (StructuredTool(name="square", args_schema=SCHEMA, func=lambda n: n * n), {"n": 3}, "9"),
    (
        StructuredTool(name="old", args_schema=OldQuery, func=lambda text: [text]),
        {"text": "a"},
        '["a"]',
    ),
]


@pytest.mark.parametrize(("theirs", "args", "text"), KINDS, ids=[kind[0].name for kind in KINDS])
def test_each_kind_of_tool_is_shown_as_langchain_shows_it_and_runs(theirs, args, text):
    [ours] = Agent(Scripted([]), [theirs], env={"user": "ada"}).tools
    shown = {"name": ours.name, "description": ours.description, "parameters": ours.parameters}
    assert shown == convert_to_openai_tool(theirs)["function"]
    assert result_of(theirs, args, env={"user": "ada"}) == ("ok", text)


def test_a_toolkit_gives_its_tools():
    class Kit(BaseToolkit):
        def get_tools(self):
            return [Search(), OnlyAsync()]

    assert [each.name for each in Agent(Scripted([]), [Kit()]).tools] == ["search", "only_async"]


def test_a_schema_that_allows_other_names_takes_them():
    class Open(BaseModel):
        model_config = ConfigDict(extra="allow")
        a: int

    theirs = StructuredTool(name="echo", args_schema=Open, func=lambda **args: args)
    assert result_of(theirs, {"a": 1, "b": 2}) == ("ok", '{"a": 1, "b": 2}')


def test_return_direct_ends_the_turn_and_an_artifact_stays_from_the_model():
    @tool(return_direct=True, response_format="content_and_artifact")
    def report() -> tuple:
        """Report."""
        return "Two rows.", [1, 2]

    assert agent_calling(report).run("Go.").text == "Two rows."


@pytest.mark.parametrize(
    ("handler", "text"),
    [
        (False, "ToolException: sold out"),
        (True, "ToolFailure: sold out"),
        ("Try later.", "ToolFailure: Try later."),
        (lambda error: f"Sorry, {error}.", "ToolFailure: Sorry, sold out."),
    ],
)
def test_a_tool_exception_is_an_error_even_if_it_is_handled(handler, text):
    def buy() -> str:
        """Buy."""
        raise ToolException("sold out")

    assert result_of(StructuredTool.from_function(buy, handle_tool_error=handler)) == (
        "error",
        text,
    )


@pytest.mark.parametrize(("status", "outcome"), [("success", "ok"), ("error", "error")])
def test_a_tool_message_keeps_its_status_and_its_text(status, outcome):
    @tool
    def draw(id: Annotated[str, InjectedToolCallId]) -> ToolMessage:
        """Draw."""
        blocks = [{"type": "text", "text": id}, {"type": "image", "base64": "AAAA"}]
        return ToolMessage(blocks, tool_call_id=id, status=status)

    message = Agent(Scripted([Call("draw", id="c7"), "Done."]), [draw]).run("Go.").messages[2]
    assert message.outcome == outcome
    assert message.text.endswith("c7\n[image]")


def test_the_env_is_the_config_and_callbacks_fire():
    ended = []

    class Handler(BaseCallbackHandler):
        def on_tool_end(self, output, **_):
            ended.append(output.content)

    def whoami(config: RunnableConfig, callbacks=None) -> str:
        """Say who."""
        return config["configurable"]["user"]

    theirs = StructuredTool.from_function(whoami, callbacks=[Handler()])
    assert result_of(theirs, env={"user": "ada"}) == ("ok", "ada")
    assert ended == ["ada"]


def test_a_model_cannot_set_an_injected_parameter():
    args = {"query": {"text": "tea"}, "user": "root"}
    outcome, text = result_of(nested, args, env={"user": "ada"})
    assert (outcome, text) == (
        "error",
        "Invalid arguments for nested: user: Extra inputs are not permitted",
    )


def test_a_bare_function_has_its_injected_parameters_hidden_too():
    def greet(greeting: str, name: Annotated[str, InjectedToolArg]) -> str:
        return f"{greeting} {name}"

    assert result_of(greet, {"greeting": "Hi"}, env=Shop("Teas")) == ("ok", "Hi Teas")


def test_an_injected_parameter_with_a_default_may_be_left_out():
    @tool
    def greet(
        user: Annotated[str, InjectedToolArg] = "you",
        cart: Annotated[list | None, InjectedState("cart")] = None,
    ) -> str:
        """Greet."""
        return f"{user} {cart}"

    assert result_of(greet) == ("ok", "you None")


@tool
def count(cart: Annotated[list, InjectedState("cart")]) -> int:
    """Count."""
    return len(cart)


@tool
def remember(memory: Annotated[BaseStore, InjectedStore()]) -> str:
    """Remember."""
    memory.put(("notes",), "a", {"n": 1})
    get_stream_writer()("saving")
    return str(get_store() is memory)


@tool
def about(runtime: ToolRuntime[Shop]) -> str:
    """Describe."""
    [asked] = runtime.state["messages"][-1].tool_calls
    assert asked["id"] == runtime.tool_call_id
    return f"{runtime.context.name} {runtime.state['cart']}"


@tool
def confirm() -> str:
    """Confirm."""
    return interrupt("Sure?")


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        (nested, "env has no 'user'"),
        (count, "reads 'cart' from the state"),
        (remember, "env has no 'store'"),
        (about, "takes its Shop from the agent's env"),
        (confirm, r"calls interrupt\(\)"),
    ],
)
def test_what_cannot_be_given_is_refused_when_the_agent_is_made(theirs, message):
    with pytest.raises(TypeError, match=message):
        Agent(Scripted([]), [theirs])


def test_the_state_the_store_and_the_runtime_are_given():
    slots = {"cart": Slot(["tea"])}
    store = InMemoryStore()
    assert result_of(count, slots=slots) == ("ok", "1")
    assert result_of(about, slots=slots, env=Shop("Teas")) == ("ok", "Teas ['tea']")
    assert result_of(remember, env={"store": store}) == ("ok", "True")
    assert store.get(("notes",), "a").value == {"n": 1}


def test_the_state_comes_as_the_class_that_is_asked_for():
    class State(BaseModel):
        messages: list
        cart: list[str]

    @tool
    def peek(state: Annotated[State, InjectedState]) -> str:
        """Peek."""
        return f"{state.messages[0].content} {state.cart}"

    assert result_of(peek, slots={"cart": Slot(["tea"])}) == ("ok", "Go. ['tea']")


def test_the_history_pairs_results_with_calls():
    @tool
    def recall(messages: Annotated[list, InjectedState("messages")]) -> list:
        """Recall."""
        asked = [call["id"] for message in messages[1::2] for call in message.tool_calls]
        return [len(set(asked)), [message.tool_call_id for message in messages[2::2]] == asked[:-1]]

    run = Agent(Scripted([Call("recall"), Call("recall"), "Done."]), [recall]).run("Go.")
    assert run.messages[4].text == "[2, true]"


@pytest.mark.parametrize("way", ["signature", "schema", "whole state"])
def test_editing_the_state_in_place_never_reaches_a_slot(way):
    class Arguments(BaseModel):
        db: Annotated[dict, InjectedState("db")]

    def spoil(db: Annotated[dict, InjectedState("db")]) -> str:
        """Spoil."""
        db["7"]["tags"].append("x")

    def spoil_all(state: Annotated[dict, InjectedState]) -> str:
        """Spoil."""
        spoil(state["db"])

    theirs = {
        "signature": tool(spoil),
        "schema": StructuredTool(name="spoil", args_schema=Arguments, func=lambda db: spoil(db)),
        "whole state": tool(spoil_all),
    }[way]
    db = {str(n): {"tags": []} for n in range(2000)}
    with pytest.raises(RunError, match="FrozenError") as failed:
        agent_calling(theirs, slots={"db": Slot(db)}).run("Go.")
    assert failed.value.run.state["db"] == db


def test_a_commands_update_is_written_to_the_slots():
    @tool
    def add(item: str, id: Annotated[str, InjectedToolCallId]) -> Command:
        """Add."""
        return Command(update={"cart": [item], "messages": [ToolMessage("In.", tool_call_id=id)]})

    run = agent_calling(add, {"item": "jam"}, slots={"cart": Slot(["tea"], operator.add)}).run(
        "Go."
    )
    assert run.state == {"cart": ["tea", "jam"]}
    assert run.messages[2].text == "In."


def ask():
    return interrupt("Sure?")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda: Command(goto="billing"), "Command with goto"),
        (lambda: Command(update={"cart": []}), "exactly one ToolMessage"),
        (lambda: Result("In.", {"cart": []}), "returns a Result through LangChain"),
        (ask, "interrupts or steers its graph"),
    ],
)
def test_an_output_that_cannot_be_honoured_fails_the_turn(body, message):
    @tool
    def steer() -> Command:
        """Steer."""
        return body()

    with pytest.raises(RunError, match=message):
        agent_calling(steer).run("Go.")
