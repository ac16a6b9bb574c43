"""A study's findings as the JSON that its view draws. payloads.ts has the shapes."""

from collections.abc import Sequence

from agentnb.analysis.labels import shortened
from agentnb.analysis.subject import subject_of
from agentnb.api.run import Run
from agentnb.experiments.comparison import Comparison
from agentnb.store.reading import words
from agentnb.store.samples import Sample
from agentnb.widgets.explorer.reader import Reader
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.study.findings import Findings

# The characters of a name that fit in the grid of samples.
_TASK_LENGTH = 36
_ARM_LENGTH = 22


def overview(findings: Findings, study_expression: str) -> Json:
    """Return the results and every sample, at a few bytes each. The view draws one page of them."""
    return {
        "name": findings.name,
        "progress": findings.progress,
        "requests": findings.requests,
        "requestsLine": f"{study_expression}.requests_made, {study_expression}.requests_saved",
        "notes": findings.notes,
        "tables": findings.tables,
        "plot": findings.plot,
        "picker": _picker(findings, study_expression),
        "tradeoff": _tradeoff(findings, study_expression),
        "tasks": findings.design.tasks,
        "arms": findings.design.arms,
        "shortTasks": list(shortened(findings.design.tasks, _TASK_LENGTH).values()),
        "shortArms": list(shortened(findings.design.arms, _ARM_LENGTH).values()),
        "grid": _grid(findings) if findings.repeats else [],
    }


def repeat_caption(samples: Sequence[Sample], study_expression: str) -> Json:
    """Return what is said above one repeat's branches: its line of Python, and its lost arms."""
    first = samples[0]
    line = f"{study_expression}.sample({first.task!r}, {first.repeat})"
    has_runs = any(sample.conversation for sample in samples)
    lost = [
        f"{sample.arm} was lost: {words.line(sample.error, 400)}"
        for sample in samples
        if sample.error
    ]
    return {"line": line if has_runs else None, "lost": lost}


def repeat_reader(branches: Comparison | Run) -> Reader:
    """Return a reader of what `study.sample` gives, less any forks that people have made of it."""
    return Reader(subject_of(branches)._replace(with_relatives=False))


def _picker(findings: Findings, study_expression: str) -> Json | None:
    if len(findings.metrics) < 2:
        return None
    arguments = [study_expression]
    if findings.baseline != findings.design.arms[0]:
        arguments.append(f"versus={findings.baseline!r}")
    arguments.append(f"metric={findings.metric!r}")
    line = f"StudyView({', '.join(arguments)})"
    return {"metrics": findings.metrics, "metric": findings.metric, "line": line}


def _tradeoff(findings: Findings, study_expression: str) -> Json | None:
    if findings.tradeoff is None:
        return None
    x, y, plot = findings.tradeoff
    return {"plot": plot, "line": f"plot_tradeoff({study_expression}, x={x!r}, y={y!r})"}


def _grid(findings: Findings) -> list[list[Json | None]]:
    design = findings.design
    grid = []
    for task in design.tasks:
        repeats = [findings.repeats.get((task, number)) for number in range(design.repeats)]
        grid.append([_repeat(samples, design.arms) if samples else None for samples in repeats])
    return grid


def _repeat(samples: Sequence[Sample], arms: Sequence[str]) -> Json:
    outcomes = {sample.arm: _outcome(sample) for sample in samples}
    is_shared = not any(sample.paused or sample.own_agent or sample.error for sample in samples)
    return {"arms": [outcomes.get(arm) for arm in arms], "shared": is_shared}


def _outcome(sample: Sample) -> float | str:
    if sample.error is not None:
        return "lost"
    if isinstance(sample.score, int | float):
        return sample.score
    return "paused" if sample.status == "paused" else "unscored"
