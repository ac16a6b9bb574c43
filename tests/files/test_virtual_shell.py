"""`shell(sandbox="virtual")`."""

import asyncio
import socket
import sys
import threading

import pytest
from folders import make_files, on_disk
from scenes import PATIENCE, batches, outcomes, results

from agentnb import Agent
from agentnb.files import Folder, shell
from agentnb.files.commands import FOLDER_PATH, Limits
from agentnb.files.virtual import disk, sandbox
from agentnb.files.virtual.interpreter import Interpreter
from agentnb.models import call
from agentnb.state.files.content import Content
from agentnb.state.files.tree import snapshot_of

FILES = {"a.txt": "a\n", "b.txt": "b\n", "src/main.py": "pass\n"}


def run_in(files, *commands, **options):
    model = batches([call("shell", command=command) for command in commands])
    return Agent(model, [shell("virtual", **options)], slots={"files": Folder(files)}).run("go")


def said(command, files=FILES, **options):
    return results(run_in(files, command, **options))[0].text


def test_output_and_errors_come_in_order_with_the_exit_code():
    run = run_in(FILES, "pwd; echo two >&2; echo three | tee c; exit 3")
    assert results(run)[0].text == f"{FOLDER_PATH}\ntwo\nthree\n[Exit code 3.]"
    assert (outcomes(run), run.state["files"]["c"]) == (["ok"], b"three\n")
    assert said("echo a; if then").endswith("[Exit code 2.]")


def test_every_kind_of_entry_is_kept(tmp_path):
    source = make_files(tmp_path / "source", {"old/bin": bytes(range(256)), "old/run": "echo ran"})
    (source / "old/run").chmod(0o755)
    (source / "old/empty").mkdir()
    (source / "old/link").symlink_to("../nowhere")
    run = run_in(source, "old/run && mv old /tmp/kept && mv /tmp/kept new")
    (source / "old").rename(source / "new")
    assert results(run)[0].text == "ran\n"
    assert on_disk(run.state["files"].export(tmp_path / "out")) == on_disk(source)


def test_a_link_is_not_taken_for_what_it_points_to():
    run = run_in(FILES, "ln -s src folder; ln -s nowhere dangling", "rm folder dangling")
    assert run.state["files"] == Folder(FILES).init


@pytest.mark.parametrize("command", ["mv main.py src", "mv a.txt a.txt", "mkdir -p dangling/new"])
def test_what_real_bash_refuses_changes_nothing(command):
    links = "ln -s src/main.py main.py; ln -s nowhere dangling"
    refused = results(run_in(FILES, links, command))[1]
    assert refused.text.endswith("[Exit code 1.]")
    assert not refused.writes


def test_it_sees_nothing_of_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("OF_THE_HOST", "private")
    source = make_files(tmp_path, {"outside": "private", "source/a": ""}) / "source"
    (source / "link").symlink_to(tmp_path / "outside")
    before = on_disk(tmp_path)
    command = f"env; cat link {tmp_path}/outside ../outside; echo x > link; echo x > ../new"
    assert "private" not in said(command, source)
    assert on_disk(tmp_path) == before


def test_it_has_no_network():
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "Exit code" in said(f"curl -m 2 http://127.0.0.1:{server.getsockname()[1]}/")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "command",
    [
        "echo x > /tmp/left; export LEFT=1; cd src",
        "echo x > /left; echo x > /bin/left",
        "chmod 600 a.txt; chmod 700 src .; touch b.txt src",
        "rm -r src; echo x > src; ln -f a.txt b.txt",
        f"rm -rf {FOLDER_PATH}",
        f"rm -rf /tmp; ln -s {FOLDER_PATH} /tmp",
        "rm -rf /*",
        "exec 3</dev/zero >/dev/null; set -e; umask 077; ls() { :; }; trap 'echo left' EXIT",
    ],
)
def test_a_command_leaves_no_trace_for_another_branch(command):
    look = "echo x >> a.txt; cat b.txt /bin/left /left; ls -ld . b.txt src; ls -l src /tmp; env"
    look += "; history; umask; head -c 1 <&3"
    disk.spares.reset()
    fresh = said(look)
    assert "2020-01-01" in fresh
    assert outcomes(run_in(FILES, command)) == ["ok"]
    assert said(look) == fresh


@pytest.mark.parametrize(
    "command",
    [
        "cp -p a.txt /tmp/time; echo b > a.txt; touch -r /tmp/time a.txt",
        "cat b.txt 2>/dev/null >a.txt",
        "echo `cp b.txt a.txt`",
        "cat <<END\n${x:-$(cp b.txt a.txt)}\nEND",
        "ls && cp b.txt a.txt",
    ],
)
def test_no_change_goes_unnoticed(command):
    assert run_in(FILES, command).state["files"]["a.txt"] == b"b\n"


def test_a_command_that_changes_nothing_writes_nothing():
    assert not results(run_in(FILES, "touch a.txt; cp a.txt c; rm c"))[0].writes


def test_a_later_call_loads_only_what_differs(monkeypatch):
    snapshot = snapshot_of(Folder(FILES).init)
    limits = Limits(None, 100)
    asyncio.run(sandbox.run("echo x > a.txt", snapshot, limits))
    loaded = []
    read = Content.read
    monkeypatch.setattr(Content, "read", lambda self: loaded.append(read(self)) or loaded[-1])
    assert asyncio.run(sandbox.run("cat a.txt b.txt", snapshot, limits)).output == "a\nb\n"
    assert loaded == [b"a\n"]


def test_bashkits_own_limits_are_raised():
    files = {f"many/{number}": "" for number in range(10_001)} | {"big": "x" * 11_000_000}
    command = "n=0; for f in many/*; do n=$((n+1)); done; echo $n; cp big copy; wc -c < copy"
    assert said(command, files).split() == ["10001", "11000000"]


def test_a_huge_output_keeps_its_real_end():
    text = said("cat big; echo end", {"big": "x" * 2_000_000}, max_output=20)
    assert text == "x" * 10 + "\n[Output cut: 1,999,984 bytes are left out here.]\nxxxxxxend\n"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("f() { f; }; f", "function depth"),
        ("mkfifo pipe", "'pipe' is a named pipe"),
        ("mv -vn b.txt src/main.py", "has no `mv -vn`"),
    ],
)
def test_a_call_that_fails_says_why_and_writes_nothing(command, reason):
    run = run_in(FILES, f"rm a.txt; {command}", "cat a.txt")
    assert outcomes(run) == ["error", "ok"]
    assert reason in results(run)[0].text
    assert results(run)[1].text == "a\n"


@pytest.mark.parametrize("name", ["new\nline", "caf\udce9"])
def test_a_name_that_it_cannot_hold_is_refused(name):
    assert f"cannot hold {name!r}" in said("ls", {name: ""})


def test_a_busy_loop_times_out_and_writes_nothing():
    run = run_in(FILES, "rm a.txt; while :; do :; done", timeout=0.1)
    assert (outcomes(run), "a.txt" in run.state["files"]) == (["timeout"], True)


def test_cancelling_ends_a_busy_loop(monkeypatch):
    started = threading.Event()
    ended = threading.Event()
    execute = Interpreter.execute

    def watched(*arguments):
        started.set()
        try:
            return execute(*arguments)
        finally:
            ended.set()

    async def start_and_cancel():
        endless = "while :; do for i in {1..1000}; do :; done; done"
        snapshot = snapshot_of(Folder(FILES).init)
        task = asyncio.create_task(sandbox.run(endless, snapshot, Limits(None, 100)))
        assert await asyncio.to_thread(started.wait, PATIENCE)
        task.cancel()

    monkeypatch.setattr(Interpreter, "execute", watched)
    asyncio.run(start_and_cancel())
    assert ended.wait(PATIENCE)


def test_without_bashkit_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "bashkit", None)
    with pytest.raises(ImportError, match=r"\[virtual-shell\]"):
        shell("virtual")
