"""The log entries that set a stopped turn going again, after a pause or a failure."""

import time

from msgspec.structs import replace

from agentnb.engine.call_checks import revalidate
from agentnb.engine.config import Config
from agentnb.engine.first_values import missing_first_values
from agentnb.engine.replay.guard import refuse_unknown_state
from agentnb.records.status import Status
from agentnb.store.batch import Batch
from agentnb.store.calls import Verdict
from agentnb.store.entries import Barrier, Entry, Gated, ModelReply, Resumed
from agentnb.store.nodes import Node


def reopening_entries(
    config: Config | None, node: Node, resumed: Resumed, verdicts: list[Verdict]
) -> list[Entry]:
    """Make the entries that reopen a turn with these verdicts.

    A fork may bring another agent. So its new slots are started, and the calls that are still to
    run are checked against its tools.
    """
    entries: list[Entry] = [resumed]
    if config is not None:
        if node.batch:
            verdicts = verdicts + _revalidated(config, node.batch, verdicts)
        refuse_unknown_state(config, node)
        if first_values := missing_first_values(config.slots, node):
            entries.append(first_values)
    if verdicts:
        entries.append(Gated(verdicts))
    return entries


def retry_entries(config: Config, failed: Node, decided: Verdict | None = None) -> list[Entry]:
    """Make the entries that reopen a failed turn, undoing a barrier or a reply that failed with it.

    They also reopen the turn of a sub-agent that its timeout cancelled.

    `decided` is a person's `Retry()`, which is recorded for each call that will run again.
    """
    last = failed.last_step.entry
    is_cut_off = isinstance(last, ModelReply) and bool(last.cut_off)
    resumed = Resumed(time.time(), how="retry", undo=is_cut_off or isinstance(last, Barrier))
    reopened = failed.then(0, resumed)  # in memory only
    verdicts = []
    if batch := reopened.batch:
        unfinished = [position for position, result in batch.results.items() if result.is_retryable]
        verdicts = [
            _retry_verdict(config, failed, batch, position, decided) for position in unfinished
        ]
    return reopening_entries(config, reopened, resumed, verdicts)


def seconds_since(moment: float | None) -> float:
    """Return how long ago a moment was, given in seconds since the epoch."""
    return max(0.0, time.time() - (moment or 0.0))


def _retry_verdict(
    config: Config, failed: Node, batch: Batch, position: int, decided: Verdict | None
) -> Verdict:
    if decided is not None:
        return replace(decided, position=position)
    if failed.stop.status is not Status.CANCELLED:
        return Verdict(position, "retry", "reviewer", waited=seconds_since(failed.stop.at))
    # Nobody decides on a retry after a timeout. So an external call that had started is not run
    # again, and the model is told how it ended.
    tool = config.by_name.get(batch.calls[position].name)
    had_started = batch.results[position].attempts != 0
    if had_started and tool is not None and tool.acts_on_world:
        return Verdict(position, "proceed")
    return Verdict(position, "retry")


def _revalidated(config: Config, batch: Batch, verdicts: list[Verdict]) -> list[Verdict]:
    """Return new verdicts for the calls whose tools have changed, unless `verdicts` has them."""
    decided = {each.position for each in verdicts if each.decision not in ("retry", "proceed")}
    retried = {each.position for each in verdicts if each.decision == "retry"}
    changed = []
    for position, saved in batch.verdicts.items():
        is_finished = position in batch.results and position not in retried
        if position in decided or is_finished:
            continue
        fresh = revalidate(config, batch, saved)
        if fresh is not saved:
            changed.append(replace(fresh, by=None, requests=(), key=0))
    return changed
