"""Long turns, wide batches, state and sub-agents."""

from agentnb import Agent, Approve, Context, EnvError, Result, Retry, Slot, filters
from agentnb.models import Scripted, call
from features.cases import VERBS, case
from features.scenes import add, agent_of, append, approve_all, pausing_agent, total


def plain(i: int) -> Result:
    return Result("added", {"total": 1})


async def dump(i: int) -> Result:
    return Result(f"{i:10}" * 100_000, {"total": 1})


async def flaky(i: int, ctx: Context) -> Result:
    if ctx.attempt == 1:
        raise EnvError("Down.")
    return await add(i)


async def pay(i: int, ctx: Context) -> Result:
    world = ctx.draft("world")
    world[f"order {i}"]["paid"] += 1
    return Result("paid", {"world": world})


@case("n results of 1 MB", 10, VERBS, tool=dump, width=1)
@case(
    "Turn of n rounds, gated, with filters",
    200,
    VERBS,
    gate=approve_all,
    filters=[filters.log(), filters.window(20)],
)
@case("Turn of n rounds, plain tools", 200, VERBS, tool=plain)
@case("Turn of n rounds, async tools", 200, VERBS)
def long_turn(n, bench, width=4, **options):
    agent = agent_of(rounds=n, width=width, **options)
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert total(run) == n * width


@case("List slot appended to for n rounds", 500, VERBS)
def growing_list(n, bench):
    agent = agent_of(append, rounds=n)
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert len(run.state["items"]) == n


@case("Batch of n plain tools", 1000, VERBS, tool=plain)
@case("Batch of n async tools", 1000, VERBS, tool=add)
def wide_batch(n, bench, tool):
    agent = agent_of(tool, width=n)
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert total(run) == n


@case("Batch of n that fails, then Retry()", 100, VERBS)
def retry(n, bench):
    agent = agent_of(flaky, width=n, on_env_error="pause")
    with bench.timed():
        failed = bench.do(agent, "run", "Go.")
        run = bench.do(failed, "resume", Retry())
    assert total(run) == n


@case("n turns of one conversation", 200, VERBS)
def many_turns(n, bench):
    conversation = agent_of().conversation()
    with bench.timed():
        for _ in range(n):
            bench.do(conversation, "send", "Go.")
    assert len(conversation.runs) == n


@case("n pauses of one turn, each resumed", 200, VERBS)
def many_pauses(n, bench):
    run = pausing_agent(rounds=n).run("Go.")
    with bench.timed():
        for _ in range(n):
            run = bench.do(run, "resume", Approve())
    assert total(run) == n


@case("100 draft edits of a world of n records", 1000, VERBS)
def drafts(n, bench):
    world = {f"order {i}": {"paid": 0, "note": "x" * 200} for i in range(max(n, 100))}
    agent = agent_of(pay, 100, slots={"world": Slot(world)})
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert sum(order["paid"] for order in run.state["world"].values()) == 100


@case("Batch of n sub-agents", 25, VERBS)
def sub_agents(n, bench):
    model = Scripted([[call("helper", task="Go.")] * n, "Done."])
    agent = Agent(model, [agent_of(rounds=3).as_tool("helper", "")], store="store.db")
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert [message.text for message in run.messages if message.role == "tool"] == ["Done."] * n
