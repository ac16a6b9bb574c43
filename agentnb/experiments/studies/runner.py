"""One call of `Study.run`: do what is missing, a bounded number at a time, within a budget."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from agentnb.api.internals import checkpoint_of, node_of
from agentnb.api.progress_bar import progress_bar
from agentnb.api.run import Run
from agentnb.engine.concurrency import for_each
from agentnb.engine.writers import watched_turns
from agentnb.experiments.outcomes import CUT_OFF, is_cut_off, lost_by
from agentnb.experiments.stage import Stopped
from agentnb.experiments.studies.remote import Workers
from agentnb.experiments.studies.repeat import ArmsDone, Host, Repeat
from agentnb.experiments.studies.scoring import Scoring, has_outcome
from agentnb.experiments.studies.tool_errors import with_tool_errors
from agentnb.records.status import Status
from agentnb.store.navigation import fork_point
from agentnb.store.nodes import ROOT
from agentnb.store.samples import STARTED, Sample, Samples


class Todo(NamedTuple):
    """A repeat that lacks some arms."""

    repeat: Repeat
    arms: Sequence[str]
    finished_arms: Sequence[str]
    unpaused: Sample | None  # a saved sample that never paused, and so serves other arms too
    new_arms: Sequence[str]  # those of `arms` that have never been started
    was_interrupted: bool


class Saved(NamedTuple):
    """A saved run, with its samples: one, or every arm's if it never paused."""

    repeat: Repeat
    samples: Sequence[Sample]
    run: Run


class Runner:
    """Runs and scores repeats, and saves their samples.

    Args:
        number: Which call of `run` on the study this is, from 1.
        scorers: By task.
    """

    def __init__(
        self,
        samples: Samples,
        number: int,
        scorers: Mapping[str, Scoring],
        concurrency: int,
        max_cost: float | None,
        workers: Workers | None,
    ) -> None:
        self._samples = samples
        self._number = number
        self._scorers = scorers
        self._concurrency = concurrency
        self._in_flight = asyncio.Semaphore(concurrency)
        self._max_cost = math.inf if max_cost is None else max_cost
        self._spent = samples.spent()
        self._workers = workers
        self._bar = progress_bar("", 0, "sample")  # not drawn; `run` makes the real one

    @property
    def may_spend(self) -> bool:
        return self._spent < self._max_cost

    async def rescore(self, saved: Sequence[Saved]) -> None:
        """Score saved runs anew: all or none, so that two scorers' figures are never mixed."""
        rescored: list[Sample] = []
        spent_before = self._spent

        async def rescore_one(one: Saved) -> None:
            if self._spent > spent_before and not self.may_spend:
                raise ValueError(
                    f"Scoring {len(saved):,} saved runs anew would pass max_cost. Their old scores "
                    "are kept. Raise max_cost, or go back to the scorer that gave those."
                )
            rescored.extend(await self._scored(*one))

        await for_each(saved, rescore_one, self._concurrency)
        if rescored:
            self._samples.put(*rescored)

    async def run(self, todo: Sequence[Todo], title: str, *, progress: bool) -> None:
        total = sum(len(one.arms) for one in todo)
        self._bar = progress_bar(title, total, "sample", enabled=progress)
        with self._bar:
            self._on_cost(0.0)
            await for_each(todo, self._repeat, self._concurrency)

    async def _repeat(self, todo: Todo) -> None:
        # The budget is asked only here. Repeats that pause cost the most, so stopping those that
        # have started, or finishing the free ones first, would leave a biased sample.
        if not (self.may_spend or todo.was_interrupted):
            return
        watched_turns.set(None)  # the bar takes the place of the live timeline
        repeat = todo.repeat
        arms = todo.arms
        if todo.unpaused is not None:
            served = [arm for arm in arms if arm not in repeat.arm_configs]
            self._samples.put(*(todo.unpaused._replace(arm=arm) for arm in served))
            self._bar.update(len(served))
            arms = [arm for arm in arms if arm in repeat.arm_configs]
        if not arms:
            return
        new_arms = [arm for arm in arms if arm in todo.new_arms]
        self._samples.put(
            *(Sample(repeat.name, repeat.number, arm, False, STARTED) for arm in new_arms)
        )
        host = Host(self._in_flight, self._on_cost, partial(self._record, repeat))
        if self._workers is None:
            await repeat.run(arms, todo.finished_arms, host)
        else:
            await self._workers.run(repeat, arms, todo.finished_arms, host)

    async def _record(self, repeat: Repeat, outcome: ArmsDone) -> None:
        """Save how a run ended, as its arms' samples."""
        arms, ended, fork = outcome
        sample = Sample(
            repeat.name,
            repeat.number,
            arms[0],
            paused=_was_tried(repeat, outcome),
            status=_status_of(ended),
            error=ended.lost,
            tool_errors=0,
            run=self._number,
            finished_at=time.time(),
            fork=node_of(fork).id if fork else 0,
            from_run=repeat.given is not None,
            own_agent=arms[0] in repeat.arm_configs,
        )
        run = ended.run
        if run is not None:
            sample = sample._replace(conversation=run.conversation.id, node=node_of(run).id)
            start = ROOT
            if fork and repeat.given:
                start = fork_point([checkpoint_of(fork), checkpoint_of(run)])
            sample = with_tool_errors(sample, run, start)
        samples = [sample._replace(arm=arm) for arm in arms]
        try:
            if run is not None and has_outcome(sample) and repeat.name in self._scorers:
                samples = await self._scored(repeat, samples, run)
        except BaseException as error:  # they are saved unscored, so the episode is not run again
            why = None if isinstance(error, Exception) else "Its scoring was interrupted."
            self._samples.put(*(unscored._replace(error=why) for unscored in samples))
            raise
        self._samples.put(*samples)
        self._bar.update(len(arms))

    async def _scored(self, repeat: Repeat, samples: Sequence[Sample], run: Run) -> list[Sample]:
        first = samples[0]
        name = repeat.sample_name(
            first.arm if first.paused or first.fork or first.own_agent else None
        )
        scored = await self._scorers[repeat.name].apply(first, run, name, self._on_cost)
        return [scored._replace(arm=sample.arm) for sample in samples]

    def _on_cost(self, cost: float) -> None:
        if cost:
            self._spent += cost
            self._samples.spend(cost)
        if self._spent:
            self._bar.set_postfix_str(f"${self._spent:,.4f}", refresh=False)


def _was_tried(repeat: Repeat, outcome: ArmsDone) -> bool:
    """Whether an arm had a pause to answer or a change to make. A checkpoint alone is neither."""
    arms, ended, fork = outcome
    if fork is None:
        return False
    if node_of(fork).awaits_approval or repeat.arms[arms[0]].change or ended.run is None:
        return True
    since_fork = node_of(ended.run).since(node_of(fork))
    return any(node.awaits_approval for node in since_fork)


def _status_of(ended: Stopped) -> str:
    if ended.run is None:
        return Status.ERROR.value
    node = node_of(ended.run)
    if ended.lost and not lost_by(node):  # its arm or its user raised, outside any turn
        return Status.ERROR.value
    return CUT_OFF if is_cut_off(node) else node.stop.status.value
