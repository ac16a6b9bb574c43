"""Frames and plots of a slot that holds a folder."""

import pandas as pd
import pytest
from file_scenes import FILES, contents_read, editor, in_folder, put
from matplotlib.figure import Figure
from scenes import batches, refunds

from agentnb import Agent, Approve, Reject, Store, Study, Task, WriteConflict, pause_on
from agentnb.analysis import completion_orders, plot_slots, plot_timeline, plot_tree
from agentnb.files import Folder
from agentnb.models import call
from agentnb.widgets import FoldLab, StudyView

FRAMES = ["calls", "batches", "writes", "decisions", "messages", "requests", "events", "runs"]
COLUMNS = ["position", "path", "value", "before", "after", "overwritten"]


def rows(shown):
    return [tuple(row) for row in shown.frames.writes[COLUMNS].itertuples(index=False)]


def test_each_changed_file_is_a_row_and_no_folder_is():
    changes = {"notes.txt": "tea", "old": None, "new/deep/c": ""}
    run = editor(put(changes), put({}), in_folder("(root / 'empty').mkdir()")).run("go")
    assert rows(run) == [
        (0, "new/deep/c", b"", None, b"", False),
        (0, "notes.txt", b"tea", b"milk\n", b"tea", False),
        (0, "old/a", None, b"a\n", None, False),
        (0, "old/b", None, b"b\n", None, False),
    ]


def test_another_slot_has_no_path():
    writes = refunds(gate=None).run("go").frames.writes
    assert writes.path.isna().all()
    assert list(writes.after) == [80]


def test_only_the_path_that_a_later_call_wrote_is_overwritten():
    with pytest.warns(WriteConflict):
        run = editor([put({"x": "1", "y": "1"}), put({"y": "2"}), put({"z": "3"})]).run("go")
    assert rows(run) == [
        (0, "x", b"1", None, b"1", False),
        (0, "y", b"1", None, b"1", True),
        (1, "y", b"2", b"1", b"2", False),
        (2, "z", b"3", None, b"3", False),
    ]


def test_a_file_in_the_place_of_a_folder_overwrites_what_an_earlier_call_put_there():
    with pytest.warns(WriteConflict):
        run = editor([put({"x/y": "1"}), put({"x": "2"})]).run("go")
    assert rows(run) == [
        (0, "x/y", b"1", None, b"1", True),
        (1, "x", b"2", None, b"2", False),
        (1, "x/y", None, b"1", None, False),
    ]


def test_calls_that_fold_in_turn_overwrite_nothing():
    run = editor([put({"y": "1"}), put({"y": "2"})], serial="fold").run("go")
    assert rows(run) == [(0, "y", b"1", None, b"1", False), (1, "y", b"2", b"1", b"2", False)]


def test_a_sub_agents_files_are_read_from_a_store_with_no_agent(tmp_path):
    coder = editor(put({"notes.txt": "tea"})).as_tool("coder", "Edits.")
    with Store(tmp_path / "runs.db") as store:
        Agent(batches(call("coder", task="go")), [coder], store=store).run("go")
    with Store(tmp_path / "runs.db") as store:
        assert rows(store) == [(0, "notes.txt", b"tea", b"milk\n", b"tea", False)]
        assert list(store.frames.writes.agent) == ["coder"]
        assert "tea" in store.to_html(tmp_path / "page.html").read_text("utf-8")


def test_branches_share_the_bytes_of_a_file():
    tries = editor(put({"poem.txt": "new"}), gate=pause_on()).run("go").resample(5, then=Approve())
    with contents_read() as read:
        writes = tries.frames.writes
    assert len(writes) == 5
    assert sorted(read) == [FILES["poem.txt"].encode(), b"new"]


def test_a_large_file_is_read_only_when_its_cell_is():
    data = b"0123456789" * 200_000
    run = editor(put({"big": None}), files={"big": data}).run("go")
    with contents_read() as read:
        writes = run.frames.writes
        assert "<file of 2,000,000 bytes>" in writes.to_string()
    assert read == []
    [cell] = writes.before
    assert (bytes(cell), len(cell), cell.decode()[:3]) == (data, len(data), "012")
    assert cell == data
    assert cell != data[::-1]
    assert b"901" in cell


def test_no_frame_plot_or_view_reads_a_file_that_did_not_change(tmp_path):
    agent = editor(put({"notes.txt": "tea\n"}), gate=pause_on())
    arms = agent.run("go").compare(yes=Approve(), no=Reject())
    study = Study(
        agent,
        [Task("go", name="t")],
        {"yes": Approve(), "no": Reject()},
        repeats=1,
        score=lambda run: len(run.state["files"]),
    ).run()
    with contents_read() as read:
        for shown in arms, arms["yes"], arms["yes"].conversation, agent.store, study:
            for name in FRAMES:
                frame = getattr(shown.frames, name)
                frame.to_string()
                frame.to_html()
                frame.to_csv()
            repr(shown)
            shown._repr_html_()
            shown.to_html(tmp_path / "page.html")
        StudyView(study)._requests()["open"](0, 0)
        plot_slots(arms, value=len, ax=Figure().subplots())
        plot_tree(arms, ax=Figure().subplots())
        plot_timeline(arms["yes"], ax=Figure().subplots())
    assert set(read) == {b"milk\n", b"tea\n"}


def test_the_runs_frame_holds_the_tree_and_prints_its_size():
    run = editor(put({"notes.txt": "tea"})).run("go")
    column = run.frames.runs["state.files"]
    assert column[0] == run.state["files"]
    with pd.option_context("display.max_colwidth", 100):
        assert repr(run.state["files"]) in repr(column)


def test_plot_slots_asks_how_to_make_a_number_of_a_folder():
    with pytest.raises(TypeError, match=r"<FileTree 4 files.*value=len"):
        plot_slots(editor(put({})).run("go"), "files", ax=Figure().subplots())


@pytest.mark.parametrize("show", [completion_orders, FoldLab])
def test_completion_orders_refuse_a_folder_by_name(show):
    folder = Folder(FILES)
    for arguments in (
        ({}, [{"n": 1}], {"files": folder}),
        ({"files": folder.init}, [{"n": 1}]),
        ({}, [{"files": folder.init}]),
    ):
        with pytest.raises(TypeError, match="Slot 'files' holds a folder"):
            show(*arguments)
