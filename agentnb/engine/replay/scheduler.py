"""The ask step of a replay: its next batch is the one that was recorded next."""

from collections.abc import Callable, Mapping
from dataclasses import replace as replace_fields
from typing import Any

from msgspec.structs import replace

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.call_checks import revalidate, validate
from agentnb.engine.config import Config
from agentnb.engine.first_values import missing_first_values
from agentnb.engine.loop import Loop
from agentnb.engine.middleware import Filter
from agentnb.engine.replay.job import KeptCall, ReplayedCall, as_kept, compared
from agentnb.engine.replay.mismatch import mismatch_in
from agentnb.engine.replay.recording import as_played, nodes_to_play
from agentnb.engine.replay.samples import seed_of
from agentnb.engine.scheduler import Finish, Scheduler
from agentnb.engine.setting import TurnSetting
from agentnb.engine.tool_job import ToolJob
from agentnb.engine.writers import UnsavedWriter
from agentnb.records.checks import check_type
from agentnb.records.redaction.logs import masking_logs
from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.held import Held
from agentnb.store.batch import Batch
from agentnb.store.branch import busy
from agentnb.store.calls import CallResult, Verdict, not_run
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.entries import FirstValues, Gated, Stop, Turn
from agentnb.store.excerpt import Excerpt
from agentnb.store.moments import approval_pause
from agentnb.store.nodes import Node
from agentnb.store.reading.batches import CallRecord, batch_closed_at


async def replay(
    config: Config, original: Checkpoint, state: Mapping[str, Any] | None, *, strict: bool
) -> Excerpt:
    """Play a history through an agent's tools, and return the new one. Nothing is stored.

    Args:
        config: The agent.
        original: The end of the history.
        state: First values for conversation slots.
        strict: Raise `ReplayMismatch` at the first result that differs.
    """
    if not config.has_model:
        raise TypeError("A replay takes an Agent. A process has no tools that a model calls.")
    if original.is_running:
        raise busy(original.branch)
    check_type(state, Mapping | None, "state= is a dict of values by slot")
    config = _with_only_tools(config)
    setting = TurnSetting(
        original.branch.id,
        refuses_external=False,
        attributions=EMPTY,
        seed=seed_of(original.branch),
    )
    turn = ActiveTurn(config, UnsavedWriter(), setting)
    given = config.first_values_from(state) if state else None
    scheduler = ReplayScheduler(turn, original, given, strict=strict)
    with config.redactor.masking_exceptions(), masking_logs(config.redactor.mask):
        await Loop(turn, scheduler).run_rounds()
    return Excerpt.up_to(turn.node)


def _with_only_tools(config: Config) -> Config:
    """Return the agent without its gate and its observer, and with only its filters of tools."""
    filters = tuple(Filter(tool=layer) for layer in config.tool_filters)
    bare = replace_fields(config, gate=None, on_event=None, on_env_error="proceed", filters=filters)
    return bare.for_task(config.task)


class ReplayScheduler(Scheduler):
    """Copies recorded entries to the log, and has the loop run each recorded batch.

    It plays all the turns in one go, and logs their ends itself.
    """

    def __init__(
        self, turn: ActiveTurn, original: Checkpoint, given: FirstValues | None, *, strict: bool
    ) -> None:
        super().__init__(turn)
        self._label = original.label
        self._nodes = nodes_to_play(original.node)
        self._given = given  # until it is logged, after any that the original began with
        self._strict = strict
        self._recorded: list[CallRecord] = []  # the calls of the batch that is being played
        self._recorded_snapshot: Callable[[int], Mapping[str, Held]]  # of each, by position

    def open(self, message: Any) -> None:
        raise TypeError("A replay takes its messages from its recording.")

    async def next_batch(self) -> Finish | None:
        if self._strict and (mismatch := mismatch_in(self.turn.node, self._label)):
            raise mismatch
        for node in self._nodes:
            if closed := batch_closed_at(node):
                self._recorded = closed.calls()
                self._recorded_snapshot = closed.snapshot_of
                self.turn.writer.add(Gated([self._verdict(call) for call in self._recorded]))
                return None
            self._copy(node)
        self._add_given_state()
        return Finish()

    def jobs_for(self, batch: Batch) -> list[ToolJob]:
        jobs: list[ToolJob] = []
        for position in batch.due:
            call = self._recorded[position]
            if self._must_not_run(call):
                jobs.append(KeptCall(self.turn, batch, call, self._recorded_snapshot(position)))
            else:
                jobs.append(ReplayedCall(self.turn, batch, position, call.result))
        return jobs

    def final_results(self, batch: Batch, results: list[CallResult]) -> list[CallResult]:
        final = list(results)
        for position, verdict in batch.verdicts.items():
            recorded = self._recorded[position].result
            if verdict.decision != "approve":
                final[position] = as_kept(recorded)
            elif verdict.problem is not None:
                final[position] = compared(not_run(verdict, ""), recorded)
        return final

    def _copy(self, node: Node) -> None:
        """Add a recorded entry that is not a barrier."""
        writer = self.turn.writer
        entry = node.entry
        if type(entry) is Turn:
            self._add_given_state()
            writer.add(as_played(entry))
            if first_values := missing_first_values(self.turn.config.slots, writer.node):
                writer.add(first_values)
        elif type(entry) is Stop and (batch := writer.node.batch):
            for waiting in approval_pause(batch, entry.reason or "The recording ends here."):
                writer.add(waiting)
        else:
            writer.add(as_played(entry))

    def _add_given_state(self) -> None:
        if self._given is not None:
            self.turn.writer.add(self._given)
            self._given = None

    def _verdict(self, call: CallRecord) -> Verdict:
        """Decide a recorded call as it was decided then. Nobody is named as having decided."""
        config = self.turn.config
        position = call.position
        old = call.batch.verdicts.get(position)
        if old is None:
            verdict = validate(config, position, call.batch.calls[position])
        else:
            verdict = Verdict(
                position,
                validated_args=old.validated_args,
                edited_args=old.edited_args,
                schema=old.schema,
                problem=old.problem,
            )
        is_filtered_again = old is not None and config.tool_filters
        if call.result.filtered_args is not None and not is_filtered_again:
            verdict = replace(verdict, edited_args=call.args, schema=0, problem=None)
        has_run = _has_run(call)
        if has_run and old is not None and old.problem is not None:
            # The problem was that of an earlier replay's agent.
            verdict = replace(verdict, schema=0, problem=None)
        verdict = revalidate(config, call.batch, verdict)
        if has_run and not self._must_not_run(call):
            return verdict
        if has_run and call.result.writes:  # they are folded by a `KeptCall`
            return replace(verdict, problem=None)
        return replace(verdict, decision="reject")

    def _must_not_run(self, call: CallRecord) -> bool:
        """Whether its tool would act on the world, ask a model or ask a person."""
        tool = self.turn.config.by_name.get(call.tool)
        return tool is not None and bool(tool.external or tool.agent or tool.asks)


def _has_run(call: CallRecord) -> bool:
    """Whether a call ran to its end when it was first recorded, whatever a replay made of it."""
    if call.outcome == "error":
        return call.attempts != 0 or call.result.matches is not None
    return call.outcome == "ok"
