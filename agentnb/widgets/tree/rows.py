"""The points of the branch tree, as the view is sent them."""

from typing import NamedTuple

from agentnb.analysis import summaries
from agentnb.analysis.tree import Point
from agentnb.store.reading import words


class TreeRow(NamedTuple):
    """One point. payloads.ts describes the fields."""

    id: str
    parent: int | None
    status: str
    edge: str
    caption: str
    label: str
    shared_by: str
    is_edit: bool
    is_fork: bool


def tree_row(point: Point) -> TreeRow:
    checkpoint = point.checkpoint
    id = "" if point.status == "start" else checkpoint.id
    caption = point.caption or summaries.why_cancelled(checkpoint.node)
    label = words.line(point.label)
    shared_by = words.line(point.shared_by)
    is_fork = checkpoint.branch.parent is not None
    return TreeRow(
        id,
        point.parent,
        point.status,
        point.edge,
        caption,
        label,
        shared_by,
        point.is_edit,
        is_fork,
    )
