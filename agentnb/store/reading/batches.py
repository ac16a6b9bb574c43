"""Batches and their calls, as they are read from the log."""

from collections.abc import Iterator, Mapping, Sequence

from agentnb.records.status import ErrorClass
from agentnb.records.values.held import Held
from agentnb.records.values.packing import Packed
from agentnb.store import rows
from agentnb.store.batch import Batch
from agentnb.store.calls import CallResult, StoredEvent, not_run
from agentnb.store.entries import Barrier, BatchSuspended
from agentnb.store.folded_calls import call_snapshots, folded_calls
from agentnb.store.nodes import Node
from agentnb.store.reading.folds import Write, fold_writes
from agentnb.store.reading.records import EventRecord, Record
from agentnb.store.versions import written

_NOT_BEGUN = BatchSuspended({})


def batch_name(batch: Batch) -> str:
    """Return what the frames call a batch, such as "b3-14". Forks of one pause share it."""
    key, number = rows.split_id(batch.id)
    return f"b{key}-{number}"


class BatchRecord(Record, frozen=True):
    """A batch at its barrier or, while it is open, as far as it has come.

    Attributes:
        node: Where it was read.
        batch: Its calls, the verdicts on them, and their sub-agents.
    """

    node: Node
    batch: Batch
    _entry: Barrier | BatchSuspended

    @property
    def is_closed(self) -> bool:
        """Whether it has passed its barrier, so that its results are in the history."""
        return type(self._entry) is Barrier

    @property
    def started(self) -> float | None:
        """When it began to run, in seconds since the epoch."""
        return self._entry.at

    @property
    def seconds(self) -> float | None:
        """How long it ran, without the time for which it was paused."""
        return self._entry.seconds

    @property
    def is_serial(self) -> bool:
        """Whether its calls ran one after another."""
        return self._entry.serial

    def snapshot_of(self, position: int) -> Mapping[str, Held]:
        """Return the state that one of its calls read."""
        return call_snapshots(self._while_open)[position].state

    def calls(self) -> "list[CallRecord]":
        """Return its calls, in order."""
        return [
            CallRecord(self, position, result) for position, result in enumerate(self._results())
        ]

    def failed_calls(self) -> "Iterator[CallRecord]":
        """Yield its calls that raised or timed out, in order."""
        for position, result in enumerate(self._results()):
            if result is not None and result.outcome in ("error", "timeout"):
                yield CallRecord(self, position, result)

    def call(self, position: int) -> "CallRecord":
        """Return one call, with the result that is stored for it so far."""
        if isinstance(self._entry, Barrier):
            return CallRecord(self, position, self._entry.results[position])
        return CallRecord(self, position, self.batch.results.get(position))

    def writes(self) -> Iterator[Write]:
        """Yield each write of its calls, in the order of the fold."""
        patches = {
            position: result.writes
            for position, result in enumerate(self._results())
            if result is not None and result.writes
        }
        for position, call in folded_calls(self._while_open).items():
            yield from fold_writes({position: patches.pop(position, {})}, call.steps, call.snapshot)
        yield from fold_writes(patches, self._entry.steps, self._while_open.version)

    def events(self) -> Iterator[EventRecord]:
        """Yield the events that its calls emitted as the steps of a process."""
        for position, result in enumerate(self._results()):
            for event in () if result is None else result.events:
                yield self._emitted(position, event)

    def busy_seconds(self) -> float | None:
        """Return the sum of its calls' times, or None if it was not timed."""
        if self.seconds is None:
            return None
        return sum(result.seconds or 0.0 for result in self._results() if result is not None)

    def straggler(self) -> str | None:
        """Return the tool that ended last or, since that says nothing if serial, the slowest."""
        is_serial = self.is_serial
        ends = {}
        for position, result in enumerate(self._results()):
            if result is not None and result.seconds is not None:
                start = 0.0 if is_serial else result.start or 0.0
                ends[position] = start + result.seconds
        return self.batch.calls[max(ends, key=ends.__getitem__)].name if ends else None

    @property
    def _while_open(self) -> Node:
        """The latest node at which it was still open."""
        return self.node.parent if self.is_closed else self.node

    def _results(self) -> Sequence[CallResult | None]:
        """Return each call's result, with None for one that waits."""
        if isinstance(self._entry, Barrier):
            return self._entry.results
        results = dict(self.batch.results)
        if self.batch.suspension:  # it has begun, so a call that was decided against will never run
            for position, verdict in self.batch.verdicts.items():
                result = not_run(verdict, "")
                if not result.is_retryable:
                    results.setdefault(position, result)
        return [results.get(position) for position in range(len(self.batch.calls))]

    def _emitted(self, position: int, event: StoredEvent) -> EventRecord:
        return EventRecord(
            turn=self.node.turn,
            round=self.batch.round,
            event=event,
            node_id=self.node.id,
            batch_name=batch_name(self.batch),
            position=position,
            step=self.batch.calls[position].name,
        )


def batch_closed_at(node: Node) -> BatchRecord | None:
    """Return the batch whose barrier is at this node, if one is."""
    if type(node.entry) is Barrier and node.parent.batch is not None:
        return BatchRecord(node, node.parent.batch, node.entry)
    return None


def batch_open_at(node: Node) -> BatchRecord | None:
    """Return the batch that is open at this node, if one is, as far as it has come."""
    if node.batch is None:
        return None
    return BatchRecord(node, node.batch, node.batch.suspension or _NOT_BEGUN)


class CallRecord(Record, frozen=True):
    """One call of a batch. Its times are None if it never ran, or if they were not recorded."""

    _record: BatchRecord
    position: int
    _result: CallResult | None  # None while it waits

    @property
    def batch(self) -> Batch:
        """The batch that it is in."""
        return self._record.batch

    @property
    def tool(self) -> str:
        """The name of its tool."""
        return self._record.batch.calls[self.position].name

    @property
    def args(self) -> Packed:
        """What the tool got, after any edit or filter, or would have got."""
        if self._result is not None and self._result.filtered_args is not None:
            return self._result.filtered_args
        return self._record.batch.current_args(self.position)

    @property
    def replaced_args(self) -> Packed | None:
        """What the model proposed, if an edit or a filter changed that."""
        verdict = self.batch.verdicts.get(self.position)
        was_filtered = self._result is not None and self._result.filtered_args is not None
        if verdict is not None and (verdict.edited_args is not None or was_filtered):
            return self.batch.proposed_args(verdict)
        return None

    @property
    def unparsed(self) -> str | None:
        """Its arguments as the model wrote them, if they were no JSON object."""
        return self.batch.calls[self.position].unparsed

    @property
    def sub_agent(self) -> Node | None:
        """The newest node of the sub-agent that it started, if it started one."""
        return self.batch.sub_agents.get(self.position)

    @property
    def is_waiting(self) -> bool:
        """Whether it has no result yet."""
        return self._result is None

    @property
    def result(self) -> CallResult:
        """How it ended, for a call that is known not to be waiting."""
        assert self._result is not None
        return self._result

    @property
    def matches(self) -> bool | None:
        """Whether a replay got the recorded result from it. None unless a replay ran it."""
        return None if self._result is None else self._result.matches

    @property
    def replayed_text(self) -> str | None:
        """What a replay got from it, if that was not the recorded result."""
        return None if self._result is None else self._result.replayed_text

    @property
    def outcome(self) -> str:
        """How it ended, or "waiting"."""
        return "waiting" if self._result is None else self._result.outcome

    @property
    def text(self) -> str | None:
        """Its result, without the note that an edit adds for the model."""
        return None if self._result is None else self._result.text

    @property
    def error_class(self) -> ErrorClass | None:
        """What kind of failure it met, if any."""
        return None if self._result is None else self._result.error_class

    @property
    def traceback(self) -> str | None:
        """The traceback, if its tool raised."""
        return None if self._result is None else self._result.traceback

    @property
    def attempts(self) -> int | None:
        """How often it was tried, or None if that is not known."""
        return 0 if self._result is None else self._result.attempts

    @property
    def start(self) -> float | None:
        """When it started, in seconds into its batch."""
        return None if self._result is None else self._result.start

    @property
    def seconds(self) -> float | None:
        """How long it ran."""
        return None if self._result is None else self._result.seconds

    def timing(self) -> "CallTiming":
        """Return its times, as far as they are known. An import may have only some."""
        result = self._result
        if result is None:
            return _NOT_TIMED
        batch_started = self._record.started
        batch_seconds = self._record.seconds
        if result.start is None or batch_started is None:
            return CallTiming(None, result.seconds, None)
        started = batch_started + result.start + result.lag
        if result.seconds is None or batch_seconds is None:
            return CallTiming(started, result.seconds, None)
        barrier_wait = max(0.0, batch_seconds - result.start - result.seconds)
        return CallTiming(started, result.seconds, barrier_wait)

    def written(self) -> dict[str, Held]:
        """Return what it wrote, by slot."""
        if self._result is None or not self._result.writes:
            return {}
        return written(self._result.writes, self._record.snapshot_of(self.position))


class CallTiming(Record, frozen=True):
    """When a call started, how long it ran, and how long it then waited for the others."""

    started: float | None  # seconds since the epoch
    seconds: float | None
    barrier_wait: float | None


_NOT_TIMED = CallTiming(None, None, None)
