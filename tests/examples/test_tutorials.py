"""The notebooks run with no key and no network, read well unrun, and come with the package."""

import itertools
import re
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from scenes import PROJECT

FOLDER = PROJECT / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("[0-9]-*.ipynb"))
ANSWER = re.compile(r"<details>.*?```python\n(.*?)```", re.DOTALL)
CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")
NO_NETWORK = """
import sys
def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("A tutorial must not use the network.")
sys.addaudithook(refuse)
"""

each_notebook = pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)


def cells_of(file):
    return nbformat.read(file, as_version=4).cells


def code_in(cells):
    return [cell.source for cell in cells if cell.cell_type == "code"]


def markdown_in(cells):
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def prose_in(cells):
    return CODE_BLOCK.sub("", markdown_in(cells))


def answer_in(cells):
    [answer] = ANSWER.findall(markdown_in(cells))
    return answer


def run_in_new_kernel(sources, folder):
    """Run some code, a cell for each source, and give the cells with their outputs."""
    cells = [nbformat.v4.new_code_cell(source) for source in [NO_NETWORK, *sources]]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return notebook.cells


def printed_by(cells, stream="stdout"):
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return "".join(output.text for output in outputs if output.get("name") == stream)


@each_notebook
def test_it_runs_with_each_cell_run_twice_and_its_answer_prints_something(file, tmp_path):
    cells = cells_of(file)
    sources = [*code_in(cells), answer_in(cells)]
    ran = run_in_new_kernel([source for source in sources for _ in range(2)], tmp_path)
    assert printed_by(ran[-1:]).strip()
    assert printed_by(ran, "stderr") == ""
    assert list(tmp_path.iterdir()) == []


@each_notebook
def test_it_is_saved_small_with_a_picture_and_no_widget(file):
    text = file.read_text("utf-8")
    assert len(text) < 150_000
    assert "image/png" in text
    assert "jupyter.widget" not in text


@each_notebook
def test_its_exercise_has_an_empty_cell_just_before_the_answer(file):
    pairs = itertools.pairwise(cells_of(file))
    [before_answer] = [before for before, cell in pairs if ANSWER.search(cell.source)]
    assert before_answer.cell_type == "code"
    assert before_answer.source == ""


@each_notebook
def test_it_links_to_the_manual_and_its_links_lead_somewhere(file):
    links = RELATIVE_LINK.findall(prose_in(cells_of(file)))
    assert any(link.startswith("../docs/") for link in links)
    assert [link for link in links if not (FOLDER / link).exists()] == []


@each_notebook
def test_it_ends_with_a_next_step(file):
    cells = cells_of(file)
    assert HEADING.findall(prose_in(cells))[-1] == "Next"
    assert RELATIVE_LINK.search(prose_in(cells[-1:]))


def test_the_gate_of_tutorial_2_counts_only_the_withdrawals_that_it_approved(tmp_path):
    check = """
for amounts in ([80, 80, 10], [120, 100], [60, 50, 40, 1]):
    report(run_batch(withdraw, amounts, slots, gate=within_balance))
"""
    cells = cells_of(FOLDER / "2-snapshot-and-fold.ipynb")
    ran = run_in_new_kernel([*code_in(cells), check], tmp_path)
    assert printed_by(ran[-1:]).splitlines() == [
        "outcomes: ['ok', 'rejected', 'ok']",
        "balance: 10",
        "outcomes: ['rejected', 'ok']",
        "balance: 0",
        "outcomes: ['ok', 'rejected', 'ok', 'rejected']",
        "balance: 0",
    ]


def test_tutorial_3_names_its_straggler_and_labels_its_bars(tmp_path):
    check = "print(axes.get_xlabel(), *[label.get_text() for label in axes.get_yticklabels()])"
    cells = cells_of(FOLDER / "3-timings-and-writes.ipynb")
    ran = run_in_new_kernel([*code_in(cells), check], tmp_path)
    assert "The straggler is East" in printed_by(ran)
    assert "The straggler is East" in prose_in(cells)
    assert printed_by(ran[-1:]) == "Seconds North East South West\n"


def test_tutorial_4_goes_on_from_its_marked_cell_in_a_new_kernel(tmp_path):
    cells = cells_of(FOLDER / "4-failures-and-restarts.ipynb")
    [mark] = [index for index, cell in enumerate(cells) if "GO ON FROM HERE" in cell.source]

    run_in_new_kernel(code_in(cells[:mark]), tmp_path)
    assert (tmp_path / "parcels.db").exists()

    check = "print(calls.set_index('tool')['attempts'].to_dict())"
    ran = run_in_new_kernel([*code_in(cells[mark:]), check, answer_in(cells)], tmp_path)
    assert printed_by(ran).splitlines() == [
        "reopened: paused {'done': ['packed']}",
        "retry: completed {'done': ['booked', 'packed']}",
        "proceed: completed {'done': ['packed']}",
        "{'book_courier': 2, 'pack_parcel': 1}",
        "after a retry: paused",
        "overnight: completed",
    ]
    assert list(tmp_path.iterdir()) == []


def test_one_command_copies_them_and_overwrites_nothing(tmp_path):
    (edited := tmp_path / NOTEBOOKS[0].name).write_text("mine")
    command = [sys.executable, "-c", "from agentnb.examples.tutorials import main; main()"]
    subprocess.run([*command, tmp_path], check=True)
    shipped = {file.name for file in FOLDER.glob("*.ipynb")}
    assert {file.name for file in tmp_path.iterdir()} == shipped | {"manual"}
    links = re.findall(r"\]\(([^)]+\.md)\)", (tmp_path / NOTEBOOKS[1].name).read_text("utf-8"))
    assert links
    assert all((tmp_path / link).is_file() for link in links)
    assert edited.read_text() == "mine"
