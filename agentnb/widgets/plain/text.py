"""Runs, conversations and comparisons as text: what `repr` and `print` give."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from agentnb.analysis import summaries
from agentnb.analysis.subject import Subject, subject_of
from agentnb.analysis.summaries import Line
from agentnb.api.conversation import Conversation
from agentnb.api.internals import attached_config, branch_of, checkpoint_of, head_of, node_of
from agentnb.api.run import Run
from agentnb.engine.pauses import waiting_calls
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.distribution import Distribution
from agentnb.records.errors import StoreError
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.store.reading.records import shown_status
from agentnb.widgets.distribution import rows

MAX_ARMS = 12
MAX_WAITING_CALLS = 3


class PlainArm(NamedTuple):
    """A branch to tell of, from where it parted from the others to its end."""

    label: str
    fork: Node
    end: Checkpoint


def run_text(run: Run) -> str:
    branch, end = checkpoint_of(run)
    summary = _waiting_text(run) or repr(words.line(end.stop.reason or end.text))
    if end.stop.halted:
        summary = f"halted, {summary}"
    if failed_count := _failed_calls_in_turn(end):
        summary += f", after {words.count(failed_count, 'failed call')}"
    if discarded_count := _discarded_replies_in_turn(end):
        summary += f", after {words.count(discarded_count, 'resample')}"
    if branch.study and end.stop.status in ("paused", "error"):
        summary += "; a study's branch, so go on with .fork().resume(...)"
    return f"<Run {shown_status(end)} in {branch.label!r}: {summary}>"


def conversation_text(conversation: Conversation) -> str:
    try:
        summary = branch_summary(head_of(conversation))
    except StoreError as error:
        summary = str(error)
    return f"<Conversation {branch_of(conversation).label!r}: {summary}>"


def comparison_text(comparison: Comparison) -> str:
    return arms_text(subject_of(comparison))


def arms_text(subject: Subject) -> str:
    fork = subject.fork
    calls = summaries.waiting(fork)
    title = f"Comparison of {words.count(subject.arm_count, 'arm')}, {where_forked(fork, calls)}"
    many = rows.many_of(subject)
    body = _distribution_lines(subject, many) if many else _comparison_lines(subject, fork)
    return "\n".join([title, *map(_indented, calls), *body])


def where_forked(fork: Node, calls: Sequence[Line]) -> str:
    """Say where some arms part. If calls wait there, those are to follow."""
    if calls:
        return "forked at"
    if not fork.history:
        return "each from its start"
    return f"forked after {words.count(len(fork.history), 'message')}"


def branch_summary(head: Node) -> str:
    """Return such as "2 turns, 9 messages, paused"."""
    turns = words.count(head.turn + 1, "turn")
    messages = words.count(len(head.history), "message")
    return f"{turns}, {messages}, {shown_status(head)}"


def first_arms(subject: Subject, fork: Node) -> list[PlainArm]:
    """Return as many of a comparison's arms as the plain forms tell of."""
    return [PlainArm(subject.label_of(end), fork, end) for end in subject.focus[:MAX_ARMS]]


def arm_lines(arms: Sequence[PlainArm]) -> Iterator[str]:
    """Tell what each arm did and changed."""
    for label, fork, end in arms:
        yield ""
        yield f"{words.line(label)}: {shown_status(end.node)}"
        yield from map(_indented, summaries.story(fork, end) + summaries.changes(fork, end.node))
        yield from map(_indented, summaries.changed_files(fork, end.node))


def _comparison_lines(subject: Subject, fork: Node) -> Iterator[str]:
    yield from arm_lines(first_arms(subject, fork))
    if len(subject.focus) > MAX_ARMS:
        yield ""
        yield f"... and {len(subject.focus) - MAX_ARMS:,} more; see .frames.runs"


def _distribution_lines(subject: Subject, many: Sequence[Distribution]) -> Iterator[str]:
    labels = list(map(subject.label_of, subject.focus))
    for found in many[: rows.MAX_DISTRIBUTIONS]:
        yield ""
        yield f"{rows.heading(found)}, by what they did next"
        for row in rows.plain_rows(found, labels):
            indent = "" if row.is_action else "  "
            arms = f"  [{row.labels}]" if row.labels else ""
            yield f"{row.count:>6,} {row.share:>5}  {indent}{words.line(row.text, 120)}{arms}"
    yield ""
    yield f"{rows.left_out(many)}Every row is in .distribution()."


def _waiting_text(run: Run) -> str | None:
    """Name the calls that a run waits on, if it waits on any."""
    end = node_of(run)
    calls = summaries.waiting(end, attached_config(run.conversation))
    if not calls:
        return None
    text = f"waiting on {', '.join(call.text for call in calls[:MAX_WAITING_CALLS])}"
    unnamed_count = len(list(waiting_calls(None, end))) - MAX_WAITING_CALLS
    return f"{text} and {unnamed_count:,} more" if unnamed_count > 0 else text


def _failed_calls_in_turn(end: Node) -> int:
    since_user_message = takewhile(lambda message: message.role != "user", reversed(end.history))
    return sum(message.outcome in ("error", "timeout") for message in since_user_message)


def _discarded_replies_in_turn(end: Node) -> int:
    return sum(node.discards > node.parent.discards for node in end.since(end.before_turn))


def _indented(line: Line) -> str:
    result = f" → {words.line(line.result, 80)}" if line.result else ""
    return f"  {line.kind:<9} {words.line(line.text, 300)}{result}"
