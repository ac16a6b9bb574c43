"""The gate step: give each call of a batch a verdict, before any of them runs.

A *decision* is what a gate or a reviewer returns, such as `Approve()`. A *verdict* is the log's
record of it, with who decided and the validated arguments.
"""

import time
from collections.abc import Sequence
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from agentnb.engine.call_checks import check_edit, refuse_new_key, validate
from agentnb.engine.config import Config
from agentnb.engine.context import Context, saw_arms_differ
from agentnb.engine.gates import Gate
from agentnb.engine.label_watch import ArmsDiffer
from agentnb.engine.sampling import Asking
from agentnb.engine.subagents.limits import check_width
from agentnb.records.decisions import (
    Approve,
    Halt,
    Pause,
    Proceed,
    Reject,
    Reply,
    Resample,
    Retry,
)
from agentnb.records.error_text import add_note
from agentnb.records.errors import UnstorableError
from agentnb.records.hints import mistaken
from agentnb.records.messages import Call, read_mapping
from agentnb.records.safe_text import scrub
from agentnb.records.status import Decider, DecisionName
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.packing import Packed, pack, pack_keys, same, unpack_keys
from agentnb.store.batch import Batch
from agentnb.store.calls import StoredCall, Verdict
from agentnb.store.entries import Gated

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn

_FINAL = ("halt", "reject", "reply")
_DECISIONS = "A decision is Approve(), Reject(), Reply(text), Pause(), Resample() or Halt()."


async def gate_batch(turn: "ActiveTurn", batch: Batch) -> None:
    """Validate each call that has no verdict, put it to the gates, and log the verdicts."""
    config = turn.config
    check_width(config, batch)
    gates = turn.setting.parent_gates
    if config.gate is not None:
        gates = (config.gate, *gates)

    verdicts: list[Verdict] = []
    try:
        for position in range(len(batch.verdicts), len(batch.calls)):
            verdict = validate(config, position, batch.calls[position])
            if verdict.problem is None and (gates or config.is_gated):
                ctx = turn.context(position, "gate", verdicts)
                with Asking(turn.node.discards) as asking:
                    verdict = await _pass_gates(config, batch, verdict, gates, ctx)
                if requests := asking.requests(turn.writer.top.node.turn, batch.round):
                    verdict = replace(verdict, requests=requests)
                turn.emit_verdict(batch, verdict)
            verdicts.append(verdict)
    finally:
        turn.writer.add(Gated(verdicts))  # even if a gate raised, so that none is asked twice


async def _pass_gates(
    config: Config, batch: Batch, verdict: Verdict, gates: Sequence[Gate], ctx: Context
) -> Verdict:
    """Ask each gate about one call, and pause if its tool needs a person even so.

    After a halt, a refusal or a reply, the gates of the agents above are not asked.
    """
    name = batch.calls[verdict.position].name
    began = time.perf_counter()
    made: list[Verdict] = []
    for gate in gates:
        try:
            decision = await call_gate(config, batch, verdict, gate, ctx)
            if saw_arms_differ(ctx):
                raise ArmsDiffer
        except Exception as error:
            add_note(error, f"In gate(call, ctx), on {name!r}.")
            raise
        waited = time.perf_counter() - began
        verdict = record_decision(config, batch, verdict, decision, "gate", waited)
        made.append(verdict)
        if verdict.decision in _FINAL:
            break
    if len(made) > 1:
        verdict = _combined(made)
    tool = config.by_name[name]
    if tool.asks and not (made and made[-1].decision in _FINAL):
        return replace(verdict, decision="pause", by="gate", text="The agent has a question.")
    # A gate's approval is not enough, since most gates approve whatever they do not look for.
    if tool.needs_approval and verdict.decision == "approve":
        call = shown_call(config, batch.calls[verdict.position], batch.args_after_edit(verdict))
        if await tool.needs_approval(call, ctx):
            return replace(verdict, decision="pause", by="gate", text=f"{name} needs approval.")
    return verdict


def _combined(made: Sequence[Verdict]) -> Verdict:
    """Make one verdict of several gates'. It has all their edits, and all their `data`."""
    last = made[-1]
    kinds = [verdict.decision for verdict in made]
    if last.decision == "halt":
        winner = last
    elif "pause" in kinds and last.decision not in _FINAL:
        winner = made[kinds.index("pause")]
    elif "resample" in kinds:
        winner = made[kinds.index("resample")]
    else:
        winner = last
    data: dict[Any, Packed] = {}
    for verdict in (*made, winner):
        if verdict.data is not None:
            data |= unpack_keys(verdict.data)
    agreeing = [verdict for verdict in made if verdict.decision == winner.decision]
    reviewer = winner.reviewer or next(filter(None, (each.reviewer for each in agreeing)), None)
    return replace(
        last,
        decision=winner.decision,
        text=winner.text,
        reviewer=reviewer,
        data=pack_keys(data) if data else None,
    )


async def call_gate(
    config: Config, batch: Batch, verdict: Verdict, gate: Gate, ctx: Context
) -> Any:
    """Put one call to a gate or a reviewer, and return its answer unchecked."""
    call = shown_call(config, batch.calls[verdict.position], batch.args_after_edit(verdict))
    decision = gate(call, ctx)
    return await decision if isawaitable(decision) else decision


def shown_call(config: Config | None, call: StoredCall, args: Packed) -> Call:
    """Return a stored call as users see it, with these arguments as its tool would get them."""
    tool = config.by_name.get(call.name) if config else None
    classes = tool.arguments.classes if tool else EMPTY
    return Call(call.name, read_mapping(args, classes), call.id, call.unparsed)


def record_decision(
    config: Config, batch: Batch, verdict: Verdict, decision: object, by: Decider, waited: float
) -> Verdict:
    """Return a validated call's verdict with a decision recorded, or raise if that is unusable."""
    name = batch.calls[verdict.position].name
    tool = config.by_name.get(name)

    def recorded(kind: DecisionName, text: str | None = None) -> Verdict:
        text = text and scrub(text, config.redactor)
        return labelled(
            replace(verdict, decision=kind, text=text, by=by, waited=waited), decision, config
        )

    match decision:
        case Approve() if by == "reviewer" and tool is not None and tool.asks:
            raise ValueError(f"{name} asks a question. Answer it with Reply(text), or Reject().")
        case Approve(args=None):
            return recorded("approve")
        case Approve(args):
            edit = check_edit(config, batch, verdict, dict(args or {}))
            refuse_new_key(config, batch, verdict, edit)
            is_unchanged = verdict.problem is None and same(edit, batch.proposed_args(verdict))
            return replace(
                recorded("approve"), problem=None, edited_args=None if is_unchanged else edit
            )
        case Reject(reason):
            return recorded("reject", reason)
        case Reply(text):
            return recorded("reply", text)
        case Pause(reason):
            return recorded("pause", reason)
        case Resample() if not config.has_model:
            raise ValueError(f"Resample() asks a model again, and no model chose the step {name}.")
        case Resample():
            return recorded("resample")
        case Halt(reason):
            return recorded("halt", reason)
        case Retry() | Proceed():
            raise ValueError(f"{decision!r} answers a failure or a checkpoint. {_DECISIONS}")
    raise TypeError(f"The {by} answered the call to {name} with {mistaken(decision)}. {_DECISIONS}")


def labelled(verdict: Verdict, decision: Any, config: Config) -> Verdict:
    """Return a verdict with the `by` and the `data` of its decision, and nobody else's."""
    mask = config.redactor.mask
    try:
        data = mask(pack(dict(decision.data))) if decision.data else None
    except UnstorableError as error:
        add_note(error, "In the data= of a decision.")
        raise
    return replace(verdict, reviewer=mask(decision.by), data=data, requests=(), key=0)
