"""A directed graph in rows, so that most edges point down and few cross."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

Edge = tuple[Hashable, Hashable]


class Bend(NamedTuple):
    """Where a long edge crosses a row. It keeps a place there, so that it passes behind no node."""

    edge: Edge
    row: int


def layered(
    nodes: Sequence[Hashable], edges: Sequence[Edge]
) -> tuple[list[list[Hashable]], dict[Edge, list[Hashable]]]:
    """Give the rows, and each edge's path through them. Earlier nodes are tried first as roots."""
    after: dict[Hashable, list[Hashable]] = {node: [] for node in nodes}
    for source, target in edges:
        after[source].append(target)
    backward = set(_closing_cycles(after))
    above: dict[Hashable, list[Hashable]] = {node: [] for node in nodes}
    for source, target in (edge for edge in edges if edge not in backward):
        above[target].append(source)
    row_of: dict[Hashable, int] = {}
    for node in TopologicalSorter(above).static_order():
        row_of[node] = 1 + max((row_of[each] for each in above[node]), default=-1)
    for node in nodes:  # a root goes just above what it feeds
        if not above[node] and after[node]:
            row_of[node] = min(row_of[each] for each in after[node]) - 1

    rows: list[list[Hashable]] = [[] for _ in range(max(row_of.values(), default=-1) + 1)]
    for node in nodes:
        rows[row_of[node]].append(node)
    paths = {}
    for edge in edges:
        first, last = row_of[edge[0]], row_of[edge[1]]
        step = 1 if last > first else -1
        bends = [Bend(edge, row) for row in range(first + step, last, step)]
        for bend in bends:
            rows[bend.row].append(bend)
        paths[edge] = [edge[0], *bends, edge[1]]
    _untangle(rows, [link for path in paths.values() for link in pairwise(path)])
    return rows, paths


def _closing_cycles(after: Mapping[Hashable, Sequence[Hashable]]) -> Iterator[Edge]:
    seen = set()
    for root in after:
        path = {} if root in seen else {root: iter(after[root])}
        seen.add(root)
        while path:
            node = next(reversed(path))
            if (target := next(path[node], None)) is None:
                del path[node]
            elif target in path:
                yield node, target
            elif target not in seen:
                seen.add(target)
                path[target] = iter(after[target])


def _untangle(rows: list[list[Hashable]], links: Sequence[Edge]) -> None:
    """Put each node under the middle of its neighbours in the row above."""
    near: dict[Hashable, list[Hashable]] = {node: [] for row in rows for node in row}
    for one, other in links:
        near[one].append(other)
        near[other].append(one)
    for upper, row in pairwise(rows):
        place = {node: number for number, node in enumerate(upper)}
        row.sort(
            key=lambda node: fmean([place[n] for n in near[node] if n in place] or [len(place)])
        )
