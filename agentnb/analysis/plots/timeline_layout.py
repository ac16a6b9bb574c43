"""Where everything in a timeline goes. timeline.py draws it.

x is the time in seconds, or in steps if not every time was recorded. y counts rows from the top.
Each arm has a row for notes, a row for the model, and then a *band* of rows for each tool, with a
*lane* in it for each of that tool's calls in a batch.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agentnb.analysis.plots.style import GREY, STATUSES, WAIT, XY
from agentnb.analysis.subject import Subject
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading import words
from agentnb.store.reading.happenings import is_halted
from agentnb.store.reading.turns import (
    AttemptSpan,
    Lane,
    Round,
    TurnLayout,
    Wait,
    suspended_at,
    turn_at,
)

MAX_ARMS = 12
MAX_BAND_ROWS = 10  # a tool with more calls in a batch gets thinner lanes
SLOW_GATE_SECONDS = 0.05  # a quicker gate kept nobody waiting

# In rows, from the top of an arm.
_NOTES_Y = 0.5
_MODEL_Y = 1.5
_BANDS_Y = 2

_HALF_BAR = 0.32  # of its lane's height


class ArmLayout(NamedTuple):
    """One branch to draw. Nothing up to its `fork` is shown."""

    label: str
    turns: list[TurnLayout]
    fork: Node

    @property
    def rounds(self) -> list[Round]:
        return [round for turn in self.turns for round in turn.rounds]


class Note(NamedTuple):
    """A few words at the top of a vertical line, such as how long a wait was."""

    x: float
    y: float
    text: str
    colour: str


class _Band(NamedTuple):
    top: float
    rows: int


def arms_of(subject: Subject) -> list[ArmLayout]:
    """What to draw of a run, a conversation or a comparison."""
    if not subject.focus:
        raise TypeError(
            "A store has no one timeline. Give one of store.conversations, or a list of them."
        )
    fork = _start_of(subject)
    arms = []
    for checkpoint in subject.focus[:MAX_ARMS]:
        label = subject.label_of(checkpoint) if subject.kind == "comparison" else ""
        arms.append(ArmLayout(label, _turns_since(fork, checkpoint), fork))
    return arms


def _start_of(subject: Subject) -> Node:
    """The node after which the timeline begins."""
    if subject.origin or len({checkpoint.node.id for checkpoint in subject.focus}) > 1:
        return subject.fork
    if subject.kind == "conversation":
        return ROOT
    return subject.focus[0].node.before_turn


def _turns_since(fork: Node, checkpoint: Checkpoint) -> list[TurnLayout]:
    """The turns, and of those the rounds, that were not over at the fork."""
    has_a_turn = checkpoint.node.turn >= 0
    ends = [checkpoint] if has_a_turn else []
    ends += [end for end in checkpoint.earlier_turns() if end.node.id > fork.id]
    turns = [turn_at(end) for end in reversed(ends)]
    for turn in turns:
        turn.rounds = [
            round for round in turn.rounds if round.node.id > fork.id or _is_open_at(round, fork)
        ]
    return turns


def _is_open_at(round: Round, node: Node) -> bool:
    """Was this round's batch still waiting or running at that node?"""
    return bool(node.batch and round.batch and round.batch.id == node.batch.id)


def _asked_a_model(round: Round) -> bool:
    """In a process, a round's calls are scheduled, and no model asks for them."""
    return not round.request.scheduled


def _was_asked_before(round: Round, fork: Node) -> bool:
    """Had the reply come by the fork? One that is still awaited has no node yet."""
    return 0 < round.request.node_id <= fork.id


def _kind_of_request(round: Round) -> str:
    if round.request.failed:
        return "model failed"
    return "discarded reply" if round.is_discarded else "model"


def _attributions(waits: Sequence[Wait]) -> list[str]:
    """Return each distinct `by=` and `data=` of the decisions in some waits, in words."""
    verdicts = (verdict for wait in waits for verdict in wait.verdicts)
    return list(dict.fromkeys(filter(None, map(words.attribution, verdicts))))


class TimelineLayout:
    """The shapes of a timeline, with its arms one below another.

    Attributes:
        is_timed: Whether x is in seconds. If not, each request and each batch is one step.
        width: The end of the longest arm.
        height: The number of rows.
        bars: The corners of each bar, by its kind: one of `_kind_of_request`, or a call's outcome.
        bar_ends: The middle of each bar's right edge, by the same kinds.
        never_ran: Where each call that did not run is marked, by its outcome.
        rules: The vertical lines, by their kind: "turn", "wait", "barrier", or "fold" where one
            call was folded by itself.
        band_edges: The ys of the top and the bottom of each band that has several lanes.
        row_names: The y and the name of each model's row and of each band.
        titles: Each arm's label, by its y.
        notes: From left to right in each arm.
    """

    def __init__(self, arms: Sequence[ArmLayout]) -> None:
        self.is_timed = all(
            round.request.seconds is not None
            for arm in arms
            for round in arm.rounds
            if _asked_a_model(round)
        )
        self.width = 0.0
        self.height = 0.0
        self.bars: dict[str, list[list[XY]]] = defaultdict(list)
        self.bar_ends: dict[str, list[XY]] = defaultdict(list)
        self.never_ran: dict[str, list[XY]] = defaultdict(list)
        self.rules: dict[str, list[list[XY]]] = defaultdict(list)
        self.band_edges: list[float] = []
        self.row_names: list[tuple[float, str]] = []
        self.titles: dict[float, str] = {}
        self.notes: list[Note] = []
        # Of the arm that is being added:
        self._now = 0.0
        self._top = 0.0
        self._bands: dict[str, _Band] = {}  # by tool
        for arm in arms:
            self._add_arm(arm)

    def _add_arm(self, arm: ArmLayout) -> None:
        self._now = 0.0
        self._top = self.height
        self.titles[self._top + _NOTES_Y] = arm.label
        if all(map(_asked_a_model, arm.rounds)):
            self.row_names.append((self._top + _MODEL_Y, "model"))
        self.height += _BANDS_Y
        self._add_bands(arm.rounds)
        for turn in arm.turns:
            self._add_turn(turn, arm.fork)
        if arm.turns:
            status = arm.turns[-1].status
            if status not in ("completed", "ended", "paused"):
                note = "halted" if is_halted(arm.turns[-1].end) else status
                if note == "halted" and arm.rounds:
                    note = " ".join([note, *_attributions(arm.rounds[-1].waits)])
                self._add_rule("turn", note=note, colour=STATUSES[status].colour)
        self.width = max(self.width, self._now)
        self.height += 0.5  # the gap before the next arm

    def _add_bands(self, rounds: Sequence[Round]) -> None:
        """Make a band for each tool. Rounds reuse its lanes, so a long run is no taller."""
        most_lanes: Counter[str] = Counter()
        for round in rounds:
            most_lanes |= Counter(lane.tool for lane in round.lanes)
        for tool, lanes in most_lanes.items():
            band = _Band(top=self.height, rows=min(lanes, MAX_BAND_ROWS))
            self._bands[tool] = band
            name = words.cut(tool, 24)
            if lanes > 1:
                name += f" ×{lanes:,}"
                self.band_edges += [band.top, band.top + band.rows]
            self.row_names.append((band.top + band.rows / 2, name))
            self.height += band.rows

    def _add_turn(self, turn: TurnLayout, fork: Node) -> None:
        began_after_fork = turn.before.id >= fork.id
        if began_after_fork:
            self._add_rule("turn", note=f"“{turn.text}”" if turn.text else "")
        for round in turn.rounds:
            if _asked_a_model(round) and not _was_asked_before(round, fork):
                self._add_request(round)
            if round.lanes:
                self._add_waits(round, turn)
                self._add_batch(round, was_halted=is_halted(turn.end) and round is turn.rounds[-1])

    def _add_request(self, round: Round) -> None:
        length = self._length_of(round.request.seconds)
        self._add_bar(_kind_of_request(round), self._now, length, y=self._top + _MODEL_Y, height=1)
        self._now += length

    def _add_waits(self, round: Round, turn: TurnLayout) -> None:
        """Mark each wait for a person or a slow gate. It takes no room on the axis."""
        is_paused = turn.status == "paused" and _is_open_at(round, turn.end)
        paused_at = suspended_at(turn.end)
        for wait in round.waits:
            if not (is_paused and wait.at == paused_at):
                self._add_wait(round, wait)
        if is_paused:
            self._add_rule("wait", after=paused_at, note="paused", colour=WAIT)

    def _add_wait(self, round: Round, wait: Wait) -> None:
        reviews = [verdict for verdict in wait.verdicts if verdict.by == "reviewer"]
        attributions = _attributions([wait])
        if reviews or wait.seconds >= SLOW_GATE_SECONDS:
            note = f"waited {_duration_text(wait.seconds)}"
            if len(reviews) == 1 and round.batch:
                note += f", {words.verdict(round.batch, reviews[0])}"
            # Who decided comes first, since the end of a note is cut where there is no room.
            note = ", ".join([*attributions, note])
            self._add_rule("wait", after=wait.at, note=note, colour=WAIT)
        elif attributions:  # a quick gate's
            self._add_rule("turn", after=wait.at, note=", ".join(attributions))

    def _add_batch(self, round: Round, *, was_halted: bool) -> None:
        folds_each_call = round.ran is not None and round.ran.batch.folds_each_call
        lanes_of = Counter(lane.tool for lane in round.lanes)
        lanes_used: Counter[str] = Counter()
        for lane in round.lanes:
            band = self._bands[lane.tool]
            height = min(1, band.rows / lanes_of[lane.tool])
            y = band.top + (lanes_used[lane.tool] + 0.5) * height
            lanes_used[lane.tool] += 1
            end = self._add_call(lane, y, height)
            if end is None:
                outcome = "halted" if was_halted and lane.outcome == "rejected" else lane.outcome
                self.never_ran[outcome].append((self._now, y))
            elif folds_each_call:
                self.rules["fold"].append([(end, y - height / 2), (end, y + height / 2)])
        if round.is_discarded:  # it took no step, and has no barrier
            return
        self._now += self._length_of(round.seconds)
        has_passed_barrier = round.node.batch is None
        if has_passed_barrier:
            self._add_rule("barrier", from_y=_BANDS_Y)

    def _add_call(self, lane: Lane, y: float, height: float) -> float | None:
        """Add a bar for each attempt of a call. Return where they end, or None if it never ran."""
        attempts = lane.attempts if self.is_timed else []
        if not attempts and lane.may_have_run:
            attempts = [AttemptSpan(lane.outcome, 0, self._length_of(lane.seconds))]
        for outcome, start, length in attempts:
            self._add_bar(outcome, self._now + start, length, y, height)
        return self._now + attempts[-1].start + attempts[-1].seconds if attempts else None

    def _length_of(self, seconds: float | None) -> float:
        """How far something that took this long reaches along the x axis."""
        if not self.is_timed:
            return 1
        return seconds or 0

    def _add_bar(self, kind: str, start: float, length: float, y: float, height: float) -> None:
        end = start + length
        top = y - _HALF_BAR * height
        bottom = y + _HALF_BAR * height
        self.bars[kind].append([(start, top), (end, top), (end, bottom), (start, bottom)])
        self.bar_ends[kind].append((end, y))

    def _add_rule(
        self,
        kind: str,
        *,
        after: float | None = None,
        from_y: int = 0,
        note: str = "",
        colour: str = GREY,
    ) -> None:
        """Add a vertical line down the arm: now, or `after` so many seconds of a batch."""
        x = self._now if after is None else self._now + self._length_of(after)
        top = self._top + from_y
        self.rules[kind].append([(x, top + 0.15), (x, self.height)])
        if note:
            self.notes.append(Note(x, top + _NOTES_Y, note, colour))


def _duration_text(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= length:
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{seconds * 1000:.0f} ms"
