"""The progress bar, in a notebook that is run and saved."""

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter

JOBS = """
import pathlib
from agentnb import Store
from agentnb.examples import refund_study
folder = pathlib.Path("logs")
folder.mkdir()
(folder / "a.json").write_text('[{"role": "user", "content": "Hi."}]')
store = Store()
store.import_file(folder)
store.annotate(lambda chat: {"ok": True}, by="judge")
study = refund_study().run()
"""


def test_bars_are_drawn_and_leave_nothing_in_the_saved_notebook(tmp_path):
    drawn = []

    class Watching(NotebookClient):
        def process_message(self, message, *where):
            drawn.append(message["content"].get("data", {}).get("text/plain", ""))
            return super().process_message(message, *where)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(JOBS)])
    Watching(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    for unit in "file", "conversation", "sample":
        assert any(f"{unit}/s" in line for line in drawn)
    assert [output.get("data") for output in notebook.cells[0].outputs] == [{"text/plain": ""}] * 3
    assert "widgets" not in notebook.metadata
    assert "0%|" not in HTMLExporter().from_notebook_node(notebook)[0]
