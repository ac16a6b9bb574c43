"""What a first look at a run or an arm shows, in words. The text and HTML forms both read this."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from agentnb.analysis import invisible
from agentnb.analysis.file_diffs import Differ
from agentnb.analysis.state_changes import (
    change_text,
    file_headlines,
    first_folders,
    folder_diffs,
    value_changes,
)
from agentnb.analysis.sub_agent_states import sub_agents_since
from agentnb.engine.config import Config
from agentnb.engine.pauses import WaitingCall, waiting_calls
from agentnb.records.decisions import anonymous
from agentnb.store.calls import Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.decisions import decision_of
from agentnb.store.imports import imported_fields
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading import words
from agentnb.store.reading.batches import BatchRecord, CallRecord
from agentnb.store.reading.happenings import (
    DiscardRecord,
    Happening,
    NoCallRecord,
    ReviewRecord,
    happenings,
    is_halted,
)
from agentnb.store.reading.records import (
    DecisionRecord,
    EditRecord,
    PromptRecord,
    RequestRecord,
    StateEditRecord,
    TurnRecord,
)

MOST_LINES = 30

_PROSE_KINDS = ("user", "model", "answer", "failed", "ended", "halted", "in order", "...")


class Line(NamedTuple):
    """One thing that happened: who or what kind, the thing itself, and what came of it."""

    kind: str
    text: str
    result: str = ""

    @property
    def is_prose(self) -> bool:
        """Whether its text is words, as against code such as a call."""
        return self.kind in _PROSE_KINDS


def story(start: Node, end: Checkpoint, config: Config | None = None) -> list[Line]:
    """Tell what happened after `start`. Of a long stretch, only the end is read."""
    lines = list(islice(_newest_first(start, end, config), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        lines[-1] = Line("...", "Earlier steps are in .messages and .frames.")
    return lines[::-1]


def waiting(pause: Node, config: Config | None = None) -> list[Line]:
    """List the calls that a pause waits on. A person decides on these, so they are at length."""
    calls = list(waiting_calls(config, pause))
    if len(calls) <= MOST_LINES:
        return [_waiting_line(call) for call in calls]
    lines = [_waiting_line(call) for call in calls[: MOST_LINES - 1]]
    return [*lines, Line("...", f"and {len(calls) - len(lines):,} more; see run.pause.calls")]


def state(node: Node) -> list[Line]:
    """List each slot's value."""
    return _capped(
        Line("state", f"{words.line(slot)} = {words.held(value)}")
        for slot, value in node.shown_state.items()
    )


def changes(start: Node, end: Node) -> list[Line]:
    """List how the state changed between two nodes, and then that of each sub-agent."""
    lines = _own_changes(start, end)
    waiting_at_start = sub_agents_since(start, start)
    for prefix, child in sub_agents_since(start, end).items():
        of_child = _own_changes(waiting_at_start.get(prefix, ROOT), child)
        lines += [line._replace(text=words.line(prefix) + line.text) for line in of_child]
    return _capped(lines)


def _own_changes(start: Node, end: Node) -> list[Line]:
    """List where one agent's state differs, or all of it if there was none at first."""
    if not start.shown_state:
        return state(end)
    found = value_changes(start.shown_state, end.shown_state)
    return _capped(Line("state", change_text(change)) for change in found)


def changed_files(start: Node, end: Node) -> list[Line]:
    """List the files that differ between two nodes, which `changes` leaves out."""
    folders = folder_diffs(first_folders(start, end), end.shown_state, Differ())
    return [Line("file", text) for folder in folders for text in file_headlines(folder)]


def record(end: Checkpoint) -> list[tuple[str, str]]:
    """List the fields of the record that a turn was imported from, such as its task and reward."""
    if not end.node.is_stop:
        return []
    fields = islice(imported_fields(end).items(), MOST_LINES)
    return [(words.line(name, 60), words.value(value)) for name, value in fields]


def why_cancelled(end: Node) -> str:
    """Say why an imported turn has no answer. For any other node, return ""."""
    return "no reply recorded" if TurnRecord(end).lacks_reply else ""


def _newest_first(start: Node, end: Checkpoint, config: Config | None) -> Iterator[Line]:
    """Yield the lines of a story. Of a sub-agent there are only calls and decisions."""
    yield from reversed(waiting(end.node, config))
    for happening in happenings(start, end.node, end.branch.attributions):
        if happening.is_undone:
            continue
        for line in reversed(_lines(happening)):
            if not happening.agent:
                yield line
            elif not line.is_prose:
                yield line._replace(text=happening.agent + line.text)


def _lines(happening: Happening) -> list[Line]:
    match happening.record:
        case PromptRecord(text=str(text)):
            return [Line("user", text)]
        case RequestRecord(text=str(text)) if text:
            return [Line("model", text)]
        case ReviewRecord(decisions):
            return _capped(map(_call_decision_line, decisions))
        case NoCallRecord(verdict):
            return [_decision_line(verdict)]
        case DiscardRecord(reply):
            return [Line("discarded", words.message(reply))]
        case BatchRecord() as batch:
            lines = _capped(map(_call_line, batch.calls()))
            if batch.batch.folds_each_call and len(lines) > 1:
                lines.insert(0, Line("in order", "each call sees the writes of those before it"))
            return lines
        case EditRecord() as edit:
            return [
                Line("edited", f"{words.edit(edit)}, in place of {words.message(edit.original)}")
            ]
        case StateEditRecord() as change:
            return [Line("set", words.state_edit(change))]
        case TurnRecord(end, reason=reason) if is_halted(end):
            return [Line("halted", reason or "")]
        case TurnRecord(given_answer=str(text)):
            return [Line("answer", text)]
        case TurnRecord(end, lacks_reply=True):
            return [Line("ended", why_cancelled(end))]
        case TurnRecord(failed=True, reason=reason):
            return [Line("failed", reason or "")]
    return []


def _call_decision_line(decision: DecisionRecord) -> Line:
    """Show a decision as Python or, if that would cut an edit, by what the edit changed."""
    verdict = decision.verdict
    line = _decision_line(verdict, f"{decision.tool}: ")
    if verdict.edited_args is None or "…" not in line.text:
        return line
    edit = f"{words.line(decision.tool)}: {words.verdict(decision.batch, verdict)}"
    return Line("decided", f"{edit} {words.attribution(verdict)}".rstrip())


def _decision_line(verdict: Verdict, prefix: str = "") -> Line:
    as_python = words.line(prefix + words.decision(anonymous(decision_of(verdict))))
    return Line("decided", f"{as_python} {words.attribution(verdict)}".rstrip())


def _call_line(call: CallRecord) -> Line:
    return Line(call.outcome, words.call_at(call.batch, call.position), call.text or "")


def _waiting_line(call: WaitingCall) -> Line:
    """Show a waiting call in full, with the failure that it waits on, if it has run already."""
    text = invisible.spell_out(words.call_in_full(call.name, call.call.args))
    failure = call.batch.results.get(call.verdict.position)
    return Line("waiting", text, failure.text if failure else "")


def _capped(lines: Iterable[Line]) -> list[Line]:
    """Return the first MOST_LINES lines, and then one that says so if there are more."""
    first = list(islice(lines, MOST_LINES + 1))
    return first if len(first) <= MOST_LINES else [*first[:-1], Line("...", "and more")]
