"""Folders, the file tools and the shells, on folders of n files of 1 kB.

`benchmarks/files.py` has the comparisons with `cp` and git, on a real tree.
"""

from pathlib import Path

from agentnb import Agent, Approve, pause_on
from agentnb.files import Folder, file_tools, shell
from agentnb.models import Scripted, call
from features.cases import FRAMES, VERBS, WIDGET, case
from features.first_paint import show_explorer

FIRST = "0/0.txt"


def files_of(n):
    """Return files by their paths, 50 to a folder."""
    return {f"{i // 50}/{i}.txt": f"File {i}.\n" + "a line\n" * 140 for i in range(n)}


def agent_with(files, tools, calls, **options):
    """Return an agent that makes each call in a round of its own."""
    model = Scripted([*calls, "Done."])
    slots = {"files": Folder(files)}
    return Agent(model, tools, slots=slots, store="store.db", max_rounds=len(calls), **options)


def outcomes(run):
    return [message.outcome for message in run.messages if message.role == "tool"]


def rewriting(n):
    """Return an agent that rewrites each of n files, in one batch."""
    files = files_of(n)
    return agent_with(files, file_tools(), [[call("write_file", path=p, text="x") for p in files]])


@case("Folder of n files, read, stored and exported", 500)
def folder(n, bench):
    for path, text in files_of(n).items():
        Path("source", path).parent.mkdir(parents=True, exist_ok=True)
        Path("source", path).write_text(text)
    with bench.timed():
        run = agent_with("source", file_tools(), [call("list_files")]).run("Go.")
        run.state["files"].export("copy")
    assert len(list(Path("copy").rglob("*.txt"))) == n


@case("100 calls of the file tools among n files", 500, VERBS)
def tools(n, bench):
    each_tool = [
        call("list_files", path="0"),
        call("write_file", path=FIRST, text="milk"),
        call("edit_file", path=FIRST, old="milk", new="tea"),
        call("read_file", path=FIRST),
    ]
    agent = agent_with(files_of(n), file_tools(), each_tool * 25)
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert outcomes(run) == ["ok"] * 100
    assert run.state["files"][FIRST] == b"tea"


@case("Batch of n write_file calls", 100, VERBS)
def writes(n, bench):
    agent = rewriting(n)
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert list(run.state["files"].values()) == [b"x"] * n


@case("frames.writes of n changed files", 100, FRAMES)
def written(n, bench):
    run = rewriting(n).run("Go.")
    with bench.timed():
        found = run.frames.writes
    assert len(found) == n


@case("View of n changed files", 100, WIDGET)
def view(n, bench):
    run = rewriting(n).run("Go.")
    with bench.timed():
        shown = show_explorer(run)
    assert FIRST in shown


@case("Diff of n changed files", 500)
def diff(n, bench):
    files = files_of(n)
    before = agent_with(files, file_tools(), [call("list_files")]).run("Go.").state["files"]
    after = before.with_changes({path: text + "more\n" for path, text in files.items()})
    with bench.timed():
        text = before.diff(after)
    assert text.count("+more\n") == n


@case("compare, n arms that each write one of 500 files", 100, VERBS)
def arms(n, bench):
    write = call("write_file", path=FIRST, text="x")
    paused = agent_with(files_of(500), file_tools(), [write], gate=pause_on()).run("Go.")
    edits = {str(i): Approve(args={"path": FIRST, "text": str(i)}) for i in range(n)}
    with bench.timed():
        ends = bench.do(paused, "compare", edits)
    assert [run.state["files"][FIRST].decode() for run in ends.values()] == list(edits)


@case("10 commands among n files, virtual shell", 500, VERBS, sandbox="virtual")
@case("10 commands among n files, bubblewrap", 500, VERBS, sandbox="bubblewrap")
def commands(n, bench, sandbox):
    append = call("shell", command=f"echo more >> {FIRST}")
    agent = agent_with(files_of(n), [shell(sandbox=sandbox)], [append] * 10)
    with bench.timed():
        run = bench.do(agent, "run", "Go.")
    assert run.state["files"][FIRST].endswith(b"more\n" * 10)
