"""Which part of the tree a set of frames covers."""

from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from agentnb.core.log import travel
from agentnb.core.log.entries import Stop
from agentnb.core.log.nodes import ROOT, Node
from agentnb.core.log.timeline import Branch


class Scope(NamedTuple):
    """A stretch of entries, all reported under one conversation."""

    branch: Branch
    nodes: list[Node]  # oldest first
    ends: list[Node]  # where its turns stopped
    waiting: Node | None = None  # a pause whose calls get rows, though they have not happened


def since(branch: Branch, start: Node, end: Node) -> Scope:
    """What came after `start`, up to and including `end`."""
    nodes = list(takewhile(lambda node: node.id != start.id, end.back()))[::-1]
    ends = {node.turn: node for node in nodes if type(node.entry) is Stop}
    if end.owner is not None:
        ends.pop(end.turn, None)  # it is running again
    return Scope(branch, nodes, list(ends.values()))


def one_run(branch: Branch, end: Node) -> Scope:
    return since(branch, travel.turn_start(end), end)._replace(waiting=end if end.paused else None)


def whole_store(heads: Iterable[tuple[Branch, Node]]) -> list[Scope]:
    """Give each entry to the oldest conversation whose history has it."""
    scopes, seen, ended = [], set[int](), set[int]()
    for branch, head in heads:
        shared = next((node for node in head.back() if node.id in seen), None)
        scope = since(branch, shared or ROOT, head)
        # A fork may still wait at a pause that its parent has left.
        inherited = shared and shared.paused and shared.id not in ended and not scope.nodes
        scopes.append(scope._replace(ends=[head]) if inherited else scope)
        seen.update(node.id for node in scope.nodes)
        ended.update(node.id for node in scopes[-1].ends)
    return scopes
