"""What a view or a plot is about."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from agentnb.api.agent import Agent
from agentnb.api.conversation import Conversation
from agentnb.api.internals import (
    attached_config,
    branch_of,
    checkpoint_of,
    config_of,
    head_of,
    log_of,
    relative_of,
)
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.engine.config import Config
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.exploration import Exploration
from agentnb.experiments.stage import label_of_group
from agentnb.records.values.frozen import EMPTY
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.log import Log
from agentnb.store.navigation import fork_point, still_at
from agentnb.store.nodes import Node

Kind = Literal["run", "conversation", "comparison", "store"]


class Subject(NamedTuple):
    """Some checkpoints of one store, and the agents that could go on from them.

    Attributes:
        focus: The run, the conversation's end, or where the arms end. A store has none.
        origin: The run that the arms were forked at.
        anchor: The conversation whose agent its relatives have too, unless forked with another.
        agent: One that was given for every branch.
        with_relatives: Whether the tree of a run also shows the rest of its family.
        arm_labels: By the id of each checkpoint in a Comparison's focus, the arms that end there.
        known: The conversations of a Comparison, by their branches. Each has its own agent.
        is_exploration: Whether the arms are the leaves of a tree of decisions.
    """

    kind: Kind
    store: Store
    focus: Sequence[Checkpoint] = ()
    origin: Checkpoint | None = None
    anchor: Conversation | None = None
    agent: Config | None = None
    with_relatives: bool = True
    arm_labels: Mapping[str, Sequence[str]] = EMPTY
    known: Mapping[Branch, Conversation] = EMPTY
    is_exploration: bool = False

    @property
    def log(self) -> Log:
        """The log of its store."""
        return log_of(self.store)

    @property
    def fork(self) -> Node:
        """The last node that its origin and all its focus have in their past.

        That is before the origin if an arm went back to edit a message, and `ROOT` if an arm's own
        agent ran it from the start.
        """
        common = self.origin or self.focus[0]
        for checkpoint in self.focus:
            common = common.with_node(fork_point([common, checkpoint]))
        return common.node

    @property
    def arm_count(self) -> int:
        """How many arms it has, of which several may end at one checkpoint."""
        return sum(len(self.arm_labels.get(end.id, [end.label])) for end in self.focus)

    def label_of(self, checkpoint: Checkpoint) -> str:
        """Return the labels of the arms that end at a checkpoint, or else that of its branch."""
        return label_of_group(self.arm_labels.get(checkpoint.id, ())) or checkpoint.label

    def as_it_stands(self) -> "Subject":
        """Return the same subject, with each arm that was resumed followed to where it is now."""
        if not self.arm_labels:
            return self
        ends = list(map(self.after_pause, self.focus))
        labels = {
            new.id: self.arm_labels[old.id] for old, new in zip(self.focus, ends, strict=True)
        }
        return self._replace(focus=ends, arm_labels={**self.arm_labels, **labels})

    def after_pause(self, checkpoint: Checkpoint) -> Checkpoint:
        """Return how far a paused turn has come on its own branch. Any other is as it was."""
        pause = checkpoint.node
        head = self.end_of(checkpoint.branch) if pause.is_paused else None
        if head is None or fork_point([head, checkpoint]).id != pause.id:  # pruned or rolled back
            return checkpoint
        newest = next(node for node in head.node.back() if node.turn == pause.turn)
        return checkpoint if still_at(newest, pause) else checkpoint.with_node(newest)

    def with_agent(self, agent: Agent) -> "Subject":
        """Return the same subject, with this agent for every branch."""
        return self._replace(agent=config_of(agent))

    def conversation(self, branch: Branch) -> Conversation:
        """Return a branch as a user would have it, with its agent."""
        if self.agent is None and self.anchor is not None:
            return relative_of(self._nearest_known(branch) or self.anchor, branch)
        return Conversation(self.store, branch, self.agent)

    def agent_of(self, branch: Branch) -> Config | None:
        """Return the agent that a branch goes on with, or None if it can only be read."""
        return attached_config(self.conversation(branch))

    def run_at(self, checkpoint: Checkpoint) -> Run:
        """Return the run that stopped at a checkpoint."""
        return Run(self.conversation(checkpoint.branch), checkpoint.node)

    def end_of(self, branch: Branch) -> Checkpoint | None:
        """Return a branch's newest moment, or None if the branch was pruned."""
        return next(iter(self.ends_of([branch])), None)

    def ends_of(self, branches: Iterable[Branch]) -> list[Checkpoint]:
        """Return each branch's newest moment, committed or not. Pruned branches are left out."""
        return [head.with_uncommitted() for head in self.log.heads(branches)]

    def _nearest_known(self, branch: Branch) -> Conversation | None:
        """Return the known conversation that a branch is, descends from, or shares a root with."""
        ancestor: Branch | None = branch
        while ancestor is not None:
            if ancestor in self.known:
                return self.known[ancestor]
            ancestor = ancestor.parent
        return next((self.known[other] for other in self.known if other.root is branch.root), None)


def subject_of(x: object) -> Subject:
    """Make the subject for a Run, Conversation, Comparison or Store, or a list of the first two."""
    match x:
        case Run():
            anchor = x.conversation
            return Subject("run", anchor.store, [checkpoint_of(x)], anchor=anchor)
        case Conversation():
            end = Checkpoint(branch_of(x), head_of(x))
            return Subject("conversation", x.store, [end], anchor=x)
        case Comparison():
            return _arms_of(x)
        case Store():
            return Subject("store", x)
        case list() | tuple() if x:
            return _side_by_side([subject_of(item) for item in x])
    raise TypeError(f"Give a Run, a Conversation, a Comparison or a Store, not {x!r:.100}.")


def _arms_of(comparison: Comparison) -> Subject:
    ends = {}
    labels: dict[str, list[str]] = {}
    for label, run in comparison.items():
        end = checkpoint_of(run)
        ends[end.id] = end
        labels.setdefault(end.id, []).append(label)
    origin = checkpoint_of(comparison.origin)
    conversations = [run.conversation for run in [comparison.origin, *comparison.values()]]
    return Subject(
        "comparison",
        conversations[0].store,
        focus=list(ends.values()),
        origin=None if origin.id in ends else origin,  # a study's repeat that never paused has none
        anchor=conversations[0],
        arm_labels=labels,
        known={branch_of(conversation): conversation for conversation in conversations},
        is_exploration=isinstance(comparison, Exploration),
    )


def _side_by_side(subjects: Sequence[Subject]) -> Subject:
    first = subjects[0]
    if any(subject.store is not first.store for subject in subjects):
        raise ValueError("These are in different stores. Run them with one store=.")
    focus = [checkpoint for subject in subjects for checkpoint in subject.focus]
    return Subject("comparison", first.store, focus, anchor=first.anchor)
