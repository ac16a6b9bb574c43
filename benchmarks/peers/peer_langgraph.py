"""LangGraph, in four variants.

langgraph        create_agent as it comes: a full checkpoint after every step
langgraph-exit   create_agent with durability="exit": one checkpoint per turn
langgraph-delta  the same, with messages in a DeltaChannel (beta)
langgraph-graph  a hand-built StateGraph + ToolNode, DeltaChannel, durability="exit"
"""

import sqlite3
from typing import Annotated, Any

import aiosqlite
from common import Script, Setup
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import _messages_delta_reducer
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt


class DeltaState(AgentState[Any]):
    messages: Annotated[list[Any], DeltaChannel(_messages_delta_reducer)]


class Scripted(BaseChatModel):
    script: Any

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
        return self

    def _generate(self, messages: Any, *args: Any, **kwargs: Any) -> ChatResult:
        script: Script = self.script
        reply = script.reply(len(messages), messages[-1].content)
        if isinstance(reply, str):
            message = AIMessage(reply)
        else:
            calls = [{"id": c, "name": n, "args": {"i": i}} for c, n, i in reply]
            message = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(self, messages: Any, *args: Any, **kwargs: Any) -> ChatResult:
        return self._generate(messages)


def hand_built(setup: Setup, model: Scripted, tools: list[Any], saver: Any) -> Any:
    """The documented low-level loop: all calls of a round run in one ToolNode."""

    def think(state: DeltaState) -> dict[str, Any]:
        return {"messages": [model.invoke(state["messages"])]}

    async def athink(state: DeltaState) -> dict[str, Any]:
        return {"messages": [await model.ainvoke(state["messages"])]}

    def review(state: DeltaState) -> Command[Any]:
        calls = state["messages"][-1].tool_calls
        if interrupt(calls)["decisions"][0]["type"] == "approve":
            return Command(goto="tools")
        refusals = [ToolMessage("rejected", tool_call_id=c["id"]) for c in calls]
        return Command(goto="model", update={"messages": refusals})

    graph: Any = StateGraph(DeltaState)
    graph.add_node("model", think if setup.sync else athink)
    graph.add_node("tools", ToolNode(tools))
    graph.add_node("review", review)
    graph.add_edge(START, "model")
    routes = {"tools": "review" if setup.gate else "tools", "__end__": "__end__"}
    graph.add_conditional_edges("model", tools_condition, routes)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=saver)


def decision(approve: bool) -> Command[Any]:
    return Command(resume={"decisions": [{"type": "approve" if approve else "reject"}]})


class Adapter:
    """Sync tools go through `invoke`, async tools through `ainvoke`."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.conn: Any = None
        saver: Any = InMemorySaver() if setup.store == "memory" else None
        if setup.store == "sqlite" and setup.sync:
            self.conn = sqlite3.connect(setup.db, check_same_thread=False)
            saver = SqliteSaver(self.conn)
        elif setup.store == "sqlite":
            self.conn = aiosqlite.connect(setup.db)
            saver = AsyncSqliteSaver(self.conn)
        per_turn = saver is not None and setup.variant != "langgraph"
        self.options = {"durability": "exit"} if per_turn else {}
        model = Scripted(script=setup.script)
        tools = [tool(setup.tool(name)) for name in ("work", "gated")]
        if setup.variant == "langgraph-graph":
            self.graph = hand_built(setup, model, tools, saver)
            return
        gate: Any = [HumanInTheLoopMiddleware({"gated": True})] if setup.gate else []
        schema = DeltaState if setup.variant == "langgraph-delta" else None
        self.graph = create_agent(
            model, tools, middleware=gate, state_schema=schema, checkpointer=saver
        )

    async def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        if self.setup.sync:
            return getattr(self.graph, method)(*args, **kwargs)
        return await getattr(self.graph, f"a{method}")(*args, **kwargs)

    async def invoke(self, value: Any, config: Any) -> Any:
        return await self.call("invoke", value, config, **self.options)

    async def start(self, key: str, history: list[str]) -> None:
        self.config: dict[str, Any] = {"configurable": {"thread_id": key}}
        if self.setup.threads:
            self.config["max_concurrency"] = self.setup.threads
        if history:
            kinds = (HumanMessage, AIMessage)
            messages = [kinds[i % 2](t) for i, t in enumerate(history[:-1])]
            script = self.setup.script
            script.load([], answer=history[-1])
            await self.invoke({"messages": messages}, self.config)

    async def turn(self, prompt: str) -> str:
        result = await self.invoke({"messages": [HumanMessage(prompt)]}, self.config)
        return str(result["messages"][-1].content)

    async def pause(self, prompt: str) -> None:
        result = await self.invoke({"messages": [HumanMessage(prompt)]}, self.config)
        assert result["__interrupt__"]
        self.paused = (await self.call("get_state", self.config)).config

    async def branch(self, key: str, approve: bool) -> None:
        fork = self.paused
        if not self.options:  # else the first decision is replayed in every branch
            fork = await self.call("update_state", fork, None, as_node="__copy__")
        await self.invoke(decision(approve), fork)

    async def handle(self) -> Any:
        # A branch has no name: it is the thread's newest checkpoint right now.
        saver = self.graph.checkpointer
        if self.setup.sync:
            return saver.get_tuple(self.config).config
        return (await saver.aget_tuple(self.config)).config

    async def read(self, handle: Any) -> tuple[int, str]:
        messages = (await self.call("get_state", handle)).values["messages"]
        return len(messages), str(messages[-1].content)

    async def close(self) -> None:
        if isinstance(self.conn, sqlite3.Connection):
            self.conn.close()
        elif self.conn is not None:
            await self.conn.close()
