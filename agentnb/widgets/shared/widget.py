"""The base classes of the widgets."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

import anywidget
import msgspec
import traitlets
from IPython.display import display

from agentnb.records.error_text import error_text
from agentnb.widgets.shared import bundles
from agentnb.widgets.shared.bundles import Bundle
from agentnb.widgets.shared.markup import StaticForms

# The handler of each request that a view can make, by name. It takes JSON values and returns one,
# or a Future of one if it is slow.
Requests = Mapping[str, Callable[..., Any]]


class BundledWidget(anywidget.AnyWidget):
    """A widget that is drawn by one of the bundles."""

    def __init__(self, bundle: Bundle, **traits: Any) -> None:
        # Plain attributes, which anywidget turns into traits.
        self._esm = bundles.script(bundle)
        self._css = bundles.style_sheet(bundle)
        super().__init__(_dom_classes=["anb-widget"], **traits)

    def close(self) -> None:
        """Remove the widget from the screen, and free what it holds in the kernel."""
        if self.comm is not None:
            self.layout.close()  # a widget of its own, which ipywidgets would keep for good
        super().close()

    def _live_output(self) -> dict[str, Any]:
        """Return the widget as a cell output that shows nothing where widgets cannot run."""
        view = {"version_major": 2, "version_minor": 1, "model_id": self.model_id}
        return {"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}


class RequestWidget(BundledWidget):
    """A widget whose views ask the kernel for what they show.

    In the browser, `ask(name, ...args)` from kernel.ts calls `self._requests()[name](*args)` and
    gets the result as JSON. A static copy is displayed too, for when there is no kernel to ask.
    """

    _token = traitlets.Unicode().tag(sync=True)  # ties the live view to its static copy

    def __init__(self, bundle: Bundle, **traits: Any) -> None:
        super().__init__(bundle, _token=os.urandom(4).hex(), **traits)
        self.on_msg(self._respond)

    def _requests(self) -> Requests:
        raise NotImplementedError

    def _static(self) -> StaticForms:
        raise NotImplementedError

    def _refresh_views(self) -> None:
        """Tell this widget's views to ask again. Any thread may call this."""
        self.send({"changed": True})

    def _respond(self, widget: object, request: dict[str, Any], buffers: object) -> None:
        self._send_response(
            request["id"], lambda: self._requests()[request["name"]](*request["args"])
        )

    def _send_response(self, id: str, get_response: Callable[[], Any]) -> None:
        try:
            response = get_response()
            if isinstance(response, Future):
                response.add_done_callback(lambda done: self._send_response(id, done.result))
            else:
                self.send({"id": id}, [msgspec.json.encode(response)])
        except Exception as error:  # shown in the view; raised, it would go to a log nobody reads
            self.send({"id": id, "error": error_text(error)})

    def _ipython_display_(self) -> None:
        """Display two outputs, the widget and its static copy, of which only one is visible.

        The widget hides the copy once the kernel has responded. Until then, the copy hides the
        widget. One output with both forms would not do: reopened under a new kernel, JupyterLab
        picks the widget and shows only "model not found".
        """
        static = self._static()
        copy_class = f"anb-static-{self._token}"
        output_before_copy = f".jp-OutputArea-child:has(+ .jp-OutputArea-child .{copy_class})"
        hide_unless_live = f"{output_before_copy}:not(:has(.anb-live)) {{display: none}}"
        copy = f'<div class="{copy_class}">{static.html}<style>{hide_unless_live}</style></div>'
        display(self._live_output(), raw=True)
        display({"text/html": copy, "text/plain": static.text}, raw=True)
