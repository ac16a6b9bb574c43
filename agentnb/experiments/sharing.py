"""Running arms as one, for as long as their policies agree.

At each pause every arm's policy is asked. Arms that gave the same answer go on together, so the
model, the tools and the user run once for them all. Where answers differ, the branch forks:

    pause ── a + b + c ── pause ─┬─ a + b ── end ─┬─ a      each arm ends on a branch of its own,
                                 │                └─ b      which holds its own `by` and `data`
                                 └─ c ────── end

What follows an answer depends only on that answer and the history, so each arm's episode is what it
would be alone. The one exception is a gate or a tool that reads a decision's `by` or `data`: see
`engine/label_watch.py`.
"""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agentnb.api.conversation import Conversation
from agentnb.api.internals import checkpoint_of, head_of, node_of
from agentnb.api.run import Run
from agentnb.engine import pauses, shared_verdicts
from agentnb.engine.concurrency import gather_all
from agentnb.engine.label_watch import watching_labels
from agentnb.engine.pauses import CheckedDecisions, PauseInReview, Policy
from agentnb.experiments.saved_paths import SavedPaths, Stretch
from agentnb.experiments.stage import Stage, Stopped
from agentnb.records.status import Status
from agentnb.store.calls import Attribution, Verdict
from agentnb.store.excerpt import Excerpt


@dataclass
class Member:
    """An arm that may share a branch.

    Attributes:
        attributions: Its own part in the verdicts that it has shared, by their keys.
        not_yet_stored: Those of them that no branch holds yet.
    """

    label: str
    policy: Policy
    attributions: dict[int, Attribution] = field(default_factory=dict)
    not_yet_stored: dict[int, Attribution] = field(default_factory=dict)

    def note_own_part(self, shared: Sequence[Verdict], own: Sequence[Verdict]) -> None:
        """Note its own part in some shared verdicts."""
        pairs = zip(shared_verdicts.decided(shared), shared_verdicts.decided(own), strict=True)
        for shared_verdict, own_verdict in pairs:
            self.attributions[shared_verdict.key] = own_verdict.attribution
            self.not_yet_stored[shared_verdict.key] = own_verdict.attribution


class _Answer(NamedTuple):
    """What one arm's policy said at a pause, or what it raised."""

    member: Member
    verdicts: list[Verdict]
    error: Exception | None = None

    @property
    def can_be_shared(self) -> bool:
        return self.error is None and all(each.decision != "pause" for each in self.verdicts)

    @property
    def group_key(self) -> Hashable:
        """Equal for answers that are the same to the agent: in kind, arguments and text."""
        if not self.can_be_shared:
            return self.member.label
        return shared_verdicts.effects(self.verdicts)


_Group = list[_Answer]  # answers that agree


class SharedArms:
    """Runs some arms from one pause to the ends of their episodes.

    Args:
        stage: Makes their branches, and drives them.
        in_flight: Is entered around each piece of work, to bound how much goes on at once.
        on_end: Is awaited with each arm's label, and where it ended.
        saved: What earlier runs of the experiment have done.
    """

    def __init__(
        self,
        stage: Stage,
        in_flight: AbstractAsyncContextManager[Any],
        on_end: Callable[[str, Stopped], Awaitable[None]],
        saved: SavedPaths | None = None,
    ) -> None:
        self._stage = stage
        self._in_flight = in_flight
        self._on_end = on_end
        self._saved = saved or SavedPaths()
        self._arms_on: dict[Conversation, tuple[str, ...]] = {}  # whose each branch is

    async def start(self, members: Sequence[Member], origin: Run) -> None:
        """Run these arms from a run that is not their own, and need not be a pause."""
        if not members:
            return
        at = Stopped(origin)
        if at.pause is None:  # there is nothing to decide yet
            async with self._in_flight:
                fork = self._stage.fork(origin, _labels(members))
                self.note_branch(fork, members)
                at = await self._stage.go_on(fork, None)
        await self.run(members, at)

    async def run(self, members: Sequence[Member], at: Stopped) -> None:
        """Run these arms on from where they all stand."""
        while pause := at.pause:
            groups = _grouped(await gather_all(self._ask(each, pause) for each in members))
            if len(groups) > 1:
                await gather_all(self._split_off(group, pause) for group in groups)
                return
            async with self._in_flight:
                at = await self._take(groups[0], pause)
        go_on = self._retry_alone if _arms_differed(at) else self._finish
        await gather_all(go_on(member, at) for member in members)

    async def go_on_alone(self, member: Member, saved: Run) -> None:
        """Run an arm on from where its own branch stands."""
        self.note_branch(saved, [member])
        async with self._in_flight:
            with watching_labels([]):
                at = await self._stage.retry(saved, None)
        await self.run([member], at)

    def note_branch(self, run: Run, members: Sequence[Member]) -> None:
        """Note that a run's branch is that of just these arms, so they go on without forking."""
        self._arms_on[run.conversation] = _labels(members)

    async def _retry_alone(self, member: Member, at: Stopped) -> None:
        await self.go_on_alone(member, self._fork([member], at.required_run))

    async def _split_off(self, group: _Group, pause: Run) -> None:
        async with self._in_flight:
            at = await self._take(group, pause)
        await self.run([answer.member for answer in group], at)

    async def _ask(self, member: Member, pause: Run) -> _Answer:
        recalled = self._saved.recall(member.label, pause)
        if recalled and self._saved_stretch([member], pause, recalled):
            return _Answer(member, recalled)
        review = self._in_review(pause).as_seen_with(member.attributions)
        try:
            async with self._in_flight:  # a policy may ask a model
                verdicts = await pauses.verdicts_on(review, member.policy)
        except Exception as error:
            return _Answer(member, [], error)
        return _Answer(member, verdicts)

    async def _take(self, group: _Group, pause: Run) -> Stopped:
        """Answer a pause as a group does, and go on to the next one."""
        members = [answer.member for answer in group]
        first = group[0]
        if first.can_be_shared and (saved := self._saved_stretch(members, pause, first.verdicts)):
            return await self._follow(group, saved)
        if not self._is_on_own_branch(members, pause):
            pause = self._fork(members, pause)
        if first.error is not None:  # it fails its turn, as a gate that raises does
            answer = CheckedDecisions.failing(first.error)
        else:
            answer = _checked(group, self._in_review(pause))
        with watching_labels([member.attributions for member in members]):
            return await self._stage.resume(pause, answer, policy=None)

    def _saved_stretch(
        self, members: Sequence[Member], pause: Run, verdicts: Sequence[Verdict]
    ) -> Stretch | None:
        """Return the saved stretch to follow. An arm that has a branch of its own stays on it."""
        if len(members) == 1 and self._is_on_own_branch(members, pause):
            return None
        return self._saved.after(pause, verdicts, _labels(members))

    async def _follow(self, group: _Group, saved: Stretch) -> Stopped:
        """Go where a saved branch went. If it was cut short, finish that stretch of it."""
        for answer in group:
            answer.member.note_own_part(saved.verdicts, answer.verdicts)
        self._arms_on[saved.end.conversation] = saved.arms
        at = Stopped(saved.end)
        if at.pause or saved.is_final or _arms_differed(at):
            return at
        with watching_labels([answer.member.attributions for answer in group]):
            return await self._stage.retry(saved.end, None)

    async def _finish(self, member: Member, at: Stopped) -> None:
        """Give an arm a branch of its own, if it has none yet, and say where it ended."""
        async with self._in_flight:
            stays = at.lost is not None and self._stage.will_retry
            if at.run is not None and not stays and not self._is_on_own_branch([member], at.run):
                at = at._replace(run=self._fork([member], at.run))
            await self._on_end(member.label, at)

    def _is_on_own_branch(self, members: Sequence[Member], run: Run) -> bool:
        is_theirs = self._arms_on.get(run.conversation) == _labels(members)
        return is_theirs and head_of(run.conversation).id == node_of(run).id

    def _in_review(self, pause: Run) -> PauseInReview:
        return PauseInReview.for_fork(self._stage.config, checkpoint_of(pause))

    def _fork(self, members: Sequence[Member], at: Run) -> Run:
        attributions = dict(members[0].attributions) if len(members) == 1 else {}
        beginning = Excerpt.of_own_decisions(attributions, node_of(at))
        fork = self._stage.fork(at, _labels(members), beginning)
        self.note_branch(fork, members)
        return fork


def _arms_differed(at: Stopped) -> bool:
    """Whether a turn failed since its gate or a tool read labels on which its arms differ."""
    if at.run is None:
        return False
    stop = node_of(at.run).stop
    return stop.status is Status.ERROR and stop.label_use == "differed"


def _grouped(answers: Sequence[_Answer]) -> list[_Group]:
    """Group the answers that agree. One that pauses or raises is in a group of its own."""
    groups: dict[Hashable, _Group] = {}
    for answer in answers:
        groups.setdefault(answer.group_key, []).append(answer)
    return list(groups.values())


def _checked(group: _Group, review: PauseInReview) -> CheckedDecisions:
    """Make a group's one answer.

    The verdicts get keys even for a group of one. An arm that is added later may follow this
    branch, and will keep its own part in them under those keys.
    """
    verdicts = shared_verdicts.with_keys(group[0].verdicts)
    if len(group) == 1:
        return pauses.from_verdicts(review, verdicts)
    by_arm = {}
    for member, own, _ in group:
        member.note_own_part(verdicts, own)
        by_arm[member.label] = member.not_yet_stored
        member.not_yet_stored = {}
    answer = pauses.from_verdicts(review, shared_verdicts.without_attribution(verdicts))
    return shared_verdicts.with_attributions(answer, by_arm)


def _labels(members: Sequence[Member]) -> tuple[str, ...]:
    return tuple(member.label for member in members)
