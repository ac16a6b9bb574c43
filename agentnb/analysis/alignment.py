"""Several branches side by side, from the point where they part. The Compare view draws this."""

from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from difflib import SequenceMatcher
from itertools import chain, islice
from typing import Literal, NamedTuple

from agentnb.records.messages import Message, read_mapping
from agentnb.records.reprs import stable_repr
from agentnb.records.status import Status
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.packing import Packed
from agentnb.store.batch import Batch
from agentnb.store.calls import Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.store.reading.batches import BatchRecord, batch_open_at
from agentnb.store.reading.happenings import (
    DiscardRecord,
    Happening,
    NoCallRecord,
    ReviewRecord,
    happenings,
)
from agentnb.store.reading.records import (
    DecisionRecord,
    EditRecord,
    PromptRecord,
    RequestRecord,
    StateEditRecord,
    TurnRecord,
    seconds_until_suspended,
    working_seconds,
)

MOST_STEPS = 300  # of each branch

Identity = tuple[str, str, str]


class ArmStep(NamedTuple):
    """One cell of the table: a message, a decision, a call, or something that a person changed."""

    kind: Literal["user", "model", "decision", "call", "discarded", "message", "set"]
    tool: str  # steps of one kind and tool line up, unless either has a twin to line up with
    text: str
    tone: str = ""  # what colours it: a call's outcome, the kind of decision, or "edit"
    result: str = ""
    start: float | None = None  # seconds since the fork, with waits for people left out
    seconds: float | None = None
    args: object = None  # packed; `text` may be cut too short to tell two calls apart
    attribution: str = ""  # a decision's `by=` and `data=`, which make no difference to the agent
    original: str = ""  # of an edited message, unless another arm shows it
    arguments: Mapping[str, str] = EMPTY  # the whole repr of each of a call's
    proposed: str = ""  # the arguments that the model gave the call that this is, or decides on

    @property
    def identity(self) -> Identity:
        """What it has in common with its twin: the same step in another arm, however it ended."""
        return self.kind, self.tool, self.proposed or self.text


Row = list[ArmStep | None]
_Pair = tuple[Row | None, ArmStep | None]


class AlignedArm(NamedTuple):
    """What one branch did after the fork."""

    steps: list[ArmStep]  # without its final answer
    identities: Set[Identity]  # of its steps
    answer: str | None
    seconds: float | None
    input_tokens: int | None
    output_tokens: int | None
    is_cut: bool  # it had more than MOST_STEPS


def read_arms(fork: Node, ends: Sequence[Checkpoint]) -> list[AlignedArm]:
    """Read what happened between a fork and the end of each of its branches.

    If any of them edited a message from before the fork, each begins with its own form of that.
    """
    stories = [list(happenings(fork, end.node, end.branch.attributions))[::-1] for end in ends]
    edits = [_edits_of_shared(happened, fork) for happened in stories]
    numbers = sorted(set(chain(*edits)))
    arms = []
    for end, happened, own_edits in zip(ends, stories, edits, strict=True):
        shared = []
        for number in numbers:
            if number not in own_edits:
                shared.append(_message_step(number, fork.history[number]))
            elif all(number in each for each in edits):
                shared.append(_edit_step(own_edits[number]))
            else:
                shared.append(_edit_step(own_edits[number])._replace(original=""))
        later = [each for each in happened if not _is_edit_of_shared(each, fork)]
        arms.append(_read_arm(fork, end.node, shared, later))
    return arms


def align(arms: Sequence[AlignedArm]) -> list[Row]:
    """Make rows with a cell for each arm. Each is matched against the rows of those before it."""
    table: list[Row] = []
    for column, arm in enumerate(arms):
        merged: list[Row] = []
        for row, step in _pairs(table, arm):
            cells = row or [None] * len(arms)
            cells[column] = step
            merged.append(cells)
        table = merged
    return table


def differs(row: Sequence[ArmStep | None]) -> bool:
    """Whether the arms differ in one row, in anything but their timing and who decided."""
    first, *others = [
        step and step._replace(start=None, seconds=None, attribution="", proposed="")
        for step in row
    ]
    return any(other != first for other in others)


def _pairs(rows: Sequence[Row], arm: AlignedArm) -> Iterator[_Pair]:
    """Yield every row and every step, in order. Steps that are the same are paired first."""
    row_identities = [_identity_for(arm, row) for row in rows]
    identities = [step.identity for step in arm.steps]
    for is_match, some_rows, steps in _stretches(rows, row_identities, arm.steps, identities):
        if is_match:
            yield from zip(some_rows, steps, strict=True)
        else:
            yield from _pairs_by_tool(some_rows, steps)


def _pairs_by_tool(rows: Sequence[Row], steps: Sequence[ArmStep]) -> Iterator[_Pair]:
    row_tools = [(step.kind, step.tool) for step in map(_first_step, rows)]
    tools = [(step.kind, step.tool) for step in steps]
    for is_match, some_rows, some_steps in _stretches(rows, row_tools, steps, tools):
        if is_match:
            yield from zip(some_rows, some_steps, strict=True)
            continue
        old: list[_Pair] = [(row, None) for row in some_rows]
        new: list[_Pair] = [(None, step) for step in some_steps]
        # A change goes straight after what it changed, and anything else as late as it can.
        is_change = some_steps and some_steps[0].kind in ("message", "set")
        yield from new + old if is_change else old + new


def _stretches(
    rows: Sequence[Row],
    row_keys: Sequence[Hashable],
    steps: Sequence[ArmStep],
    step_keys: Sequence[Hashable],
) -> Iterator[tuple[bool, Sequence[Row], Sequence[ArmStep]]]:
    """Split rows and steps into stretches, and say of each whether their keys match."""
    matcher = SequenceMatcher(None, row_keys, step_keys, autojunk=False)
    for tag, row_start, row_end, start, end in matcher.get_opcodes():
        yield tag == "equal", rows[row_start:row_end], steps[start:end]


def _identity_for(arm: AlignedArm, row: Row) -> Identity | None:
    """Return the identity of a row's first step that an arm has too, if there is one."""
    return next((step.identity for step in row if step and step.identity in arm.identities), None)


def _first_step(row: Row) -> ArmStep:
    return next(filter(None, row))


def _is_edit_of_shared(happening: Happening, fork: Node) -> bool:
    edit = happening.record
    if not isinstance(edit, EditRecord) or edit.number >= len(fork.history):
        return False
    return edit.original is fork.history[edit.number]  # and not a reply that took its place


def _edits_of_shared(happened: Sequence[Happening], fork: Node) -> dict[int, EditRecord]:
    """Return an arm's last edit of each message from before the fork, by its number."""
    records = [each.record for each in happened if _is_edit_of_shared(each, fork)]
    return {record.number: record for record in records if isinstance(record, EditRecord)}


def _read_arm(
    fork: Node, end: Node, first_steps: Sequence[ArmStep], happened: Sequence[Happening]
) -> AlignedArm:
    final = _final_answer(happened)
    steps = list(islice(chain(first_steps, _steps(happened, final, fork, end)), MOST_STEPS + 1))
    usages = [each.record.usage for each in happened if isinstance(each.record, RequestRecord)]
    answer = TurnRecord(end).given_answer or (final.text if final else None)
    if end.is_stop and end.stop.status is Status.COMPLETED:
        answer = end.text  # it may have been given before the fork, or edited since
    return AlignedArm(
        steps=steps[:MOST_STEPS],
        identities={step.identity for step in steps},
        answer=answer,
        seconds=working_seconds(end.since(fork)),
        input_tokens=_total([usage.input_tokens for usage in usages]),
        output_tokens=_total([usage.output_tokens for usage in usages]),
        is_cut=len(steps) > MOST_STEPS,
    )


def _final_answer(happened: Sequence[Happening]) -> RequestRecord | None:
    """Return the top agent's last request, if its reply is an answer that nothing followed."""
    for happening in reversed(happened):
        record = happening.record
        if isinstance(record, RequestRecord | PromptRecord | EditRecord) and not happening.agent:
            return record if isinstance(record, RequestRecord) and record.is_answer else None
    return None


def _steps(
    happened: Sequence[Happening], final: RequestRecord | None, fork: Node, end: Node
) -> Iterator[ArmStep]:
    """Yield an arm's steps. Of a sub-agent there are only calls and decisions, under its name."""
    clock = 0.0
    for happening in happened:
        agent = happening.agent
        match happening.record:
            case PromptRecord(text=str(text)) if not agent:
                yield ArmStep("user", "", text)
            case RequestRecord() as request if not agent:
                if request.text and request is not final and not happening.is_undone:
                    yield ArmStep("model", "", request.text)
                clock += request.seconds or 0
            case ReviewRecord(decisions):
                yield from (_decision_step(decision, agent) for decision in decisions)
            case NoCallRecord(verdict) if not agent:
                yield _verdict_step(verdict, tool="", text=verdict.decision)
            case DiscardRecord(reply):
                yield ArmStep("discarded", agent, agent + words.message(reply), args=reply.calls)
            case EditRecord() as edit:
                yield _edit_step(edit)
            case StateEditRecord() as change:
                yield ArmStep("set", "", words.state_edit(change), args=change.node.id)
            case BatchRecord() as batch if not happening.is_undone:
                if agent:  # its time is part of the call that started it
                    yield from _call_steps(batch, agent, clock=None)
                else:
                    before_fork = _seconds_before(fork, batch)
                    yield from _call_steps(batch, agent, clock, before_fork)
                    clock += (batch.seconds or 0) - before_fork
    paused = batch_open_at(end) if happened and end.is_paused else None
    if paused is not None:
        yield from _call_steps(paused, "", clock, _seconds_before(fork, paused))


def _seconds_before(fork: Node, batch: BatchRecord) -> float:
    """Return how long a batch had run at the fork, as one has whose sub-agent paused."""
    was_open = fork.batch is not None and fork.batch.id == batch.batch.id
    return seconds_until_suspended(fork.batch) if was_open else 0.0


def _message_step(number: int, message: Message) -> ArmStep:
    text = "\n".join(filter(None, [message.text, *words.calls_of(message)]))
    return ArmStep("message", str(number), text, args=message.calls)


def _edit_step(edit: EditRecord) -> ArmStep:
    step = _message_step(edit.number, edit.message)
    return step._replace(tone="edit", original=words.message(edit.original))


def _decision_step(decision: DecisionRecord, agent: str) -> ArmStep:
    text = words.verdict(decision.batch, decision.verdict)
    step = _verdict_step(decision.verdict, agent + decision.tool, text)
    return step._replace(proposed=_proposed(decision.batch, decision.verdict.position))


def _verdict_step(verdict: Verdict, tool: str, text: str) -> ArmStep:
    return ArmStep(
        kind="decision",
        tool=tool,
        text=text,
        tone=words.verdict_kind(verdict),
        args=verdict.edited_args,
        attribution=words.attribution(verdict),
    )


def _call_steps(
    batch: BatchRecord, agent: str, clock: float | None, before_fork: float = 0.0
) -> Iterator[ArmStep]:
    """Yield a batch's calls. Each is timed only for its part after the fork."""
    for call in batch.calls():
        args = call.batch.current_args(call.position)
        step = ArmStep(
            kind="call",
            tool=agent + call.tool,
            text=agent + words.call_at(call.batch, call.position),
            tone=call.outcome,
            result=call.text or "",
            args=args,
            arguments=_reprs(args),
            proposed=_proposed(call.batch, call.position),
        )
        if clock is not None and call.start is not None:
            start = max(call.start, before_fork)
            seconds = call.start + (call.seconds or 0) - start
            if seconds >= 0:
                step = step._replace(start=clock + start - before_fork, seconds=seconds)
        yield step


def _proposed(batch: Batch, position: int) -> str:
    return str(sorted(_reprs(batch.calls[position].args).items()))


def _reprs(args: Packed) -> dict[str, str]:
    return {str(name): stable_repr(value) for name, value in read_mapping(args).items()}


def _total(values: Sequence[int | None]) -> int | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None
