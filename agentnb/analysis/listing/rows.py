"""One conversation as one row."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from agentnb.api.frame_display import without_maths
from agentnb.records.values.named_values import read_frozen
from agentnb.store.annotations import Annotation, Present, annotations_of
from agentnb.store.catalogue import Stamp
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.imports import imported_fields
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading.records import shown_status
from agentnb.store.reading.scopes import Scope, since

if TYPE_CHECKING:
    from pandas import DataFrame

# The columns that every row has, with their types. Records and annotations add their own.
FIXED_COLUMNS: Mapping[str, Any] = {
    "conversation": str,
    "label": str,
    "forked_from": str | None,
    "opening": str,
    "status": str,
    "messages": int,
    "calls": int,
    "errors": int,
    "branches": int,
    "annotations": int,
    "outdated": bool,
}


class Several(tuple[Any, ...]):
    """A cell with the different values that an annotator gave to a conversation's messages."""

    __slots__ = ()


class Said(msgspec.Struct, frozen=True, gc=False):
    """The text of one message. A store has very many, so the garbage collector ignores them."""

    number: int | None  # None: it is a sub-agent's
    text: str


class Row(NamedTuple):
    """One conversation. It refers to no node, so it does not keep the conversation in memory.

    Attributes:
        stamp: The conversation's stamp when it was read.
        cells: Its values by column. A missing value is left out.
        outdated: The columns that hold an annotation of something that has since changed.
        said: Its messages, and then those of its sub-agents.
    """

    stamp: Stamp
    cells: dict[str, Any]
    outdated: frozenset[str]
    said: Sequence[Said]

    @property
    def key(self) -> int:
        """The key of its branch."""
        return self.stamp.key

    def values(self, column: str) -> tuple[Any, ...]:
        """Return what a cell holds: no value, one, or several."""
        if column not in self.cells:
            return ()
        cell = self.cells[column]
        return cell if isinstance(cell, Several) else (cell,)


def read_row(end: Checkpoint, stamp: Stamp) -> Row:
    """Read a conversation from its start, with what it shares with others."""
    branch, head = end
    own = since(branch, ROOT, head)
    scopes = list(own.with_sub_agents())
    outcomes = list(_outcomes(scopes))
    n_failed_calls = sum(outcome in ("error", "timeout") for outcome in outcomes)
    n_failed_turns = sum(turn.failed for turn in own.turns())
    annotations = annotations_of(branch) if stamp.annotation_checksums else []
    outdated = _annotation_cells(filter(Present(head).outdates, annotations))
    cells = {
        "conversation": branch.id,
        "label": branch.label,
        "forked_from": branch.parent.label if branch.parent else None,
        "opening": _opening(head),
        "status": shown_status(head),
        "messages": len(head.history),
        "calls": len(outcomes),
        "errors": n_failed_calls + n_failed_turns,
        "branches": stamp.n_branches,
        "annotations": len(annotations),
        "outdated": bool(outdated),
        **_annotation_cells(annotations),
        **_record_cells(end),
    }
    present = {column: cell for column, cell in cells.items() if not _is_missing(cell)}
    return Row(stamp, present, frozenset(outdated), list(_said(scopes)))


def columns_of(rows: Iterable[Row]) -> list[str]:
    """Return the fixed columns, then those of some rows' records, then their annotations'."""
    names = dict.fromkeys(name for row in rows for name in row.cells)
    added = [name for name in names if name not in FIXED_COLUMNS]
    return [*FIXED_COLUMNS, *sorted(added, key=_is_annotation)]


def frame_of(rows: Sequence[Row]) -> "DataFrame":
    """Return rows as a DataFrame."""
    from pandas import DataFrame  # slow to import

    from agentnb.analysis.tables import column, with_gaps

    columns = {}
    for name in columns_of(rows):
        cells = [row.cells.get(name) for row in rows]
        kind = FIXED_COLUMNS.get(name)
        columns[name] = with_gaps(cells) if kind is None else column(cells, kind)
    return without_maths(DataFrame(columns))


def _outcomes(scopes: Iterable[Scope]) -> Iterator[str]:
    for scope in scopes:
        for batch in scope.batches():
            yield from (call.outcome for call in batch.calls() if not call.is_waiting)


def _said(scopes: Iterable[Scope]) -> Iterator[Said]:
    for scope in scopes:
        for record in scope.messages():
            yield Said(None if scope.caller else record.number, record.message.text)


def _opening(head: Node) -> str:
    """Return the first thing that the user said, or else that anyone did."""
    with_text = [message for message in head.history if message.text]
    from_user = (message for message in with_text if message.role == "user")
    return next(from_user, with_text[0]).text if with_text else ""


def _annotation_cells(annotations: Iterable[Annotation]) -> dict[str, Any]:
    """Name a conversation's values as BY:NAME, and those of its messages as BY:message:NAME."""
    cells: dict[str, Any] = {}
    for annotation in annotations:
        for name, value in read_frozen(annotation.values).items():
            if annotation.message is None:
                cells[f"{annotation.by}:{name}"] = value
                continue
            column = f"{annotation.by}:message:{name}"
            earlier = cells.get(column, ())
            if repr(value) not in map(repr, earlier):  # an array's == gives no one answer
                cells[column] = Several([*earlier, value])
    return cells


def _record_cells(end: Checkpoint) -> dict[str, Any]:
    """Name a record's fields as they are, or as record.NAME if that could be another column."""
    cells = {}
    for name, value in imported_fields(end).items():
        could_clash = name in FIXED_COLUMNS or ":" in name or name.startswith("record.")
        cells[f"record.{name}" if could_clash else name] = value
    return cells


def _is_annotation(column: str) -> bool:
    return ":" in column and not column.startswith("record.")


def _is_missing(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))
