"""agentnb with default settings, through its public API."""

from collections.abc import Sequence
from typing import Any

from common import Setup

from agentnb import Agent, Approve, Reject, Store, pause_on
from agentnb.models import Scripted, call


class Adapter:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.store = Store(setup.db if setup.store == "sqlite" else None)
        self.agent = Agent(
            Scripted(self.answer),
            tools=[setup.tool("work"), setup.tool("gated")],
            gate=pause_on("gated") if setup.gate else None,
            store=self.store,
        )

    def answer(self, messages: Sequence[Any]) -> Any:
        reply = self.setup.script.reply(len(messages), messages[-1].text)
        if isinstance(reply, str):
            return reply
        return [call(name, i=i) for _, name, i in reply]

    async def start(self, key: str, history: list[str]) -> None:
        roles = ("user", "assistant")
        items = [{"role": roles[i % 2], "content": t} for i, t in enumerate(history)]
        self.id = self.store.import_messages(items).id if items else key

    async def turn(self, prompt: str) -> str:
        return str((await self.agent.conversation(self.id).asend(prompt)).text)

    async def pause(self, prompt: str) -> None:
        self.paused = await self.agent.conversation(self.id).asend(prompt)
        assert self.paused.status == "paused"

    async def branch(self, key: str, approve: bool) -> None:
        decision = Approve() if approve else Reject()
        self.newest = await self.paused.fork(key).aresume(decision)

    async def handle(self) -> Any:
        return self.newest

    async def read(self, handle: Any) -> tuple[int, str]:
        messages = self.store.conversation(handle.conversation.id).messages
        return len(messages), messages[-1].text

    async def close(self) -> None:
        self.store.close()
