"""The widget that shows a study."""

from typing import Any

import traitlets

from agentnb.api.run import Run
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.studies.saved import SavedStudy, results_of
from agentnb.widgets.explorer.actions import Actions
from agentnb.widgets.explorer.page import Screen, static_forms
from agentnb.widgets.explorer.python_lines import study_expression
from agentnb.widgets.explorer.reader import ALL_PARTS, Reader
from agentnb.widgets.shared.markup import StaticForms, prose, section
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests, RequestWidget
from agentnb.widgets.study.findings import Findings, findings_of, requests_in_words
from agentnb.widgets.study.html import study_html
from agentnb.widgets.study.page import OpenRepeat, report_page
from agentnb.widgets.study.payloads import overview, repeat_caption, repeat_reader

Branches = Comparison | Run


class StudyView(RequestWidget):
    """A study's scores, effects and samples, as they stand when the view is made.

    This is what a study shows when it ends a cell. A click on a repeat opens its branches in an
    explorer below. Make one yourself to choose the baseline or the metric, or to read what was
    opened.

    Args:
        study: A Study, or what `store.study(name)` gives.
        versus: The arm that the effects are measured against. The default is the first.
        metric: The metric to show at first, if the study has several. The default is the first.
        **traits: Passed on to ipywidgets, such as `layout`.

    Attributes:
        opened: What `study.sample` gives for the repeat that was last clicked, and None before
            any click. It can be observed, but not set.

    Examples:
        >>> from agentnb.examples import refund_study
        >>> from agentnb.widgets import StudyView
        >>> study = refund_study().run(progress=False)
        >>> view = StudyView(study, versus="silent")  # end a cell with `view` to show it
        >>> clicked = []
        >>> view.observe(lambda change: clicked.append(change.new), "opened")
        >>> view.opened is None
        True
    """

    opened: "traitlets.TraitType[Branches | None, Branches | None]" = traitlets.Any(
        None, allow_none=True, read_only=True
    )

    def __init__(
        self, study: SavedStudy, versus: str | None = None, metric: str | None = None, **traits: Any
    ) -> None:
        self._results = results_of(study)
        self._study = study
        self._static_text = repr(study)
        self._findings = findings_of(study, versus, metric)
        self._results_html: dict[str | None, str] = {}  # by metric, since intervals take time
        # By task and repeat, since one widget can have several views, each at its own repeat.
        self._explorers: dict[tuple[int, int], Actions] = {}
        self._readers: dict[tuple[int, int], Reader] = {}
        self._open_repeat: OpenRepeat | None = None
        super().__init__("study", **traits)

    def _requests(self) -> Requests:
        """Return the handler of each of `StudyRequests` in payloads.ts."""
        return {
            "overview": lambda: self._overview(self._findings),
            "metric": self._pick_metric,
            "countRequests": lambda: requests_in_words(self._study, self._findings.samples),
            "open": self._open,
            "explore": self._explore,
            "explorerDrawn": self._follow_explorer,
        }

    def _overview(self, findings: Findings) -> Json:
        return overview(findings, study_expression(self._study))

    def _pick_metric(self, name: str) -> Json:
        self._findings = self._findings.for_metric(name)
        return self._overview(self._findings)

    def _open(self, task_number: int, repeat: int) -> Json:
        task = self._findings.design.tasks[task_number]
        samples = self._findings.repeats[task, repeat]
        caption = repeat_caption(samples, study_expression(self._study))
        branches = self._results.branches_of(samples)
        self._open_repeat = None
        self.set_trait("opened", branches)
        if branches is None:
            return caption
        key = (task_number, repeat)
        if key not in self._explorers:
            names = {caption["line"]: branches}
            self._readers[key] = repeat_reader(branches)
            self._explorers[key] = Actions(self._readers[key], self._refresh_views, names)
        return caption | {"branches": self._explorers[key].initial_view(ALL_PARTS)._asdict()}

    def _explore(self, task_number: int, repeat: int, name: str, args: list[Any]) -> object:
        """Pass a request on to the explorer of a repeat that has been opened."""
        handler = self._explorers[task_number, repeat].requests()[name]
        return handler(*args)

    def _follow_explorer(self, task_number: int, repeat: int, point: str, choices: Json) -> None:
        reader = self._readers[task_number, repeat]
        self._open_repeat = OpenRepeat(task_number, repeat, reader, Screen(point, **choices))

    def _static(self) -> StaticForms:
        metric = self._findings.metric
        if metric not in self._results_html:
            self._results_html[metric] = study_html(self._findings)
        html = self._results_html[metric]
        if opened := self._open_repeat:
            task = self._findings.design.tasks[opened.task_number]
            branches = static_forms(opened.reader, "", opened.screen).html
            html += section(f"<b>{prose(task)}</b>, repeat {opened.repeat}", branches)
        return StaticForms(self._static_text, html)

    def _page(self, title: str) -> bytes:
        return report_page(self._study, self._findings, opened=self._open_repeat)
