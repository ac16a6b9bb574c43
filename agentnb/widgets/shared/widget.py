"""The base classes of the widgets."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import anywidget
import ipywidgets
import msgspec
import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import display

from agentnb.records.error_text import error_text
from agentnb.store.log import Log
from agentnb.widgets.shared import bundles
from agentnb.widgets.shared.bundles import Bundle
from agentnb.widgets.shared.markup import StaticForms
from agentnb.widgets.shared.page import plain_page, widget_page
from agentnb.widgets.shared.static_copy import StaticCopy, live_output

# The handler of each request that a view can make, by name. It takes JSON values and returns one,
# or a Future of one if it is slow.
Requests = Mapping[str, Callable[..., Any]]

_open_widgets: "WeakSet[RequestWidget]" = WeakSet()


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
        return live_output(self.model_id)


class RequestWidget(BundledWidget):
    """A widget whose views ask the kernel for what they show.

    In the browser, `ask(name, ...args)` from kernel.ts calls `self._requests()[name](*args)` and
    gets the result as JSON. A static copy is displayed too, for when there is no kernel to ask.
    It is rewritten from `_static()` after the user has done something, and after a cell that
    changed the widget.
    """

    _token = traitlets.Unicode().tag(sync=True)  # ties the live view to its static copy
    _followed_log: Log | None = None  # that of its store, if it follows other widgets' clicks

    def __init__(self, bundle: Bundle, **traits: Any) -> None:
        super().__init__(bundle, _token=os.urandom(4).hex(), **traits)
        self._bundle = bundle
        self._copy = StaticCopy(self._token, self._static)
        self._has_changed = False  # since the end of the last cell
        self.on_msg(self._respond)
        self.observe(lambda change: self._note_change())
        _open_widgets.add(self)
        _hook_into_ipython()

    def to_html(self, path: str | os.PathLike[str]) -> Path:
        """Write the view as it stands, as one read-only page that needs no kernel and no network.

        Args:
            path: The HTML file to write. Its path is returned.
        """
        file = Path(path).expanduser()
        file.write_bytes(self._page(file.stem))
        return file

    def close(self) -> None:
        """Remove the widget from the screen, where its static copy takes its place."""
        _open_widgets.discard(self)
        super().close()

    def _requests(self) -> Requests:
        raise NotImplementedError

    def _static(self) -> StaticForms:
        raise NotImplementedError

    def _page(self, title: str) -> bytes:
        """Return what `to_html` writes, which is the static copy unless a widget has more."""
        return plain_page(title, self._static().html)

    def _drawn_page(self, title: str, responses: Mapping[str, object]) -> bytes:
        """Return a page on which the widget's own script draws it, from responses by request."""
        traits = self.get_state([name for name in self.keys if name not in ("_esm", "_css")])
        return widget_page(title, self._bundle, traits, responses, self._static().html)

    def _look_for_changes(self) -> None:
        """Call `_refresh_views` if what the widget shows has changed. It runs after each cell."""

    def _note_change(self) -> None:
        self._has_changed = True

    def _catch_up(self) -> None:
        self._look_for_changes()
        if self._has_changed:
            self._has_changed = False
            self._copy.update()

    def _refresh_views(self) -> None:
        """Tell this widget's views to ask again. Any thread may call this."""
        self._note_change()
        self.send({"changed": True})

    def _refresh_views_of_store(self) -> None:
        """Refresh every widget that follows the same store. Any thread may call this."""
        for widget in list(_open_widgets):
            if widget._followed_log is self._followed_log:  # noqa: SLF001
                widget._refresh_views()  # noqa: SLF001

    def _respond(self, widget: object, request: dict[str, Any], buffers: object) -> None:
        if "settled" in request:  # a view has stopped asking for now
            self._copy.update()
            return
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
        display(self._live_output(), raw=True)
        self._copy.display()


def _views_in(widget: ipywidgets.Widget) -> Iterator[RequestWidget]:
    if isinstance(widget, RequestWidget):
        yield widget
    elif isinstance(widget, ipywidgets.Box):
        for child in widget.children:
            yield from _views_in(child)


def _display_box(box: ipywidgets.Box) -> None:
    """Display a box such as an HBox, and after it the static copy of each view inside."""
    views = list(_views_in(box))
    if not views:
        raise NotImplementedError  # which tells IPython to display it as usual
    display(live_output(box.model_id), raw=True)
    for view in views:
        view._copy.display(follows_widget=view is views[0])  # noqa: SLF001


def _after_cell(cell_result: object) -> None:
    for widget in list(_open_widgets):
        widget._catch_up()  # noqa: SLF001


@cache  # so that the hooks are registered only once
def _hook_into_ipython() -> None:
    if shell := get_ipython():
        shell.events.register("post_run_cell", _after_cell)
        assert shell.display_formatter is not None
        shell.display_formatter.ipython_display_formatter.for_type(ipywidgets.Box, _display_box)
