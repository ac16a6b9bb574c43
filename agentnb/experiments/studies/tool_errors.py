"""The calls of a sample that failed. The model is told of them, so its turn can still complete."""

from collections.abc import Iterator

from agentnb.api.internals import checkpoint_of
from agentnb.api.run import Run
from agentnb.experiments.outcomes import lost_by
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading.batches import CallRecord
from agentnb.store.reading.records import TurnRecord
from agentnb.store.reading.scopes import since
from agentnb.store.samples import Sample

_LONGEST_TEXT = 300


def with_tool_errors(sample: Sample, run: Run, start: Node = ROOT) -> Sample:
    """Return the sample, with the calls that failed since `start`, sub-agents' included."""
    failed = list(_failed_calls(run, start))
    first = _in_words(failed[0])[:_LONGEST_TEXT] if failed else None
    return sample._replace(tool_errors=len(failed), tool_error=first)


def sub_agent_outage(run: Run, start: Node) -> str | None:
    """Say why a sub-agent failed for good since `start`, if that was not the agent's doing."""
    for call in _failed_calls(run, start):
        child = call.sub_agent
        if child is not None and TurnRecord(child).failed and lost_by(child):
            return _in_words(call)
    return None


def _failed_calls(run: Run, start: Node) -> Iterator[CallRecord]:
    """Yield the failed calls whose results a model was given."""
    end = checkpoint_of(run)
    for scope in since(end.branch, start, end.node).with_sub_agents():
        for batch in scope.batches():
            if batch.is_closed:
                yield from batch.failed_calls()


def _in_words(call: CallRecord) -> str:
    return f"{call.tool}: {call.text}"
