"""Reading a folder, and what a `FileTree` gives back."""

import os
import pickle
import random
import socket
import subprocess

import pytest
from folders import make_files, on_disk

from agentnb.files import Folder
from agentnb.state.files import limits


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    done = subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)
    return done.stdout


def outside_git(tree):
    return [path for path in tree if ".git" not in path.split("/")]


def test_a_directory_exports_as_it_was_and_is_read_only_once(tmp_path):
    source = make_files(tmp_path / "source", {"a/b.txt": "b\r\n", "run.sh": "", "é\udcff": b"\0"})
    (source / "run.sh").chmod(0o755)
    (source / "empty" / "too").mkdir(parents=True)
    (source / "out").symlink_to("/etc//hostname")
    (source / "loop").symlink_to(".")
    before = on_disk(source)
    folder = Folder(source)
    assert on_disk(source) == before
    (source / "a" / "b.txt").write_text("later")
    tree = pickle.loads(pickle.dumps(folder)).init
    assert list(tree) == ["a/b.txt", "loop", "out", "run.sh", "é\udcff"]
    assert (tree["a/b.txt"], tree["loop"], "a" in tree, len(tree)) == (b"b\r\n", b".", False, 5)
    assert on_disk(tree.export(tmp_path / "new" / "copy")) == before


def test_export_replaces_nothing(tmp_path):
    make_files(tmp_path, {"mine.txt": "mine"})
    for target in tmp_path, tmp_path / "mine.txt":
        with pytest.raises(FileExistsError, match="not an empty folder"):
            Folder({"other.txt": ""}).init.export(target)
    assert on_disk(tmp_path) == {"mine.txt": ("file", b"mine")}


@pytest.mark.parametrize("path", ["../a", "/a", "a//b", "a/./b", "a/", "", "a\0", "x" * 256])
def test_a_path_that_could_lead_out_is_refused(path):
    with pytest.raises(ValueError, match="The path"):
        Folder({path: ""})


def test_nothing_is_written_under_a_file_or_a_link(tmp_path):
    (tmp_path / "out").symlink_to("/tmp")
    with pytest.raises(ValueError, match="'out' is not a folder"):
        Folder(tmp_path).init.with_changes({"out/x": ""})


def test_changes_make_and_remove_folders_and_keep_the_executable_bit(tmp_path):
    (make_files(tmp_path / "source", {"run.sh": "1", "d/e/f": ""}) / "run.sh").chmod(0o755)
    tree = Folder(tmp_path / "source").init
    changed = tree.with_changes({"run.sh": "2", "d": None, "x/y": b"y"})
    expected = {"run.sh": ("executable", b"2"), "x": ("folder",), "x/y": ("file", b"y")}
    assert on_disk(changed.export(tmp_path / "out")) == expected
    assert (changed == {"run.sh": b"2", "x/y": b"y"}, changed == tree) == (True, False)
    assert tree.with_changes({"run.sh": "2"}).with_changes({"run.sh": "1"}) == tree


def test_gitignore_leaves_out_only_what_is_untracked(tmp_path):
    files = {".gitignore": "*.log\nbuild/\n", "sub/.gitignore": "!keep.log\n"}
    for name in (
        "a.log",
        "tracked.log",
        "sub/keep.log",
        "sub/b.log",
        "build/x",
        "build/tracked",
        "n",
    ):
        files[name] = ""
    make_files(tmp_path, files)
    always = [".gitignore", "n", "sub/.gitignore", "sub/keep.log"]
    assert list(Folder(tmp_path).init) == always
    git(tmp_path, "init")
    git(tmp_path, "add", "-f", "tracked.log", "build/tracked")
    make_files(tmp_path, {".git/gc.log": ""})
    before = on_disk(tmp_path)
    tree = Folder(tmp_path).init
    assert outside_git(tree) == sorted([*always, "tracked.log", "build/tracked"])
    assert (".git/gc.log" in tree, on_disk(tmp_path)) == (True, before)
    assert list(Folder(tmp_path, ignore=[".git", "*.log", "sub/", "build"]).init) == always[:2]


def test_any_gitignore_leaves_out_what_git_does(tmp_path):
    rng = random.Random(0)
    patterns = [
        "a",
        "/a",
        "b/",
        "*.x",
        "!c.x",
        "a/*",
        "!a/b",
        "**/b/c.x",
        "!b/",
        "b/**",
        "*",
        "!*/",
    ]
    for number in range(25):
        names = [[*rng.choices("ab", k=rng.randint(0, 2)), rng.choice(["c.x", "d.x", "e"])]]
        names += [[*rng.choices("ab", k=rng.randint(0, 3)), "c.x"] for _ in range(6)]
        files = {"/".join(parts): "" for parts in names}
        for name in ".gitignore", "a/.gitignore":
            files[name] = "\n".join(rng.sample(patterns, 3))
        root = make_files(tmp_path / str(number), files)
        git(root, "init")
        kept = git(root, "ls-files", "--others", "--exclude-per-directory=.gitignore").decode()
        assert outside_git(Folder(root).init) == sorted(kept.split()), files


def test_a_worktrees_pointer_to_its_repository_is_left_out(tmp_path):
    source = make_files(tmp_path / "work", {".git": f"gitdir: {tmp_path}/main/.git\n", "a": ""})
    make_files(source, {"sub/.git": "gitdir: ../modules/sub\n"})
    with pytest.warns(UserWarning, match="repository outside the folder"):
        assert list(Folder(source).init) == ["a", "sub/.git"]


def test_a_socket_or_a_pipe_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("queue")
    with pytest.raises(ValueError, match=r"'queue' is a named pipe.*ignore="):
        Folder(".")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("db.sock")
        with pytest.raises(ValueError, match=r"'db\.sock' is a socket"):
            Folder(".", ignore="queue")


@pytest.mark.parametrize(
    ("limit", "error"),
    [
        ("MAX_FILES", r"more than 9 files.*parts: many \("),
        ("MAX_FOLDER_BYTES", r"more than 9 bytes.*parts: big \(10 bytes\)"),
        ("MAX_FILE_BYTES", r"a file of more than 9 bytes.*parts: big/one \(10 bytes\)\."),
    ],
)
def test_a_folder_over_a_limit_names_its_largest_parts(tmp_path, monkeypatch, limit, error):
    files = {"big/one": "x" * 10, **{f"many/{n}": "" for n in range(10)}}
    monkeypatch.setattr(limits, limit, 9)
    for source in make_files(tmp_path, files), files:
        with pytest.raises(ValueError, match=error):
            Folder(source)


def test_a_key_in_a_file_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("MAPS_API_KEY", "Zq81hTT0a7Pw3LxxV92kd")
    files = {".env": "MAPS_API_KEY=Zq81hTT0a7Pw3LxxV92kd"}
    for source in make_files(tmp_path, files), files:
        assert Folder(source).init[".env"].startswith(b"MAPS_API_KEY=[redacted]")


def test_git_applies_a_diff_and_gets_the_other_tree(tmp_path):
    common = {"same": "1\n", "mode": "m\n"}
    old = {
        "edit": "a\nb\x0c\nc",
        "gone": "x\n",
        "was empty": "",
        'odd\n"name': "1\n",
        "link": "l\n",
    }
    new = {"edit": "a\nB\x0c\nc\n", "d/new": "é\r\n", "empty": "", 'odd\n"name': "2\n"}
    before = make_files(tmp_path / "before", common | old)
    after = make_files(tmp_path / "after", common | new)
    (after / "mode").chmod(0o755)
    (after / "link").symlink_to("same")
    (tmp_path / "changes.diff").write_bytes(Folder(before).init.diff(Folder(after).init).encode())
    git(before, "apply", "../changes.diff")
    assert on_disk(before) == on_disk(after)


def test_a_diff_names_a_binary_file_and_counts_those_of_git():
    tree = Folder({"logo.png": b"\x89\0", ".git/index": "1"}).init
    changed = tree.with_changes({"logo.png": b"\0" * 1500, ".git/index": "2", ".git/a/b": ""})
    assert tree.diff(changed).splitlines() == [
        "2 files changed inside .git",
        "diff --git a/logo.png b/logo.png",
        "Binary files a/logo.png (2 bytes) and b/logo.png (1,500 bytes) differ",
    ]
    assert tree.diff(tree) == ""
