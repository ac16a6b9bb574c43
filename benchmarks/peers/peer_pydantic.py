"""Pydantic AI. The SQLite store comes from pydantic-ai-harness."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from common import Script, Setup
from pydantic_ai import Agent, Conversation, DeferredToolRequests, Tool, UsageLimits
from pydantic_ai.capabilities import UseThreadExecutor
from pydantic_ai.conversation_store import InMemoryConversationStore
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

UNLIMITED = UsageLimits(request_limit=None)


def scripted(script: Script) -> FunctionModel:
    async def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        last = getattr(messages[-1].parts[-1], "content", "")
        reply = script.reply(len(messages), last)
        # Without a usage, FunctionModel estimates one by scanning the whole history.
        usage = RequestUsage(input_tokens=1, output_tokens=1)
        if isinstance(reply, str):
            return ModelResponse([TextPart(reply)], usage=usage)
        calls = [ToolCallPart(n, {"i": i}, c) for c, n, i in reply]
        return ModelResponse(calls, usage=usage)

    return FunctionModel(respond)


class Adapter:
    def __init__(self, setup: Setup) -> None:
        self.conn: sqlite3.Connection | None = None
        self.store: Any = None
        if setup.store == "memory":
            self.store = InMemoryConversationStore()
        elif setup.store == "sqlite":
            from pydantic_ai_harness.conversation_store import SqliteConversationStore

            # One kept connection, in the journal mode the store picks for its own.
            self.conn = sqlite3.connect(setup.db, check_same_thread=False)
            self.conn.execute("PRAGMA journal_mode=WAL")
            self.store = SqliteConversationStore(connection=self.conn)
        pool = ThreadPoolExecutor(setup.threads) if setup.threads else None
        self.agent: Agent[Any, Any] = Agent(
            scripted(setup.script),
            name="bench",
            tools=[
                Tool(setup.tool("work")),
                Tool(setup.tool("gated"), requires_approval=setup.gate),
            ],
            output_type=[str, DeferredToolRequests] if setup.gate else str,
            capabilities=[UseThreadExecutor(pool)] if pool else [],
        )

    async def start(self, key: str, history: list[str]) -> None:
        messages: list[ModelMessage] = [
            ModelResponse([TextPart(t)]) if i % 2 else ModelRequest([UserPromptPart(t)])
            for i, t in enumerate(history)
        ]
        self.key = key
        self.conversation = Conversation(messages=messages, conversation_id=key)
        if self.store and history:
            await self.store.save(self.conversation)

    async def run(self, prompt: str) -> Any:
        stored = await self.store.load(self.key) if self.store else None
        result = await self.agent.run(
            prompt, conversation=stored or self.conversation, usage_limits=UNLIMITED
        )
        if self.store:
            await self.store.save(result)
        return result

    async def turn(self, prompt: str) -> str:
        return str((await self.run(prompt)).output)

    async def pause(self, prompt: str) -> None:
        self.paused = await self.run(prompt)
        assert isinstance(self.paused.output, DeferredToolRequests)

    async def resume(self, conversation: Conversation, approve: bool) -> Any:
        requests = self.paused.output
        votes = {call.tool_call_id: approve for call in requests.approvals}
        answers = requests.build_results(approvals=votes)
        return await self.agent.run(conversation=conversation, deferred_tool_results=answers)

    async def branch(self, key: str, approve: bool) -> None:
        if self.store:
            fork = await self.store.fork(self.key, new_conversation_id=key)
            await self.store.save(await self.resume(fork, approve))
            self.newest: Any = key
        else:
            result = await self.resume(self.paused.conversation, approve)
            self.newest = result.conversation

    async def handle(self) -> Any:
        return self.newest

    async def read(self, handle: Any) -> tuple[int, str]:
        messages = (await self.store.load(handle) if self.store else handle).messages
        return len(messages), str(messages[-1].parts[-1].content)

    async def close(self) -> None:
        if self.conn:
            self.conn.close()
