"""The calls that failed for a cause that may have passed, and whose errors went to the model."""

from agentnb.store.checkpoint import Checkpoint
from agentnb.store.reading import words
from agentnb.store.reading.turns import turn_at
from agentnb.widgets.shared.payloads import Json

MAX_BATCHES = 3  # the latest of the turn


def failed_calls(end: Checkpoint) -> list[Json]:
    """Return `FailedBatch` of payloads.ts, without its line, for such batches of a turn."""
    batches = []
    for round in turn_at(end).rounds:
        if round.batch is None or not round.is_closed:
            continue
        ended = [lane.ended for lane in round.lanes if lane.ended is not None]
        failed = [call for call in ended if call.error_class in ("transient", "environment")]
        if failed:
            tools = words.line(words.tally(call.tool for call in failed))
            error = words.line(failed[0].result.text)
            batches.append({"round": round.batch.round, "tools": tools, "error": error})
    return batches[-MAX_BATCHES:]
