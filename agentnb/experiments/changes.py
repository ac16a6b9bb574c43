"""Applying an arm's `change`, and keeping only what it did."""

from collections.abc import Callable
from typing import NamedTuple

from agentnb.api.conversation import Conversation
from agentnb.api.internals import attached_config, branch_of, checkpoint_of, log_of, node_of
from agentnb.api.run import Run
from agentnb.engine import threads
from agentnb.records.checks import check_type
from agentnb.store.excerpt import Excerpt
from agentnb.store.navigation import fork_point
from agentnb.store.nodes import Node


class Changed(NamedTuple):
    """What a change made of a run.

    Attributes:
        kept: The last node of the original's history that the change left alone.
        added: What follows that node.
        end: Where the changed run stands. It is on no branch.
    """

    kept: Node
    added: Excerpt
    end: Node


async def apply_change(change: Callable[[Run], Run], run: Run) -> Changed:
    """Give `change` a fork of the run, and then delete that fork and all that it made from it.

    So `run.conversation` stands at the run, even if the real conversation has moved on.
    """
    scratch = run.fork()
    try:
        changed = await threads.call(change, scratch)
        _check_changed(changed, scratch)
        kept = fork_point([checkpoint_of(run), checkpoint_of(changed)])
        return Changed(kept, Excerpt.up_to(node_of(changed), kept), node_of(changed))
    finally:
        _prune_with_forks(scratch.conversation)


def _check_changed(changed: Run, given: Run) -> None:
    check_type(changed, Run, "change= returns a Run, such as run.fork(state=...)")
    conversation = changed.conversation
    if given.conversation not in (conversation, *conversation.ancestry):
        raise ValueError("change= returns the run that it was given, or a branch made from it.")
    if attached_config(conversation) is not attached_config(given.conversation):
        raise ValueError("change= cannot bring another agent. Give that as Arm(agent=).")


def _prune_with_forks(conversation: Conversation) -> None:
    log = log_of(conversation.store)
    to_prune = [branch_of(conversation)]
    for branch in to_prune:
        to_prune += log.children(branch)
    for branch in reversed(to_prune):
        log.prune(branch)
