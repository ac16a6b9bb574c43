"""Branches side by side, as the JSON that Compare draws. payloads.ts has its shape."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from agentnb.analysis import alignment
from agentnb.analysis.alignment import AlignedArm, ArmStep
from agentnb.analysis.differences import Difference, state_differences
from agentnb.analysis.sub_agent_states import whole_state
from agentnb.analysis.subject import Subject
from agentnb.store.batch import Batch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import fork_point
from agentnb.store.reading import words
from agentnb.store.reading.excerpts import excerpt
from agentnb.store.reading.happenings import is_halted
from agentnb.store.reading.records import TurnRecord, shown_status
from agentnb.widgets.compare.files import compared_folders
from agentnb.widgets.shared.payloads import Json, Payloads

MAX_ARMS = 12  # side by side, on one page
MOST_PATHS = 40
MOST_FORK_CALLS = 3

# The characters that are shown of each kind of text.
_STEP_LENGTH = 400
_RESULT_LENGTH = 120
_VALUE_LENGTH = 160
_ANSWER_LENGTH = 600
_ARGUMENT_LENGTH = 80


def comparison(
    subject: Subject, all_ends: Sequence[Checkpoint], position: int, payloads: Payloads
) -> Json:
    """Describe some branches from where they part: the page of them that has this position."""
    page_start = position - position % MAX_ARMS
    offset = max(0, min(page_start, len(all_ends) - 2))  # so that the last is never shown alone
    ends = all_ends[offset : offset + MAX_ARMS]
    has_every_arm = {end.branch for end in subject.focus} <= {end.branch for end in all_ends}
    origin = subject.origin if has_every_arm and not subject.is_exploration else None
    fork = fork_point([*ends, origin] if origin else ends)

    arms = alignment.read_arms(fork, ends)
    states = [whole_state(fork, end.node) for end in ends]
    of_values = (each for each in state_differences(*states) if not each.trees)
    paths = list(islice(of_values, MOST_PATHS + 1))
    labels = list(map(subject.label_of, ends))
    return {
        "fork": _first_calls(fork.batch) if fork.batch else [],
        "sharedMessages": len(fork.history),
        "offset": offset,
        "total": len(all_ends),
        "arms": [_arm(subject, end, arm, payloads) for end, arm in zip(ends, arms, strict=True)],
        "rows": [_row(row, arms) for row in alignment.align(arms)],
        "state": list(map(_state_row, paths[:MOST_PATHS])),
        "moreState": len(paths) > MOST_PATHS,
        "folders": compared_folders(whole_state(fork, fork), states, labels, payloads.differ),
    }


def _arm(subject: Subject, end: Checkpoint, arm: AlignedArm, payloads: Payloads) -> Json:
    turn = TurnRecord(end.node)
    return {
        "id": end.id,
        "label": subject.label_of(end),
        "status": shown_status(end.node),
        "wasResumed": subject.after_pause(end) != end,
        "answer": payloads.text(arm.answer, _ANSWER_LENGTH),
        "error": payloads.text(turn.reason, _ANSWER_LENGTH) if turn.failed else None,
        "halted": payloads.text(turn.reason, _ANSWER_LENGTH) if is_halted(end.node) else None,
        "seconds": arm.seconds,
        "tokens": [arm.input_tokens, arm.output_tokens],
        "isCut": arm.is_cut,
    }


def _first_calls(batch: Batch) -> list[str]:
    n_shown = min(len(batch.calls), MOST_FORK_CALLS)
    return [words.call_at(batch, position) for position in range(n_shown)]


def _state_row(difference: Difference) -> list[str]:
    values: Sequence[Any] = difference.values
    texts = [value for value in values if isinstance(value, str)]
    cells = [
        repr(_shortened(value, texts, _VALUE_LENGTH)) if type(value) is str else words.held(value)
        for value in values
    ]
    return [words.path(difference.path), *cells]


def _row(row: Sequence[ArmStep | None], arms: Sequence[AlignedArm]) -> Json:
    steps = list(filter(None, row))
    first = steps[0]
    return {
        "title": f"message {first.tool}" if first.kind == "message" else first.kind,
        "differs": alignment.differs(row),
        "hasTwin": sum(first.identity in arm.identities for arm in arms) > 1,
        "cells": [step and _cell(step, steps) for step in row],
    }


def _cell(step: ArmStep, row: Sequence[ArmStep]) -> Json:
    if step.kind == "call":
        text = _call_text(step, row)
    else:
        text = _shortened(step.text, [other.text for other in row], _STEP_LENGTH)
    result = _shortened(step.result, [other.result for other in row], _RESULT_LENGTH)
    return {
        "kind": step.kind,
        "text": text,
        "tone": step.tone,
        "attribution": step.attribution,
        "original": step.original,
        "result": words.line(result, len(result)),
        "start": step.start,
        "seconds": step.seconds,
    }


def _call_text(step: ArmStep, row: Sequence[ArmStep]) -> str:
    """Show a call briefly, but with each place where its arguments differ from those beside it."""
    if all(other.arguments == step.arguments for other in row):
        return step.text
    listed = []
    for name, value in step.arguments.items():
        others = [other.arguments.get(name, value) for other in row]
        listed.append(f"{name}={_shortened(value, others, _ARGUMENT_LENGTH)}")
    return words.printable(f"{step.tool}({', '.join(listed)})")


def _shortened(text: str, row: Sequence[str], length: int) -> str:
    """Cut a text to its start or, if that would hide how it differs in its row, to excerpts."""
    start = words.cut(text, length)
    if start != text and any(other != text and other.startswith(start[:-1]) for other in row):
        return excerpt(text, row)
    return start
