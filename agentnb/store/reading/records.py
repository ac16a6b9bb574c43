"""Turns, model requests, decisions, edits and events, as they are read from the log."""

from collections.abc import Sequence

import msgspec

from agentnb.records.messages import Message, Usage
from agentnb.records.status import Decider, Status
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.packing import Packed
from agentnb.store.batch import Batch
from agentnb.store.calls import Attributions, RoleRequest, StoredEvent, Verdict
from agentnb.store.entries import (
    Barrier,
    BatchSuspended,
    Gated,
    MessageEdited,
    ModelReply,
    StateChanged,
)
from agentnb.store.nodes import Node
from agentnb.store.prompts import Prompt

_UNKNOWN_USAGE = Usage()


class Record(msgspec.Struct, frozen=True, gc=False):
    """The base of what is read from the log.

    Records refer to nodes and no node refers to a record, so the garbage collector can ignore them.
    """


class PromptRecord(Record, frozen=True):
    """The user's message that opens a turn."""

    text: str | None  # None: an imported transcript began with the assistant


class RequestRecord(Record, frozen=True):
    """A model request, with its reply. In an import, its times and its usage may not be known."""

    turn: int
    round: int  # how many batches came before it in its turn
    text: str | None  # None: the request failed
    seconds: float | None
    started: float | None = None  # seconds since the epoch
    model: str | None = None
    usage: Usage = _UNKNOWN_USAGE
    n_calls: int = 0
    cut_off: str | None = None  # why the reply stopped early, if it did
    scheduled: bool = False  # no model was asked: a process chose the calls
    role: str = "agent"  # or "user" or "reviewer", whose replies are not kept
    node_id: int = 0  # of the entry that holds it; 0 if it is one arm's own
    prompt: Prompt | None = None  # its system prompt and its tools, if they were logged
    imported_system: str | None = None  # the system prompt of the transcript that it is from

    @property
    def failed(self) -> bool:
        """Whether it raised, or was interrupted."""
        return self.text is None

    @property
    def system(self) -> str | None:
        """The system prompt that the model was given, or None if it had none or it is not known."""
        return self.imported_system if self.prompt is None else self.prompt.system_text()

    @property
    def is_answer(self) -> bool:
        """Whether the reply is for the user: it has text, and no calls."""
        return bool(self.text) and not self.n_calls


def request_at(node: Node) -> RequestRecord | None:
    """Return the request whose reply is at this node, if one is."""
    reply = node.entry
    if type(reply) is not ModelReply:
        return None
    return RequestRecord(
        turn=node.turn,
        round=node.parent.rounds,
        text=reply.text,
        seconds=reply.seconds,
        started=reply.at,
        model=reply.model,
        usage=reply.usage or _UNKNOWN_USAGE,
        n_calls=len(reply.calls),
        cut_off=reply.cut_off,
        scheduled=reply.scheduled,
        node_id=node.id,
        prompt=node.prompt,
        imported_system=node.system if reply.is_recorded or reply.at is None else None,
    )


def request_of_role(request: RoleRequest, node_id: int = 0) -> RequestRecord:
    """Make the record of a simulated user's or a model reviewer's request."""
    return RequestRecord(
        turn=request.turn,
        round=request.round,
        text=None if request.failed else "",
        seconds=request.seconds,
        started=request.at,
        model=request.model,
        usage=request.usage or _UNKNOWN_USAGE,
        role=request.role,
        node_id=node_id,
    )


class DecisionRecord(Record, frozen=True):
    """A gate's or a reviewer's decision on one call."""

    turn: int
    batch: Batch  # as it stood just after
    verdict: Verdict
    by: Decider
    node_id: int

    @property
    def tool(self) -> str:
        """The name of the call's tool."""
        return self.batch.calls[self.verdict.position].name

    @property
    def proposed_args(self) -> Packed:
        """The arguments that the decider was shown."""
        return self.batch.proposed_args(self.verdict)

    @property
    def args(self) -> Packed:
        """The arguments after the decision, with any edit."""
        return self.batch.current_args(self.verdict.position)


def decisions_at(node: Node, attributions: Attributions = EMPTY) -> Sequence[DecisionRecord]:
    """Return the decisions made at a node. A call that nobody was asked about has none.

    With a branch's `attributions`, those that it shares with other arms are as it made them.
    """
    if type(node.entry) is not Gated or node.batch is None:
        return ()
    return [
        DecisionRecord(node.turn, node.batch, verdict.as_made_in(attributions), verdict.by, node.id)
        for verdict in node.entry.verdicts
        if verdict.by is not None
    ]


class EditRecord(Record, frozen=True):
    """A person's edit of a message. However often it is edited, `original` is as it first was."""

    number: int
    original: Message
    message: Message


def edit_at(node: Node) -> EditRecord | None:
    """Return the edit that was made at this node, if one was."""
    if type(node.entry) is not MessageEdited:
        return None
    source = node.edited
    number = len(source.parent.history) + node.entry.position
    return EditRecord(number, source.history[number], node.history[number])


class StateEditRecord(Record, frozen=True):
    """The other values that a person gave to slots, with `fork(state=)`."""

    node: Node  # its state has the new values, and its parent's the old
    slots: tuple[str, ...]


def state_edit_at(node: Node) -> StateEditRecord | None:
    """Return the change of state that a person made at this node, if one did."""
    if type(node.entry) is not StateChanged:
        return None
    return StateEditRecord(node, tuple(node.entry.values))


class EventRecord(Record, frozen=True):
    """An event or a question that a step of a process emitted, or that was sent from outside."""

    turn: int
    round: int  # for one from outside, the round that was running, or else the next
    event: StoredEvent
    node_id: int
    batch_name: str | None = None  # these three name the step, and are None for one from outside
    position: int | None = None
    step: str | None = None


def event_from_outside(node: Node, event: StoredEvent) -> EventRecord:
    """Make the record of an event that was sent to a process at this node."""
    round = node.rounds if node.batch is None else node.batch.round
    return EventRecord(node.turn, round, event, node.id)


class TurnRecord(Record, frozen=True):
    """A turn as it stood at `end`: where it ended or paused, unless it is still running."""

    end: Node

    @property
    def number(self) -> int:
        """Its number in the conversation, from 0."""
        return self.end.turn

    @property
    def status(self) -> str:
        """The status of its run, or "running"."""
        return self.end.stop.status.value if self.end.is_stop else "running"

    @property
    def reason(self) -> str | None:
        """Why it failed, paused or was cut short."""
        return self.end.stop.reason if self.end.is_stop else None

    @property
    def traceback(self) -> str | None:
        """The traceback of the error that it failed with."""
        return self.end.stop.traceback if self.end.is_stop else None

    @property
    def failed(self) -> bool:
        """Whether it ended in an error."""
        return self.status == Status.ERROR

    @property
    def given_answer(self) -> str | None:
        """Its answer, if a tool or a filter gave it in the model's place."""
        return self.end.stop.text if self.end.is_stop else None

    @property
    def lacks_reply(self) -> bool:
        """Whether it counts as cancelled only because its imported transcript has no answer."""
        # Only an import leaves the time out.
        return self.status == Status.CANCELLED and self.end.stop.at is None

    @property
    def cut_off(self) -> str | None:
        """Why the model's reply stopped early, if that is what the turn failed on."""
        request = request_at(self.end.last_step) if self.failed else None
        return None if request is None else request.cut_off

    @property
    def n_rounds(self) -> int:
        """How many batches it had, less one that `max_rounds` refused."""
        return self.end.rounds - 1 if self.status == Status.MAX_ROUNDS else self.end.rounds

    @property
    def n_calls(self) -> int:
        """How many calls its replies have, run or not, less those of discarded replies."""
        # By batch, since `Retry()` closes one again. Every batch is closed, discarded or open.
        closed = [node.parent.batch for node in self._nodes() if type(node.entry) is Barrier]
        counts = {batch.id: len(batch.calls) for batch in [*closed, self.end.batch] if batch}
        return sum(counts.values())

    @property
    def seconds(self) -> float | None:
        """The time in its model requests and its batches, if that was recorded."""
        return working_seconds(self._nodes())

    def _nodes(self) -> list[Node]:
        return self.end.since(self.end.before_turn)


def shown_status(node: Node) -> str:
    """Return a node's status as views and plots word it.

    An imported turn with no answer is "ended": its log stops there, and nobody cancelled it.
    """
    last = None if node.is_running else node.last_stop
    return "ended" if last is not None and TurnRecord(last).lacks_reply else node.status


def working_seconds(nodes: Sequence[Node]) -> float | None:
    """Add up the time in some nodes' model requests and batches, if that is known.

    It is not if none was timed, or if only some of an import's were.
    """
    times = []
    is_recorded = False
    has_gap = False
    for node in nodes:
        entry = node.entry
        if not isinstance(entry, (ModelReply, Barrier, BatchSuspended)):
            continue
        if type(entry) is ModelReply and entry.is_recorded:
            is_recorded = True
        if entry.seconds is None:
            has_gap = True
        else:  # a batch that was suspended counts its time from its first start
            times.append(entry.seconds - seconds_until_suspended(node.parent.batch))
    if not times or (is_recorded and has_gap):
        return None
    return sum(times)


def seconds_until_suspended(batch: Batch | None) -> float:
    """Return how long a batch had run when it was last suspended, or 0 if it never was."""
    if batch is None or batch.suspension is None:
        return 0.0
    return batch.suspension.seconds or 0.0
