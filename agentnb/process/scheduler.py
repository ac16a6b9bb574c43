"""The ask step of a process: its next batch is the steps that its mailbox has events for."""

import asyncio
import math
import time
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.process_log import ProcessLog, is_question_round
from agentnb.engine.scheduler import Finish, Scheduler
from agentnb.engine.tool_job import ToolJob
from agentnb.engine.tools.results import result_text
from agentnb.process.mailbox import Mailbox
from agentnb.process.signals import Event
from agentnb.process.step_job import StepJob
from agentnb.records.status import Status
from agentnb.records.values.packing import unpack
from agentnb.store.batch import Batch
from agentnb.store.calls import START, CallResult, StoredEvent

if TYPE_CHECKING:
    from agentnb.process.config import ProcessConfig

_MAX_OPENING_TEXT = 2000  # characters of the start event's data, shown as the user's message


class MailboxScheduler(Scheduler):
    """Schedules supersteps and questions until no event is left, or a step ends the process."""

    is_instant = True

    def __init__(self, turn: ActiveTurn, config: "ProcessConfig") -> None:
        super().__init__(turn)
        self._config = config
        self._log = ProcessLog(turn)
        self._mailbox = Mailbox(config.graph)
        if self._log.branch is not None:
            self._mailbox = config.mailboxes.setdefault(self._log.branch, self._mailbox)

    def open(self, message: Any) -> None:
        event = self._config.stored_signal(Event(START, message))
        text = "" if message is None else result_text(unpack(event.data))
        self.turn.open(text[:_MAX_OPENING_TEXT])
        # A process that only waits for `send` needs no step for "start".
        if event.heard or message is not None or self._config.auto_complete:
            self._log.post(event)
            self._config.warn_if_unheard(event)

    async def next_batch(self) -> Finish | None:
        mailbox = self._read_mailbox()
        while mailbox.orphans:
            self._config.warn_if_unheard(replace(mailbox.orphans.pop(), heard=False))
        finish = self._early_finish() or await self._schedule()
        if finish and self._log.branch is not None:
            self._config.mailboxes.pop(self._log.branch, None)
        return finish

    def jobs_for(self, batch: Batch) -> list[ToolJob]:
        _refuse_changed_steps(batch)
        deadline = self._deadline
        return [
            StepJob(self.turn, batch, position, self._config, deadline) for position in batch.due
        ]

    def final_results(self, batch: Batch, results: list[CallResult]) -> list[CallResult]:
        """Give each question that got a reply the event that carries that reply."""
        if not is_question_round(batch.calls):
            return results
        return list(map(_with_reply_event, results, self._read_mailbox().questions))

    def _early_finish(self) -> Finish | None:
        """Return how the run ends if a step has ended it, or it has passed a limit."""
        config = self._config
        mailbox = self._mailbox
        if mailbox.end_event:
            if mailbox.held_up:  # had its steps been declared, the gather might have run
                raise ValueError(" ".join(["A step ended the process.", *mailbox.held_up]))
            return Finish(text=mailbox.end_event.text)
        if time.monotonic() >= self._deadline:
            reason = f"The process passed its timeout of {config.timeout:g} s."
            return _cut_short(Status.TIMEOUT, reason, *mailbox.held_up_gathers())
        if config.max_events is not None and mailbox.event_count > config.max_events:
            reason = f"The process passed max_events={config.max_events:,}."
            return _cut_short(Status.MAX_EVENTS, reason, *mailbox.held_up_gathers())
        return None

    async def _schedule(self) -> Finish | None:
        """Open a round of questions or a superstep. With neither to open, wait or finish."""
        mailbox = self._mailbox
        if mailbox.questions:
            self._log.open_questions([question.text for question in mailbox.questions])
        elif calls := mailbox.next_superstep():
            self._log.open_superstep(calls)
        elif not self._config.auto_complete:
            await self._wait_for_event()
        elif reasons := mailbox.half_filled_joins():
            return _cut_short(Status.BLOCKED, *reasons)
        else:
            return Finish()
        return None

    async def _wait_for_event(self) -> None:
        seconds_left = None if self._config.timeout is None else self._deadline - time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds_left):
                await self._log.wait_for_event()

    def _read_mailbox(self) -> Mailbox:
        self._mailbox.read_to(self.turn.node)
        return self._mailbox

    @cached_property
    def _deadline(self) -> float:
        """The `time.monotonic` reading at which time is up. Time spent before a pause counts."""
        if self._config.timeout is None:
            return math.inf
        return time.monotonic() + self._config.timeout - self._read_mailbox().seconds_run


def _refuse_changed_steps(batch: Batch) -> None:
    """Raise if a call no longer fits its step, as in a fork, since its event would be lost."""
    for position, verdict in batch.verdicts.items():
        if verdict.problem and verdict.decision == "approve" and position not in batch.results:
            raise ValueError(
                f"This superstep had begun, so step {batch.calls[position].name!r} must keep its "
                f"name and its parameters' names. {verdict.problem}"
            )


def _with_reply_event(result: CallResult, question: StoredEvent) -> CallResult:
    if result.outcome != "replied":
        return result
    about = question.data
    data = result.text if about is None else ["tuple", [about, result.text]]  # in packed form
    return replace(result, events=(replace(question, data=data, kind="event", text=""),))


def _cut_short(status: Status, *reasons: str) -> Finish:
    reason = " ".join(reasons)
    return Finish(status, text=reason, reason=reason)
