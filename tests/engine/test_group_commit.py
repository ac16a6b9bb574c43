"""Turns that commit together share a transaction, and lose none of the safety of a commit."""

import asyncio
import random

import pytest

from agentnb import Agent, Store, StoreError, events
from agentnb.api.internals import branch_of
from agentnb.models import Scripted, call
from agentnb.store import rows
from agentnb.store.database import Database


def agent_of(tool, path):
    return Agent(Scripted([call("work")] * 3 + ["Done."]), [tool], store=path)


async def work():
    return "ok"


async def run_all(agent, count):
    turns = [agent.conversation(str(number)).asend(str(number)) for number in range(count)]
    return await asyncio.gather(*turns, return_exceptions=True)


def test_ten_times_the_turns_take_no_more_transactions(tmp_path, monkeypatch):
    statements = []
    run = Database._run
    monkeypatch.setattr(
        Database, "_run", lambda self, sql, *rest: statements.append(sql) or run(self, sql, *rest)
    )
    counts = []
    for count in 10, 100:
        agent = agent_of(work, tmp_path / f"{count}.db")
        statements.clear()
        asyncio.run(run_all(agent, count))
        counts.append(statements.count("COMMIT"))
    assert 0 < counts[0] == counts[1]


def test_no_call_runs_before_its_approval_is_committed(tmp_path):
    seen = []

    async def work(id: str):
        database = agent.store._log.database
        [(n_commits,)] = database.query("SELECT commits FROM conversations WHERE id = ?", [id])
        seen.append((n_commits, database._in_transaction))

    def script(messages):
        return call("work", id=messages[0].text) if len(messages) == 1 else "Done."

    agent = Agent(Scripted(script), [work], store=tmp_path / "store.db")
    asyncio.run(run_all(agent, 5))
    assert seen == [(2, False)] * 5  # the turn's start, and its approval


def test_one_turn_whose_commit_fails_leaves_the_others_whole(tmp_path, monkeypatch):
    agent = agent_of(work, tmp_path / "store.db")
    write = rows.write

    def refuse_the_third(database, id, entries):
        key, number = rows.split_id(id)
        if key == 3 and number > 0:
            raise StoreError("No room.")
        write(database, id, entries)

    with monkeypatch.context() as patch:
        patch.setattr(rows, "write", refuse_the_third)
        ends = asyncio.run(run_all(agent, 5))
    assert [isinstance(end, StoreError) for end in ends] == [False, False, True, False, False]
    agent.store.close()
    with Store(tmp_path / "store.db") as store:
        assert [len(each.messages) for each in store.conversations] == [8, 8, 1, 8, 8]


@pytest.mark.parametrize("seed", range(20))
def test_the_file_agrees_with_memory_wherever_turns_are_cancelled(tmp_path, seed):
    draws = random.Random(seed)
    agent = agent_of(work, tmp_path / "store.db")
    conversations = [agent.conversation(str(number)) for number in range(6)]

    async def main():
        tasks = [asyncio.ensure_future(each.asend("Go.")) for each in conversations]
        for task in draws.sample(tasks, 4):
            for _ in range(draws.randint(1, 4)):
                await asyncio.sleep(0)
            task.cancel()
        await asyncio.wait(tasks)

    asyncio.run(main())
    in_memory = [(each.last.status, list(each.messages)) for each in conversations]
    assert sum(status == "completed" for status, _ in in_memory) >= 2
    assert {status for status, _ in in_memory} == {"completed", "cancelled"}
    agent.store.close()
    with Store(tmp_path / "store.db") as store:
        assert [
            (each.last.status, list(each.messages)) for each in store.conversations
        ] == in_memory


def test_a_barrier_is_announced_though_its_turn_is_cancelled_while_it_waits_to_commit(tmp_path):
    seen = []
    tasks = {}

    def cancel_after_the_call(event):
        seen.append(type(event))
        if type(event) is events.ToolFinished:
            asyncio.get_running_loop().call_soon(cancel_once_folded)

    def cancel_once_folded():
        if branch_of(watched).writers[0].node.batch is None:
            tasks["watched"].cancel()
        else:
            asyncio.get_running_loop().call_soon(cancel_once_folded)

    async def never_answer(messages):
        await asyncio.Event().wait()

    model = Scripted([call("work"), "Done."])
    agent = Agent(model, [work], store=tmp_path / "store.db", on_event=cancel_after_the_call)
    watched = agent.conversation()
    other = Agent(Scripted(never_answer), store=agent.store)

    async def main():
        tasks["other"] = asyncio.ensure_future(other.arun("Go."))
        tasks["watched"] = asyncio.ensure_future(watched.asend("Go."))
        await asyncio.wait([tasks["watched"]])

    asyncio.run(main())
    assert seen[-3:] == [events.ToolFinished, events.BarrierPassed, events.TurnEnded]
    assert watched.last.status == "cancelled"
