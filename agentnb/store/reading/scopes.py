"""Scope: a stretch of the log, read by kind of record. A set of frames covers some scopes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentnb.records.messages import Message
from agentnb.records.values.frozen import EMPTY
from agentnb.store.annotations import Annotation, annotations_of
from agentnb.store.branch import Branch
from agentnb.store.calls import Attributions, Verdict
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.entries import EventPosted, Gated, Resumed, SubagentEntry, UserAsked
from agentnb.store.nodes import ROOT, Node, undone
from agentnb.store.reading.batches import BatchRecord, batch_closed_at, batch_name, batch_open_at
from agentnb.store.reading.records import (
    DecisionRecord,
    EventRecord,
    Record,
    RequestRecord,
    TurnRecord,
    decisions_at,
    edit_at,
    event_from_outside,
    request_at,
    request_of_role,
)


class MessageRecord(Record, frozen=True):
    """A message, with where it stands in the history."""

    turn: int
    number: int
    message: Message
    node_id: int
    original: Message | None = None  # what it first was, if it has been edited


class Caller(Record, frozen=True):
    """The call that started a sub-agent."""

    path: str  # the sub-agent's name after those of its callers, such as "research/check"
    call: str  # the call's batch and position, such as "b3-14:0"
    top_turn: int  # the turn of the top agent


class Scope(NamedTuple):
    """A stretch of one agent's history, all of which is reported under one conversation.

    Each method yields its records oldest first. None includes what sub-agents did: for that, read
    each scope of `with_sub_agents()`.

    Attributes:
        nodes: The stretch, oldest first.
        ends: The node at which each of its turns last stopped.
        undone: The ids of the barriers and replies that `Retry()` or `Resample()` took back.
        shows_waiting: Whether calls that wait at its end count, though they have not run.
        caller: The call that started this agent, if it is a sub-agent.
        is_one_of_many: Other scopes hold what its branch shares with theirs. It still has the
            requests that its own reviewer made there.
    """

    branch: Branch
    nodes: list[Node]
    ends: list[Node]
    undone: set[int]
    shows_waiting: bool = False
    caller: Caller | None = None
    is_one_of_many: bool = False

    def turns(self) -> Iterator[TurnRecord]:
        """Yield each turn that has stopped. It is the whole turn, even if it began earlier."""
        return map(TurnRecord, self.ends)

    def requests(self) -> Iterator[RequestRecord]:
        """Yield each request to a model: the agent's, a reviewer's or a simulated user's.

        A request counts even if its reply was taken back.
        """
        own = self.branch.attributions
        if self.is_one_of_many:
            own = EMPTY
            if self.caller is None:
                for attribution in self.branch.own_attributions.values():
                    yield from map(request_of_role, attribution.requests)
        for node in self.nodes:
            yield from _requests_at(node, own)

    def decisions(self) -> Iterator[DecisionRecord]:
        """Yield each decision of a gate or a reviewer."""
        attributions = self.branch.attributions
        for node in self.nodes:
            yield from decisions_at(node, attributions)

    def decisions_on_no_call(self) -> Iterator[tuple[Node, Verdict]]:
        """Yield each `Proceed` or `Retry` that had a `by` or `data`, though no call waited."""
        for node in self.nodes:
            if type(node.entry) is Resumed and node.entry.verdict is not None:
                yield node, node.entry.verdict

    def batches(self) -> Iterator[BatchRecord]:
        """Yield each closed batch, and last one that is paused, if it has anything to show."""
        for node in self.nodes:
            if closed := self._batch_closed_at(node):
                yield closed
        last = self.nodes[-1] if self.nodes else ROOT
        paused = batch_open_at(last) if last.is_paused else None
        if paused is not None and (self.shows_waiting or paused.batch.suspension):
            yield paused

    def messages(self) -> Iterator[MessageRecord]:
        """Yield each message that joined the history, and stayed in it, as last edited."""
        found: dict[int, MessageRecord] = {}  # by number
        length = len(self.nodes[0].parent.history) if self.nodes else 0
        for node in self.nodes:
            history = node.history
            added = range(length, len(history))
            length = added.stop
            if node.id not in self.undone:
                for number in added:
                    found[number] = MessageRecord(node.turn, number, history[number], node.id)
            edit = edit_at(node)
            if edit is not None and node.edited.id not in self.undone:
                found[edit.number] = MessageRecord(
                    node.turn, edit.number, edit.message, node.id, edit.original
                )
        for number in sorted(found):
            yield found[number]

    def events(self) -> Iterator[EventRecord]:
        """Yield each event of a process, in the order in which they were sent or emitted."""
        for node in self.nodes:
            if type(node.entry) is EventPosted:
                yield event_from_outside(node, node.entry.event)
            elif closed := self._batch_closed_at(node):
                yield from closed.events()

    def annotations(self) -> Iterator[Annotation]:
        """Yield its conversation's annotations or, if it is one run, those of that turn."""
        for annotation in annotations_of(self.branch):
            if not self.shows_waiting or annotation.turn == self.nodes[-1].turn:
                yield annotation

    def with_sub_agents(self) -> "Iterator[Scope]":
        """Yield this scope, and then one for each sub-agent, at any depth, that did anything."""
        yield self
        by_call: dict[tuple[int, int], list[Node]] = {}  # by batch id and position
        for node in self.nodes:
            if type(node.entry) is SubagentEntry and node.batch:
                by_call.setdefault((node.batch.id, node.entry.position), []).append(node)
        for (_, position), carriers in by_call.items():
            yield from self._sub_agent(position, carriers).with_sub_agents()

    def _sub_agent(self, position: int, carriers: list[Node]) -> "Scope":
        """Make the scope of one sub-agent, from this agent's nodes that carry its entries."""
        batches = [node.batch for node in carriers if node.batch]
        nodes = [batch.sub_agents[position] for batch in batches]
        batch = batches[0]
        name = batch.calls[position].name
        call = f"{batch_name(batch)}:{position}"
        if self.caller is None:
            caller = Caller(name, call, carriers[0].turn)
        else:
            caller = Caller(f"{self.caller.path}/{name}", call, self.caller.top_turn)
        open_batch = self.nodes[-1].batch
        shows_waiting = self.shows_waiting and open_batch is not None and open_batch.id == batch.id
        return Scope(
            self.branch, nodes, [], undone(nodes), shows_waiting, caller, self.is_one_of_many
        )

    def _batch_closed_at(self, node: Node) -> BatchRecord | None:
        if node.parent.batch is None or node.id in self.undone:
            return None
        return batch_closed_at(node)


def _requests_at(node: Node, own: Attributions) -> Iterator[RequestRecord]:
    """Yield the requests at a node, with one arm's own in place of those of shared verdicts."""
    entry = node.entry
    if type(entry) is Gated:
        for verdict in entry.verdicts:
            if verdict.key in own:
                yield from map(request_of_role, own[verdict.key].requests)
            elif verdict.by:
                yield from (request_of_role(request, node.id) for request in verdict.requests)
    elif type(entry) is UserAsked:
        yield from (request_of_role(request, node.id) for request in entry.requests)
    else:
        request = request_at(node)
        if request is not None and not request.scheduled:
            yield request


def since(branch: Branch, start: Node, end: Node) -> Scope:
    """Make the scope of what came after `start`, up to and including `end`."""
    nodes = end.since(start)
    ends = {node.turn: node for node in nodes if node.is_stop}
    if end.is_running:
        ends.pop(end.turn, None)  # it paused, and has been resumed
    return Scope(branch, nodes, list(ends.values()), undone(nodes))


def one_run(branch: Branch, end: Node) -> Scope:
    """Make the scope of the turn that stopped at `end`, with any calls that wait there."""
    return since(branch, end.before_turn, end)._replace(shows_waiting=True)


def scopes_without_overlap(heads: Iterable[Checkpoint], after: Node = ROOT) -> list[Scope]:
    """Make a scope for each head. What several share since `after` goes to the first of them."""
    scopes = []
    seen = {after.id}
    seen_ends: set[int] = set()
    for branch, head in heads:
        shared = next((node for node in head.back() if node.id in seen), ROOT)
        scope = since(branch, shared, head)
        if not scope.nodes and shared.is_paused and shared.id not in seen_ends:
            scope = scope._replace(ends=[head])  # a fork waits at a pause that its parent has left
        scopes.append(scope._replace(is_one_of_many=True))
        seen.update(node.id for node in scope.nodes)
        seen_ends.update(node.id for node in scope.ends)
    return scopes
