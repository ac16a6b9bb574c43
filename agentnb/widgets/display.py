"""How each of the kit's objects shows itself: as text, as plain HTML, or as a live view."""

from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

from agentnb import widgets
from agentnb.analysis.subject import subject_of
from agentnb.api.conversation import Conversation
from agentnb.api.internals import config_of
from agentnb.api.preview import Preview
from agentnb.api.process import Process
from agentnb.api.progress import in_kernel
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.studies.saved import SavedStudy
from agentnb.process.config import ProcessConfig
from agentnb.records.errors import StoreError
from agentnb.widgets.plain.html import subject_html
from agentnb.widgets.plain.text import comparison_text, conversation_text, run_text
from agentnb.widgets.preview.static_forms import preview_html, preview_text
from agentnb.widgets.process_graph.drawing import draw_process
from agentnb.widgets.store_table.static_forms import store_html

if TYPE_CHECKING:
    from agentnb.widgets.shared.widget import RequestWidget

# A kernel is never told that an output is gone, so it closes all but its newest views.
MAX_LIVE_VIEWS = 60

_live_views: "deque[RequestWidget]" = deque()


def as_text(shown: object) -> str:
    """Return the repr of a Run, a Conversation, a Comparison or a Preview."""
    match shown:
        case Run():
            return run_text(shown)
        case Comparison():
            return comparison_text(shown)
        case Conversation():
            return conversation_text(shown)
        case Preview():
            return preview_text(shown)
    return object.__repr__(shown)


def as_html(shown: object) -> str | None:
    """Return the HTML for where no widget can run, or None if the store cannot be read."""
    if isinstance(shown, Preview):
        return preview_html(shown)
    if isinstance(shown, Process):
        plan = config_of(shown)
        assert isinstance(plan, ProcessConfig)
        return draw_process(plan.graph)
    if isinstance(shown, SavedStudy):
        # Imported here because they load matplotlib, which a repr does not need.
        from agentnb.widgets.study.findings import findings_of
        from agentnb.widgets.study.html import study_html

        return study_html(findings_of(shown))
    try:
        return store_html(shown) if isinstance(shown, Store) else subject_html(subject_of(shown))
    except StoreError:
        return None


def show(shown: object) -> None:
    """Display the object that ends a cell: live in a kernel, and otherwise as text and HTML."""
    from IPython.display import display  # slow to import, and a repr does not need it

    if in_kernel():
        with suppress(StoreError):  # closed or pruned; the plain forms below still work
            view = _live_view(shown)
            display(view)
            _live_views.append(view)
            if len(_live_views) > MAX_LIVE_VIEWS:
                _live_views.popleft().close()
            return
    forms = {"text/plain": repr(shown)}
    if html := as_html(shown):
        forms["text/html"] = html
    display(forms, raw=True)


def _live_view(shown: object) -> "RequestWidget":
    if isinstance(shown, SavedStudy):
        return widgets.StudyView(shown)
    if isinstance(shown, Store):
        return widgets.StoreTable(shown)
    assert isinstance(shown, Run | Conversation | Comparison)
    return widgets.Explorer(shown)
