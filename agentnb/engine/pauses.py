"""Pauses: when a batch needs one, which calls wait at it, and the decisions that answer it."""

import time
from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from agentnb.engine import gating
from agentnb.engine.call_checks import revalidate
from agentnb.engine.config import Config
from agentnb.engine.context import Context, with_sub_agent
from agentnb.engine.gates import Gate
from agentnb.engine.reopening import reopening_entries, retry_entries, seconds_since
from agentnb.engine.sampling import Asking, current_seed
from agentnb.engine.subagents.paused import paused_subagents, subagents_answered_with
from agentnb.engine.surroundings import Place, Surroundings, place_of
from agentnb.records.decisions import Approve, Decision, Proceed, Reply, Retry
from agentnb.records.hints import mistaken
from agentnb.records.messages import Call
from agentnb.records.status import DecisionName, PauseKind, Status
from agentnb.store.batch import Batch
from agentnb.store.calls import Attribution, Attributions, Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.entries import Entry, Gated, Resumed, Stop, SubagentEntry
from agentnb.store.nodes import Node

# What `resume` takes: one decision for all the calls, one for each, or a reviewer to ask.
Review = Decision | Sequence[Decision] | Gate
# What answers pauses of any number of calls, as `then=` must: one decision, or a reviewer.
Policy = Decision | Gate

_MOST_URGENT_FIRST: tuple[PauseKind, ...] = ("approval", "interrupted", "environment")
_MOST_REASONS = 10


class CheckedDecisions(NamedTuple):
    """Decisions that fit a pause, ready for `TurnRunner.resume_with`."""

    entries: list[Entry]
    error: Exception | None = None  # a reviewer's, with which the turn is to fail

    @classmethod
    def failing(cls, error: Exception) -> "CheckedDecisions":
        """Make an answer that takes the pause only to fail the turn, since its reviewer raised."""
        return cls([Resumed(time.time())], error)

    @property
    def leaves_waiting(self) -> bool:
        """Whether it hands a call back to a person, with `Pause()`."""
        kinds = {kind for entry in self.entries for kind in _decisions_in(entry)}
        return "pause" in kinds and "halt" not in kinds


class PauseInReview(NamedTuple):
    """A pause, or a failed turn, as one branch is about to answer it.

    Attributes:
        config: The agent that will go on.
        attributions: The branch's own part in the verdicts that it shares with other arms.
        since: From when a decision's wait is counted, in seconds since the epoch.
    """

    config: Config
    node: Node
    attributions: Attributions
    since: float

    @classmethod
    def on_branch(cls, config: Config, pause: Checkpoint) -> "PauseInReview":
        """Review a pause where it stands. A fork has waited only since it was made."""
        since = max(pause.node.stop.at or 0.0, pause.branch.forked_at or 0.0)
        return cls(config, pause.node, pause.branch.attributions, since)

    @classmethod
    def for_fork(cls, config: Config, pause: Checkpoint) -> "PauseInReview":
        """Review a pause for a fork that is yet to be made."""
        return cls(config, pause.node, pause.branch.attributions, time.time())

    def as_seen_with(self, own: dict[int, Attribution]) -> "PauseInReview":
        """Return the pause as one arm sees it, given its own part in the verdicts so far."""
        inherited = cast(dict[int, Attribution], self.attributions)  # ChainMap only reads it
        return self._replace(attributions=ChainMap(own, inherited))

    def context(self, waiting: "WaitingCall", earlier: Sequence[Verdict] = ()) -> Context:
        """Make what a reviewer of one call sees, given the verdicts on the calls before it."""
        surroundings = Surroundings(
            self.node,
            self.attributions,
            self.config.task,
            current_seed.get(),
            "reviewer",
            earlier,
            len(earlier),
        )
        position = waiting.verdict.position
        ctx = self.config.context(self.node, position, surroundings)
        if waiting.agents and waiting.config:
            own = waiting.config.context(waiting.pause, position, surroundings, waiting.callers)
            return with_sub_agent(ctx, own)
        return ctx


class WaitingCall(NamedTuple):
    """One call that waits, with the agent and the batch that it belongs to."""

    config: Config | None  # None if the conversation has no agent, or lacks this sub-agent
    batch: Batch
    verdict: Verdict
    pause: Node  # in that agent's own log
    agents: tuple[str, ...] = ()  # the sub-agents that it is in, outermost first
    callers: Place = ()  # the place of the calls that started those

    @property
    def name(self) -> str:
        """Its tool's name after those of its sub-agents, such as "desk/refund"."""
        return "/".join([*self.agents, self.batch.calls[self.verdict.position].name])

    @property
    def call(self) -> Call:
        """The call as its tool would get it."""
        stored = self.batch.calls[self.verdict.position]
        return gating.shown_call(self.config, stored, self.batch.args_after_edit(self.verdict))


class _Cause(NamedTuple):
    """Why one call keeps its batch from going on."""

    kind: PauseKind | None
    reason: str | None


def pause_for(batch: Batch) -> Stop | None:
    """Return the pause that a gated batch needs before it can go on, if it needs one."""
    causes = _causes_of_pause(batch)
    if not causes:
        return None
    kinds = {cause.kind for cause in causes}
    kind = next(kind for kind in _MOST_URGENT_FIRST if kind in kinds)
    reasons = [cause.reason for cause in causes if cause.kind == kind and cause.reason]
    distinct = list(dict.fromkeys(reasons))[:_MOST_REASONS]
    return Stop(Status.PAUSED, time.time(), " ".join(distinct) or None, kind)


def waiting_calls(
    config: Config | None, pause: Node, agents: tuple[str, ...] = (), callers: Place = ()
) -> Iterator[WaitingCall]:
    """Yield the calls that wait, in order. For a paused sub-agent, yield the calls inside it."""
    batch = pause.batch
    if batch is None or not pause.is_paused:
        return
    for position, child_pause in _waiting_positions(pause):
        if child_pause is not None:
            name = batch.calls[position].name
            child = config.child(name) if config else None
            place = (*callers, *place_of(pause, position))
            yield from waiting_calls(child, child_pause, (*agents, name), place)
        else:
            verdict = batch.verdicts[position]
            if config:
                verdict = revalidate(config, batch, verdict)
            yield WaitingCall(config, batch, verdict, pause, agents, callers)


async def check_decisions(pause: PauseInReview, review: Review) -> CheckedDecisions:
    """Check decisions against a pause, or against a failed turn.

    Nothing is written here, so a bad answer costs nothing.
    """
    config = pause.config
    if not pause.node.is_paused:
        if not isinstance(review, Retry):
            raise ValueError(f"A run that failed goes on with Retry(), and not {review!r:.100}.")
        decided = _on_failure(0, review, pause)
        return _keeping_labels(retry_entries(config, pause.node, decided), decided)

    is_one_decision = not isinstance(review, list | tuple) and not is_reviewer(review)
    how = None
    if is_one_decision and pause.node.stop.pause_kind != "approval":
        how = _retry_or_proceed(review, pause.node)  # checked here, since no call may be waiting
    answer = from_verdicts(pause, await verdicts_on(pause, review), how)
    return _keeping_labels(answer.entries, _on_failure(0, review, pause)) if how else answer


async def verdicts_on(pause: PauseInReview, review: Review) -> list[Verdict]:
    """Return a verdict for each call that waits, asking the reviewer if there is one."""
    waiting = list(waiting_calls(pause.config, pause.node))
    verdicts: list[Verdict] = []
    for call, decision in zip(waiting, one_for_each_call(review, len(waiting)), strict=True):
        verdicts.append(await _verdict_on(call, decision, pause, verdicts))
    return verdicts


def from_verdicts(
    pause: PauseInReview, verdicts: Sequence[Verdict], how: DecisionName | None = None
) -> CheckedDecisions:
    """Make the answer to a pause from what `verdicts_on` gave."""
    return CheckedDecisions(_resuming_entries(pause.config, pause.node, iter(verdicts), how))


def check_resumable(node: Node, verb: str) -> None:
    """Raise unless the run that stopped at `node` is paused or has failed."""
    if not node.is_resumable:
        raise ValueError(
            f"Cannot {verb} a run whose status is {node.stop.status!r}: nothing waits. Go on with "
            "run.conversation.send(text), or make a pause with run.rewind(round) or "
            "run.conversation.at(n)."
        )


def check_then(then: object) -> None:
    """Raise unless this can be a `then=`, which answers pauses of any number of calls."""
    if not (then is None or isinstance(then, Decision) or is_reviewer(then)):
        raise TypeError(
            f"then= is one decision or a function of (call, ctx), not {mistaken(then)}."
        )


def is_reviewer(review: Any) -> bool:
    """Whether this is a function to ask. A class, such as `Approve` with no brackets, is not."""
    return callable(review) and not isinstance(review, type)


def _causes_of_pause(batch: Batch) -> list[_Cause]:
    if awaiting_approval := batch.waiting:
        return [_Cause("approval", batch.verdicts[position].text) for position in awaiting_approval]
    if batch.suspension is None or batch.due:  # whatever can run does so first
        return []
    children = paused_subagents(batch).values()
    causes = [_Cause(child.stop.pause_kind, child.stop.reason) for child in children]
    for result in batch.results.values():
        if result.is_retryable:
            kind: PauseKind = "environment" if result.error_class else "interrupted"
            causes.append(_Cause(kind, result.text))
    return causes


def _waiting_positions(pause: Node) -> list[tuple[int, Node | None]]:
    """Return each position that waits, in order, with its sub-agent's pause if it has one."""
    batch = pause.batch
    if batch is None:
        return []
    if pause.awaits_approval:
        own = batch.waiting
    else:
        own = [position for position, result in batch.results.items() if result.is_retryable]
    children = subagents_answered_with(pause)
    return [(position, children.get(position)) for position in sorted({*own, *children})]


def one_for_each_call(review: Any, count: int) -> Sequence[Any]:
    """Return what answers each of `count` waiting calls, or raise if the review does not fit."""
    if isinstance(review, list | tuple):
        if len(review) != count:
            raise ValueError(
                f"Got {len(review)} decisions, and {count} calls wait. Give one for each of "
                "run.pause.calls, in order."
            )
        return review
    is_edit = isinstance(review, Approve) and review.args is not None
    if count > 1 and (is_edit or isinstance(review, Reply)):
        raise ValueError(
            f"{review!r} answers one call, and {count} wait. Give a list with one decision for "
            "each of run.pause.calls."
        )
    return [review] * count


async def _verdict_on(
    waiting: WaitingCall, decision: Any, pause: PauseInReview, earlier: Sequence[Verdict]
) -> Verdict:
    """Turn a decision on one waiting call into a verdict. A reviewer is first asked for one."""
    config = waiting.config
    verdict = waiting.verdict
    if config is None:
        path = "/".join(waiting.agents)
        raise ValueError(f"A call waits in the sub-agent {path!r}, which this agent lacks.")
    config = config.under(pause.config) if waiting.agents else config
    is_approval = pause.node.awaits_approval
    asking = Asking(waiting.pause.discards)
    if is_reviewer(decision):
        if verdict.problem and is_approval:  # nobody is asked: its problem goes to the model
            return replace(verdict, decision="approve", by=None)
        ctx = pause.context(waiting, earlier)
        with config.redactor.masking_exceptions(), asking:
            decision = await gating.call_gate(config, waiting.batch, verdict, decision, ctx)
    if is_approval:
        waited = seconds_since(pause.since)
        made = gating.record_decision(config, waiting.batch, verdict, decision, "reviewer", waited)
    else:
        made = _on_failure(verdict.position, decision, pause)
    return replace(made, requests=asking.requests(pause.node.turn, waiting.batch.round))


def _on_failure(position: int, decision: object, pause: PauseInReview) -> Verdict:
    """Make the verdict of a `Retry()` or a `Proceed()`."""
    kind = _retry_or_proceed(decision, pause.node)
    verdict = Verdict(position, kind, "reviewer", waited=seconds_since(pause.since))
    return gating.labelled(verdict, decision, pause.config)


def _keeping_labels(entries: list[Entry], decided: Verdict) -> CheckedDecisions:
    """Store a decision's `by` and `data` with the resume itself, if it answered no call."""
    resumed, *rest = entries
    answers_a_call = any(map(_decisions_in, rest))
    if isinstance(resumed, Resumed) and (decided.reviewer or decided.data) and not answers_a_call:
        resumed = replace(resumed, verdict=decided)
    return CheckedDecisions([resumed, *rest])


def _retry_or_proceed(decision: object, pause: Node) -> DecisionName:
    """Name a decision on a failure or a checkpoint, or raise if it is of another sort."""
    if pause.stop.pause_kind == "checkpoint" and not isinstance(decision, Proceed):
        raise ValueError(
            "This pause is a checkpoint, at which no call waits. Go on with Proceed(), not "
            f"{decision!r:.100}."
        )
    if not isinstance(decision, Retry | Proceed):
        raise ValueError(
            f"This pause is of the kind {pause.stop.pause_kind!r}. Answer it with Retry() or "
            f"Proceed(), not {decision!r:.100}."
        )
    return "retry" if isinstance(decision, Retry) else "proceed"


def _resuming_entries(
    config: Config | None, pause: Node, verdicts: Iterator[Verdict], how: DecisionName | None
) -> list[Entry]:
    """Make the entries that take a pause. `verdicts` come in the order of `waiting_calls`."""
    own_verdicts = []
    subagent_entries: list[Entry] = []
    for position, child_pause in _waiting_positions(pause):
        if child_pause is None:
            own_verdicts.append(next(verdicts))
            continue
        assert pause.batch is not None
        child = config.child(pause.batch.calls[position].name) if config else None
        for entry in _resuming_entries(child, child_pause, verdicts, how):
            subagent_entries.append(SubagentEntry(position, entry))
    resumed = Resumed(time.time(), how=how)
    return reopening_entries(config, pause, resumed, own_verdicts) + subagent_entries


def _decisions_in(entry: Entry) -> list[DecisionName]:
    match entry:
        case SubagentEntry():
            return _decisions_in(entry.entry)
        case Gated():
            return [verdict.decision for verdict in entry.verdicts if verdict.by]
    return []
