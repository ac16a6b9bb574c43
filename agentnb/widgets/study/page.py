"""A study's report: one HTML file with its results, and the branches of as many repeats as fit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from agentnb.experiments.studies.saved import SavedStudy, results_of
from agentnb.records.errors import NoSuchConversation
from agentnb.widgets.explorer.page import Screen, saved_responses
from agentnb.widgets.explorer.reader import Reader
from agentnb.widgets.shared.page import check_megabytes, entries_that_fit, render_page
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.study.findings import Findings, findings_of, requests_in_words
from agentnb.widgets.study.html import study_html
from agentnb.widgets.study.payloads import overview, repeat_caption, repeat_reader

DEFAULT_MEGABYTES = 10


class OpenRepeat(NamedTuple):
    """The repeat that is open in a live view, and its explorer as it stands."""

    task_number: int
    repeat: int
    reader: Reader
    screen: Screen


def write_report(
    study: SavedStudy, path: Path, versus: str | None, metric: str | None, max_mb: float
) -> Path:
    """Save a study's view, with the branches that fit within `max_mb`, and return the path."""
    check_megabytes(max_mb)
    path.write_bytes(report_page(study, findings_of(study, versus, metric), max_mb))
    return path


def report_page(
    study: SavedStudy,
    findings: Findings,
    max_mb: float = DEFAULT_MEGABYTES,
    opened: OpenRepeat | None = None,
) -> bytes:
    """Return a study's page. It opens at `opened`, whose branches it holds whatever their size."""
    if findings.requests is None:
        findings = replace(findings, requests=requests_in_words(study, findings.samples))
    others = [findings.for_metric(name) for name in findings.metrics if name != findings.metric]
    report = {
        "overview": overview(findings, _expression(findings)),
        "otherMetrics": [overview(other, _expression(findings)) for other in others],
        "limit": float(max_mb),
        "opensAt": opened and {"task": opened.task_number, "repeat": opened.repeat},
    }
    on_screen = _saved_as_it_stands(findings, opened) if opened else {}

    def render(repeats: dict[str, Json]) -> bytes:
        data = report | {"opened": repeats | on_screen}
        return render_page(findings.name, "study-page", data, study_html(findings))

    free_bytes = float(max_mb) * 1e6 - len(render({}))
    return render(entries_that_fit(_saved_repeats(study, findings), free_bytes))


def _saved_as_it_stands(findings: Findings, opened: OpenRepeat) -> dict[str, Json]:
    samples = findings.repeats[findings.design.tasks[opened.task_number], opened.repeat]
    saved = repeat_caption(samples, _expression(findings))
    saved["branches"] = saved_responses(opened.reader, opened.screen)
    return {f"{opened.task_number} {opened.repeat}": saved}


def _expression(findings: Findings) -> str:
    return f"store.study({findings.name!r})"


def _saved_repeats(study: SavedStudy, findings: Findings) -> Iterator[tuple[str, Json]]:
    """Yield every task's first repeat, then its second, so a short report has some of each task."""
    task_numbers = {task: number for number, task in enumerate(findings.design.tasks)}
    for samples in sorted(findings.repeats.values(), key=lambda samples: samples[0].repeat):
        saved = repeat_caption(samples, _expression(findings))
        with suppress(NoSuchConversation):  # pruned
            branches = results_of(study).branches_of(samples)
            if branches is not None:
                saved["branches"] = saved_responses(repeat_reader(branches))
        first = samples[0]
        yield f"{task_numbers[first.task]} {first.repeat}", saved
