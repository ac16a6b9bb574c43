"""What a cell's output holds, and how it reads where no widget can run."""

import collections
import enum
import json

import nbformat
import nh3
import pytest
from kernels import Kernel
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from scenes import python, refunds

from agentnb import Agent, Approve, Reject, Result, pause_on, widgets
from agentnb.models import Scripted, call
from agentnb.store.reading import words
from agentnb.widgets import BranchTree, Compare, Explorer
from agentnb.widgets.panel.form import Form

WIDGET = "application/vnd.jupyter.widget-view+json"
SETUP = """
from agentnb import *
from agentnb.examples import *
paused = support_desk().run(COMPLAINT)
arms = paused.compare(yes=Approve(), no=Reject())
"""


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("paused", "refund(order=42, amount=80.0)"),
        ("arms", "passed it to a colleague"),
        ("arms['yes'].conversation", "on its way back"),
        ("paused.conversation.store", "3 conversations"),
    ],
)
def test_a_saved_notebook_is_small_and_reads_in_nbconvert_and_through_a_sanitiser(cell, text):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SETUP + cell)])
    NotebookClient(notebook).execute()  # which also saves the widget's state
    live, still = notebook.cells[0].outputs
    assert WIDGET in live.data
    assert len(json.dumps(notebook)) < 300_000  # most of it is the view's bundle
    cleaned = nh3.clean(still.data["text/html"])
    assert (text in cleaned, "<table>" in cleaned, "display" in cleaned) == (True, True, False)
    assert text in HTMLExporter().from_notebook_node(notebook)[0]


def test_progress_can_be_switched_off():
    kernel = Kernel()
    on, off = kernel.run_all(
        SETUP + "import agentnb.api.progress as p; p.SHOW_AFTER_SECONDS = 0\n"
        "import time\n"
        "from scenes import run_tools\n"
        "def slow(): time.sleep(0.5)\n"
        "run_tools(slow);",
        "show_progress(False); run_tools(slow);",
    )
    kernel.close()
    assert ([WIDGET in shown for shown in on.shown], off.shown) == ([True], [])


def test_a_terminal_shows_text():
    code = f"""
        from IPython import InteractiveShell
        InteractiveShell.instance().run_cell({SETUP + "paused"!r})
    """
    assert "<Run paused" in python(code).communicate()[0]


def test_selected_takes_only_a_run_of_the_same_store():
    paused = refunds().run("go")
    tree = BranchTree(paused)
    assert tree.selected == paused
    for wrong, why in [("x", "a Run or None"), (refunds().run("go"), "another store")]:
        with pytest.raises(Exception, match=why):
            tree.selected = wrong


def test_a_view_resumes_each_branch_with_the_agent_that_it_was_forked_with():
    agent = refunds()
    paused = agent.run("go")
    other = agent.replace(slots={})
    fork = paused.fork(agent=other)
    assert paused.conversation.children[0].last.conversation._config is other._config
    assert fork.conversation.parent._config is agent._config
    assert Explorer(agent.store, agent=agent).selected.resume(Approve()).status == "completed"


def test_any_runs_of_one_store_can_be_compared():
    paused = refunds().run("go")
    runs = [paused.fork("a").resume(Approve()), paused.resume(Reject()).rewind(0, "b")]
    view = Compare(runs)
    found = view._reader.compare(view._setup["picked"])
    assert [arm["status"] for arm in found["arms"]] == ["completed", "paused"]
    assert found["state"] == [["refunded", "80.0", "0.0"]]
    with pytest.raises(ValueError, match="different stores"):
        Compare([paused, refunds().run("go")])


def test_a_huge_int_is_shown_shortened():
    huge = 10**5000

    def put(n: int):
        return Result("ok", {"big": n, "nested": {n: {n}, "c": collections.Counter(a=n)}})

    paused = Agent(Scripted([call("put", n=huge), "done"]), [put], gate=pause_on()).run("go")
    arms = paused.compare(same=Approve(), more=Approve({"n": huge + 1}))
    assert "put(n=10000" in repr(paused)
    for shown in arms, arms["more"]:
        assert "100000000000000000...0000000000000000001" in shown._repr_html_()
    assert words.decision(Approve({"n": huge})) == f"Approve(args={{'n': 1{'0' * 5000}}})"


def test_a_set_is_shown_in_one_order():
    def tag(names: set[str | int]): ...

    paused = Agent(Scripted([call("tag", names=[*"dcba", 1])]), [tag], gate=pause_on()).run("go")
    args = paused.pause.calls[0].args
    assert words.call_in_full("tag", args) == "tag(names={1, 'a', 'b', 'c', 'd'})"
    assert words.value(args) == "{'names': {1, 'a', 'b', 'c', 'd'}}"


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


def shipping_form():
    def ship(speed: Speed, postcode: str | None = None, note: str | None = None): ...

    script = Scripted([call("ship", speed="slow", note="Fragile")])
    paused = Agent(script, [ship], gate=pause_on()).run("go")
    return Form(paused.conversation._config, paused._node)


def test_an_enum_argument_offers_its_members():
    assert shipping_form().cards()[0]["fields"][0]["options"] == ["slow", "fast"]


def test_optional_text_is_typed_as_it_is_and_null_is_none():
    filled = {"decision": "approve", "edits": {"postcode": "12345", "note": "null"}}
    made = Approve({"speed": "slow", "postcode": "12345", "note": None})
    assert shipping_form().read([filled]) == ([made], [None])


def test_every_widget_writes_a_page_and_leaves_a_copy_even_in_a_box(tmp_path):
    made = {
        **dict.fromkeys(["BranchTree", "Compare", "DecisionPanel", "Explorer", "Timeline"], "arms"),
        "FoldLab": "",
        "ReviewQueue": "[paused], 'P07'",
        "StoreTable": "paused.conversation.store",
        "StudyView": "finished_study()",
    }
    assert made.keys() == {name for name in widgets.__all__ if name[0].isupper()}
    cell = f"""
import ipywidgets
from agentnb.widgets import *
from payment_study import finished_study
views = [{", ".join(f"{name}({arguments})" for name, arguments in made.items())}]
for view in views:
    view.to_html({str(tmp_path)!r} + f"/{{type(view).__name__}}.html")
ipywidgets.VBox([ipywidgets.HBox(views[:2]), *views[2:]])"""
    kernel = Kernel()
    [output] = kernel.run_all(SETUP + cell)
    kernel.close()
    box, *copies = output.shown[-len(made) - 1 :]
    assert WIDGET in box
    assert [copy["text/html"].count("anb-static-") for copy in copies] == [1] * len(made)
    assert {page.stem for page in tmp_path.iterdir()} == made.keys()


def test_a_copy_follows_later_cells_and_outlasts_its_store():
    cells = [
        SETUP + "paused",
        "paused.fork('later').resume(Reject());",
        "paused.conversation.store.close()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook).execute()
    _, copy = notebook.cells[0].outputs
    assert ">later</code>" in copy.data["text/html"]
    assert [cell.outputs for cell in notebook.cells[1:]] == [[], []]
