"""The one door from a user's handles to what lies beneath them.

`Run`, `Conversation`, `Store` and `Agent` keep their insides private, so that Tab completion shows
users only what is theirs. The rest of the kit reaches those insides through these functions.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, overload

from agentnb.engine.agent_config import AgentConfig
from agentnb.engine.config import Config
from agentnb.engine.interventions import change_state
from agentnb.engine.pauses import CheckedDecisions, PauseInReview, Review, check_decisions
from agentnb.engine.replay.guard import check_fork
from agentnb.records.checks import check_name
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.log import Log
from agentnb.store.moments import ForkPlan
from agentnb.store.nodes import Node

if TYPE_CHECKING:
    from agentnb.api.agent import Agent
    from agentnb.api.conversation import Conversation
    from agentnb.api.preview import Preview
    from agentnb.api.process import Process
    from agentnb.api.process_handle import ProcessHandle
    from agentnb.api.run import Run
    from agentnb.api.store import Store
    from agentnb.engine.preview import PreviewedBatch
    from agentnb.engine.turns import TurnRunner


def log_of(store: "Store") -> Log:
    return store._log


def branch_of(conversation: "Conversation") -> Branch:
    return conversation._branch


def node_of(run: "Run") -> Node:
    """The node at which a run stopped."""
    return run._node


def checkpoint_of(run: "Run") -> Checkpoint:
    return Checkpoint(branch_of(run.conversation), node_of(run))


def batch_of(preview: "Preview") -> "PreviewedBatch":
    return preview._batch


def head_of(conversation: "Conversation") -> Node:
    """A conversation's newest committed node."""
    return log_of(conversation.store).head(branch_of(conversation))


@overload
def config_of(agent: "Agent") -> AgentConfig: ...
@overload
def config_of(agent: "Agent | Process") -> Config: ...
def config_of(agent: "Agent | Process") -> Config:
    """What the engine reads of an agent. It raises TypeError for anything else."""
    config = getattr(agent, "_config", None)
    if not isinstance(config, Config):
        raise TypeError(f"agent= takes an Agent, not {agent!r:.100}.")
    return config


def attached_config(conversation: "Conversation") -> Config | None:
    """The agent that a conversation goes on with, or None if it can only be read."""
    return conversation._config


def chosen_config(conversation: "Conversation", agent: "Agent | None") -> Config | None:
    """The agent to go on with: the one given, or else the conversation's own, if it has one."""
    return attached_config(conversation) if agent is None else config_of(agent)


def required_config(conversation: "Conversation", agent: "Agent | None" = None) -> Config:
    """The agent to go on with, as `chosen_config` gives it. It raises if there is none."""
    config = chosen_config(conversation, agent)
    if config is None:
        raise ValueError(
            f"Conversation {conversation.label!r} has no agent, so it can only be read. Continue "
            f"it with fork(agent=agent), or open it with agent.conversation({conversation.id!r})."
        )
    return config


def turn_runner(conversation: "Conversation") -> "TurnRunner":
    from agentnb.engine.turns import TurnRunner  # the engine loads on the first turn

    log = log_of(conversation.store)
    return TurnRunner(required_config(conversation), log, branch_of(conversation))


async def check_for_fork(run: "Run", review: Review) -> CheckedDecisions:
    """Check decisions against a pause, for a fork of it that is yet to be made."""
    pause = PauseInReview.for_fork(required_config(run.conversation), checkpoint_of(run))
    return await check_decisions(pause, review)


def note_handle(handle: "ProcessHandle", auto_complete: bool) -> "ProcessHandle":
    """Remember the handle of a process that waits for events, so that a view can resume it."""
    conversation = handle.conversation
    handles = conversation.store._handles
    if auto_complete:
        handles.pop(branch_of(conversation).key, None)
    else:
        handles[branch_of(conversation).key] = handle
    return handle


def open_ended_handle(conversation: "Conversation") -> "ProcessHandle | None":
    """The handle that was last given for a conversation, if that has `auto_complete=False`."""
    return conversation.store._handles.get(branch_of(conversation).key)


def fork_at(
    conversation: "Conversation",
    node: Node,
    label: str | None,
    agent: "Agent | None",
    state: Mapping[str, Any] | None = None,
) -> "Conversation":
    """Start a branch at one of a conversation's stops, with other slot values if any are given."""
    plan = ForkPlan(node)
    if state is not None:
        plan = change_state(required_config(conversation, agent), node, state)
    return make_fork(conversation, plan, label, agent)


def make_fork(
    conversation: "Conversation", plan: ForkPlan, label: str | None, agent: "Agent | None"
) -> "Conversation":
    """Start a branch as planned, with the conversation's agent or with another."""
    store = conversation.store
    parent = branch_of(conversation)
    own = attached_config(conversation)
    config = chosen_config(conversation, agent)
    if config is not None:
        check_fork(config, plan)
    branch = log_of(store).create(None, check_name(label, "label"), parent, *plan)
    if config is not None and config is not own:
        store._agents[branch.key] = config
        if own is not None:
            store._agents.setdefault(parent.key, own)
    return type(conversation)(store, branch, config)


def relative_of(conversation: "Conversation", branch: Branch) -> "Conversation":
    """Another branch of the store, with the agent that it was forked with, or else this one's."""
    store = conversation.store
    config = attached_config(conversation)
    if config is not None:
        config = known_config(store, branch, below=branch_of(conversation)) or config
    return type(conversation)(store, branch, config)


def known_config(store: "Store", branch: Branch, below: Branch | None = None) -> Config | None:
    """The agent that `make_fork` remembered for a branch or its nearest ancestor under `below`."""
    ancestor: Branch | None = branch if store._agents else None
    while ancestor is not None and ancestor is not below:
        if ancestor.key in store._agents:
            return store._agents[ancestor.key]
        ancestor = ancestor.parent
    return None


def forget_agent(conversation: "Conversation") -> None:
    """Drop what was remembered of a conversation that has been pruned."""
    conversation.store._agents.pop(branch_of(conversation).key, None)
    conversation.store._handles.pop(branch_of(conversation).key, None)


def refuse_if_in_study(conversation: "Conversation", action: str) -> None:
    if branch_of(conversation).study is not None:
        raise ValueError(
            f"Conversation {conversation.id!r} is a sample of a study, and to {action} would "
            "change the study's results. Fork it, and work on the new branch: "
            "run.fork().resume(decision), or conversation.fork().send(text)."
        )
