"""One turn: ask the model, gate its calls, run the batch, and ask again."""

import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from agentnb.core import batch as batches
from agentnb.core import events, gating
from agentnb.core.config import Config
from agentnb.core.decisions import Gate
from agentnb.core.errors import AlreadyResumed, ModelError
from agentnb.core.log.database import Conflict
from agentnb.core.log.entries import Answer, Gated, Resumed, Stop, Turn, Verdict
from agentnb.core.log.nodes import Batch, Node
from agentnb.core.log.replies import answer_of
from agentnb.core.log.timeline import Branch, Timeline, busy
from agentnb.core.log.writer import Writer
from agentnb.core.records import ChatRequest, Status
from agentnb.core.text import clean, error_text

_logger = logging.getLogger("agentnb")


class Stopped(NamedTuple):
    """Where a turn stopped and, if it failed, the exception."""

    node: Node
    error: Exception | None = None


class Loop:
    """Runs one turn of one conversation until it stops."""

    def __init__(self, config: Config, timeline: Timeline, branch: Branch) -> None:
        self.config, self.timeline, self.branch = config, timeline, branch

    async def send(self, text: str) -> Stopped:
        """Open a turn with a user's message."""
        with self.timeline.lock:
            self.timeline.head_at_rest(self.branch)
            self._claim(lambda: self._open(clean(text)), lambda: busy(self.branch))
        self._emit(events.TurnStarted, text)
        return await self._run()

    async def resume(self, pause: Node, decision: gating.Review) -> Stopped:
        """Check a decision, and only then take the pause with it."""
        if self.timeline.head(self.branch).id != pause.id:
            raise already_resumed(self.branch)
        return await self.take(pause, await gating.review(self.config, pause, decision))

    async def take(
        self, pause: Node, verdicts: list[Verdict], error: Exception | None = None
    ) -> Stopped:
        """Take a pause and go on. With `error`, a reviewer's, the turn fails there instead."""
        with self.timeline.lock:
            if self.branch.head.id != pause.id:
                raise already_resumed(self.branch)
            self._claim(lambda: self._reopen(verdicts), lambda: already_resumed(self.branch))
        self._emit(events.TurnResumed)
        for verdict in verdicts:
            self._emit_verdict(verdict)
        return await self._run(error)

    async def _rounds(self) -> Stop:
        while True:
            if (batch := self.log.node.batch) is None:
                if (batch := await self._ask_model()) is None:
                    return Stop(Status.COMPLETED, time.time())
                if batch.round >= self.config.max_rounds:
                    return Stop(Status.MAX_ROUNDS, time.time())
                batch = await self._gate(batch)
            if waiting := batch.waiting:
                return _pause([batch.verdicts[position] for position in waiting])
            await self._map_and_fold(batch)

    async def _run(self, error: Exception | None = None) -> Stopped:
        """However the rounds end, record it."""
        try:
            try:
                if error is not None:
                    raise error
                stop = await self._rounds()
            except Exception as failure:
                reason, trace = batches.failure_texts(failure, self.config)
                return Stopped(
                    self._stop(Stop(Status.ERROR, time.time(), reason, None, trace)), failure
                )
            except BaseException:
                self._stop(Stop(Status.CANCELLED, time.time()))
                raise
            return Stopped(self._stop(stop))
        finally:
            self.log.close()

    async def _ask_model(self) -> Batch | None:
        config, node = self.config, self.log.node
        system = node.system if config.system is None else config.system
        on_text = (lambda text: self._emit(events.TextDelta, text)) if config.on_event else None
        request = ChatRequest(node.history, config.tools, system, on_text)
        self.log.begin({})
        at, began = time.time(), self.log.since
        try:
            reply = await config.model.complete(request)
            answer = answer_of(reply, config.model_name, at, time.perf_counter() - began)
        except BaseException:
            self.log.add(Answer(None, (), config.model_name, at, time.perf_counter() - began))
            raise
        node = self.log.add(answer)
        self._emit(events.ModelReplied, node.history[-1])
        if answer.cut_off:
            raise ModelError(
                f"The model's reply was cut off ({answer.cut_off}), so none of its calls was run. "
                "If it ran out of tokens, raise the model's output limit.",
                kind="bad_request",
            )
        return node.batch

    async def _gate(self, batch: Batch) -> Batch:
        verdicts: list[Verdict] = []
        try:
            for position, call in enumerate(batch.calls):
                verdict = gating.validate(self.config, position, call)
                if self.config.gate is not None and verdict.problem is None:
                    verdict = await self._ask_gate(self.config.gate, batch, verdict)
                verdicts.append(verdict)
        finally:
            gated = self.log.add(Gated(verdicts)).batch
        assert gated is not None
        return gated

    async def _ask_gate(self, gate: Gate, batch: Batch, verdict: Verdict) -> Verdict:
        began = time.perf_counter()
        decision = await gating.ask(self.config, self.log.node, batch, verdict, gate)
        waited = time.perf_counter() - began
        verdict = gating.decide(self.config, batch, verdict, decision, "gate", waited)
        self._emit_verdict(verdict)
        return verdict

    async def _map_and_fold(self, batch: Batch) -> None:
        if self.branch.parent is not None and not self.config.allow_external:
            batches.refuse_external(self.config, batch)
        self.log.commit()  # so that after a crash, the log shows which calls may have run
        observe = self._emit_job if self.config.on_event else None
        failure = await batches.run_batch(self.config, self.log, batch, observe)
        self.log.commit()
        self._emit(events.BarrierPassed, batch.round)
        if failure is not None:
            raise failure

    def _claim(self, add_entries: Callable[[], None], lost: Callable[[], Exception]) -> None:
        """Commit a turn's first entries. Of all who try from one point, one succeeds."""
        self.log = Writer(self.timeline, self.branch)
        try:
            add_entries()
            self.log.commit()
        except BaseException as error:
            self.log.close()
            if isinstance(error, Conflict):
                self.timeline.head(self.branch)  # says so if it was pruned
                raise lost() from None
            raise

    def _open(self, text: str) -> None:
        if (head := self.log.node).paused:
            if head.batch is not None:
                crashed = head.stop.pause == "interrupted"
                self.log.add(batches.close(head.batch, "the user moved on.", may_have_run=crashed))
            self.log.add(Stop(Status.CANCELLED, time.time()))
        node = self.log.add(Turn(text, time.time(), self.log.owner))
        if seed := self.config.seed_missing(node):
            self.log.add(seed)

    def _reopen(self, verdicts: list[Verdict]) -> None:
        node = self.log.add(Resumed(time.time(), self.log.owner))
        if seed := self.config.seed_missing(node):  # a fork may bring an agent with other slots
            self.log.add(seed)
        self.log.add(Gated(verdicts))

    def _stop(self, stop: Stop) -> Node:
        if stop.pause is None and (batch := self.log.node.batch) is not None:
            self.log.add(batches.close(batch, _WHY_CLOSED[stop.status]))
        node = self.log.add(stop)
        self.log.commit()
        if stop.pause is None:
            self._emit(events.TurnEnded, stop.status)
        else:
            self._emit(events.TurnPaused, stop.pause, stop.reason)
        return node

    def _emit(self, kind: Callable[..., events.TurnEvent], *fields: Any) -> None:
        if self.config.on_event is not None:
            try:
                self.config.on_event(kind(self.branch.id, *fields))
            except Exception as error:  # an observer must not change what it observes
                _logger.warning("on_event raised %s", error_text(error))

    def _emit_verdict(self, verdict: Verdict) -> None:
        if self.config.on_event and verdict.by and (batch := self.log.node.batch):
            call = gating.shown(self.config, batch.calls[verdict.position], batch.proposed(verdict))
            self._emit(
                events.CallDecided, verdict.position, call, gating.decision_of(verdict), verdict.by
            )

    def _emit_job(self, job: batches.ToolJob) -> None:
        if job.outcome is None:
            self._emit(events.ToolStarted, job.position, job.shown())
        else:
            ending = job.ending()
            self._emit(events.ToolFinished, job.position, job.shown(), ending.outcome, ending.text)


_WHY_CLOSED = {
    Status.MAX_ROUNDS: "the turn reached its limit of rounds.",
    Status.ERROR: "the turn failed.",
    Status.CANCELLED: "the turn was interrupted.",
}


def _pause(waiting: list[Verdict]) -> Stop:
    reasons = dict.fromkeys(verdict.text for verdict in waiting if verdict.text)
    return Stop(Status.PAUSED, time.time(), " ".join(reasons) or None, "approval")


def already_resumed(branch: Branch) -> AlreadyResumed:
    return AlreadyResumed(
        f"Conversation {branch.label!r} has already left this pause; conversation.last shows where "
        "it is now. To try another decision, fork: run.fork().resume(decision)."
    )
