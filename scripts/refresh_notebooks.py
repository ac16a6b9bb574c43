"""Run the tutorials, and save them with static outputs: `python scripts/refresh_notebooks.py`.

Name some notebooks after the command to refresh only those.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


def is_worth_saving(output):
    """Whether an output is no widget, and not the empty one that a progress bar leaves."""
    data = output.get("data")
    return data is None or (WIDGET not in data and any(data.values()))


tutorials = sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9]-*.ipynb"))
for file in map(Path, sys.argv[1:] or tutorials):
    notebook = nbformat.read(file, as_version=4)
    NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code_cells:
        cell.outputs = list(filter(is_worth_saving, cell.outputs))
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, file)
    print(f"{file.name}: {file.stat().st_size / 1000:.0f} kB")
