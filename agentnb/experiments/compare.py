"""`compare` and `resample`: running several continuations of one run."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agentnb.api.agent import Agent
from agentnb.api.conversation import Conversation
from agentnb.api.internals import (
    branch_of,
    checkpoint_of,
    fork_at,
    log_of,
    node_of,
    required_config,
)
from agentnb.api.run import Run
from agentnb.engine import pauses
from agentnb.engine.concurrency import for_each, gather_all
from agentnb.engine.config import Config
from agentnb.engine.pauses import CheckedDecisions, PauseInReview, Policy, Review
from agentnb.engine.sampling import one_of_many
from agentnb.experiments.arm import Arm, as_arm, check_arm_tools, has_only_policy
from agentnb.experiments.changes import Changed, apply_change
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.episode import MAX_TURNS, User, check_user
from agentnb.experiments.outcomes import lost_by
from agentnb.experiments.sharing import Member, SharedArms
from agentnb.experiments.stage import Stage, Stopped, label_of_group
from agentnb.records.checks import check_count, check_name, check_type
from agentnb.records.decisions import Retry
from agentnb.records.error_text import add_note
from agentnb.records.limits import MAX_LEAVES
from agentnb.store.excerpt import NO_HISTORY, Excerpt


class Forks(Stage):
    """A stage whose branches are ordinary forks.

    Args:
        origin: The run that the experiment starts from. Its user gets `MAX_TURNS` more turns.
        agent: Runs the forks, in place of the origin's own.
    """

    def __init__(self, origin: Run, agent: Agent | None, user: User | None) -> None:
        check_user(user)
        super().__init__(user, node_of(origin).turn + 1 + MAX_TURNS)
        self.agent = agent
        self._origin = origin

    @property
    def config(self) -> Config:
        return required_config(self._origin.conversation, self.agent)

    def fork(self, at: Run, labels: Sequence[str], beginning: Excerpt = NO_HISTORY) -> Run:
        return _fork(at, label_of_group(labels), beginning, self.agent)


class _Prepared(NamedTuple):
    """An arm whose change has been made, and whose first answer has been checked."""

    label: str
    arm: Arm
    start: Changed
    answer: CheckedDecisions | None


def labelled_arms(
    arms: object, named: Mapping[str, Arm | Review], then: Policy | None
) -> dict[str, Arm]:
    """Check and merge the arms that `compare` was given as a dict and as keywords."""
    if not isinstance(arms, Mapping | None) or not (arms or named):
        raise ValueError(
            "compare needs labelled decisions, as in compare(yes=Approve(), no=Reject())."
        )
    for label in arms or {}:
        check_name("" if label is None else label, "label")
        if label in named:
            raise ValueError(f"Two arms are labelled {label!r}. Rename one.")
    pauses.check_then(then)
    return {label: as_arm(label, arm, then) for label, arm in {**(arms or {}), **named}.items()}


async def compare(
    origin: Run, arms: Mapping[str, Arm], stage: Forks, *, share: bool, concurrency: int
) -> Comparison:
    """Run arms from one run. First answers are checked first, so a bad one forks nothing."""
    check_type(share, bool, "share= is True or False. For an arm of that name, give a dict of arms")
    check_type(concurrency, int, "concurrency= is a count. For an arm of that name, give a dict")
    check_count(concurrency, "concurrency")
    members = [
        Member(label, arm.policy)
        for label, arm in arms.items()
        if share and arm.policy is not None and has_only_policy(arm)
    ]
    sharing = {member.label for member in members}
    configs = [
        required_config(origin.conversation, arm.agent or stage.agent) for arm in arms.values()
    ]
    tool_names = {name for config in configs for name in config.tool_names}
    for arm in arms.values():
        check_arm_tools(arm, tool_names)
    if members:
        stage.check_can_go_on(origin, "compare")
    alone = [label for label in arms if label not in sharing]
    prepared = await for_each(
        alone, lambda label: _prepare(origin, label, arms[label], stage), concurrency
    )
    in_flight = asyncio.Semaphore(concurrency)  # for the arms alone and those that share
    ends: dict[str, Stopped] = {}

    async def note_end(label: str, ended: Stopped) -> None:
        ends[label] = ended

    async def run_alone(one: _Prepared) -> None:
        async with in_flight:
            ends[one.label] = await _run_alone(origin, one, stage)

    together = SharedArms(stage, in_flight, note_end).start(members, origin)
    await gather_all([for_each(prepared, run_alone, concurrency), together])
    return Comparison(origin, {label: ends[label].required_run for label in arms})


async def resample(
    origin: Run, n: int, stage: Forks, then: Policy | None, concurrency: int
) -> Comparison:
    """Run `n` independent continuations of a run."""
    check_count(n, "n")
    check_count(concurrency, "concurrency")
    if n > MAX_LEAVES:
        raise ValueError(f"resample makes at most {MAX_LEAVES:,} branches, not {n:,}. Use a Study.")
    pauses.check_then(then)
    stage.check_can_go_on(origin, "resample")
    if node_of(origin).awaits_approval and then is None:
        raise ValueError(
            "This run waits for a decision. To resample what follows one, give it as then=. To "
            "resample the reply that made these calls, use run.conversation.at(-1).resample(n)."
        )
    arm = Arm(Retry() if lost_by(node_of(origin)) else None, policy=then)
    labels = [str(index) for index in range(n)]

    async def run_one(label: str) -> Run:
        with one_of_many(label):
            prepared = await _prepare(origin, label, arm, stage)
            return (await _run_alone(origin, prepared, stage)).required_run

    runs = await for_each(labels, run_one, concurrency)
    return Comparison(origin, dict(zip(labels, runs, strict=True)))


async def _prepare(origin: Run, label: str, arm: Arm, stage: Forks) -> _Prepared:
    config = required_config(origin.conversation, arm.agent or stage.agent)
    start = Changed(node_of(origin), NO_HISTORY, node_of(origin))
    try:
        if arm.change is not None:
            seen_by_arm = Conversation(
                origin.conversation.store, checkpoint_of(origin).branch, config
            )
            start = await apply_change(arm.change, Run(seen_by_arm, node_of(origin)))
        if arm.first is None:
            if arm.change is None:
                stage.check_can_go_on(origin, "compare")
            return _Prepared(label, arm, start, None)
        pauses.check_resumable(start.end, "compare")
        review = PauseInReview.for_fork(config, checkpoint_of(origin).with_node(start.end))
        return _Prepared(label, arm, start, await pauses.check_decisions(review, arm.first))
    except Exception as error:
        add_note(error, f"In the arm {label!r}. Nothing was forked.")
        raise


async def _run_alone(origin: Run, prepared: _Prepared, stage: Forks) -> Stopped:
    """Run an arm on a branch of its own. A turn that fails is that arm's result."""
    label, arm, start, answer = prepared
    fork = _fork(Run(origin.conversation, start.kept), label, start.added, arm.agent or stage.agent)
    if answer is None:
        return await stage.go_on(fork, arm.policy)
    return await stage.resume(fork, answer, arm.policy)


def _fork(at: Run, label: str, beginning: Excerpt, agent: Agent | None) -> Run:
    conversation = fork_at(at.conversation, node_of(at), label, agent)
    branch = branch_of(conversation)
    log_of(conversation.store).extend(branch, beginning)
    return Run(conversation, branch.head)
