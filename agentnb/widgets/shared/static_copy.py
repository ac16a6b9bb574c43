"""A view's static copy: the cell output beside it, which is what a saved notebook holds."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from IPython.display import DisplayHandle, display

from agentnb.records.errors import StoreError
from agentnb.widgets.shared.markup import StaticForms

# What a widget's output holds if the widget did run: a view, a notice in its place, or a box.
_SIGNS_OF_LIFE = ".anb-live, .anb-stopped, .widget-container"


def live_output(model_id: str) -> dict[str, Any]:
    """Return a widget as a cell output that shows nothing where widgets cannot run."""
    view = {"version_major": 2, "version_minor": 1, "model_id": model_id}
    return {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}


class StaticCopy:
    """Displays the copy of one widget, and rewrites it wherever it was displayed.

    The widget and the copy are two outputs, of which only one is visible. The widget hides the copy
    once the kernel has responded. Until then, the copy hides the widget. One output with both forms
    would not do: reopened under a new kernel, JupyterLab picks the widget and shows only "model not
    found".

    Args:
        token: The name by which the widget's views find the copy.
        read: Gives the forms as the widget stands now.
    """

    def __init__(self, token: str, read: Callable[[], StaticForms]) -> None:
        self._token = token
        self._read = read
        self._written: StaticForms | None = None
        self._outputs: list[tuple[DisplayHandle, bool]] = []  # each with its `follows_widget`

    def display(self, *, follows_widget: bool = True) -> None:
        """Add the copy to the running cell. After a box, only the first copy follows it."""
        forms = self._read()
        self._write(forms)
        handle = DisplayHandle()
        display(self._output(forms, follows_widget), raw=True, display_id=handle.display_id)
        self._outputs.append((handle, follows_widget))

    def update(self) -> None:
        """Bring the copy up to date, if it has been displayed."""
        if self._outputs:
            with suppress(StoreError):  # closed or pruned; the copy keeps what it shows
                self._write(self._read())

    def _write(self, forms: StaticForms) -> None:
        if forms == self._written:
            return
        self._written = forms
        for handle, follows_widget in self._outputs:
            handle.update(self._output(forms, follows_widget), raw=True)

    def _output(self, forms: StaticForms, follows_widget: bool) -> dict[str, str]:
        class_name = f"anb-static-{self._token}"
        html = forms.html
        if follows_widget:
            class_name += " anb-after-widget"
            widget = ".jp-OutputArea-child:has(+ .jp-OutputArea-child .anb-after-widget)"
            html += f"<style>{widget}:not(:has({_SIGNS_OF_LIFE})) {{display: none}}</style>"
        return {"text/html": f'<div class="{class_name}">{html}</div>', "text/plain": forms.text}
