"""Refusing to go on from an import whose state is not known.

A transcript has the results of its calls, and not their writes. An agent that went on from it would
start from its slots' first values, as if those calls had never run.
"""

import warnings
from collections.abc import Iterable

from agentnb.engine.config import Config
from agentnb.store.entries import Barrier
from agentnb.store.moments import ForkPlan
from agentnb.store.nodes import Node

_MAY_HAVE_RUN = ("ok", "error", "timeout", "unknown")
_REMEDY = (
    "Rebuild the state with live = imported.replay(agent), and go on from live. Or give it "
    "yourself, with fork(agent=agent, state={...}), where state={} means the first values."
)


def refuse_unknown_state(config: Config, node: Node) -> None:
    """Raise if imported calls before this node may have written slots that would start afresh."""
    if slots := slots_left_unknown(config, node):
        raise ValueError(
            f"This history was imported, and it has calls of the agent's tools, so what they wrote "
            f"to the slot {slots[0]!r} is not known. {_REMEDY}"
        )


def check_fork(config: Config, plan: ForkPlan) -> None:
    """Raise as `refuse_unknown_state` does, for a fork that is yet to be made.

    Slots that last only for a turn are warned of, if the fork is inside an imported turn.
    """
    if not config.slots or not plan.base.has_imported_calls:
        return
    end = plan.base
    for entry in plan.beginning.entries:
        end = end.then(end.id, entry)
    refuse_unknown_state(config, end)
    if missing := turn_slots_left_unknown(config, end):
        message = (
            f"The slot {missing[0]!r} will start from its first value, without what the imported "
            f"calls of this turn wrote. {_REMEDY}"
        )
        warnings.warn(message, stacklevel=5)


def slots_left_unknown(config: Config, node: Node) -> list[str]:
    """Return the conversation slots whose values lack what imported calls may have written.

    Such a slot has no value yet, or was started by another agent, which had none of those tools.
    """
    if not node.has_imported_calls:
        return []
    known = node.lasting - node.guessed_slots
    slots = [
        name
        for name, slot in config.slots.items()
        if slot.scope == "conversation" and name not in known
    ]
    return slots if slots and _has_imported_call(config, node.back()) else []


def turn_slots_left_unknown(config: Config, node: Node) -> list[str]:
    """Return the slots that have no value yet, in an unfinished turn that has imported calls."""
    if not (node.has_imported_calls and node.is_resumable):
        return []
    slots = [name for name in config.slots if name not in node.state]
    return slots if slots and _has_imported_call(config, node.since(node.before_turn)) else []


def _has_imported_call(config: Config, nodes: Iterable[Node]) -> bool:
    """Whether these nodes have an imported call of one of the agent's tools that may have run."""
    for node in nodes:
        batch = node.parent.batch
        if type(node.entry) is Barrier and batch is not None and batch.has_no_verdicts:
            for call, result in zip(batch.calls, node.entry.results, strict=True):
                if call.name in config.by_name and result.outcome in _MAY_HAVE_RUN:
                    return True
    return False
