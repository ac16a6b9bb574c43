"""The seam between the loop and whatever gives it batches."""

import asyncio
import operator

from scenes import python

from agentnb import Agent, Approve, Result, Slot, pause_on
from agentnb.api.internals import branch_of, config_of, log_of
from agentnb.engine.config import Config
from agentnb.engine.scheduler import Finish, Scheduler
from agentnb.engine.turns import TurnRunner
from agentnb.models import Scripted
from agentnb.store.calls import StoredCall
from agentnb.store.entries import ModelReply


class CountToThree(Scheduler):
    def open(self, message):
        self.turn.open(message)

    async def next_batch(self):
        rounds = self.turn.node.rounds
        if rounds == 3:
            return Finish(text="Counted.")
        self.turn.writer.add(ModelReply("", (StoredCall("add", {"n": rounds + 1}),)))
        return None


class Counting(Config):
    def scheduler(self, turn):
        return CountToThree(turn)

    def check_input(self, message):
        pass


def add(n: int):
    return Result("Added.", writes={"total": n})


def test_a_scheduler_of_two_methods_gets_gates_pauses_and_the_fold_from_the_loop():
    agent = Agent(Scripted([]), [add], slots={"total": Slot(0, operator.add)}, gate=pause_on())
    arguments = config_of(agent).arguments()
    del arguments["model"]
    conversation = agent.conversation()
    turns = TurnRunner(Counting(**arguments), log_of(agent.store), branch_of(conversation))

    async def approve_all():
        end = await turns.send("Count.")
        while end.node.is_paused:
            end = await turns.resume(end.node, Approve())

    asyncio.run(approve_all())
    assert len(conversation.pauses) == 3
    assert (conversation.last.text, conversation.last.state) == ("Counted.", {"total": 6})


def test_importing_loads_neither_the_loop_nor_the_event_classes():
    code = """
        import sys, agentnb
        later = {"agentnb.engine.loop", "agentnb.engine.scheduler", "agentnb.records.events"}
        later |= {"agentnb.state.files", "asyncio"}
        print(later & set(sys.modules))
        agentnb.Agent(agentnb.models.Scripted(["Hello."])).run("Hi.")
        print(later - set(sys.modules))
    """
    assert python(code).communicate()[0] == "set()\nset()\n"
