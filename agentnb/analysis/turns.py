"""One turn, laid out round by round: the request, the verdicts, the calls and the fold."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agentnb.analysis.folds import Write, folded
from agentnb.analysis.scopes import since
from agentnb.analysis.subject import Place
from agentnb.core.log import travel
from agentnb.core.log.entries import Answer, Barrier, Gated, Stop, Turn, Verdict
from agentnb.core.log.nodes import Batch, Node
from agentnb.core.log.writer import Writer
from agentnb.core.values.snapshot import Held


@dataclass(slots=True)
class Lane:
    """One call. Its times are None if it never ran, or if they were not recorded."""

    position: int
    tool: str
    outcome: str = "waiting"  # or "running", or how it ended
    start: float | None = None  # seconds into its batch
    seconds: float | None = None
    verdicts: list[Verdict] = field(default_factory=list)  # of those who were asked


@dataclass(slots=True)
class Round:
    """A model request and, if the reply had calls, their batch."""

    number: int
    answer: Answer
    node: Node  # the latest that concerns it: its barrier, once it has one
    batch: Batch | None = None
    lanes: list[Lane] = field(default_factory=list)
    waited: float = 0.0  # for a gate or a person, between the reply and the batch
    seconds: float | None = None  # from the batch's start to its barrier
    snapshot: Mapping[str, Held] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)


@dataclass(slots=True)
class TurnLayout:
    number: int
    text: str | None  # the user's
    rounds: list[Round]
    end: Node  # a Stop, unless the turn is running
    before: Node  # where the previous turn ended

    @property
    def status(self) -> str:
        return self.end.entry.status.value if type(self.end.entry) is Stop else "running"


def turn_at(place: Place) -> TurnLayout:
    """Lay out the turn that a place is in, as far as that place."""
    before = travel.turn_start(place.node)
    turn = TurnLayout(place.node.turn, None, [], place.node, before)
    state = before.state
    for node in since(place.branch, before, place.node).nodes:
        match entry := node.entry:
            case Turn():
                turn.text = entry.text
            case Answer():
                lanes = [Lane(i, call.name) for i, call in enumerate(entry.calls)]
                turn.rounds.append(Round(node.parent.rounds, entry, node, node.batch, lanes))
            case Gated():
                _gate(turn.rounds[-1], node, entry)
            case Barrier():
                _close(turn.rounds[-1], node, entry, state)
        state = node.state_given(state)
    for writer in place.branch.writers[:1]:
        if writer.node is place.node:
            _add_running(turn, writer)
    return turn


def turns_before(place: Place) -> Iterator[Place]:
    """Where each earlier turn ended, newest first."""
    while (node := travel.turn_start(place.node)).turn >= 0:
        yield (place := Place(place.branch, node))


def _gate(round: Round, node: Node, gated: Gated) -> None:
    round.node, round.batch = node, node.batch
    asked = [verdict for verdict in gated.verdicts if verdict.by is not None]
    for verdict in asked:
        round.lanes[verdict.position].verdicts.append(verdict)
    # A gate's waits come one after another; a reviewer's are all counted from the pause.
    round.waited += sum(v.waited or 0 for v in asked if v.by == "gate")
    round.waited += max((v.waited or 0 for v in asked if v.by == "reviewer"), default=0)


def _close(round: Round, node: Node, barrier: Barrier, snapshot: Mapping[str, Held]) -> None:
    round.node, round.seconds, round.snapshot = node, barrier.seconds, snapshot
    round.writes = list(folded(barrier, snapshot))
    for lane, ending in zip(round.lanes, barrier.endings, strict=True):
        lane.outcome, lane.start, lane.seconds = ending.outcome, ending.start, ending.seconds


def _add_running(turn: TurnLayout, writer: Writer) -> None:
    """Add what is going on right now, which is not in the log yet."""
    node, elapsed = writer.node, time.perf_counter() - writer.since
    if node.batch is None:
        turn.rounds.append(Round(node.rounds, Answer("", seconds=elapsed), node))
        return
    round = turn.rounds[-1]
    for position, job in writer.jobs.items():
        round.seconds, lane = elapsed, round.lanes[position]
        if (start := job.start) is not None:
            lane.outcome, lane.start = job.outcome or "running", start
            lane.seconds = max(0.0, elapsed - start) if job.seconds is None else job.seconds
