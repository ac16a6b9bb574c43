"""The tools, agents and stores that several topics use."""

import json
import math
import operator
from pathlib import Path

from agentnb import Agent, Approve, Reject, Result, Slot, Store, Study, pause_on
from agentnb.models import Scripted, call
from features import logs


async def add(i: int) -> Result:
    return Result("added", {"total": 1})


async def append(i: int) -> Result:
    return Result("appended", {"items": [{"i": i}]})


def approve_all(call, ctx):
    return Approve()


def total(run):
    return run.state["total"]


def agent_of(tool=add, rounds=1, width=1, **options):
    """Return an agent whose every turn is so many rounds of so many calls."""

    def script(messages):
        done = 0 if messages[-1].role == "user" else messages[-1 - width].calls[0].args["i"] + 1
        return [call(tool.__name__, i=done)] * width if done < rounds else "Done."

    slots = {"total": Slot(0, operator.add), "items": Slot([], operator.add)}
    defaults = {"slots": slots, "store": "store.db", "max_rounds": rounds}
    return Agent(Scripted(script), [tool], **defaults | options)


def pausing_agent(**options):
    return agent_of(gate=pause_on(), **options)


def turns_in(n_messages):
    return max(1, n_messages // logs.MESSAGES_IN_A_TURN)


def continued(n_messages, agent):
    """Import a history of so many messages, and return the agent's next turn on it."""
    imported = agent.store.import_messages(logs.openai_chat(turns_in(n_messages)))
    return imported.fork(agent=agent).send("Go.")


def fan(n):
    """Return a comparison of n arms."""
    return pausing_agent().run("Go.").compare({str(i): Approve() for i in range(n)})


def reopened(store):
    """Return a copy of a store, of which nothing has been read yet."""
    store.save("cold.db")
    return Store("cold.db")


def store_of(n_conversations):
    """Return a cold store of conversations of 20 messages. Each names itself, as in "run 7."."""
    with Path("runs.jsonl").open("w") as file:
        for number in range(n_conversations):
            messages = [
                {"role": role, "content": f"Message {turn} of run {number}. " * 8}
                for turn in range(10)
                for role in ("user", "assistant")
            ]
            print(json.dumps({"reward": number % 2, "messages": messages}), file=file)
    with Store("cold.db") as store:
        store.import_file("runs.jsonl")
    return Store("cold.db")


def study_of(n_samples, arms=None, rounds=1):
    """Return a study of ten tasks, with enough repeats for so many samples."""
    arms = arms or {"yes": Approve(), "no": Reject()}
    repeats = math.ceil(n_samples / (10 * len(arms)))
    return Study(pausing_agent(rounds=rounds), ["Go."] * 10, arms, score=total, repeats=repeats)
