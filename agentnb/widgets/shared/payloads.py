"""Turns and calls as the JSON that the views draw."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from agentnb.analysis import summaries
from agentnb.analysis.differences import Difference
from agentnb.analysis.file_diffs import Differ, FolderDiff, shown_path
from agentnb.analysis.state_changes import folder_diffs, value_changes
from agentnb.records.messages import read_mapping
from agentnb.records.safe_text import storable_text
from agentnb.records.values.copies import hand_out
from agentnb.records.values.packing import Packed
from agentnb.state.files.tree import FileTree
from agentnb.state.patches import MISSING
from agentnb.store.batch import Batch
from agentnb.store.calls import StoredEvent, Verdict
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.store.reading.batches import batch_closed_at, batch_open_at
from agentnb.store.reading.folds import Write
from agentnb.store.reading.happenings import is_halted, no_call_decision_at
from agentnb.store.reading.records import EditRecord, StateEditRecord
from agentnb.store.reading.turns import Lane, Round, TurnLayout, Wait

Json = dict[str, Any]

MOST_CHANGES = 6  # paths shown for one slot in one fold
MOST_WRITERS = 8
MOST_EVENTS = 6


class SentRound(NamedTuple):
    """What a view needs in order to ask for more about a round that it was sent."""

    node: Node  # the round's latest
    n_calls: int


class Payloads:
    """Makes the JSON for one view, and remembers what that view may ask for next.

    Attributes:
        texts: The whole of each long text that was sent cut, by the key that was sent with it.
        rounds: Each round that was sent, by the key that was sent with it.
        differ: Compares files, and remembers those that it has compared.
    """

    def __init__(self, differ: Differ | None = None) -> None:
        self.texts: dict[str, str] = {}
        self.rounds: dict[str, SentRound] = {}
        self.differ = differ or Differ()

    def turn(self, turn: TurnLayout) -> Json:
        """Describe a turn and its rounds, for the timeline."""
        record = turn.record
        return {
            "node": str(turn.end.id),
            "before": str(turn.before.id) if turn.before.turn >= 0 else None,
            "number": record.number,
            "user": self.text(turn.text),
            "status": turn.status,
            "why": summaries.why_cancelled(turn.end),
            "error": self.text(record.reason) if record.failed else None,
            "traceback": self.text(record.traceback) if record.failed else None,
            "halted": self.text(record.reason) if is_halted(turn.end) else None,
            "answer": self.text(record.given_answer),
            "originals": [self._original(edit) for edit in _last_of_each(turn.edits)],
            "stateEdits": [line for edit in turn.state_edits for line in _state_changes(edit)],
            "fileEdits": [diff for edit in turn.state_edits for diff in self._file_edits(edit)],
            "resumedBy": _decisions_on_no_call(turn),
            "posted": _events(turn.posted),
            "rounds": [self._round(round) for round in turn.rounds],
        }

    def call(self, node: Node, position: int) -> Json:
        """Describe one call in full, given the latest node of its round."""
        batch = batch_closed_at(node) or batch_open_at(node)
        assert batch is not None
        call = batch.call(position)
        replaced = call.replaced_args
        details: Json = {
            "args": self._arguments(call.args),
            "proposed": None if replaced is None else self._arguments(replaced),
            "unparsed": self.text(call.unparsed),
        }
        if not call.is_waiting:
            details["result"] = self.text(call.text)
            details["traceback"] = self.text(call.traceback)
            written = call.written()
            details["writes"] = [
                [slot, self.text(words.at_length(hand_out(value)))]
                for slot, value in written.items()
                if not isinstance(value, FileTree)
            ]
            if len(written) > len(details["writes"]):
                details["files"] = folder_diffs(batch.snapshot_of(position), written, self.differ)
        return details

    def _round(self, round: Round) -> Json:
        request = round.request
        ran = round.ran
        # The key has the batch too, since a sub-agent's nodes have their parent's ids.
        key = f"{round.node.id}/{round.batch.id if round.batch else 0}"
        self.rounds[key] = SentRound(round.node, len(round.lanes))
        writes = list(ran.writes()) if ran else []
        folds_each_call = ran is not None and ran.batch.folds_each_call
        own_writes: dict[int, list[Write]] = {}
        if folds_each_call:
            for write in writes:
                own_writes.setdefault(write.position, []).append(write)
        lanes = [
            self._lane(round.batch, lane, own_writes.get(lane.position, ()))
            for lane in round.lanes
            if round.batch
        ]
        return {
            "node": key,
            "number": request.round,
            "model": request.model,
            "request_seconds": request.seconds,
            "tokens": (request.usage.input_tokens, request.usage.output_tokens),
            "failed": request.failed,
            "text": self.text(request.text or None),
            "waits": [_wait(wait) for wait in round.waits],
            "seconds": round.seconds,
            "is_closed": round.is_closed,
            "serial": ran is not None and ran.is_serial,
            "foldsEachCall": folds_each_call,
            "isDiscarded": round.is_discarded,
            "original": self._original(round.edit) if round.edit else None,
            "scheduled": request.scheduled,
            "posted": _events(round.posted),
            "emitted": _events([record.event for record in ran.events()]) if ran else [],
            "inserted": [self.text(text) for text in round.inserted],
            "lanes": lanes,
            "folds": self._folds(writes),
        }

    def _lane(self, batch: Batch, lane: Lane, own_writes: Sequence[Write]) -> Json:
        ended = None if lane.outcome == "running" else lane.ended
        return {
            "call": words.call_at(batch, lane.position),
            "outcome": lane.outcome,
            "start": lane.start,
            "seconds": lane.seconds,
            "result": words.line(ended.text or "", 120) if ended else "",
            "bars": lane.attempts,
            "attempts": ended.attempts if ended else None,
            "errorClass": ended.error_class if ended else None,
            "verdicts": [_verdict(batch, verdict) for verdict in lane.verdicts],
            "edit": self._result_edit(lane.edit) if lane.edit else None,
            "folds": self._folds(own_writes),
            "child": self.turn(lane.sub_agent) if lane.sub_agent else None,
        }

    def _folds(self, writes: Iterable[Write]) -> list[Json]:
        by_slot: dict[str, list[Write]] = {}
        for write in writes:
            by_slot.setdefault(write.slot, []).append(write)
        return [self._fold(slot, slot_writes) for slot, slot_writes in by_slot.items()]

    def _fold(self, slot: str, writes: Sequence[Write]) -> Json:
        before = {slot: writes[0].before}
        after = {slot: writes[-1].after}
        changes = list(islice(value_changes(before, after), MOST_CHANGES + 1))
        lost_files = _lost_files(writes)
        return {
            "slot": slot,
            "changes": list(map(change_row, changes[:MOST_CHANGES])),
            "moreChanges": len(changes) > MOST_CHANGES,
            "files": folder_diffs(before, after, self.differ),
            "folded": all(write.is_folded for write in writes),
            "conflict": any(write.overwritten for write in writes),
            "count": len(writes),
            "writers": [
                [write.position, _what_it_wrote(write), write.overwritten]
                for write in writes[-MOST_WRITERS:]
            ],
            "lostFiles": lost_files[:MOST_WRITERS],
            "lostCount": len(lost_files),
        }

    def _file_edits(self, edit: StateEditRecord) -> list[FolderDiff]:
        return folder_diffs(edit.node.parent.state, edit.node.state, self.differ)

    def _original(self, edit: EditRecord) -> Json:
        """Describe what an edited message first was."""
        original = edit.original
        has_other_calls = original.calls != edit.message.calls
        return {
            "number": edit.number,
            "text": self.text(original.text) if original.text != edit.message.text else None,
            "calls": words.calls_of(original) if has_other_calls else None,
        }

    def _result_edit(self, edit: EditRecord) -> Json:
        return {"text": self.text(edit.message.text), "original": self._original(edit)}

    def _arguments(self, args: Packed) -> list[Any]:
        return [
            [storable_text(str(name)), self.text(_in_full(value))]
            for name, value in read_mapping(args).items()
        ]

    def text(self, text: str | None, length: int = 1500) -> str | Json | None:
        """Return a short text as it is, and of a long one its start and a key to the rest."""
        if text is None or len(text) <= length:
            return text
        key = str(hash(text))
        self.texts[key] = text
        return {"start": text[:length], "length": len(text), "key": key}


def _in_full(value: Any) -> str:
    """Show an argument: a text as it is, and a dict or a list as JSON, which the view folds."""
    if isinstance(value, str):
        return storable_text(value)
    if isinstance(value, dict | list):
        with suppress(TypeError, ValueError):  # it holds what JSON cannot
            return storable_text(json.dumps(value, ensure_ascii=False, allow_nan=False))
    return words.at_length(value)


def _events(events: Sequence[StoredEvent]) -> list[tuple[str, bool]]:
    """List each event in words, and whether it was heard. Past the first few, only the unheard."""
    later_unheard = (event for event in events[MOST_EVENTS:] if not event.heard)
    shown = [*events[:MOST_EVENTS], *islice(later_unheard, MOST_EVENTS)]
    listed = [(words.event(event), event.heard) for event in shown]
    if len(events) > len(shown):
        listed.append((f"and {len(events) - len(shown):,} more", True))
    return listed


def _decisions_on_no_call(turn: TurnLayout) -> list[str]:
    records = filter(None, map(no_call_decision_at, turn.end.since(turn.before)))
    return [f"{each.verdict.decision} · {words.attribution(each.verdict)}" for each in records]


def _wait(wait: Wait) -> Json:
    was_reviewed = any(verdict.by == "reviewer" for verdict in wait.verdicts)
    return {"at": wait.at, "seconds": wait.seconds, "wasReviewed": was_reviewed}


def _verdict(batch: Batch, verdict: Verdict) -> Json:
    return {
        "decision": words.verdict_kind(verdict),
        "by": verdict.by,
        "text": words.verdict(batch, verdict),
        "attribution": words.attribution(verdict),
    }


def _last_of_each(edits: Iterable[EditRecord]) -> Iterable[EditRecord]:
    """Return the latest edit of each message."""
    return {edit.number: edit for edit in edits}.values()


def _state_changes(edit: StateEditRecord) -> Iterator[list[str | None]]:
    """Yield the first few paths that a person changed in each slot."""
    for slot in edit.slots:
        before = {slot: edit.node.parent.state.get(slot, MISSING)}
        changes = value_changes(before, {slot: edit.node.state[slot]})
        yield from map(change_row, islice(changes, MOST_CHANGES))


def change_row(change: Difference) -> list[str | None]:
    """Return `Change` of payloads.ts."""
    old, new = change.values
    return [words.path(change.path), None if old is MISSING else words.held(old), words.held(new)]


def _what_it_wrote(write: Write) -> str:
    if not write.is_to_folder:
        return words.held(write.value, 60)
    return words.count(sum(1 for _ in write.files()), "file")


def _lost_files(writes: Sequence[Write]) -> list[tuple[int, str]]:
    """List the files that a later call overwrote, each with the call that lost it."""
    return [
        (write.position, shown_path(file.path))
        for write in writes
        if write.overwritten and write.is_to_folder
        for file in write.files()
        if file.overwritten
    ]
