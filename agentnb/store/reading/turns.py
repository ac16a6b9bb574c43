"""One turn, laid out round by round for a timeline: the request, the decisions and the calls."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from agentnb.store.batch import Batch
from agentnb.store.branch import RunningTurn
from agentnb.store.calls import START, Attributions, StoredEvent, Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.entries import (
    Barrier,
    BatchSuspended,
    EventPosted,
    Gated,
    MessageEdited,
    MessageInserted,
    ModelReply,
    ReplyDiscarded,
    Resumed,
    StateChanged,
    SubagentEntry,
    Turn,
)
from agentnb.store.messages import results_after_edits
from agentnb.store.nodes import Node
from agentnb.store.reading.batches import BatchRecord, CallRecord, batch_closed_at, batch_open_at
from agentnb.store.reading.records import (
    EditRecord,
    RequestRecord,
    StateEditRecord,
    TurnRecord,
    decisions_at,
    edit_at,
    request_at,
    seconds_until_suspended,
    shown_status,
    state_edit_at,
)


class AttemptSpan(NamedTuple):
    """One try of a call: how it ended, its start in seconds into its batch, and its length."""

    outcome: str
    start: float
    seconds: float


@dataclass(slots=True)
class Wait:
    """A time during which a batch stood still for decisions.

    Attributes:
        at: How long the batch had run by then, or None if it had not begun.
        seconds: How long the decisions took.
    """

    at: float | None
    seconds: float = 0.0
    verdicts: list[Verdict] = field(default_factory=list)


@dataclass(slots=True)
class Lane:
    """One call's row in a timeline. Unlike a `CallRecord`, it also shows a call as it runs.

    Attributes:
        outcome: "waiting", "running", "discarded", or how it ended.
        start: Seconds into its batch. Like `seconds`, it is None if it never ran or was not timed.
        verdicts: What gates and reviewers decided on it, oldest first.
        ended: The call as it last ended, if it has.
        sub_agent: The turn of the sub-agent that it started.
        edit: A person's edit of its result. `ended` has the new text.
        before_retry: Its attempts before the latest `Retry()`.
    """

    position: int
    tool: str
    outcome: str = "waiting"
    start: float | None = None
    seconds: float | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    ended: CallRecord | None = None
    sub_agent: "TurnLayout | None" = None
    edit: EditRecord | None = None
    before_retry: list[AttemptSpan] = field(default_factory=list)

    @property
    def attempts(self) -> list[AttemptSpan]:
        """Each of its timed attempts, oldest first."""
        if self.start is None:
            return self.before_retry
        has_ended = self.ended is not None and self.ended.start == self.start
        spans = []
        began = 0.0
        for wait in self.ended.result.retry_waits if self.ended and has_ended else ():
            spans.append(AttemptSpan(wait.outcome, self.start + began, wait.start - began))
            began = wait.end
        last = AttemptSpan(self.outcome, self.start + began, (self.seconds or 0.0) - began)
        return [*self.before_retry, *spans, last]

    def show_run(self, outcome: str, start: float | None, seconds: float | None) -> None:
        """Show the call's latest run, and keep the attempts of any earlier one."""
        if start != self.start:
            self.before_retry = self.attempts
        self.outcome = outcome
        self.start = start
        self.seconds = seconds

    @property
    def may_have_run(self) -> bool:
        """Whether its tool ran, or may have. An imported failure is taken to have."""
        if self.start is not None or self.outcome in ("ok", "unknown"):
            return True
        is_imported = self.ended is not None and self.ended.attempts is None
        return is_imported and self.outcome in ("error", "timeout")


@dataclass(slots=True)
class Round:
    """A model request and, if the reply had calls, their batch.

    Attributes:
        request: The request, with its reply.
        node: The latest node that concerns the round: its barrier, once it has one.
        batch: Its calls, with the latest verdicts on them.
        waits: For a gate or a person: before the batch, and each time that it was suspended.
        seconds: How long the batch ran, or has run so far.
        ran: The batch as it closed, or as it was last suspended.
        inserted: What filters told the model before the request.
        posted: The events that were sent to a process since the round before.
        is_discarded: `Resample()` took the reply out of the history.
        edit: A person's edit of the reply. `request` and `lanes` have the new text and calls.
    """

    request: RequestRecord
    node: Node
    batch: Batch | None = None
    lanes: list[Lane] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)
    seconds: float | None = None
    ran: BatchRecord | None = None
    inserted: list[str] = field(default_factory=list)
    posted: list[StoredEvent] = field(default_factory=list)
    is_discarded: bool = False
    edit: EditRecord | None = None

    @property
    def is_closed(self) -> bool:
        """Whether its latest node is a barrier."""
        return type(self.node.entry) is Barrier


@dataclass(slots=True)
class TurnLayout:
    """A turn and its rounds.

    Attributes:
        end: The node that it is laid out as far as.
        before: The node just before it, where any previous turn ended.
        text: The user's message.
        posted: The events that were sent to a process since its last round began.
        edits: A person's edits of the user's message, or of what filters put in the history.
        state_edits: A person's changes to the state.
    """

    end: Node
    before: Node
    text: str | None = None
    rounds: list[Round] = field(default_factory=list)
    posted: list[StoredEvent] = field(default_factory=list)
    edits: list[EditRecord] = field(default_factory=list)
    state_edits: list[StateEditRecord] = field(default_factory=list)

    @property
    def record(self) -> TurnRecord:
        """How the turn stands as a whole."""
        return TurnRecord(self.end)

    @property
    def status(self) -> str:
        """The status of its run as a timeline words it, or "running"."""
        return shown_status(self.end) if self.end.is_stop else "running"


def turn_at(checkpoint: Checkpoint) -> TurnLayout:
    """Lay out the turn that a checkpoint is in, as far as that checkpoint."""
    running = checkpoint.running_turn
    turn = _lay_out(checkpoint.node, checkpoint.branch.attributions)
    if running is not None and not running.is_idle:
        _add_running(turn, running)
    return turn


def _lay_out(end: Node, attributions: Attributions) -> TurnLayout:
    turn = TurnLayout(end, end.before_turn)
    inserted: list[str] = []
    for node in end.since(turn.before):
        if request := request_at(node):
            turn.rounds.append(_new_round(request, node, inserted, turn.posted))
            inserted = []
            turn.posted = []
            continue
        match node.entry:
            case Turn(text):
                turn.text = text
            case MessageEdited() if edit := edit_at(node):
                _add_edit(turn, inserted, node, edit)
            case StateChanged() if state_edit := state_edit_at(node):
                turn.state_edits.append(state_edit)
            case Gated():
                _add_decisions(turn.rounds[-1], node, attributions)
            case ReplyDiscarded():
                turn.rounds[-1].is_discarded = True
                for lane in turn.rounds[-1].lanes:
                    lane.outcome = "discarded"
            case Barrier() if closed := batch_closed_at(node):
                _add_results(turn.rounds[-1], closed)
            case BatchSuspended(delegated=delegated) if suspended := batch_open_at(node):
                _add_results(turn.rounds[-1], suspended)
                for position, so_far in delegated.items():
                    lane = turn.rounds[-1].lanes[position]
                    lane.show_run(lane.outcome, so_far.start, so_far.seconds)
            case SubagentEntry() | Resumed() if node.batch:
                turn.rounds[-1].node = node
                turn.rounds[-1].batch = node.batch
            # The message or the event that opens a turn is shown already, as its text.
            case MessageInserted("user", text) if text != turn.text or turn.rounds:
                inserted.append(text)
            case EventPosted(event) if event.name != START or turn.rounds:
                turn.posted.append(event)
    for round in turn.rounds:
        if round.batch:
            for position, child in round.batch.sub_agents.items():
                round.lanes[position].sub_agent = _lay_out(child, attributions)
    return turn


def _new_round(
    request: RequestRecord, node: Node, inserted: list[str], posted: list[StoredEvent]
) -> Round:
    calls = node.batch.calls if node.batch and request.n_calls else ()
    lanes = [Lane(position, call.name) for position, call in enumerate(calls)]
    return Round(request, node, node.batch, lanes, inserted=inserted, posted=posted)


def _add_edit(turn: TurnLayout, inserted: list[str], node: Node, edit: EditRecord) -> None:
    """Show a message as it was edited, and keep the edit beside it."""
    source = node.edited
    text = edit.message.text
    match source.entry:
        case ModelReply():
            old = turn.rounds[-1]
            request = replace(old.request, text=text, n_calls=len(edit.message.calls), cut_off=None)
            turn.rounds[-1] = _new_round(request, node, old.inserted, old.posted)
            turn.rounds[-1].edit = edit
        case Barrier() if closed := batch_closed_at(source):
            lane = turn.rounds[-1].lanes[edit.number - len(source.parent.history)]
            result = results_after_edits(source, node)[lane.position]
            lane.ended = CallRecord(closed, lane.position, result)
            lane.edit = edit
        case _:
            turn.edits.append(edit)
            replaced = node.parent.history[edit.number].text
            if inserted[-1:] == [replaced]:
                inserted[-1] = text
            elif edit.message.role == "user":
                turn.text = text


def _add_decisions(round: Round, node: Node, attributions: Attributions) -> None:
    round.node = node
    round.batch = node.batch
    verdicts = [decision.verdict for decision in decisions_at(node, attributions)]
    for verdict in verdicts:
        round.lanes[verdict.position].verdicts.append(verdict)
    # A gate's waits come one after another; a reviewer's are all counted from the pause.
    gate_waits = [verdict.waited or 0 for verdict in verdicts if verdict.by == "gate"]
    reviewer_waits = [verdict.waited or 0 for verdict in verdicts if verdict.by == "reviewer"]
    at = suspended_at(node)
    if not round.waits or round.waits[-1].at != at:
        round.waits.append(Wait(at))
    wait = round.waits[-1]
    wait.seconds += sum(gate_waits) + max(reviewer_waits, default=0)
    wait.verdicts += verdicts


def suspended_at(node: Node) -> float | None:
    """Return how long the batch that is open at a node has run, or None if it has not begun."""
    if node.batch is None or node.batch.suspension is None:
        return None
    return seconds_until_suspended(node.batch)


def _add_results(round: Round, ran: BatchRecord) -> None:
    round.node = ran.node
    round.ran = ran
    round.seconds = ran.seconds
    for lane, call in zip(round.lanes, ran.calls(), strict=True):
        if not call.is_waiting:
            lane.show_run(call.outcome, call.start, call.seconds)
            lane.ended = call


def _add_running(turn: TurnLayout, running: RunningTurn) -> None:
    """Add what is going on right now, which is not in the log yet."""
    node = running.node
    elapsed = time.perf_counter() - running.since
    if node.batch is None:
        request = RequestRecord(node.turn, node.rounds, text="", seconds=elapsed)
        turn.rounds.append(Round(request, node))
        return
    round = turn.rounds[-1]
    offset = seconds_until_suspended(node.batch)
    for position, job in running.jobs.items():
        round.seconds = offset + elapsed
        start = job.start
        if start is not None:
            seconds = max(0.0, elapsed - start) if job.seconds is None else job.seconds
            round.lanes[position].show_run(job.outcome or "running", offset + start, seconds)
