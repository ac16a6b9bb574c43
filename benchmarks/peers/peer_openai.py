"""The OpenAI Agents SDK."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from agents import (
    Agent,
    Model,
    ModelResponse,
    RunConfig,
    Runner,
    RunState,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from common import Script, Setup
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

set_tracing_disabled(True)
OPTIONS: dict[str, Any] = {
    "max_turns": 100,
    "run_config": RunConfig(tracing_disabled=True),
}


class Scripted(Model):
    def __init__(self, script: Script) -> None:
        self.script = script

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        items = kwargs["input"]
        reply = self.script.reply(len(items), items[-1].get("output"))
        output: list[Any]
        if isinstance(reply, str):
            part = ResponseOutputText(type="output_text", text=reply, annotations=[])
            message = ResponseOutputMessage(
                id=f"msg_{next(self.script.ids)}",
                type="message",
                role="assistant",
                status="completed",
                content=[part],
            )
            output = [message]
        else:
            output = [
                ResponseFunctionToolCall(
                    type="function_call", call_id=c, name=n, arguments=f'{{"i": {i}}}'
                )
                for c, n, i in reply
            ]
        return ModelResponse(output=output, usage=Usage(), response_id=None)

    def stream_response(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


def decide(state: RunState[Any], approve: bool) -> RunState[Any]:
    for item in state.get_interruptions():
        (state.approve if approve else state.reject)(item)
    return state


class Adapter:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.opened: list[SQLiteSession] = []
        if setup.threads:
            pool = ThreadPoolExecutor(setup.threads)
            asyncio.get_running_loop().set_default_executor(pool)
        self.agent = Agent(
            name="bench",
            model=Scripted(setup.script),
            tools=[
                function_tool(setup.tool("work")),
                function_tool(setup.tool("gated"), needs_approval=setup.gate),
            ],
        )

    def open(self, key: str) -> Any:
        if self.setup.store == "none":
            return None
        path = self.setup.db if self.setup.store == "sqlite" else ":memory:"
        self.opened.append(SQLiteSession(key, path))
        return self.opened[-1]

    async def start(self, key: str, history: list[str]) -> None:
        roles = ("user", "assistant")
        self.items = [{"role": roles[i % 2], "content": t} for i, t in enumerate(history)]
        self.store = self.open(key)
        if self.store:
            await self.store.add_items(self.items)

    async def run(self, prompt: str) -> Any:
        message = {"role": "user", "content": prompt}
        items: Any = prompt if self.store else [*self.items, message]
        return await Runner.run(self.agent, items, session=self.store, **OPTIONS)

    async def turn(self, prompt: str) -> str:
        return str((await self.run(prompt)).final_output)

    async def pause(self, prompt: str) -> None:
        self.paused = await self.run(prompt)
        assert self.paused.interruptions
        self.snapshot = self.paused.to_state().to_json()
        self.prefix = await self.store.get_items() if self.store else []

    async def branch(self, key: str, approve: bool) -> None:
        state = decide(await RunState.from_json(self.agent, self.snapshot), approve)
        store = self.open(key)
        if store:
            await store.add_items(self.prefix)
        result = await Runner.run(self.agent, state, session=store, **OPTIONS)
        self.newest = store or result

    async def handle(self) -> Any:
        return self.newest

    async def read(self, handle: Any) -> tuple[int, str]:
        items = await handle.get_items() if self.store else handle.to_input_list()
        return len(items), str(items[-1]["content"][0]["text"])

    async def close(self) -> None:
        for store in self.opened:
            store.close()
