"""The loop that runs every turn: ask, gate, map, fold, and ask again."""

import time
from asyncio import CancelledError
from collections.abc import Awaitable
from typing import NamedTuple

from msgspec.structs import replace

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.folding import fold_batch
from agentnb.engine.gating import gate_batch
from agentnb.engine.halting import halted_stop
from agentnb.engine.label_watch import current_watch
from agentnb.engine.mapping import Mapped, map_batch
from agentnb.engine.pauses import pause_for
from agentnb.engine.scheduler import Scheduler
from agentnb.engine.serial_fold import map_and_fold_each, must_fold_each
from agentnb.engine.turn_filters import TurnFilterRunner, needs_filters
from agentnb.records import events
from agentnb.records.error_text import failure_texts
from agentnb.records.status import Status
from agentnb.store.batch import Batch
from agentnb.store.entries import ReplyDiscarded, Stop
from agentnb.store.nodes import Node

# What the model is told of a call that had not run when its turn ended.
_WHY_NOT_RUN = {
    Status.MAX_ROUNDS: "the turn reached its limit of rounds.",
    Status.ERROR: "the turn failed.",
    Status.CANCELLED: "the turn was interrupted.",
}


class TurnEnd(NamedTuple):
    """Where a turn stopped and, if it failed, the exception."""

    node: Node
    error: Exception | None = None


class Loop:
    """Runs a turn from wherever its log stands: just opened, resumed, or retried."""

    def __init__(self, turn: ActiveTurn, scheduler: Scheduler) -> None:
        self.turn = turn
        self.scheduler = scheduler
        self._failed_round: int | None = None

    async def run_rounds(self) -> Stop:
        """Take the step that is due, again and again, until the turn ends or pauses."""
        turn = self.turn
        while True:
            batch = turn.node.batch
            if halt := turn.halt:
                return halted_stop(halt)
            if batch is None:
                if finish := await self.scheduler.next_batch():  # ask
                    return Stop(finish.status, time.time(), finish.reason, text=finish.text)
            elif batch.has_no_verdicts and self._is_past_max_rounds(batch):
                return Stop(Status.MAX_ROUNDS, time.time())
            elif batch.needs_gate:
                await gate_batch(turn, batch)  # gate
            elif pause := pause_for(batch):
                return pause
            elif batch.has_resample:
                turn.writer.add(ReplyDiscarded())
                turn.writer.commit()
            else:
                mapped = await self._map(batch)  # map
                await self._fold(mapped)  # fold

    async def run(self, reviewer_error: Exception | None = None) -> TurnEnd:
        """Run until the turn ends or pauses, and always log a `Stop`.

        Args:
            reviewer_error: What the reviewer of the last pause raised. The turn fails with it.
        """
        try:
            if reviewer_error is not None:
                raise reviewer_error
            if needs_filters(self.turn):
                stop = await TurnFilterRunner(self.turn, self.run_rounds).run()
            else:
                stop = await self.run_rounds()
        except Exception as error:
            reason, traceback = failure_texts(error, self.turn.config.redactor)
            failed = Stop(Status.ERROR, time.time(), reason, traceback=traceback)
            return TurnEnd(self._stop(failed), error)
        except BaseException:
            self._stop(Stop(Status.CANCELLED, time.time()))
            raise
        return TurnEnd(self._stop(stop))

    def _is_past_max_rounds(self, batch: Batch) -> bool:
        return batch.round - self.turn.node.budget_from >= self.turn.config.max_rounds

    def _map(self, batch: Batch) -> Awaitable[Mapped]:
        """Run the calls that are due: on one snapshot or, for `serial="fold"`, each on its own."""
        jobs = self.scheduler.jobs_for(batch)
        if must_fold_each(batch, jobs):
            return map_and_fold_each(self.turn, batch, jobs)
        return map_batch(self.turn, batch, jobs)

    async def _fold(self, mapped: Mapped) -> None:
        """Fold a batch, commit it and announce its barrier, or raise what must end the turn."""
        turn = self.turn
        failure = fold_batch(turn, mapped, self.scheduler)
        if failure is not None:
            # Retry() needs the Stop to come next in the log. An observer could send an event in
            # between, so this barrier is announced only after the Stop.
            self._failed_round = mapped.batch.round
            raise failure
        if not self._can_put_off_commit:
            try:
                await turn.writer.commit_soon()
            except CancelledError:
                self._failed_round = mapped.batch.round
                raise
        if turn.node.batch is None:
            turn.emit(events.BarrierPassed, mapped.batch.round)

    @property
    def _can_put_off_commit(self) -> bool:
        """Whether a barrier can share the next commit: no wait or user's code comes between."""
        turn = self.turn
        return self.scheduler.is_instant and turn.config.gate is None and not turn.is_observed

    def _stop(self, stop: Stop) -> Node:
        """Commit the turn's `Stop`, and announce it."""
        turn = self.turn
        watch = current_watch.get()
        if watch is not None:
            stop = replace(stop, label_use=watch.use)
        node = turn.add_stop(stop, _WHY_NOT_RUN.get(stop.status, "a filter ended the turn."))
        turn.writer.commit()
        if self._failed_round is not None:
            turn.emit(events.BarrierPassed, self._failed_round)
        if stop.pause_kind is None:
            turn.emit(events.TurnEnded, stop.status)
        else:
            turn.emit(events.TurnPaused, stop.pause_kind, stop.reason)
        return node
