"""The states of the sub-agents that a branch ran, which its own state does not show."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from agentnb.records.values.held import Held
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading.batches import batch_closed_at


def sub_agents_since(start: Node, end: Node) -> dict[str, Node]:
    """Return the newest node of each sub-agent that ran after `start` or still waits at `end`.

    Each is under a prefix for its slots' names: "desk/", "desk #2/" for the second call to that
    tool, or "desk/check/" for a sub-agent's own.
    """
    found = {}
    counts: Counter[str] = Counter()
    for tool, child in _children(start, end):
        counts[tool] += 1
        prefix = f"{tool}/" if counts[tool] == 1 else f"{tool} #{counts[tool]}/"
        found[prefix] = child
        found |= {prefix + inner: node for inner, node in sub_agents_since(ROOT, child).items()}
    return found


def whole_state(start: Node, end: Node) -> dict[str, Held]:
    """Return the state at `end` with that of `sub_agents_since`, whose slots have its prefixes."""
    state = dict(end.shown_state)
    for prefix, child in sub_agents_since(start, end).items():
        state |= {prefix + slot: value for slot, value in child.shown_state.items()}
    return state


def _children(start: Node, end: Node) -> Iterator[tuple[str, Node]]:
    """Yield the tool and the newest node of each call to a sub-agent, oldest first."""
    closed = (record.batch for record in map(batch_closed_at, end.since(start)) if record)
    still_open = [end.batch] if end.batch else []
    newest = {batch.id: batch for batch in chain(closed, still_open)}  # a retry reopens a batch
    for batch in newest.values():
        for position, child in sorted(batch.sub_agents.items()):
            yield batch.calls[position].name, child
