"""The tools of an MCP server, in a process beside this one. Starting it is not timed."""

import sys
from pathlib import Path

from agentnb import Agent
from agentnb.models import Scripted, call
from features.cases import VERBS, case


def server_of(n_tools):
    from agentnb.mcp import MCP  # slow to import, and only these cases need it

    return MCP(sys.executable, str(Path(__file__).with_name("mcp_server.py")), str(n_tools))


def results(run):
    return [int(message.text) for message in run.messages if message.role == "tool"]


@case("Batch of n MCP calls", 100, VERBS, as_rounds=False)
@case("Turn of n rounds, MCP tools", 100, VERBS, as_rounds=True)
def calls(n, bench, as_rounds):
    calls = [call("double_0", i=i) for i in range(n)]
    model = Scripted([*calls, "Done."] if as_rounds else [calls, "Done."])
    with server_of(1) as server:
        agent = Agent(model, server.tools, store="store.db", max_rounds=n)
        with bench.timed():
            run = bench.do(agent, "run", "Go.")
    assert results(run) == [2 * i for i in range(n)]


@case("First turn of an agent with n MCP tools", 50, VERBS)
def many_tools(n, bench):
    model = Scripted([call(f"double_{n - 1}", i=21), "Done."])
    with server_of(n) as server, bench.timed():
        run = bench.do(Agent(model, server.tools, store="store.db"), "run", "Go.")
    assert results(run) == [42]
