"""Starting and resuming turns on a branch.

A turn first *claims* its branch, by committing its first entries. Of all the threads and kernels
that try that from one point, one succeeds, so a pause is never taken twice.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from agentnb.engine import pauses
from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.config import Config
from agentnb.engine.loop import Loop, TurnEnd
from agentnb.engine.sampling import current_seed
from agentnb.engine.setting import TurnSetting
from agentnb.engine.writers import BranchWriter
from agentnb.records import events
from agentnb.records.decisions import Retry
from agentnb.records.errors import AlreadyResumed
from agentnb.records.redaction.logs import masking_logs
from agentnb.records.status import Status
from agentnb.store import navigation
from agentnb.store.branch import Branch, busy
from agentnb.store.calls import RoleRequest, Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.database import Conflict
from agentnb.store.decisions import with_each_verdict
from agentnb.store.entries import Entry, Gated, Resumed, Stop, UserAsked
from agentnb.store.log import Log
from agentnb.store.nodes import Node


class TurnRunner:
    """Runs the turns of one agent or process on one branch."""

    def __init__(self, config: Config, log: Log, branch: Branch) -> None:
        self.config = config
        self.log = log
        self.branch = branch

    async def send(self, message: Any) -> TurnEnd:
        """Open a new turn with a message, and run it until it ends or pauses."""
        with self.log.lock:
            self.log.head_at_rest(self.branch)
            loop, writer = self._claim(lambda loop: loop.scheduler.open(message), if_lost=busy)
        return await self._run(loop, writer, lambda: loop.turn.emit(events.TurnStarted, message))

    async def resume(self, pause: Node, review: pauses.Review) -> TurnEnd:
        """Check decisions, and only then take the pause with them."""
        if not navigation.still_at(self.log.head(self.branch, to_write=True), pause):
            raise _already_resumed(self.branch)
        return await self.resume_with(pause, await self.check_decisions(pause, review))

    async def retry_unasked(self, stop: Node) -> TurnEnd:
        """Resume as `Retry()` does, with no decision on record. So a policy cannot tell."""
        answer = await self.check_decisions(stop, Retry())
        entries = [with_each_verdict(entry, _by_nobody) for entry in answer.entries]
        return await self.resume_with(stop, pauses.CheckedDecisions(entries))

    async def check_decisions(self, pause: Node, review: pauses.Review) -> pauses.CheckedDecisions:
        """Check decisions against one of this branch's pauses, and write nothing."""
        in_review = pauses.PauseInReview.on_branch(self.config, Checkpoint(self.branch, pause))
        return await pauses.check_decisions(in_review, review)

    async def resume_with(
        self,
        pause: Node,
        answer: pauses.CheckedDecisions,
        on_stored: Callable[[], None] = lambda: None,
    ) -> TurnEnd:
        """Take a pause with a checked answer, call `on_stored`, and run the turn on."""
        entries, reviewer_error = answer
        with self.log.lock:
            if not navigation.still_at(self.branch.head, pause):
                raise _already_resumed(self.branch)
            loop, writer = self._claim(
                lambda loop: _add_answer(loop.turn, entries), if_lost=_already_resumed
            )

        def announce() -> None:
            on_stored()
            _announce_answer(loop.turn, entries)

        return await self._run(loop, writer, announce, reviewer_error)

    def restate(self, end: Node, status: Status) -> Node:
        """Give the turn that has just ended another status."""
        return self._append_after(end, Stop(status, time.time(), text=end.stop.text))

    def log_user_requests(self, end: Node, requests: tuple[RoleRequest, ...]) -> Node:
        """Log what a simulated user asked its model after a turn, and return the turn's new end."""
        return self._append_after(end, UserAsked(requests), end.stop) if requests else end

    def _append_after(self, end: Node, *entries: Entry) -> Node:
        with self.log.lock:
            if self.log.head_at_rest(self.branch).id != end.id:
                raise busy(self.branch)
            self.log.append(self.branch, *entries)
            return self.branch.head

    def _claim(
        self, add_first_entries: Callable[[Loop], None], if_lost: Callable[[Branch], Exception]
    ) -> tuple[Loop, BranchWriter]:
        """Commit a turn's first entries, or raise `if_lost` if another kernel got there first."""
        writer = BranchWriter(self.log, self.branch)
        try:
            is_fork = self.branch.parent is not None
            setting = TurnSetting(
                self.branch.id,
                refuses_external=is_fork,
                attributions=self.branch.attributions,
                seed=current_seed.get(),
            )
            turn = ActiveTurn(self.config, writer, setting)
            loop = Loop(turn, self.config.scheduler(turn))
            add_first_entries(loop)
            writer.commit()
        except BaseException as error:
            writer.close()
            if isinstance(error, Conflict):
                self.log.head(self.branch)  # raises if the branch was pruned
                raise if_lost(self.branch) from None
            raise
        return loop, writer

    async def _run(
        self,
        loop: Loop,
        writer: BranchWriter,
        announce: Callable[[], None],
        reviewer_error: Exception | None = None,
    ) -> TurnEnd:
        """Run a claimed turn with keys kept out of logs and errors, and then free the branch."""
        redactor = self.config.redactor
        try:
            redactor.refresh_if_stale()
            announce()
            with masking_logs(redactor.mask):
                end, error = await loop.run(reviewer_error)
            return TurnEnd(end, None if error is None else redactor.mask_exception(error))
        except asyncio.CancelledError:
            # conversation.stop() ends the turn, and not its caller. Any other cancel passes on.
            task = asyncio.current_task()
            if writer.was_stopped and task and task.uncancel() == 0:
                return TurnEnd(writer.node)
            raise
        finally:
            writer.close()


def _by_nobody(verdict: Verdict) -> Verdict:
    return replace(verdict, by=None)


def _add_answer(turn: ActiveTurn, entries: list[Entry]) -> None:
    for entry in entries:
        if type(entry) is Resumed:
            entry = replace(entry, owner=turn.writer.owner)
        turn.writer.add(entry)


def _announce_answer(turn: ActiveTurn, entries: list[Entry]) -> None:
    turn.emit(events.TurnResumed)
    batch = turn.node.batch
    for entry in entries:
        if batch and type(entry) is Gated:
            for verdict in entry.verdicts:
                turn.emit_verdict(batch, verdict)


def _already_resumed(branch: Branch) -> AlreadyResumed:
    return AlreadyResumed(
        f"Conversation {branch.label!r} has already left this pause; conversation.last shows where "
        "it is now. To try another decision, fork: run.fork().resume(decision)."
    )
