"""After a quick batch, the event loop waits a moment for a lone plain call, and no longer."""

import asyncio
import threading

import pytest

from agentnb import Agent, Backoff, TransientError, tool
from agentnb.engine import mapping
from agentnb.models import Scripted, call


@pytest.fixture(autouse=True)
def every_batch_counts_as_quick(monkeypatch):
    monkeypatch.setattr(mapping, "QUICK_SECONDS", 1e9)


def quick():
    return "quick"


def agent_with(second):
    return Agent(Scripted([call("quick"), call("second"), "Done."]), [quick, second])


def results_of(run):
    return [message.text for message in run.messages if message.role == "tool"]


def test_a_slow_call_leaves_the_event_loop_free():
    started = threading.Event()
    released = threading.Event()

    def second():
        started.set()
        return released.wait(60)

    async def main():
        turn = asyncio.ensure_future(agent_with(second).arun("Go."))
        await asyncio.to_thread(started.wait)
        released.set()
        return await turn

    assert results_of(asyncio.run(main())) == ["quick", "true"]


def test_a_plain_function_may_still_return_an_awaitable():
    def second():
        return asyncio.sleep(0, "awaited")

    assert results_of(agent_with(second).run("Go.")) == ["quick", "awaited"]


def test_a_quick_failure_is_still_retried():
    failures = [TransientError("Busy.")]

    @tool(retry=Backoff(1, 0))
    def second():
        if failures:
            raise failures.pop()
        return "mended"

    assert results_of(agent_with(second).run("Go.")) == ["quick", "mended"]


def test_an_endless_turn_of_quick_calls_can_be_cancelled():
    agent = Agent(Scripted(lambda messages: call("quick")), [quick], max_rounds=10**9)
    conversation = agent.conversation()

    async def main():
        turn = asyncio.ensure_future(conversation.asend("Go."))
        for _ in range(20):
            await asyncio.sleep(0)
        turn.cancel()
        await asyncio.wait([turn])

    asyncio.run(main())
    assert conversation.last.status == "cancelled"
