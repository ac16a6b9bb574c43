"""Going back to a message or a batch: where a fork starts, and the entries that it begins with.

Such a fork starts at the entry that added the message. So it holds nothing that was decided later,
and no reply that was later discarded or retried there.
"""

import time
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from agentnb.records.messages import Message
from agentnb.records.status import Status
from agentnb.store.batch import Batch
from agentnb.store.calls import StoredCall, Verdict
from agentnb.store.entries import (
    Entry,
    EventPosted,
    FirstValues,
    Gated,
    MessageEdited,
    MessageInserted,
    Stop,
    SystemPrompt,
    Turn,
)
from agentnb.store.excerpt import NO_HISTORY, Excerpt
from agentnb.store.nodes import Node

# Entries that set the scene for the next message. A fork repeats those that it does not share.
_SETTINGS = (FirstValues, SystemPrompt)


class ForkPlan(NamedTuple):
    """A fork that is yet to be made: the node that it starts at, and what follows that."""

    base: Node
    beginning: Excerpt = NO_HISTORY


class Moment(NamedTuple):
    """The time from when a message joined a history until the next one did, or its turn was over.

    Attributes:
        number: The message's number. All the results of a batch have the same nodes.
        nodes: The node that added it, and those that follow.
        next_in_turn: The node that added the next message, if that is in the same turn.
    """

    number: int
    nodes: Sequence[Node]
    next_in_turn: Node | None

    @classmethod
    def of_message(cls, head: Node, number: int) -> "Moment":
        """Find a message of a history, which must have one of this number."""
        head = _end_of_turn_with(head, number)
        source = source_of(head, number)
        length = len(source.history)
        following = source_of(head, length) if length < len(head.history) else None
        end = head if following is None else following.parent
        later = takewhile(lambda node: type(node.entry) is not Turn, end.since(source))
        is_in_turn = following is not None and following.turn == source.turn
        return cls(number, [source, *later], following if is_in_turn else None)

    @property
    def message(self) -> Message:
        """The message, with any edit."""
        return self.nodes[-1].history[self.number]

    @property
    def numbers(self) -> range:
        """The numbers of the messages that joined the history together with it, and its own."""
        source = self.nodes[0]
        return range(len(source.parent.history), len(source.history))

    @property
    def calls(self) -> tuple[StoredCall, ...]:
        """The calls of the message, as they are stored."""
        batch = _shared_end(self.nodes).batch
        return batch.calls if batch else ()

    @property
    def is_in_process(self) -> bool:
        """Whether its turn is a process's, and no agent's."""
        end = self.nodes[-1]
        in_turn = takewhile(lambda node: node.turn == end.turn, end.back())
        return any(type(node.entry) is EventPosted for node in in_turn)

    @property
    def is_from_filter(self) -> bool:
        """Whether a turn filter put the message in the history."""
        return type(self.nodes[0].entry) is MessageInserted

    @property
    def is_held_back(self) -> bool:
        """Whether it is an answer that turn filters sent back, changed, or have yet to pass."""
        end = self.nodes[-1]
        filtered = end.history.filtered
        if self.message.role != "assistant" or self.message.calls:
            return False
        if self.next_in_turn is not None:
            return type(self.next_in_turn.entry) is MessageInserted
        if filtered is None or filtered.number != end.turn:
            return False
        if not end.is_stop or end.stop.status not in (Status.COMPLETED, Status.MAX_TURNS):
            return not self.message.cut_off
        return filtered.answer != self.message.text

    def fork(self) -> ForkPlan:
        """Plan a fork that ends with the message, which must be the last of its `numbers`."""
        end = self.nodes[-1]
        has_ended = self.next_in_turn is None and end.is_stop and not end.is_paused
        if has_ended and self.message.role == "assistant" and not self.message.calls:
            return ForkPlan(end)
        reason = f"Went back to just after message {self.number}."
        return _plan(self.nodes, [], self._ending(end.batch, reason))

    def fork_with_edit(self, text: str, calls: tuple[StoredCall, ...]) -> ForkPlan:
        """Plan a fork in which the message has this text and these calls."""
        edit = MessageEdited(self.number - self.numbers.start, text, calls)
        batch = self.nodes[-1].batch
        if calls != self.calls:
            batch = Batch.opened(0, 0, calls) if calls else None  # only its verdicts are used
        return _plan(self.nodes, [edit], self._ending(batch, f"Message {self.number} was edited."))

    def _ending(self, batch: Batch | None, reason: str) -> list[Entry]:
        """Make the entries that stop a fork after the message, whose calls are in `batch`."""
        if self.message.role == "assistant":
            if batch is not None:
                return approval_pause(batch, reason)
            if not self.is_held_back:
                return [Stop(Status.COMPLETED, time.time())]
        return [Stop(Status.PAUSED, time.time(), reason, "checkpoint")]


def before_batch(last_open: Node) -> ForkPlan:
    """Plan a fork at which all the calls of a batch wait, given the last node that has it open."""
    batch = last_open.batch
    assert batch is not None
    opening = next(node for node in last_open.back() if node.id == batch.id)
    pause = approval_pause(batch, f"Rewound to round {batch.round}.")
    return _plan(last_open.since(opening.parent), [], pause)


def source_of(head: Node, number: int) -> Node:
    """Return the node that added a message. Earlier ones with its number were taken back."""
    node = _end_of_turn_with(head, number)
    while len(node.parent.history) > number:
        node = node.parent
    return node


def _end_of_turn_with(head: Node, number: int) -> Node:
    """Return the last node of a message's turn. Passing whole turns is quicker than each node."""
    while len((earlier := head.before_turn).history) > number:
        head = earlier
    return head


def _shared_end(nodes: Sequence[Node]) -> Node:
    """Return the first node or, if edits and settings follow it directly, the last of those."""
    end = nodes[0]
    for node in nodes[1:]:
        if not isinstance(node.entry, (MessageEdited, *_SETTINGS)):
            break
        end = node
    return end


def _plan(nodes: Sequence[Node], edits: list[Entry], ending: list[Entry]) -> ForkPlan:
    """Plan a fork that goes back to the first of these nodes, and has the settings of the last."""
    base = _shared_end(nodes)
    later = [node.entry for node in nodes if node.id > base.id]
    settings = [entry for entry in later if isinstance(entry, _SETTINGS)]
    return ForkPlan(base, Excerpt([*edits, *settings, *ending]))


def approval_pause(batch: Batch, reason: str) -> list[Entry]:
    """Make the entries that pause a turn with all the calls of its open batch waiting."""
    verdicts = [_waiting(batch, position) for position in range(len(batch.calls))]
    return [Gated(verdicts), Stop(Status.PAUSED, time.time(), reason, "approval")]


def _waiting(batch: Batch, position: int) -> Verdict:
    """Make a "pause" verdict that keeps what validation found, and drops a reviewer's edit."""
    old = batch.verdicts.get(position, Verdict(position))
    # The schema of a verdict with edited arguments validated only those.
    schema = old.schema if old.edited_args is None else 0
    return Verdict(
        position, "pause", validated_args=old.validated_args, schema=schema, problem=old.problem
    )
