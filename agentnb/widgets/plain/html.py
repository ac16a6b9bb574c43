"""Runs, conversations, comparisons and stores as plain HTML, for where no widget runs."""

from collections.abc import Sequence
from html import escape

from agentnb.analysis import summaries
from agentnb.analysis.file_diffs import Differ
from agentnb.analysis.state_changes import changed_folders, first_folders, folder_diffs
from agentnb.analysis.subject import Subject
from agentnb.analysis.summaries import Line
from agentnb.engine.config import Config
from agentnb.engine.human_input import ask_user
from agentnb.engine.pauses import waiting_calls
from agentnb.experiments.distribution import Distribution
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.log import Log
from agentnb.store.navigation import still_at
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading import words
from agentnb.store.reading.records import shown_status
from agentnb.widgets.diff.static_forms import diff_html
from agentnb.widgets.distribution import rows as distribution_rows
from agentnb.widgets.plain.text import PlainArm, branch_summary, first_arms, where_forked
from agentnb.widgets.shared.markup import code, prose, section, table

_GREEN = "#2e8b57"
_AMBER = "#c27c0e"
_RED = "#d64545"
_GREY = "#808080"
_COLOURS = {
    **dict.fromkeys(["completed", "ok"], _GREEN),
    **dict.fromkeys(["paused", "waiting", "decided"], _AMBER),
    **dict.fromkeys(["error", "failed", "timeout", "rejected", "unknown"], _RED),
    **dict.fromkeys(["blocked", "halted"], _RED),
}


def subject_html(subject: Subject) -> str:
    if subject.kind == "store":
        return _store_html(subject.log)
    if subject.kind == "comparison":
        return _comparison_html(subject)
    [checkpoint] = subject.focus
    config = subject.agent_of(checkpoint.branch)
    if subject.kind == "run":
        return run_html(checkpoint, config)
    return _conversation_html(checkpoint, config)


def branch_table(heads: Sequence[Checkpoint]) -> str:
    """List some branches, each in a line."""
    rows = [
        [
            code(branch.label),
            code(branch.parent.label) if branch.parent else "",
            branch_summary(head),
            prose(head.text, 120),
        ]
        for branch, head in heads
    ]
    return table(rows, ["Branch", "Forked from", "So far", "Last said"]) if rows else ""


def _store_html(log: Log) -> str:
    heads = log.heads(log.branches(limit=summaries.MOST_LINES))
    total = log.count()
    title = f"<b>Store</b> of {words.count(total, 'conversation')}"
    return section(title, branch_table(heads) + _left_out_note(total - len(heads)))


def run_html(checkpoint: Checkpoint, config: Config | None) -> str:
    """Tell of the turn that stopped at a checkpoint."""
    branch, end = checkpoint
    lines = summaries.story(end.before_turn, checkpoint, config) + summaries.state(end)
    if _is_left(checkpoint):
        lines = [
            line._replace(kind="proposed") if line.kind == "waiting" else line for line in lines
        ]
    title = f"<b>Run</b> {coloured(shown_status(end))} in {code(branch.label)}"
    if end.is_paused and end.stop.reason:
        title += f": {prose(end.stop.reason)}"
    body = _line_table(lines) + _files_since(end.before_turn, end)
    return section(title, _import_record(checkpoint) + body + _next_step(checkpoint))


def _conversation_html(checkpoint: Checkpoint, config: Config | None) -> str:
    branch, head = checkpoint
    title = f"<b>Conversation</b> {code(branch.label)}: {branch_summary(head)}"
    if branch.parent is not None:
        title += f"; forked from {code(branch.parent.label)}"
    lines = summaries.story(ROOT, checkpoint, config) + summaries.state(head)
    body = _line_table(lines) + _files_since(ROOT, head)
    return section(title, _import_record(checkpoint) + body)


def _comparison_html(subject: Subject) -> str:
    fork = subject.fork
    calls = summaries.waiting(fork)
    arm_count = words.count(subject.arm_count, "arm")
    title = f"<b>Comparison</b> of {arm_count}, {where_forked(fork, calls)}"
    if calls:
        title += f" {', '.join(code(call.text) for call in calls)}"
    if many := distribution_rows.many_of(subject):
        return section(title, _distribution_tables(subject, many))
    arms = first_arms(subject, fork)
    return section(title, arm_table(arms) + _left_out_note(len(subject.focus) - len(arms)))


def arm_table(arms: Sequence[PlainArm], heading: str = "Arm") -> str:
    """Tell what each arm did and changed."""
    listing = table(map(_arm_row, arms), [heading, "What it did", "State"])
    for label, fork, end in arms:
        if files := _files_since(fork, end.node):
            listing += f"<p>The files of <b>{prose(label)}</b></p>{files}"
    return listing


def _distribution_tables(subject: Subject, many: Sequence[Distribution]) -> str:
    labels = list(map(subject.label_of, subject.focus))
    tables = ""
    for found in many[: distribution_rows.MAX_DISTRIBUTIONS]:
        rows = map(_distribution_row, distribution_rows.plain_rows(found, labels))
        tables += f"<p>{prose(distribution_rows.heading(found))}</p>"
        tables += table(rows, ["Count", "Share", "What they did next", "Arms"])
    left_out = distribution_rows.left_out(many)
    return f"{tables}<p>{left_out}Every row is in <code>.distribution()</code>.</p>"


def _distribution_row(row: distribution_rows.PlainRow) -> list[str]:
    text = code(words.cut(row.text, 300)) if row.is_code else prose(row.text, 300)
    cells = [f"{row.count:,}", escape(row.share), text, prose(row.labels)]
    return [f"<b>{cell}</b>" for cell in cells] if row.is_action else cells


def _arm_row(arm: PlainArm) -> list[str]:
    label, fork, checkpoint = arm
    end = checkpoint.node
    name = f"<b>{prose(label)}</b><br>{coloured(shown_status(end))}"
    steps = "".join(
        f"<div>{coloured(line.kind)} {_line_html(line, 120)}</div>"
        for line in summaries.story(fork, checkpoint)
    )
    changes = [code(line.text) for line in summaries.changes(fork, end)]
    if next(changed_folders(first_folders(fork, end), end.shown_state), None):
        changes.append("files changed, as below")
    state = "<br>".join(changes) or "unchanged"
    return [name, steps, f'<div style="min-width:7em">{state}</div>']  # or long calls squeeze it


def _files_since(start: Node, end: Node) -> str:
    """Show how the folders changed after a node."""
    return diff_html(folder_diffs(first_folders(start, end), end.shown_state, Differ()))


def _import_record(checkpoint: Checkpoint) -> str:
    """List the fields of the record that a turn was imported from, if it has any."""
    fields = [code(f"{name}={value}") for name, value in summaries.record(checkpoint)]
    return f"<p>Record: {', '.join(fields)}</p>" if fields else ""


def _left_out_note(count: int) -> str:
    return f"<p>{count:,} more are in <code>.frames.runs</code>.</p>" if count > 0 else ""


def _is_left(checkpoint: Checkpoint) -> bool:
    """Whether a run paused or failed, and its conversation has since gone on."""
    branch, end = checkpoint
    return end.is_resumable and not still_at(branch.head, end)


def _next_step(checkpoint: Checkpoint) -> str:
    """Say how to go on from a run that paused or failed."""
    branch, end = checkpoint
    resume = ".fork().resume" if branch.study else ".resume"
    if _is_left(checkpoint):
        return (
            "<p>The conversation has gone on from here. Try another decision with "
            "<code>.fork().resume(decision)</code>.</p>"
        )
    if any(each.call.name == ask_user.name for each in waiting_calls(None, end)):
        advice = (
            f'Answer with <code>{resume}(Reply("…"))</code>, or with a list that has a decision '
            "for each call."
        )
    elif end.stop.status == "error":
        advice = f"Go on from here with <code>{resume}(Retry())</code>."
    elif end.awaits_approval:
        advice = (
            f"Decide with <code>{resume}(Approve())</code>, or try several decisions with "
            "<code>.compare(yes=Approve(), no=Reject())</code>."
        )
    elif end.stop.pause_kind == "checkpoint":
        advice = (
            f"Ask the model with <code>{resume}(Proceed())</code>, or many times with "
            "<code>.resample(20)</code>."
        )
    elif end.stop.pause_kind:
        advice = f"Go on with <code>{resume}(Retry())</code> or <code>{resume}(Proceed())</code>."
    else:
        return ""
    if branch.study:
        advice = f"This branch belongs to a study, so it can only be forked. {advice}"
    return f"<p>{advice}</p>"


def _line_table(lines: Sequence[Line]) -> str:
    if not lines:
        return ""
    return table([coloured(line.kind), _line_html(line, 300)] for line in lines)


def _line_html(line: Line, result_length: int) -> str:
    text = prose(line.text) if line.is_prose else code(line.text)
    return f"{text} → {prose(line.result, result_length)}" if line.result else text


def coloured(word: str) -> str:
    """Return a status or a kind of line, in bold and in its colour."""
    return f'<b style="color:{_COLOURS.get(word, _GREY)}">{escape(word)}</b>'
