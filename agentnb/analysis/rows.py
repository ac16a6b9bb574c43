"""The rows of each frame. A row's fields are its frame's columns, and their types its dtypes."""

from collections.abc import Iterator, Mapping
from heapq import merge
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import msgspec

from agentnb.analysis.cells import Cells
from agentnb.records.safe_text import storable_text
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.named_values import read_frozen
from agentnb.records.values.packing import unpack
from agentnb.store.annotations import Present
from agentnb.store.calls import Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.imports import imported_fields
from agentnb.store.reading.batches import batch_name
from agentnb.store.reading.folds import Write
from agentnb.store.reading.scopes import Scope

Timestamp = Annotated[float | None, "seconds since the epoch"]
SeldomMissing = Annotated[int | None, "int64, unless a value is missing"]
ValueOrFile = Annotated[Any, "an entry of a folder becomes the bytes of that file"]
NamedValues = Annotated[Mapping[str, Any], "a column for each name, such as state.NAME"]
OwnColumns = Annotated[
    Mapping[str, Any], "a column for each name, with no prefix unless it clashes"
]


class Row(msgspec.Struct, gc=False):
    """The base of all rows. No cell refers to its row, so the garbage collector can ignore them."""

    node_id: int  # no column: it tells which arms share the row, and is 0 if that is none
    turn: int


class CallRow(Row):
    batch: str
    round: int
    position: int
    tool: str
    args: Any
    outcome: str
    result: str | None
    error_class: str | None
    attempts: int | None
    started: Timestamp
    duration_s: float | None
    barrier_wait_s: float | None
    traceback: str | None
    matches: bool | None
    replayed_result: str | None


def calls(scope: Scope) -> Iterator[CallRow]:
    for record in scope.batches():
        name = batch_name(record.batch)
        for call in record.calls():
            if call.is_waiting and not scope.shows_waiting:
                continue
            timing = call.timing()
            yield CallRow(
                node_id=record.node.id,
                turn=record.node.turn,
                batch=name,
                round=record.batch.round,
                position=call.position,
                tool=call.tool,
                args=read_frozen(call.args),
                outcome=call.outcome,
                result=call.text,
                error_class=call.error_class,
                attempts=call.attempts,
                started=timing.started,
                duration_s=timing.seconds,
                barrier_wait_s=timing.barrier_wait,
                traceback=call.traceback,
                matches=call.matches,
                replayed_result=call.replayed_text,
            )


class BatchRow(Row):
    batch: str
    round: int
    calls: int
    serial: bool
    wall_s: float | None
    busy_s: float | None
    speedup: float | None
    straggler: str | None


def batches(scope: Scope) -> Iterator[BatchRow]:
    for record in scope.batches():
        wall = record.seconds
        busy = record.busy_seconds()
        yield BatchRow(
            node_id=record.node.id,
            turn=record.node.turn,
            batch=batch_name(record.batch),
            round=record.batch.round,
            calls=len(record.batch.calls),
            serial=record.is_serial,
            wall_s=wall,
            busy_s=busy,
            speedup=busy / wall if wall and busy else None,
            straggler=record.straggler(),
        )


class WriteRow(Row):
    batch: str
    round: int
    position: int
    tool: str
    slot: str
    path: str | None
    value: ValueOrFile
    before: ValueOrFile
    after: ValueOrFile
    overwritten: bool
    folded: bool


class _Written(NamedTuple):
    """What a write did to one file, or to a whole slot that holds no folder."""

    path: str | None
    value: Any
    before: Any
    after: Any
    overwritten: bool


def writes(scope: Scope, cells: Cells) -> Iterator[WriteRow]:
    for record in scope.batches():
        name = batch_name(record.batch)
        parts = ((write, part) for write in record.writes() for part in _parts_of(write, cells))
        for write, part in parts:
            yield WriteRow(
                node_id=record.node.id,
                turn=record.node.turn,
                batch=name,
                round=record.batch.round,
                position=write.position,
                tool=record.batch.calls[write.position].name,
                slot=write.slot,
                path=part.path,
                value=part.value,
                before=part.before,
                after=part.after,
                overwritten=part.overwritten,
                folded=write.is_folded,
            )


def _parts_of(write: Write, cells: Cells) -> Iterator[_Written]:
    if write.is_to_folder:
        for file in write.files():
            path = storable_text(file.path)
            yield _Written(path, file.value, file.before, file.after, file.overwritten)
    else:
        slot = write.slot
        if write.is_whole:  # so it takes no more memory here than in the log
            value = cells.cell(write.value)
        else:
            value = cells.of_slot(slot, lambda: write.value)
        before = cells.of_slot(slot, lambda: write.before)
        after = cells.of_slot(slot, lambda: write.after)
        yield _Written(None, value, before, after, write.overwritten)


class DecisionRow(Row):
    batch: str | None
    round: int
    position: SeldomMissing
    tool: str | None
    decision: str
    by: str
    text: str | None
    proposed_args: Any
    args: Any
    waited_s: float | None
    reviewer: str | None
    data: NamedValues


def decisions(scope: Scope) -> Iterator[DecisionRow]:
    return merge(_on_calls(scope), _on_no_call(scope), key=attrgetter("node_id"))


def _on_no_call(scope: Scope) -> Iterator[DecisionRow]:
    for node, verdict in scope.decisions_on_no_call():
        yield DecisionRow(
            node_id=node.id,
            turn=node.turn,
            batch=None,
            round=node.rounds,
            position=None,
            tool=None,
            decision=verdict.decision,
            by="reviewer",
            text=None,
            proposed_args=None,
            args=None,
            waited_s=verdict.waited,
            reviewer=verdict.reviewer,
            data=_data_of(verdict),
        )


def _on_calls(scope: Scope) -> Iterator[DecisionRow]:
    for record in scope.decisions():
        yield DecisionRow(
            node_id=record.node_id,
            turn=record.turn,
            batch=batch_name(record.batch),
            round=record.batch.round,
            position=record.verdict.position,
            tool=record.tool,
            decision=record.verdict.decision,
            by=record.by,
            text=record.verdict.text,
            proposed_args=read_frozen(record.proposed_args),
            args=read_frozen(record.args),
            waited_s=record.verdict.waited,
            reviewer=record.verdict.reviewer,
            data=_data_of(record.verdict),
        )


def _data_of(verdict: Verdict) -> NamedValues:
    return EMPTY if verdict.data is None else read_frozen(verdict.data)


class MessageRow(Row):
    number: int
    role: str
    text: str
    tool: str | None
    outcome: str | None
    edited: bool
    original_text: str | None
    original_calls: Any


def messages(scope: Scope) -> Iterator[MessageRow]:
    for record in scope.messages():
        message = record.message
        original = record.original
        yield MessageRow(
            node_id=record.node_id,
            turn=record.turn,
            number=record.number,
            role=message.role,
            text=message.text,
            tool=message.name,
            outcome=message.outcome,
            edited=original is not None,
            original_text=None if original is None else original.text,
            original_calls=None if original is None else original.calls,
        )


class RequestRow(Row):
    round: int
    model: str | None
    started: Timestamp
    duration_s: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    failed: bool
    role: str
    system: str | None
    tools: Any


def requests(scope: Scope) -> Iterator[RequestRow]:
    for request in scope.requests():
        yield RequestRow(
            node_id=request.node_id,
            turn=request.turn,
            round=request.round,
            model=request.model,
            started=request.started,
            duration_s=request.seconds,
            input_tokens=request.usage.input_tokens,
            output_tokens=request.usage.output_tokens,
            cost=request.usage.cost,
            failed=request.failed,
            role=request.role,
            system=request.system,
            tools=None if request.prompt is None else request.prompt.tool_schemas(),
        )


class EventRow(Row):
    batch: str | None
    round: int
    position: int | None
    step: str | None
    kind: str
    name: str | None
    data: Any
    text: str | None
    heard: bool


def events(scope: Scope) -> Iterator[EventRow]:
    for record in scope.events():
        event = record.event
        yield EventRow(
            node_id=record.node_id,
            turn=record.turn,
            batch=record.batch_name,
            round=record.round,
            position=record.position,
            step=record.step,
            kind=event.kind,
            name=event.name or None,
            data=unpack(event.data),
            text=event.text or None,
            heard=event.heard,
        )


class AnnotationRow(Row):
    message: int | None
    by: str
    annotated: Timestamp
    outdated: bool
    value: OwnColumns


def annotations(scope: Scope) -> Iterator[AnnotationRow]:
    present = Present(scope.branch.head)
    for annotation in scope.annotations():
        yield AnnotationRow(
            node_id=0,
            turn=annotation.turn,
            message=annotation.message,
            by=annotation.by,
            annotated=annotation.at,
            outdated=present.outdates(annotation),
            value=read_frozen(annotation.values),
        )


class RunRow(Row):
    status: str
    text: str
    error: str | None
    rounds: int
    calls: int
    duration_s: float | None
    state: NamedValues
    record: OwnColumns


def runs(scope: Scope, cells: Cells) -> Iterator[RunRow]:
    for turn in scope.turns():
        end = turn.end
        state = end.shown_state
        yield RunRow(
            node_id=end.id,
            turn=turn.number,
            status=turn.status,
            text=end.text,
            error=None if end.is_paused else turn.reason,
            rounds=turn.n_rounds,
            calls=turn.n_calls,
            duration_s=turn.seconds,
            state={slot: cells.of_slot(slot, state.reader_of(slot).read) for slot in state},
            record=imported_fields(Checkpoint(scope.branch, end)),
        )
