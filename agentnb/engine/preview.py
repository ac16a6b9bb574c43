"""A preview: the batch that waits at a pause, run on a history that is then thrown away."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agentnb.engine import gating, pauses
from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.config import Config
from agentnb.engine.loop import Loop
from agentnb.engine.sampling import current_seed
from agentnb.engine.scheduler import Finish, Scheduler
from agentnb.engine.setting import TurnSetting
from agentnb.engine.tool_job import ToolJob
from agentnb.engine.writers import UnsavedWriter
from agentnb.records.decisions import Decision, Halt, Pause, Reject, Resample
from agentnb.records.error_text import failure_texts
from agentnb.records.redaction.logs import masking_logs
from agentnb.store.batch import Batch
from agentnb.store.calls import CallResult
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.nodes import Node
from agentnb.store.reading.batches import BatchRecord, batch_closed_at, batch_open_at

_TRY_A_FORK = "Try the decision on a new branch instead: run.fork().resume(decision)."


class PreviewedBatch(NamedTuple):
    """A batch that has been tried.

    Attributes:
        start: Where it had been decided, and had not yet run.
        end: Where it had run as far as it could.
        error: What the turn would fail with, if it would.
    """

    start: Node
    end: Node
    error: str | None

    @property
    def record(self) -> BatchRecord:
        """Its calls and their results."""
        record = batch_closed_at(self.end) or batch_open_at(self.end)
        assert record is not None
        return record


async def preview_batch(
    config: Config, pause: Checkpoint, review: Decision | Sequence[Decision]
) -> PreviewedBatch:
    """Run a pause's batch as a resume would, and stop at its barrier. Nothing is stored."""
    redactor = config.redactor
    redactor.refresh_if_stale()
    start = decided(config, pause, review)
    setting = TurnSetting(
        pause.branch.id,
        refuses_external=True,
        attributions=pause.branch.attributions,
        seed=current_seed.get(),
    )
    turn = ActiveTurn(config, UnsavedWriter(start), setting)
    turn.setting = turn.setting._replace(observers=())
    try:
        with masking_logs(redactor.mask):
            await Loop(turn, _OneBatch(config.scheduler(turn))).run_rounds()
    except Exception as error:
        reason, _ = failure_texts(error, redactor)
        return PreviewedBatch(start, turn.node, reason)
    return PreviewedBatch(start, turn.node, None)


def decided(config: Config, pause: Checkpoint, review: Decision | Sequence[Decision]) -> Node:
    """Return a pause with decisions taken, in memory. Raise if its batch cannot be previewed."""
    node = pause.node
    if not node.awaits_approval:
        raise ValueError(
            "A preview runs calls that wait for approval, and none waits here. "
            "run.rewind(round) makes such a pause before any batch."
        )
    waiting = list(pauses.waiting_calls(config, node))
    decisions = pauses.one_for_each_call(review, len(waiting))
    verdicts = []
    for call, decision in zip(waiting, decisions, strict=True):
        _check_decision(config, call, decision)
        verdicts.append(
            gating.record_decision(config, call.batch, call.verdict, decision, "reviewer", 0.0)
        )
    answer = pauses.from_verdicts(pauses.PauseInReview.on_branch(config, pause), verdicts)
    writer = UnsavedWriter(node)
    for entry in answer.entries:
        writer.add(entry)
    assert writer.node.batch is not None
    _check_batch(config, writer.node.batch)
    return writer.node


def _check_decision(config: Config, waiting: pauses.WaitingCall, decision: object) -> None:
    if waiting.agents:
        raise _asks_a_model(waiting.agents[0])
    if pauses.is_reviewer(decision):
        raise TypeError(
            "A preview takes a decision, or a list of them, and not a reviewer, which might ask a "
            f"model or a person. {_TRY_A_FORK}"
        )
    if isinstance(decision, Pause | Resample | Halt):
        raise ValueError(
            f"With {type(decision).__name__}(), no call of the batch runs, so there is nothing to "
            "preview. Give each call Approve(), Reject() or Reply(text)."
        )
    tool = config.by_name.get(waiting.name)
    if tool is not None and tool.asks and not isinstance(decision, Reject):
        raise ValueError(
            f"Cannot preview {waiting.name!r}: it is a question for a person. Reject() it to "
            f"preview the rest of its batch. {_TRY_A_FORK}"
        )


def _check_batch(config: Config, batch: Batch) -> None:
    """Raise unless the batch can run now, and every call that is due is safe to try."""
    if batch.has_resample or batch.needs_gate:
        raise ValueError(
            f"The gate has not let this batch run, so there is nothing to preview. {_TRY_A_FORK}"
        )
    for position in batch.due:
        tool = config.by_name[batch.calls[position].name]
        if tool.agent:
            raise _asks_a_model(tool.name)
        if tool.external:
            raise PermissionError(
                f"Cannot preview {tool.name!r}: it is external, so what it does could not be "
                "thrown away. Nothing was run. Preview with a stand-in for that tool: "
                "run.fork(agent=other).preview()."
            )


def _asks_a_model(name: str) -> ValueError:
    return ValueError(
        f"Cannot preview {name!r}: it is a sub-agent, and a preview asks no model. {_TRY_A_FORK}"
    )


class _OneBatch(Scheduler):
    """Runs the open batch as another scheduler would, and then finishes."""

    def __init__(self, own: Scheduler) -> None:
        super().__init__(own.turn)
        self._own = own

    def open(self, message: Any) -> None:
        raise TypeError("A preview opens no turn.")

    async def next_batch(self) -> Finish:
        return Finish()

    def jobs_for(self, batch: Batch) -> list[ToolJob]:
        return self._own.jobs_for(batch)

    def final_results(self, batch: Batch, results: list[CallResult]) -> list[CallResult]:
        return self._own.final_results(batch, results)
