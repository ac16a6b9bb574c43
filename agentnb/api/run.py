"""Run: one turn, as it stood when it stopped."""

from __future__ import annotations  # so that help() shows types by their short names

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentnb.api import upward
from agentnb.api.bridge import block, interruptibly
from agentnb.api.internals import (
    attached_config,
    branch_of,
    check_for_fork,
    checkpoint_of,
    fork_at,
    log_of,
    node_of,
    refuse_if_in_study,
    required_config,
    turn_runner,
)
from agentnb.api.preview import Preview
from agentnb.api.viewable import Viewable
from agentnb.engine import pauses
from agentnb.engine.pauses import Policy, Review
from agentnb.records.checks import check_name
from agentnb.records.decisions import Approve, Decision
from agentnb.records.errors import RunError
from agentnb.records.messages import Call, Message
from agentnb.records.status import PauseKind, Status
from agentnb.state.slots import hand_out_state
from agentnb.store import navigation
from agentnb.store.nodes import Node
from agentnb.store.reading.scopes import one_run

if TYPE_CHECKING:
    from pandas import DataFrame

    from agentnb.api.agent import Agent
    from agentnb.api.conversation import Conversation
    from agentnb.engine.loop import TurnEnd

_APPROVE = Approve()


@dataclass(frozen=True, slots=True)
class Waiting:
    """What a paused run waits for. `run.pause` gives it.

    Attributes:
        kind: "approval" takes a decision on each call. "environment", after a failure that a
            person must mend, and "interrupted", after a crash, take `Retry()` or `Proceed()`.
            "checkpoint", from `conversation.at` or `edit`, takes `Proceed()`.
        reason: Why it paused, in words.
        calls: The calls that wait, in order, as their tools would get them.
    """

    kind: PauseKind
    reason: str | None
    calls: tuple[Call, ...]


class Run(Viewable):
    """One turn of a conversation, as it stood when it ended or paused.

    Get one from `agent.run` or `conversation.send`. A run never changes: `resume` gives a new one.
    A pause can be resumed once, so to try a second decision, `fork` first.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> paused = support_desk().run(COMPLAINT)
        >>> paused.status, paused.pause.calls[0].name
        ('paused', 'refund')
        >>> paused.resume(Approve()).state["refunded"]
        80.0
        >>> paused.status
        'paused'
    """

    __slots__ = ("_conversation", "_node")

    def __init__(self, conversation: Conversation, node: Node) -> None:
        self._conversation = conversation
        self._node = node

    @property
    def conversation(self) -> Conversation:
        """The conversation that this run is a turn of. It may have moved on since."""
        return self._conversation

    @property
    def status(self) -> Status:
        """Why the turn stopped, such as "completed" or "paused". `Status` lists them all."""
        return self._node.stop.status

    @property
    def text(self) -> str:
        """The model's latest text in this turn. In a completed run, that is its answer.

        A paused run has no answer yet, so reading this raises ValueError.
        """
        if self._node.is_paused:
            raise ValueError(
                "This run is paused, so it has no answer yet. run.pause shows what waits, and "
                "run.resume(decision) goes on. What the model has said so far is in run.messages."
            )
        return self._node.text

    @property
    def state(self) -> Mapping[str, Any]:
        """Each slot's value, read-only."""
        config = attached_config(self._conversation)
        return hand_out_state(self._node.shown_state, config.slots if config else {})

    @property
    def messages(self) -> Sequence[Message]:
        """The whole history up to here."""
        return self._node.history

    @property
    def pause(self) -> Waiting | None:
        """What the run waits for, or None if it is not paused."""
        stop = self._node.stop
        if stop.pause_kind is None:
            return None
        waiting = pauses.waiting_calls(attached_config(self._conversation), self._node)
        return Waiting(stop.pause_kind, stop.reason, tuple(each.call for each in waiting))

    @property
    def error(self) -> str | None:
        """What went wrong, if the turn failed or a process was cut short."""
        return None if self._node.is_paused else self._node.stop.reason

    @property
    def task(self) -> Any:
        """The `Task` of the study that this is a sample of, as a scorer needs it, or else None."""
        config = attached_config(self._conversation)
        return None if config is None else config.task

    @property
    def frames(self) -> upward.Frames:
        """This turn as DataFrames."""
        return upward.Frames([one_run(branch_of(self._conversation), self._node)])

    def resume(self, decision: Review, *, fork: str | None = None) -> Run:
        """Answer the pause, and go on in this conversation until the turn ends or pauses again.

        Args:
            decision: One decision for all the waiting calls, a list with one for each, or a
                reviewer: a function of `(call, ctx)` that returns one. A failed run takes
                `Retry()`.
            fork: Go on on a new branch with this label, and leave this run waiting. A decision
                that does not fit forks nothing.

        Raises:
            AlreadyResumed: A conversation takes each pause once. To try another decision, `fork`.
            RunError: The turn failed.
        """
        return block(self.aresume(decision, fork=fork), "run.aresume")

    async def aresume(self, decision: Review, *, fork: str | None = None) -> Run:
        """The async version of `resume`."""
        pauses.check_resumable(self._node, "resume")
        if fork is not None:
            answer = await interruptibly(check_for_fork(self, decision))
            run = self.fork(fork)
            work = turn_runner(run.conversation).resume_with(node_of(run), answer)
            return run_or_raise(run.conversation, await interruptibly(work))
        refuse_if_in_study(self._conversation, "resume it")
        end = await interruptibly(turn_runner(self._conversation).resume(self._node, decision))
        return run_or_raise(self._conversation, end)

    def preview(self, decision: Decision | Sequence[Decision] = _APPROVE) -> Preview:
        """Run the waiting batch on a throwaway snapshot, and return its results and its diff.

        Nothing is stored, no model is asked, and this run keeps waiting. The tools do run, so one
        with a side effect must be marked `external`, which a preview refuses. It also refuses a
        sub-agent and a question.

        Args:
            decision: One decision for all the waiting calls, or a list with one for each.

        Examples:
            >>> from agentnb import Approve
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> paused = support_desk().run(COMPLAINT)
            >>> half = paused.preview(Approve(args={"order": 42, "amount": 40}))
            >>> half.state["refunded"], paused.state["refunded"]
            (40.0, 0.0)
        """
        return block(self.apreview(decision), "run.apreview")

    async def apreview(self, decision: Decision | Sequence[Decision] = _APPROVE) -> Preview:
        """The async version of `preview`."""
        from agentnb.engine.preview import preview_batch  # the engine loads when it is first used

        config = required_config(self._conversation)
        batch = await interruptibly(preview_batch(config, checkpoint_of(self), decision))
        return Preview(config, batch)

    def fork(
        self,
        label: str | None = None,
        agent: Agent | None = None,
        *,
        state: Mapping[str, Any] | None = None,
    ) -> Run:
        """Return this same run, on a new conversation that shares its history.

        Args:
            label: What frames and views call the new conversation.
            agent: Go on with this agent, in place of the run's own.
            state: Other values for these slots. The rest keep theirs.

        Examples:
            >>> from agentnb import Approve, Reject
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> paused = support_desk().run(COMPLAINT)
            >>> paused.fork("refused").resume(Reject()).state["refunded"]
            0.0
            >>> paused.fork(state={"refunded": 20.0}).resume(Approve()).state["refunded"]
            100.0
        """
        fork = fork_at(self._conversation, self._node, label, agent, state)
        return Run(fork, branch_of(fork).head)

    def compare(
        self,
        arms: Mapping[str, upward.Arm | Review] | None = None,
        /,
        *,
        agent: Agent | None = None,
        then: Policy | None = None,
        user: upward.User | None = None,
        share: bool = True,
        concurrency: int = 32,
        **named: upward.Arm | Review,
    ) -> upward.Comparison:
        """Try each decision on a branch of its own, all at once. This run keeps waiting.

        Each decision is an *arm*. An arm whose turn fails does not raise: its status is "error".

        Args:
            arms: Arms by label, for labels that cannot be keywords.
            agent: Go on with this agent in every arm.
            then: A reviewer, or one decision, for any later pauses of an arm.
            user: `user(messages)` gives the next user message, or None to end. Each arm then goes
                on for up to 30 more turns.
            share: Let arms that have only a policy run as one until they disagree.
            concurrency: The most branches in flight.
            **named: Arms by label. Each is an `Arm`, or anything that `resume` takes.

        Examples:
            >>> from agentnb import Approve, Reject
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> paused = support_desk().run(COMPLAINT)
            >>> comparison = paused.compare(yes=Approve(), no=Reject("Ask for a photo."))
            >>> {label: run.state["refunded"] for label, run in comparison.items()}
            {'yes': 80.0, 'no': 0.0}
        """
        work = self.acompare(
            arms, agent=agent, then=then, user=user, share=share, concurrency=concurrency, **named
        )
        return block(work, "run.acompare")

    async def acompare(
        self,
        arms: Mapping[str, upward.Arm | Review] | None = None,
        /,
        *,
        agent: Agent | None = None,
        then: Policy | None = None,
        user: upward.User | None = None,
        share: bool = True,
        concurrency: int = 32,
        **named: upward.Arm | Review,
    ) -> upward.Comparison:
        """The async version of `compare`."""
        labelled = upward.labelled_arms(arms, named, then)
        stage = upward.Forks(self, agent, user)
        work = upward.compare(self, labelled, stage, share=share, concurrency=concurrency)
        return await interruptibly(work)

    def resample(
        self,
        n: int,
        *,
        then: Policy | None = None,
        user: upward.User | None = None,
        agent: Agent | None = None,
        concurrency: int = 16,
    ) -> upward.Comparison:
        """Go on from here `n` times, independently. The arms are labelled "0", "1", and so on.

        Each gets answers of its own from a recording, and draws of its own from `ctx.random`.

        Args:
            n: How many continuations.
            then: A reviewer, or one decision, for every approval pause, this one included.
            user: `user(messages)` gives the next user message, or None to end.
            agent: Go on with this agent.
            concurrency: The most continuations in flight.

        Examples:
            >>> from agentnb import Approve
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> tries = support_desk().run(COMPLAINT).resample(3, then=Approve())
            >>> [run.status for run in tries.values()]
            ['completed', 'completed', 'completed']
        """
        work = self.aresample(n, then=then, user=user, agent=agent, concurrency=concurrency)
        return block(work, "run.aresample")

    async def aresample(
        self,
        n: int,
        *,
        then: Policy | None = None,
        user: upward.User | None = None,
        agent: Agent | None = None,
        concurrency: int = 16,
    ) -> upward.Comparison:
        """The async version of `resample`."""
        stage = upward.Forks(self, agent, user)
        return await interruptibly(upward.resample(self, n, stage, then, concurrency))

    def explore(
        self,
        decisions: Mapping[str, Review],
        depth: int = 4,
        *,
        agent: Agent | None = None,
        then: Policy | None = None,
        user: upward.User | None = None,
        repeats: int = 1,
        concurrency: int = 32,
    ) -> upward.Exploration:
        """Try every sequence of decisions from this pause. Each node of that tree runs once.

        Args:
            decisions: What to try at each pause, by label.
            depth: How many pauses in a row to fork at.
            agent: Continue the branches with this agent.
            then: A reviewer, or one decision, for pauses past that depth.
            user: `user(messages)` gives the next user message, or None to end.
            repeats: How many independent trees to grow.
            concurrency: The most branches in flight.
        """
        work = self.aexplore(
            decisions,
            depth,
            agent=agent,
            then=then,
            user=user,
            repeats=repeats,
            concurrency=concurrency,
        )
        return block(work, "run.aexplore")

    async def aexplore(
        self,
        decisions: Mapping[str, Review],
        depth: int = 4,
        *,
        agent: Agent | None = None,
        then: Policy | None = None,
        user: upward.User | None = None,
        repeats: int = 1,
        concurrency: int = 32,
    ) -> upward.Exploration:
        """The async version of `explore`."""
        stage = upward.Forks(self, agent, user)
        work = upward.explore(self, decisions, depth, stage, then, repeats, concurrency)
        return await interruptibly(work)

    def what_mattered(
        self,
        score: upward.Scorer,
        repeats: int = 10,
        *,
        then: Policy | None = None,
        concurrency: int = 32,
    ) -> DataFrame:
        """Rewind each batch of this turn, decide it both ways, and rank the batches by the effect.

        Args:
            score: `score(run)`, plain or async, gives a number or a bool.
            repeats: How many times to try each way.
            then: Answers later pauses. By default, they are answered as they were in this run.
            concurrency: The most tries in flight.
        """
        work = self.awhat_mattered(score, repeats, then=then, concurrency=concurrency)
        return block(work, "run.awhat_mattered")

    async def awhat_mattered(
        self,
        score: upward.Scorer,
        repeats: int = 10,
        *,
        then: Policy | None = None,
        concurrency: int = 32,
    ) -> DataFrame:
        """The async version of `what_mattered`."""
        return await interruptibly(upward.what_mattered(self, score, repeats, then, concurrency))

    def rewind(self, round: int, label: str | None = None) -> Run:
        """Fork to just before one of this turn's batches, and pause there with its calls waiting.

        Args:
            round: Which batch, counted from 0.
            label: What frames and views call the new conversation.

        Examples:
            >>> from agentnb import Approve, Reject
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> paused = support_desk().run(COMPLAINT)
            >>> done = paused.resume(Approve())
            >>> done.rewind(0).status
            'paused'
        """
        check_name(label, "label")
        conversation = self._conversation
        log = log_of(conversation.store)
        branch = navigation.rewind(log, branch_of(conversation), self._node, round, label)
        fork = type(conversation)(conversation.store, branch, attached_config(conversation))
        return Run(fork, branch.head)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, int]:
        return self._conversation, self._node.id


def run_or_raise(conversation: Conversation, end: TurnEnd) -> Run:
    """The run for a turn that has stopped, or RunError if it failed."""
    run = Run(conversation, end.node)
    if end.error is not None:
        raise RunError(f"The turn failed. {run.error}", run) from end.error
    return run
