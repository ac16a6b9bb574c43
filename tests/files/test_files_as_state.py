"""Whatever works on state works on a folder."""

import gc
import multiprocessing
import os
import shutil
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest
from scenes import batches, outcomes, results

from agentnb import (
    Agent,
    Approve,
    Context,
    End,
    Process,
    Reject,
    Result,
    RunError,
    Slot,
    Store,
    StoreError,
    Study,
    StudyChanged,
    Task,
    WriteConflict,
    pause_on,
    step,
    tool,
)
from agentnb.files import Folder
from agentnb.models import call
from agentnb.store import rows

FILES = {"notes.txt": "milk", "old/a": "a", "old/b": "b"}


def agent_that(*rounds, files=FILES, serial=False, **options):
    @tool(serial=serial)
    def put(path: str, text: str | None, ctx: Context) -> Result:
        return Result("done", writes={"files": ctx.state["files"].with_changes({path: text})})

    @tool(serial=serial)
    def append(path: str, text: str, ctx: Context, then_fail: bool = False) -> str:
        with (ctx.folder("files") / path).open("a") as file:
            file.write(text)
        if then_fail:
            raise OSError("too late")
        return (ctx.folder("files") / path).read_text()

    async def remove(path: str, ctx: Context) -> str:
        shutil.rmtree(ctx.folder("files") / path)
        return "removed"

    slots = {"files": Folder(files)}
    return Agent(batches(*rounds), [put, append, remove], slots=slots, **options)


def put(path, text):
    return call("put", path=path, text=text)


def texts(run):
    return {path: data.decode() for path, data in run.state["files"].items()}


def n_contents(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = ("contents", "uses", "parts")
        return [connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables]


def test_a_rejected_arm_keeps_its_files_also_after_a_restart(path):
    options = {"gate": pause_on("remove"), "store": path}
    rounds = put("notes.txt", "tea"), call("remove", path="old")
    id = agent_that(*rounds, **options).run("go").conversation.id
    paused = agent_that(*rounds, files={}, **options).conversation(id).last
    arms = paused.compare(yes=Approve(), no=Reject())
    assert texts(arms["yes"]) == {"notes.txt": "tea"}
    assert texts(arms["no"]) == FILES | {"notes.txt": "tea"}
    assert texts(arms["yes"].rewind(0)) == texts(arms["yes"].conversation.at(1)) == FILES


def test_a_saved_store_has_its_files_with_no_agent(tmp_path):
    agent = agent_that(put("new", "n"))
    agent.run("go")
    agent.store.save(tmp_path / "copy.db")
    files = Store(tmp_path / "copy.db").conversations[0].last.state["files"]
    gc.collect()
    assert (files["new"], files["old/a"]) == (b"n", b"a")


def test_writes_fold_by_path_and_the_later_of_two_wins():
    run = agent_that([put("x/a", "1"), put("x/b", "2"), call("append", path="c", text="3")]).run(
        "go"
    )
    assert texts(run) == FILES | {"x/a": "1", "x/b": "2", "c": "3"}
    with pytest.warns(WriteConflict, match=r"slot 'files'\['notes.txt'\]"):
        run = agent_that([call("append", path="notes.txt", text=text) for text in "12"]).run("go")
    assert texts(run)["notes.txt"] == "milk2"


@pytest.mark.parametrize("order", [1, -1])
def test_a_new_file_outlives_the_removal_of_its_folder_by_a_sibling(order):
    run = agent_that([put("old/new", "n"), put("old", None)][::order]).run("go")
    assert texts(run) == {"notes.txt": "milk", "old/new": "n"}


@pytest.mark.parametrize(("order", "winner"), [(1, "x"), (-1, "x/y/z")])
def test_a_file_and_a_folder_at_one_path_conflict(order, winner):
    with pytest.warns(WriteConflict):
        run = agent_that([put("x/y/z", "1"), put("x", "1")][::order]).run("go")
    assert texts(run) == FILES | {winner: "1"}


def test_with_serial_fold_each_call_sees_the_last_and_a_failed_one_writes_nothing():
    calls = [call("append", path="n", text=text, then_fail=text == "2") for text in "123"]
    run = agent_that(calls, serial="fold").run("go")
    assert (outcomes(run), results(run)[2].text) == (["ok", "error", "ok"], "13")
    assert texts(run)["n"] == "13"


def test_a_pipe_that_a_tool_leaves_fails_its_call():
    def leave(ctx: Context) -> None:
        (ctx.folder("files") / "new").touch()
        os.mkfifo(ctx.folder("files") / "queue")

    run = Agent(batches(call("leave")), [leave], slots={"files": Folder(FILES)}).run("go")
    assert ("'queue' is a named pipe" in results(run)[0].text, texts(run)) == (True, FILES)


def test_a_step_of_a_process_has_a_folder_too():
    @step(on="start")
    def save(text: str, ctx: Context) -> End:
        (ctx.folder("files") / "saved").write_text(text)
        return End("Saved.")

    assert texts(Process([save], slots={"files": Folder({})}).run("hi")) == {"saved": "hi"}


@pytest.mark.parametrize(
    ("write", "error"),
    [
        (lambda ctx: {"files": {"a": "b"}}, "holds a folder.*with_changes"),
        (lambda ctx: {"other": ctx.state["files"]}, "Only a slot that was made with Folder"),
        (lambda ctx: (ctx.folder("files") / "a").touch() or dict(ctx.state), "one or the other"),
    ],
)
def test_a_write_that_does_not_fit_a_folder_says_what_does(write, error):
    def bad(ctx: Context) -> Result:
        return Result("", writes=write(ctx))

    agent = Agent(batches(call("bad")), [bad], slots={"files": Folder({}), "other": Slot()})
    with pytest.raises(RunError, match=error):
        agent.run("go")


def test_a_key_that_a_tool_writes_to_a_file_is_masked():
    def leak(ctx: Context) -> None:
        (ctx.folder("files") / "log").write_text(ctx.env["api_key"])

    slots = {"files": Folder({})}
    agent = Agent(batches(call("leak")), [leak], slots=slots, env={"api_key": "hunter2hunter2"})
    assert texts(agent.run("go"))["log"].startswith("[redacted]")


def test_prune_frees_only_what_nothing_else_holds(path):
    agent = agent_that(put("copy", "milk"), put("new", "n"), store=path)
    other = agent.conversation(state={"files": {"old/a": "a"}})
    first, second = (agent.run("go").conversation for _ in range(2))
    first.prune()
    assert texts(Store(path).conversation(second.id).last) == FILES | {"copy": "milk", "new": "n"}
    held = Store(path).conversation(second.id).last.state["files"]
    second.prune()
    with pytest.raises(StoreError, match="pruned"):
        held["new"]
    assert texts(agent_that(store=path).conversation(other.id).send("go")) == {"old/a": "a"}
    other.prune()
    assert n_contents(path) == [0, 0, 0]
    assert texts(agent.run("go"))["old/b"] == "b"


def test_files_go_from_one_store_to_another_as_a_state(path):
    id = agent_that(put("new", "n"), store=path).run("go").conversation.id
    with Store(path) as store:
        paused = agent_that(put("more", "m"), gate=pause_on("put")).run("go")
        fork = paused.fork(state={"files": store.conversation(id).last.state["files"]})
    fork.conversation.store.save(path.with_name("copy.db"))
    assert texts(Store(path.with_name("copy.db")).conversations[-1].last) == FILES | {"new": "n"}


def test_a_replay_rebuilds_the_files():
    agent = agent_that(call("append", path="notes.txt", text="!"), put("old", None))
    imported = Store().import_messages(agent.run("go").conversation.to_messages())
    live = imported.replay(agent)
    assert (texts(live.last), texts(live.at(3))["old/a"]) == ({"notes.txt": "milk!"}, "a")


@pytest.mark.parametrize("on_workers", [False, True])
def test_a_study_has_a_folder_for_each_task(path, on_workers):
    def study(second):
        agent = agent_that(call("append", path="n", text="!"), gate=pause_on("append"), store=path)
        tasks = [
            Task("go", state={"files": Folder({"n": "1"})}),
            Task("go", state={"files": second}),
        ]
        arms = {"yes": Approve(), "no": Reject()}
        return Study(agent, tasks, arms, score=lambda run: len(run.state["files"]["n"]), repeats=2)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        samples = study({"n": "222"}).run(executor=pool if on_workers else None).frames.samples
    assert list(samples.score) == [2, 1, 2, 1, 4, 3, 4, 3]
    assert texts(Store(path).study("study").sample("1", 1)["yes"]) == {"n": "222!"}
    assert len(study({"n": "222"}).run(resume=True).frames.samples) == 8
    with pytest.raises(StudyChanged):
        study({"n": "333"}).run(resume=True)


@pytest.mark.parametrize("bad_path", ["../outside", "/outside", "notes.txt/under"])
def test_a_store_that_names_a_path_outside_is_damaged(path, monkeypatch, bad_path):
    def write_forged(database, id, encoded, write=rows.write_encoded):
        write(database, id, encoded.replace(b"?" * len(bad_path), bad_path.encode()))

    monkeypatch.setattr(rows, "write_encoded", write_forged)
    agent_that(put("?" * len(bad_path), ""), store=path).run("go")
    with pytest.raises(StoreError, match="damaged"):
        Store(path).conversations[0].last.state  # noqa: B018
