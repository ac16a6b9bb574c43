"""What the sandbox lets a command do, tried on files and servers that the tests make."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
from folders import make_files, on_disk
from scenes import outcomes
from shells import outputs, shell_agent

from agentnb import RunError
from agentnb.files import shell
from agentnb.files.bubblewrap import python_paths, sandbox, view

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


def printed(*commands, files=None, **options):
    return outputs(shell_agent(shell(**options), *commands, files=files).run("Go."))


def test_the_hosts_files_are_not_there(tmp_path):
    make_files(tmp_path, {"private": "secret"})
    texts = printed(f"cat {tmp_path}/private", f"ln -s {tmp_path}/private l; cat l")
    assert all("No such file" in text for text in texts)


def test_the_source_folder_is_never_written(tmp_path):
    before = on_disk(make_files(tmp_path, {"a": "1", "d/b": "2"}))
    assert printed("echo more >> a; rm -r d; ls", files=tmp_path) == ["a\n"]
    assert on_disk(tmp_path) == before


def test_a_named_path_can_be_read_and_not_written(tmp_path):
    make_files(tmp_path, {"data/x": "shown", "beside": "secret"})
    data = tmp_path / "data"
    read, write, listed = printed(
        f"cat {data}/x", f"echo > {data}/x", f"ls {tmp_path}", read_only=data
    )
    assert read == "shown"
    assert "Read-only file system" in write
    assert listed == "data\n"


@pytest.mark.parametrize(
    "rename",
    [
        "git mv src lib",
        "python -c \"import os; os.rename('src', 'lib')\"",
        "seq 50000; git mv src lib; seq 50000",  # any error is in the part that is cut
    ],
)
def test_a_folder_can_be_renamed_and_the_command_counts_once(rename):
    commands = ["git init -q && git add -A", f"echo ran >> log; {rename}"]
    run = shell_agent(shell(), *commands, files={"src/a": "1"}).run("Go.")
    files = {path: data for path, data in run.state["files"].items() if ".git/" not in path}
    assert files == {"lib/a": b"1", "log": b"ran\n"}


def test_a_rename_that_really_crosses_disks_still_fails():
    [text] = printed("python -c \"import os; os.rename('a', '/tmp/a')\"", files={"a": "1"})
    assert "Invalid cross-device link" in text


def test_there_is_no_network():
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "Connection refused" in printed(command)[0]
        assert outputs(shell_agent(shell(None), command).run("Go.")) == ["[No output.]"]


def test_the_kernels_variables_are_not_passed_on(monkeypatch):
    monkeypatch.setenv("KERNELS_OWN", "value")
    [text] = printed("env; cat /proc/1/environ")
    assert "HOME=/tmp" in text
    assert "KERNELS_OWN" not in text


def test_a_command_has_no_privileges_and_a_fixed_place():
    status, who = printed("cat /proc/self/status", "whoami; uname -n; pwd")
    for line in ("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
        assert line in status
    assert who == "agent\nsandbox\n/folder\n"


def test_only_the_folder_and_temporary_places_are_mounted_for_writing():
    mounts = [
        line.split() for line in printed("cat /proc/mounts", max_output=10**6)[0].splitlines()
    ]
    writable = {mount[1] for mount in mounts if mount[3].startswith("rw")}
    assert {path for path in writable if not path.startswith("/dev/")} == {"/folder", "/tmp"}


def test_little_of_etc_is_shown():
    allowed = {"alternatives", "ld.so.cache", "passwd", "group", "hosts", "gitconfig"}
    assert set(printed("ls -A /etc")[0].split()) <= allowed


def test_tmp_is_private_thrown_away_and_limited(monkeypatch):
    monkeypatch.setattr(view, "TMP_BYTES", 2**20)
    full, later = printed("head -c 2M /dev/zero > /tmp/x", "cat /tmp/x")
    assert "No space left" in full
    assert "No such file" in later


def test_pytest_runs_in_the_kernels_python_and_leaves_nothing_behind():
    files = {"mod.py": "X = 1", "test_it.py": "import mod\ndef test_x(): assert mod.X == 1"}
    tests = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q"
    prefix, report, left = printed(
        "python -c 'import sys; print(sys.prefix)'", tests, "ls -A", files=files
    )
    assert prefix == f"{sys.prefix}\n"
    assert "1 passed" in report
    assert left == "mod.py\ntest_it.py\n"


def test_git_commits_are_the_same_on_every_run_and_status_writes_nothing():
    commands = "git init -q; git add -A; git commit -qm One", "git status --short; git log"
    runs = [shell_agent(shell(), *commands, files={"a": "1"}).run("Go.") for _ in range(2)]
    assert "Jan 1 00:00:02 2020" in outputs(runs[0])[1]
    assert outputs(runs[0]) == outputs(runs[1])
    before, after = printed(
        commands[0] + "; cksum .git/index", "git status >&-; cksum .git/index", files={"a": "1"}
    )
    assert after.endswith(before)


@pytest.fixture
def editable(tmp_path, monkeypatch):
    """A project that is installed as editable, with a private file beside its package."""
    project = make_files(tmp_path / "project", {"kit/__init__.py": "installed", ".env": "secret"})
    site = make_files(tmp_path / "site", {"kit.pth": f"# a comment\n{project}\n"})
    view._program_mounts()  # it is remembered, so it must be found from the real site folders
    monkeypatch.setattr(python_paths, "_site_folders", lambda: [site])
    monkeypatch.setattr(view, "_editable_packages", python_paths.editable_packages)

    return project


def test_an_editable_install_shows_its_package_and_not_its_project(editable):
    assert printed(f"ls -A {editable}; cat {editable}/kit/*") == ["kit\ninstalled"]


def test_the_folders_own_copy_of_an_editable_package_is_the_one_imported(editable):
    assert printed(f"cat {editable}/kit/*", files={"src/kit/__init__.py": "edited"}) == ["edited"]


def fake_bubblewrap(folder, monkeypatch, script):
    make_files(folder, {"bwrap": f"#!/bin/sh\n{script}\n"})
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(sandbox, "_overlay_works_in", {})


def test_with_no_overlay_a_copy_is_used(tmp_path, monkeypatch):
    script = f'case "$*" in *--overlay*) exit 1;; esac; exec {shutil.which("bwrap")} "$@"'
    fake_bubblewrap(tmp_path, monkeypatch, script)
    run = shell_agent(shell(), "mv a b", files={"a": "1"}).run("Go.")
    assert outcomes(run) == ["ok"]
    assert list(run.state["files"]) == ["b"]


def test_a_sandbox_that_cannot_be_made_fails_the_turn_and_names_the_others(tmp_path, monkeypatch):
    fake_bubblewrap(tmp_path, monkeypatch, "echo 'No permissions' >&2; exit 1")
    with pytest.raises(RunError, match=r'No permissions.*sandbox="virtual".*sandbox=None'):
        printed("true")
    assert not sandbox._overlay_works_in  # once it is mended, an overlay is tried again


def test_without_bubblewrap_the_turn_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RunError, match=r'not installed.*sandbox="virtual".*sandbox=None'):
        printed("true")


def test_an_overlay_is_used_on_an_ordinary_disk(tmp_path):
    disk = subprocess.check_output(["stat", "-fc", "%T", tmp_path], text=True).strip()
    has_overlays = b"--overlay" in subprocess.check_output(["bwrap", "--help"])
    if not has_overlays or disk not in ("ext2/ext3", "xfs", "btrfs"):
        pytest.skip("an overlay may not be possible here")
    assert printed("stat -fc %T .") == ["overlayfs\n"]
