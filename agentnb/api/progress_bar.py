"""The progress bar of a long job. It leaves nothing behind, in a terminal or in a notebook."""

import io
import sys
from typing import Any

from tqdm import tqdm

from agentnb.api.progress import in_kernel

_CELL_COLUMNS = 100


def progress_bar(title: str, total: int, unit: str, *, enabled: bool = True) -> "tqdm[Any]":
    """Return a bar to use in a `with`. It is drawn only where someone would see it."""
    if not (enabled and total):
        return tqdm(disable=True)
    options: dict[str, Any] = {"desc": title, "total": total, "unit": unit, "leave": False}
    if in_kernel():
        return tqdm(file=_CellLine(), ncols=_CELL_COLUMNS, ascii=False, **options)
    return tqdm(disable=not sys.stderr.isatty(), **options)


class _CellLine(io.StringIO):
    """One output of a cell, as a file. Each line that is written takes the place of the last.

    A notebook would save a widget, or what went to stderr, even after the bar had closed.
    """

    def __init__(self) -> None:
        from IPython.display import display  # slow to import, and a script does not need it

        super().__init__()
        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> int:
        self._output.update({"text/plain": text.strip()}, raw=True)
        return len(text)
