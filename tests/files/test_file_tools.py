"""`read_file`, `write_file`, `edit_file` and `list_files`."""

import codecs
import pickle
import re

import pytest
from folders import make_files, on_disk
from scenes import batches, outcomes

from agentnb import Agent, Approve, RunError, Study, pause_on
from agentnb.files import Folder, file_tools, tools
from agentnb.files.commands import FOLDER_PATH
from agentnb.models import call


def run_in(files, *calls):
    return Agent(batches(list(calls)), file_tools(), slots={"files": Folder(files)}).run("go")


def texts(run):
    return [message.text for message in run.messages if message.role == "tool"]


def said(files, name, **args):
    [text] = texts(run_in(files, call(name, **args)))
    return text


@pytest.fixture
def linked(tmp_path):
    root = make_files(tmp_path / "root", {"a/b/c.txt": "c", "a/d.txt": "d", ".git/HEAD": "main"})
    make_files(tmp_path, {"outside.txt": "private"})
    (root / "empty").mkdir()
    links = {
        "deep": "a/b",
        "absolute": f"{FOLDER_PATH}/a/d.txt",
        "dangling": "a/new.txt",
        "loop": "loop",
        "out": tmp_path / "outside.txt",
        "up": "..",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    return root


def test_the_tools_have_just_the_promised_required_parameters():
    described = {t.name: (list(t.parameters.get("required", ())), t.serial) for t in file_tools()}
    assert described == {
        "read_file": (["path"], False),
        "write_file": (["path", "text"], "fold"),
        "edit_file": (["path", "old", "new"], "fold"),
        "list_files": ([], False),
    }


def test_each_call_of_a_batch_sees_the_ones_before():
    run = run_in(
        {},
        call("write_file", path="new/a.txt", text="one"),
        call("edit_file", path="new/a.txt", old="one", new="two"),
        call("read_file", path="new/a.txt"),
        call("list_files"),
    )
    assert texts(run)[2:] == ["two", "new/a.txt"]
    assert dict(run.state["files"]) == {"new/a.txt": b"two"}


@pytest.mark.parametrize(
    "path",
    [
        "./a/d.txt",
        "a//d.txt",
        "no/../a/d.txt",
        f"{FOLDER_PATH}/a/d.txt",
        "deep/../d.txt",
        "absolute",
    ],
)
def test_paths_work_as_models_write_them(linked, path):
    assert said(linked, "read_file", path=path) == "d"


def test_a_write_goes_through_a_link_and_leaves_it(linked):
    tree = run_in(linked, call("write_file", path="dangling", text="new")).state["files"]
    assert (tree["a/new.txt"], tree["dangling"]) == (b"new", b"a/new.txt")


@pytest.mark.parametrize(
    "path", ["../outside.txt", "a/../../x", "out", "up/outside.txt", "/x", f"{FOLDER_PATH}2/x"]
)
def test_no_path_or_link_leads_outside(linked, path):
    before = on_disk(linked.parent)
    run = run_in(
        linked,
        call("read_file", path=path),
        call("write_file", path=path, text="x"),
        call("edit_file", path=path, old="private", new="x"),
        call("list_files", path=path),
    )
    assert all("outside the folder" in text for text in texts(run))
    assert run.state["files"] == Folder(linked).init
    assert on_disk(linked.parent) == before


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("c.txt", "no file 'c.txt'. Did you mean 'a/b/c.txt'?"),
        ("a/d.text", "Did you mean 'a/d.txt'?"),
        ("a", "names a folder"),
        ("", "names a folder"),
        ("new/", "names a folder"),
        ("a/d.txt/e", "'a/d.txt' is a file"),
        ("loop", "a loop of links"),
    ],
)
def test_a_bad_path_gets_advice(linked, path, advice):
    assert advice in said(linked, "read_file", path=path)


@pytest.mark.parametrize(
    ("data", "old", "advice"),
    [
        (b"\x89PNG\0", "P", "binary file of 5 bytes"),
        ("a", "", "`old` is empty"),
        ("a", "b", "Read the file"),
        ("if a:\n\tb", "if a:\n    b", "only in spaces"),
        ("a\nb\na", "a", "2 times, at lines 1, 3"),
        ("aaa", "aa", "2 times"),
        ("a" * 99, "a", "more than 10 times"),
        (b"caf\xe9", "caf", "Latin-1, which cannot hold '→'"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(data, old, advice):
    run = run_in({"f": data}, call("edit_file", path="f", old=old, new="→"))
    assert outcomes(run) == ["error"]
    assert advice in texts(run)[0]
    assert run.state["files"] == Folder({"f": data}).init


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb", "\nb", "", b"a"),
        (b"a\r\nb\n", "b", "b\nc", b"a\r\nb\nc\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (codecs.BOM_UTF8 + b"a", "a", "é", codecs.BOM_UTF8 + "é".encode()),
        ("a\r\nb".encode("utf-16"), "a\nb", "é\n", "é\r\n".encode("utf-16")),
        (b"caf\xe9 \x81", "café", "thé", b"th\xe9 \x81"),
        ("é".encode() + b"\xff", "é", "→", "→".encode() + b"\xff"),
        (b"a.*", ".*", r"\1", rb"a\1"),
    ],
)
def test_an_edit_keeps_every_other_byte(before, old, new, after):
    run = run_in({"f": before}, call("edit_file", path="f", old=old, new=new))
    assert run.state["files"]["f"] == after


def test_a_file_stays_executable(tmp_path):
    root = make_files(tmp_path / "root", {"run.sh": "a"})
    (root / "run.sh").chmod(0o755)
    write = call("write_file", path="run.sh", text="b")
    run = run_in(root, write, call("edit_file", path="run.sh", old="b", new="c"))
    assert on_disk(run.state["files"].export(tmp_path / "out")) == {"run.sh": ("executable", b"c")}


def test_the_notes_on_a_cut_file_lead_through_all_of_it(monkeypatch):
    monkeypatch.setattr(tools, "MAX_READ_CHARACTERS", 10)
    text = "one\ntwo\n\nthree\n" + "0123456789" * 2 + "\n" + "x" * 25 + "\nend\n"
    read = ""
    place = {}
    while True:
        shown, _, note = said({"f": text}, "read_file", path="f", **place).partition("[Cut.")
        place = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", note)}
        read += shown[:-1] if "column" in place else shown
        if not note:
            break
    assert read == text
    assert "which has 7" in said({"f": text}, "read_file", path="f", line=8)


def test_a_list_has_links_and_empty_folders_and_not_git(linked):
    lines = said(linked, "list_files").splitlines()
    assert lines[:2] == ["a/b/c.txt", "a/d.txt"]
    assert {"deep -> a/b", "empty/"} < set(lines)
    assert len(lines) == 9
    assert said(linked, "list_files", path="deep") == "a/b/c.txt"
    assert said(linked, "list_files", path=".git") == ".git/HEAD"
    assert said(linked, "list_files", path="empty") == "[The folder is empty.]"


def test_a_long_list_says_how_to_see_the_rest():
    files = {f"{number:04}": "" for number in range(1002)}
    assert "1,000 of 1,002 paths" in said(files, "list_files")
    assert "start=1001" in said(files, "list_files")
    assert said(files, "list_files", start=1001) == "1000\n1001"


def test_with_several_folders_the_slot_must_be_named():
    model = batches(call("write_file", path="a", text="a"))
    slots = {"one": Folder({}), "two": Folder({})}
    with pytest.raises(RunError, match="several folders"):
        Agent(model, file_tools(), slots=slots).run("go")
    state = Agent(model, pickle.loads(pickle.dumps(file_tools("two"))), slots=slots).run("go").state
    assert (list(state["one"]), list(state["two"])) == ([], ["a"])


def test_a_study_goes_on_with_tools_that_were_made_anew(path):
    def study(tools):
        model = batches(call("write_file", path="a", text="a"))
        agent = Agent(model, tools, slots={"files": Folder({})}, gate=pause_on(), store=path)
        return Study(agent, ["go"], {"yes": Approve()}, score=lambda run: len(run.state["files"]))

    study(file_tools()).run()
    resumed = study(pickle.loads(pickle.dumps(file_tools()))).run(resume=True)
    assert set(resumed.frames.samples.score) == {1}
