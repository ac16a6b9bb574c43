"""What the timeline, Compare and the plain forms show of files."""

import msgspec
import pytest
from file_scenes import FILES, POEM, contents_read, editor, in_folder, put
from views import NASTY, PlainHtml, page_data

from agentnb import Approve, Reject, Store, WriteConflict, pause_on
from agentnb.analysis import file_diffs
from agentnb.widgets import Explorer


def last_turn(run):
    view = Explorer(run)
    return msgspec.json.decode(msgspec.json.encode(view._requests()["turns"](view._point, 1)))[0]


def last_diff(*rounds, **options):
    [fold] = last_turn(editor(*rounds, **options).run("go"))["rounds"][-2]["folds"]
    [folder] = fold["files"]
    return folder


def notes(folder):
    return {file["path"]: file["note"] for file in folder["files"]}


def compared(shown, tmp_path):
    saved = page_data(shown.to_html(tmp_path / "page.html"))["comparisons"]
    comparisons = [page for each in saved for page in each["pages"]]
    return max(comparisons, key=lambda comparison: len(comparison["arms"]))


def test_unchanged_stretches_are_folded():
    [file] = last_diff(put({"poem.txt": POEM.replace("line 10\n", "ten\n")}))["files"]
    assert (file["path"], file["added"], file["removed"]) == ("poem.txt", 1, 1)
    assert file["lines"][0] == ["…", None, None, "6 unchanged lines"]
    assert file["lines"][3:6] == [
        [" ", 9, 9, "line 9"],
        ["-", 10, None, "line 10"],
        ["+", None, 10, "ten"],
    ]
    assert file["lines"][-1] == ["…", None, None, "17 unchanged lines"]


def test_a_long_diff_and_a_long_line_are_cut_with_a_count():
    [file] = last_diff(put({"long": "x" * 1_400 + "\n" * 1_000}))["files"]
    assert file["added"] == 1_000
    assert file["lines"][0][3].endswith("x… [1,000 more characters]")
    assert file["lines"][-1][3] == "800 more changed lines not shown"


def test_of_many_files_only_the_first_are_read():
    run = editor(put({f"{number:03}": f"{number}\n" * 100 for number in range(100)})).run("go")
    with contents_read() as read:
        [folder] = last_turn(run)["rounds"][0]["folds"][0]["files"]
    assert len(set(read)) == file_diffs.MOST_LINES // 100
    assert folder["files"][-1]["note"] == "added, 300 bytes, not shown"
    assert folder["remarks"] == ["and 60 more paths: added ×60"]


def test_binary_files_modes_links_and_empty_folders_are_named():
    first = "(root / 'link').symlink_to('notes.txt'); (root / 'blob').write_bytes(bytes(10))"
    second = """
(root / 'blob').write_bytes(bytes(2000))
(root / 'poem.txt').chmod(0o755)
(root / 'link').unlink(); (root / 'link').symlink_to('poem.txt')
(root / 'old/a').unlink(); (root / 'old/a').symlink_to('b')
(root / 'hollow').mkdir(); (root / 'blank').touch()
(root / 'huge').write_text('x' * 2_000_001)
"""
    assert notes(last_diff(in_folder(first), in_folder(second))) == {
        "blank": "added, empty",
        "blob": "binary, 10 → 2,000 bytes",
        "hollow": "folder added",
        "huge": "added, too large to compare, 2,000,001 bytes",
        "link": "points to poem.txt, pointed to notes.txt",
        "old/a": "file → link, points to b",
        "poem.txt": "now executable",
    }


def test_changes_inside_git_are_one_line():
    folder = last_diff(put({".git/HEAD": "x", ".git/objects/ab/cd": "y", ".gitignore": "z\n"}))
    assert notes(folder) == {".gitignore": "added"}
    assert folder["remarks"] == ["2 files changed inside .git"]
    gone = last_diff(put({".git": None}), files={".git/HEAD": "x"})
    assert gone["remarks"] == ["1 file changed inside .git, which was removed"]


def test_changes_that_cannot_be_seen_are_spelled_out():
    changes = {"notes.txt": "milk\r\n", "old/a": "a", "evil\u202e\n": "\u200b\n"}
    files = {file["path"]: file["lines"] for file in last_diff(put(changes))["files"]}
    assert files["notes.txt"][1][3] == "milk«U+000D»"
    assert files["old/a"][2][3] == "no newline at the end of the file"
    assert files["evil«U+202E»\\n"] == [["+", None, 1, "«U+200B»"]]


def test_a_name_that_is_not_utf_8_is_shown(tmp_path):
    run = editor(in_folder("(root / 'caf\\udce9').touch()")).run("go")
    assert list(run.frames.writes.path) == ["caf\\udce9"]
    assert "caf\\udce9" in PlainHtml(run).text
    assert page_data(run.to_html(tmp_path / "page.html"))


def test_a_conflict_names_the_lost_file():
    with pytest.warns(WriteConflict):
        run = editor([put({"x": "1", "y": "1"}), put({"y": "2"})]).run("go")
    assert last_turn(run)["rounds"][0]["folds"][0]["lostFiles"] == [[0, "y"]]


def test_a_calls_details_and_a_change_of_state_have_diffs(tmp_path):
    run = editor([put({"x": "1\n"}), put({"y": "2\n"})]).run("go")
    [details] = [
        calls for calls in page_data(run.to_html(tmp_path / "page.html"))["calls"].values() if calls
    ]
    assert [notes(call["files"][0]) for call in details] == [{"x": "added"}, {"y": "added"}]
    fork = run.fork(state={"files": FILES})
    assert notes(last_turn(fork)["fileEdits"][0]) == {"x": "removed", "y": "removed"}


def test_compare_has_each_arms_diff_since_the_fork_even_if_the_sizes_agree(tmp_path):
    paused = editor(put({"notes.txt": "soda\n"}), gate=pause_on()).run("go")
    other = Approve({"changes": {"notes.txt": "beer\n", ".git/HEAD": ""}})
    found = compared(paused.compare(yes=Approve(), other=other, no=Reject()), tmp_path)
    [folder] = found["folders"]
    [(path, (yes, edited, no)), git] = folder["rows"]
    assert (found["state"], folder["since"], path, no) == (
        [],
        "since the fork",
        "notes.txt",
        "unchanged",
    )
    assert [line[3] for line in yes["lines"] + edited["lines"]] == ["milk", "soda", "milk", "beer"]
    assert git == [".git", ["unchanged", "1 file changed inside .git", "unchanged"]]


def test_runs_that_share_no_history_are_compared_with_the_first():
    agent = editor(put({"x": "1\n"}))
    runs = [agent.run("go"), agent.conversation(state={"files": {"y": "2\n"}}).send("go")]
    view = Explorer(runs)
    [folder] = view._requests()["compare"](view._setup["picked"])["folders"]
    assert folder.since.startswith("against ")
    assert dict(folder.rows)["y"][0] == "absent"
    assert "x" not in dict(folder.rows)


def test_the_plain_forms_have_the_diff_and_keep_it_text():
    name = NASTY.replace("/", "")
    arms = (
        editor(put({name: f"{NASTY}\n"}), gate=pause_on())
        .run("go")
        .compare(yes=Approve(), no=Reject())
    )
    for shown in arms, arms["yes"], arms["yes"].conversation:
        html = PlainHtml(shown)
        assert '+ <img src=x onerror="alert(1)"></script> $5 & $9 «U+001B»[2J' in html.text
        assert not html.tags & {"img", "script"}
    assert "[2J (added, +1)" in repr(arms)
    assert "\x1b" not in repr(arms)


def test_a_comparison_still_prints_after_its_store_is_closed(tmp_path):
    with Store(tmp_path / "runs.db") as store:
        id = (
            editor(put({"notes.txt": "tea"}), store=store, gate=pause_on())
            .run("go")
            .conversation.id
        )
    with Store(tmp_path / "runs.db") as store:
        paused = editor(store=store, gate=pause_on()).conversation(id).last
        arms = paused.compare(yes=Approve(), no=Reject())
    assert "notes.txt (5 → 3 bytes, cannot be read from the store)" in repr(arms)
