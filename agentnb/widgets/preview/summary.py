"""A preview cut to what a person reads at once. payloads.ts has the same fields."""

from dataclasses import dataclass
from itertools import islice

from agentnb.analysis import invisible
from agentnb.analysis.file_diffs import Differ, FolderDiff
from agentnb.analysis.state_changes import change_text, folder_diffs, value_changes
from agentnb.api.internals import batch_of
from agentnb.api.preview import Preview, PreviewedCall
from agentnb.store.reading import words

MOST_CALLS = 30
MOST_CHANGES = 30
LONGEST_OUTPUT = 6_000  # characters


@dataclass(frozen=True)
class CallSummary:
    call: str
    outcome: str
    output: str


@dataclass(frozen=True)
class PreviewSummary:
    calls: list[CallSummary]
    changes: list[str]
    folders: list[FolderDiff]
    remarks: list[str]  # of what is left out, or that nothing changed
    error: str | None


def summary_of(preview: Preview) -> PreviewSummary:
    batch = batch_of(preview)
    before = batch.start.shown_state
    after = batch.end.shown_state
    calls = preview.calls
    changes = list(islice(value_changes(before, after), MOST_CHANGES + 1))
    folders = folder_diffs(before, after, Differ())
    remarks = []
    if later := calls[MOST_CALLS:]:
        outcomes = words.tally(call.outcome for call in later)
        remarks.append(f"{words.count(len(later), 'more call')} not shown: {outcomes}.")
    if len(changes) > MOST_CHANGES:
        remarks.append("More values change. The preview's .diff has them all.")
    if not changes and not folders:
        remarks.append("The state would not change.")
    return PreviewSummary(
        calls=list(map(_call_summary, calls[:MOST_CALLS])),
        changes=list(map(change_text, changes[:MOST_CHANGES])),
        folders=folders,
        remarks=remarks,
        error=preview.error and _readable(preview.error),
    )


def _call_summary(call: PreviewedCall) -> CallSummary:
    shown = invisible.spell_out(words.call(call.name, call.args))
    return CallSummary(shown, call.outcome, _readable(call.text or ""))


def _readable(output: str) -> str:
    """Return an output with nothing that a terminal would obey. A long one loses its middle."""
    output = output.rstrip()
    n_cut = len(output) - LONGEST_OUTPUT
    if n_cut > 0:
        half = LONGEST_OUTPUT // 2
        gap = f"[{words.count(n_cut, 'character')} not shown]"
        output = f"{output[:half]}\n{gap}\n{output[-half:]}"
    return invisible.spell_out(output.replace("\r\n", "\n"))
