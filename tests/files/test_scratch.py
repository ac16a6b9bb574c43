"""Scratch folders go away, and a directory that is used again holds exactly its new snapshot."""

import gc
import mmap
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from folders import make_files, on_disk
from scenes import python
from shells import shell_agent

from agentnb.files import Folder, checkout, directory, scratch, shell
from agentnb.files.bubblewrap import layers
from agentnb.files.checkout import check_out
from agentnb.files.stamps import stamps_show_every_write
from agentnb.state.files.tree import FileTree, snapshot_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's programs")

TREE = Folder({"a": "1", "b": "2", "d/c": "3", "d/e/f": "4"}).init

HOLD_A_FOLDER = """
    from agentnb.files import scratch
    scratch.new_path().mkdir()
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The temporary folder of the processes that a test starts."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def test_a_killed_process_is_cleared_up_after_and_a_live_one_is_left_alone(temporary):
    with python(HOLD_A_FOLDER) as live:
        live.stdout.readline()
        [lives_root] = temporary.iterdir()
        with python(HOLD_A_FOLDER) as killed:
            killed.stdout.readline()
            killed.kill()
        assert len(list(temporary.iterdir())) == 2
        python(HOLD_A_FOLDER).communicate()
        assert list(temporary.iterdir()) == [lives_root]
    assert not list(temporary.iterdir())


def test_another_users_folders_and_links_are_left_alone(tmp_path, monkeypatch):
    make_files(tmp_path, {"agentnb-scratch-old/folders/x": "", "mine/folders/x": ""})
    (tmp_path / "agentnb-scratch-link").symlink_to("mine")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        scratch._remove_abandoned_roots()
    assert (tmp_path / "agentnb-scratch-old/folders/x").exists()
    scratch._remove_abandoned_roots()
    assert not (tmp_path / "agentnb-scratch-old").exists()
    assert (tmp_path / "mine/folders/x").exists()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_has_its_own_folders_and_removes_only_those(temporary, method):
    code = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from agentnb.files import scratch
        with scratch.new_folder() as ours:
            with ProcessPoolExecutor(1, multiprocessing.get_context(sys.argv[1])) as pool:
                theirs = pool.submit(scratch.new_path).result()
            print(ours.exists(), theirs.parent.exists())
    """
    assert python(code, method).communicate()[0] == "True False\n"
    assert not list(temporary.iterdir())


def test_what_a_command_wrote_is_gone_from_the_disk_after_its_call():
    for kind in ("bubblewrap", None):
        run = shell_agent(shell(kind), "touch only-of-this-test").run("Go.")
        assert "only-of-this-test" in run.state["files"]
        assert not list(scratch.new_path().parent.rglob("only-of-this-test"))


def test_a_locked_and_very_deep_folder_is_removed_and_no_link_is_followed(tmp_path):
    make_files(tmp_path, {"outside": ""})
    with scratch.new_folder() as folder:
        command = f"mkdir -p {'d/' * 1500}; ln -s {tmp_path} l; chmod 000 d/d d"
        subprocess.run(["sh", "-c", command], cwd=folder, check=True)
    assert not folder.exists()
    assert (tmp_path / "outside").exists()


def test_a_layer_is_written_once_however_many_ask_at_once():
    cache = layers.LayerCache()
    written = []

    def use(_):
        with cache.use("key", 1, written.append) as path:
            return path

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(use, range(32))) == set(written)
    assert len(written) == 1


@pytest.mark.parametrize(("size", "n_kept"), [(0, layers.MAX_IDLE_LAYERS), (200_000_000, 5)])
def test_idle_layers_are_bounded_and_one_in_use_stays(size, n_kept):
    cache = layers.LayerCache()
    written = []
    with cache.use("busy", size, lambda _: None) as busy:
        for key in range(40):
            with cache.use(key, size, written.append):
                pass
        assert busy.exists()
        assert [path for path in written if path.exists()] == written[-n_kept:]


def test_a_layer_that_was_half_written_is_never_used():
    def fail(folder):
        (folder / "half").touch()
        raise OSError("The disk is full.")

    cache = layers.LayerCache()
    with pytest.raises(OSError, match="full"), cache.use("key", 1, fail):
        pass
    with cache.use("key", 1, lambda _: None) as path:
        assert not list(path.iterdir())


@pytest.fixture
def reuse(monkeypatch):
    """Keep even the smallest directory as a spare."""
    if not stamps_show_every_write():
        pytest.skip("directories are not used again on this disk")
    monkeypatch.setattr(checkout, "WORTH_KEEPING_FILES", 0)
    monkeypatch.setattr(checkout, "spares", checkout._Spares())


def used(tree, work=lambda path: None):
    """Do some work in a checkout. Return its path, and the tree that the work left."""
    with closing(check_out(snapshot_of(tree))) as opened:
        work(opened.path)
        return opened.path, FileTree(opened.read_back())


def in_shell(command):
    return lambda path: subprocess.run(["sh", "-c", command], cwd=path, check=True)


def details(root):
    return {path: (entry, (root / path).lstat().st_mode) for path, entry in on_disk(root).items()}


@pytest.mark.parametrize(
    "command",
    [
        "cp -p b a",  # the size and the time of modification stay the same
        "mv a x; mv b a; mv x b",
        "ln -f a b",
        "rm -r d; ln -s . d",
        "rm a; mkdir -p a/x; mv d/e a/x",
        "chmod 700 d; chmod 600 a; chmod +x b",
        "touch a d",
    ],
)
def test_a_directory_that_is_used_again_holds_exactly_its_new_snapshot(reuse, command, tmp_path):
    plain = TREE.export(tmp_path / "plain")
    in_shell(command)(plain)
    first, left = used(TREE, in_shell(command))
    assert on_disk(left.export(tmp_path / "left")) == on_disk(plain)
    other = TREE.with_changes({"d/e": None, "b": "new", "n/m": ""})
    for number, tree in enumerate([other, left, TREE]):
        with closing(check_out(snapshot_of(tree))) as opened:
            assert opened.path.parent == first.parent
            assert details(opened.path) == details(tree.export(tmp_path / str(number)))
            files = [path for path in opened.path.rglob("*") if path.is_file()]
            assert all(file.stat().st_nlink == 1 for file in files)
            assert opened.read_back() is snapshot_of(tree)
    assert not first.exists()


def test_a_file_that_an_earlier_call_left_open_cannot_reach_a_later_one(reuse):
    leaked = []
    used(TREE, lambda path: leaked.append((path / "a").open("r+b", buffering=0)))
    with leaked[0] as file:
        assert used(TREE, lambda _: file.write(b"late"))[1] == TREE


def test_a_process_that_an_earlier_call_left_running_cannot_reach_a_later_one(reuse):
    leaked = []
    command = ["sh", "-c", "read go; touch late 2>&-"]
    used(
        TREE, lambda path: leaked.append(subprocess.Popen(command, cwd=path, stdin=subprocess.PIPE))
    )
    assert used(TREE, lambda _: leaked[0].communicate(b"\n"))[1] == TREE


@pytest.mark.parametrize("has_stamps", [True, False])
def test_a_write_through_mmap_is_seen(has_stamps, monkeypatch):
    def increment(path):
        with (path / "a").open("r+b") as file, mmap.mmap(file.fileno(), 1) as mapped:
            mapped[0] += 1

    if not has_stamps:
        monkeypatch.setattr(directory, "stamps_show_every_write", lambda: False)
    assert used(TREE, increment)[1]["a"] == b"2"


def test_spares_are_bounded(reuse, monkeypatch):
    monkeypatch.setattr(checkout, "MAX_SPARES", 2)
    homes = [used(Folder({"a": str(number)}).init)[0].parent for number in range(4)]
    assert [home.exists() for home in homes] == [False, False, True, True]


def test_a_checkout_that_is_dropped_is_removed():
    path = check_out(snapshot_of(TREE)).path
    gc.collect()
    assert not path.exists()


def test_removing_the_folder_itself_is_an_error():
    with pytest.raises(ValueError, match="folder itself was removed"):
        used(TREE, shutil.rmtree)
