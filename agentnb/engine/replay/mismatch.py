"""The error for a replayed call whose result is not the recorded one."""

from agentnb.records.errors import ReplayMismatch
from agentnb.records.values.packing import unpack
from agentnb.store.nodes import Node
from agentnb.store.reading.batches import CallRecord, batch_closed_at

_SHOWN = 300  # characters of each text
_BEFORE_DIFFERENCE = 80  # of those, where a text is cut


def mismatch_in(barrier: Node, label: str) -> ReplayMismatch | None:
    """Make the error for the first call that differs in the batch that closed here, if one does."""
    closed = batch_closed_at(barrier)
    for call in closed.calls() if closed else ():
        replayed = call.result.replayed_text
        if replayed is not None:
            return _mismatch(call, len(barrier.parent.history) + call.position, label, replayed)
    return None


def _mismatch(call: CallRecord, number: int, label: str, replayed: str) -> ReplayMismatch:
    recorded = call.result.text
    difference = _first_difference(recorded, replayed)
    is_long = max(len(recorded), len(replayed)) > _SHOWN
    start = max(0, difference - _BEFORE_DIFFERENCE) if is_long else 0
    message = (
        f"In {label!r}, message {number}, the call of {call.tool} with {unpack(call.args)!r:.300} "
        "gave another result than it did when it was recorded.\n"
        f"  recorded: {_excerpt(recorded, start)}\n"
        f"  replayed: {_excerpt(replayed, start)}\n"
        f"{_advice(call)} With strict=False the replay goes on, and frames.calls.matches marks "
        "each such call."
    )
    return ReplayMismatch(message, number, recorded, replayed)


def _first_difference(one: str, other: str) -> int:
    shared = min(len(one), len(other))
    return next((index for index in range(shared) if one[index] != other[index]), shared)


def _excerpt(text: str, start: int) -> str:
    before = "…" if start else ""
    after = "…" if len(text) > start + _SHOWN else ""
    return f"{before}{text[start : start + _SHOWN]!r}{after}"


def _advice(call: CallRecord) -> str:
    """Name the likeliest cause."""
    if call.attempts == 0:
        return (
            "The agent could not run it. Give it that tool, as it was then. A tool that is marked "
            "external keeps its recorded results."
        )
    if call.traceback is not None:
        return "If the recorded text is a failure too, say so when importing, with is_error=."
    if call.outcome == "error":
        return "It failed then and succeeds now. Give the agent a tool that fails there too."
    if call.position > 0 and not call.batch.folds_each_call:
        return (
            "The calls of a batch all read one snapshot. If they first ran one after another, "
            'mark the tools with serial="fold".'
        )
    return "Check that the agent has the tools and the first state that the run had."
