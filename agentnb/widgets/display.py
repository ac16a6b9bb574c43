"""Ending a cell with a run, a conversation, a comparison, a store or a study."""

from collections import deque
from contextlib import suppress
from typing import Any

from IPython.display import display

from agentnb import widgets
from agentnb.core.errors import StoreError
from agentnb.widgets.progress import in_kernel

LIVE_VIEWS = 60  # a kernel is never told that an output is gone, so older views become static

_shown: deque[Any] = deque()


def show(x: Any, widget: str = "Explorer") -> None:
    """The widget is given by name, since ipywidgets is slow to import."""
    if in_kernel():
        with suppress(StoreError):  # closed or pruned; the plain forms below still work
            view = getattr(widgets, widget)(x)
            view._ipython_display_()
            _shown.append(view)
            if len(_shown) > LIVE_VIEWS:
                _shown.popleft().close()
            return
    forms = {"text/plain": repr(x), "text/html": x._repr_html_()}
    display({kind: form for kind, form in forms.items() if form}, raw=True)
