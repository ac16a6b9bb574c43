"""A study's results at one moment, in words. Its widget, report and plain HTML all show these."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agentnb.analysis import results
from agentnb.analysis.labels import keep_ends
from agentnb.analysis.plots import effects, forest, style, tradeoff
from agentnb.experiments.studies import caveats
from agentnb.experiments.studies.metrics import chosen, names_in, scored_by, the_one
from agentnb.experiments.studies.saved import SavedStudy, results_of
from agentnb.experiments.studies.savings import count_requests
from agentnb.records.errors import StoreError
from agentnb.store.reading import words
from agentnb.store.samples import Design, Sample, ended

# The heading of each count in `study.summary()`. An optional one is shown only if some arm has any.
_COUNTS = {"n": "Repeats", "n_tasks": "Tasks", "n_paused": "Did pause", "n_dropped": "Dropped"}
_OPTIONAL_COUNTS = {
    "n_lost": "Lost",
    "n_truncated": "Truncated",
    "n_tool_errors": "Tool errors",
    "n_not_run": "Not run",
}
_MAX_NOTE_LENGTH = 600
# Counting requests reads every episode, where all else reads only the scores.
MAX_SAMPLES_TO_COUNT = 500


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


class Tradeoff(NamedTuple):
    """Two metrics, and the plot of one against the other."""

    x: str
    y: str
    plot: str


@dataclass(frozen=True)
class Findings:
    """What a study's views show, for one metric. Plots are drawn when they are first read.

    Attributes:
        baseline: The arm that effects are measured against.
        samples: As they stood when the study was read.
        progress: How much has been run, and what it cost.
        requests: How many model requests it made and saved, or None if they are yet to be counted.
        caveats: What is missing, and why, whichever the metric.
        metrics: Every metric of the study. Plain scores have none.
        metric: The one that is shown.
        refusal: Why there are no figures: the study is not run, not scored, or still paused.
    """

    name: str
    design: Design
    baseline: str
    samples: Sequence[Sample] = ()
    progress: str = ""
    requests: str | None = ""
    caveats: Sequence[str] = ()
    metrics: Sequence[str] = ()
    metric: str | None = None
    refusal: str | None = None

    def for_metric(self, metric: str) -> "Findings":
        """The same moment's findings on any of the metrics."""
        return self if metric == self.metric else replace(self, metric=metric)

    @cached_property
    def repeats(self) -> dict[tuple[str, int], list[Sample]]:
        """By task and repeat, the samples that have ended, with this metric as their score."""
        repeats: dict[tuple[str, int], list[Sample]] = {}
        for sample in ended(scored_by(self.samples, self.metric)):
            repeats.setdefault((sample.task, sample.repeat), []).append(sample)
        return repeats

    @property
    def notes(self) -> list[str]:
        """The caveats, and why there is no plot, if there is none."""
        if self.refusal:
            return [*self.caveats, self.refusal]
        if not self._has_figures:
            return [*self.caveats, "No repeat has a score in every arm."]
        return list(self.caveats)

    @cached_property
    def tables(self) -> list[Table]:
        """The scores, and the effects if any two arms were compared."""
        if self.refusal:
            return []
        summary = results.summary(self.samples, self.design, self.metric)
        tables = [_scores_table(summary, self._means(self.metric))]
        if self._effects.versus is not None:  # or else there are no effects, and it has the means
            tables.append(_effects_table(self._effects, self.baseline))
        return tables

    @cached_property
    def plot(self) -> str | None:
        """The plot of effects, as a data: address."""
        if not self._has_figures:
            return None
        return _plot_address(partial(effects.draw, self._effects), effects.height(self._effects))

    @cached_property
    def tradeoff(self) -> Tradeoff | None:
        """This metric against the first one or, if it is the first, the second against it."""
        if self.refusal or len(self.metrics) < 2:
            return None
        x = self.metrics[0]
        y = self.metric if self.metric and self.metric != x else self.metrics[1]
        draw = partial(tradeoff.draw, self._means(x), self._means(y))
        return Tradeoff(x, y, _plot_address(draw, tradeoff.HEIGHT))

    @cached_property
    def _effects(self) -> forest.Forest:
        return forest.effects(self.samples, self.design.arms, self.baseline, self.metric)

    @property
    def _has_figures(self) -> bool:
        return not self.refusal and any(row.n for row in self._effects.rows)

    def _means(self, metric: str | None) -> forest.Forest:
        return forest.means(self.samples, self.design.arms, metric)


def findings_of(
    study: SavedStudy, versus: str | None = None, metric: str | None = None
) -> Findings:
    """Read a study's results. Whatever keeps them from being read or analysed becomes a note."""
    design = results_of(study).design
    baseline = results.baseline(study.arms, versus)
    try:
        samples = results_of(study).samples()
        spent = study.spent
        is_small = len(samples) <= MAX_SAMPLES_TO_COUNT
        requests = requests_in_words(study, samples) if is_small else None
    except StoreError as error:
        reason = words.line(str(error), _MAX_NOTE_LENGTH)
        return Findings(
            study.name, design, baseline, refusal=f"Its results cannot be read. {reason}"
        )
    names = names_in(samples)
    return Findings(
        study.name,
        design,
        baseline,
        samples,
        progress=_progress(design, samples, spent),
        requests=requests,
        caveats=caveats.notes(samples, design) if samples else [],
        metrics=names,
        metric=next(iter(names), None) if metric is None else the_one(samples, metric),
        refusal=_refusal(samples, design),
    )


def requests_in_words(study: SavedStudy, samples: Sequence[Sample]) -> str:
    """Say how many model requests some samples made and saved, or "" if they made none."""
    made, saved = count_requests(results_of(study).scopes(samples))
    if made == 0:
        return ""
    return f"{words.count(made, 'model request')} made, and {saved:,} saved by sharing branches"


def _refusal(samples: Sequence[Sample], design: Design) -> str | None:
    try:
        chosen(samples, None)
        results.check_ready(samples, design.arms)
    except ValueError as error:
        return words.line(str(error), _MAX_NOTE_LENGTH)
    return None


def _progress(design: Design, samples: Sequence[Sample], spent: float) -> str:
    sizes = [
        words.count(len(design.tasks), "task"),
        words.count(len(design.arms), "arm"),
        words.count(design.repeats, "repeat"),
    ]
    parts = [caveats.tally(samples, design), " × ".join(sizes)]
    if spent > 0:
        parts.append(f"${spent:,.2f} spent" if spent >= 0.01 else "under $0.01 spent")
    return " · ".join(parts)


def _scores_table(summary: pd.DataFrame, means: forest.Forest) -> Table:
    headings = _COUNTS | {
        column: heading for column, heading in _OPTIONAL_COUNTS.items() if summary[column].any()
    }
    counts_by_arm = summary[list(headings)].to_numpy().tolist()
    rows = []
    for row, counts in zip(means.rows, counts_by_arm, strict=True):
        mean, interval = means.figures(row)
        rows.append([row.arm, mean, interval] + [f"{count:,}" for count in counts])
    title = "Scores" if means.metric is None else f"Scores: {means.measure}"
    return Table(title, ["Arm", "Mean", "95% interval", *headings.values()], rows)


def _effects_table(plotted: forest.Forest, baseline: str) -> Table:
    rows = []
    for row in plotted.rows:
        effect, interval = plotted.figures(row)
        rows.append([row.arm, effect, interval, f"{row.n:,}"])
    on_metric = "" if plotted.metric is None else f" on {plotted.measure}"
    title = f"Effects{on_metric} against “{keep_ends(baseline, 60)}”"
    return Table(title, ["Arm", "Effect", "95% interval", "Pairs"], rows)


def _plot_address(draw: Callable[[Axes], object], height: float) -> str:
    """Draw a plot, and return it as a data: address.

    It is drawn without pyplot, which would show it a second time, and in matplotlib's default
    style, which the dark theme knows how to invert. The same results give the same bytes.
    """
    svg = io.BytesIO()
    with matplotlib.style.context(["default", {"svg.hashsalt": "agentnb", "svg.fonttype": "none"}]):
        figure = Figure((style.WIDTH, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
