"""Rows into DataFrames, with declared dtypes."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from types import NoneType
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pandas as pd

from agentnb.analysis import rows
from agentnb.analysis.cells import Cells, LazyCell
from agentnb.analysis.file_cells import FileCells
from agentnb.analysis.lazy_column import LazyColumn, object_array
from agentnb.api.frame_display import without_maths
from agentnb.state.codecs.tables import HAS_TEXT_DTYPE
from agentnb.store.reading.scopes import Scope

Columns = dict[str, "pd.Series[Any]"]


class _Frame(NamedTuple):
    """How one frame is made: the type of each field of its rows, and what reads those rows."""

    types: Mapping[str, Any]
    read: Callable[..., Iterable[rows.Row]]  # takes a scope and, if it shows slots, the `Cells`

    @classmethod
    def of(cls, row_type: type, read: Callable[..., Iterable[rows.Row]]) -> "_Frame":
        types = get_type_hints(row_type, include_extras=True)
        del types["node_id"]
        return cls(types, read)


_FRAMES = {
    "calls": _Frame.of(rows.CallRow, rows.calls),
    "batches": _Frame.of(rows.BatchRow, rows.batches),
    "writes": _Frame.of(rows.WriteRow, rows.writes),
    "decisions": _Frame.of(rows.DecisionRow, rows.decisions),
    "messages": _Frame.of(rows.MessageRow, rows.messages),
    "requests": _Frame.of(rows.RequestRow, rows.requests),
    "events": _Frame.of(rows.EventRow, rows.events),
    "annotations": _Frame.of(rows.AnnotationRow, rows.annotations),
    "runs": _Frame.of(rows.RunRow, rows.runs),
}

_TEXT = pd.StringDtype(na_value=np.nan) if HAS_TEXT_DTYPE else object
_DTYPES: dict[Any, Any] = {
    str: _TEXT,
    str | None: _TEXT,
    bool: "bool",
    bool | None: "boolean",
    int: "int64",
    int | None: "Int64",
    float | None: "float64",
}


class Table(NamedTuple):
    """A frame, and where each of its rows came from."""

    frame: pd.DataFrame
    rows: list[rows.Row]
    scope_numbers: list[int]  # each row's scope, by its index among those that were read


def build(name: str, scopes: Sequence[Scope], keeps: Callable[[Any], bool] | None = None) -> Table:
    """Build the frame of this name over some scopes, with only the rows that `keeps` is true of."""
    frame = _FRAMES[name]
    if name in ("writes", "runs"):
        frame = frame._replace(read=partial(frame.read, cells=Cells()))
    has_sub_agents = name not in ("runs", "annotations")
    found: list[rows.Row] = []
    sources: list[Scope] = []  # the scope of each row
    scope_numbers: list[int] = []
    for number, scope in enumerate(scopes):
        for part in scope.with_sub_agents() if has_sub_agents else [scope]:
            own = _rows_of(part, frame)
            if keeps is not None:
                own = list(filter(keeps, own))
            found += own
            sources += [part] * len(own)
            scope_numbers += [number] * len(own)

    columns = {
        "conversation": column([scope.branch.id for scope in sources], str),
        "branch": column([scope.branch.label for scope in sources], str),
    }
    files = FileCells()
    for field, kind in frame.types.items():
        values = list(map(attrgetter(field), found))
        if kind == rows.NamedValues:
            columns |= _named_columns(field, values)
        elif kind == rows.ValueOrFile:
            columns[field] = column(list(map(files.cell, values)), Any)
        elif kind == rows.OwnColumns:
            columns |= _own_columns(field, values, taken=columns)
        else:
            columns[field] = column(values, kind)
    if has_sub_agents:
        callers = [scope.caller for scope in sources]
        columns["agent"] = column([caller and caller.path for caller in callers], str | None)
        columns["under"] = column([caller and caller.call for caller in callers], str | None)
    return Table(without_maths(pd.DataFrame(columns, copy=False)), found, scope_numbers)


def column(values: Sequence[Any], kind: Any) -> "pd.Series[Any]":
    """Make a column whose dtype follows `kind`, the Python type of its values."""
    if kind is Any:
        cells = object_array(values)
        is_lazy = LazyCell in map(type, values)
        return pd.Series(LazyColumn(cells)) if is_lazy else pd.Series(cells, dtype=object)
    if kind == rows.Timestamp:
        microseconds = (np.array(values, float) * 1e6).round().astype("datetime64[us]")
        return pd.Series(microseconds).dt.tz_localize("UTC")
    if kind == rows.SeldomMissing:
        kind = int | None if None in values else int
    return pd.Series(values, dtype=_DTYPES[kind])


def _rows_of(scope: Scope, frame: _Frame) -> list[rows.Row]:
    """Read one scope's rows. A sub-agent's are reported under the top agent's turn."""
    found = list(frame.read(scope))
    if scope.caller is not None:
        for row in found:
            row.turn = scope.caller.top_turn
    return found


def _named_columns(field: str, values: Sequence[Mapping[str, Any]]) -> Columns:
    """Make a column for each name. Its dtype follows its values, so numbers can be averaged."""
    names = dict.fromkeys(name for row in values for name in row)
    # Most decisions have no data, and a gap would turn True and False into objects.
    make = with_gaps if field == "data" else _inferred
    return {f"{field}.{name}": make([row.get(name) for row in values]) for name in names}


def _own_columns(
    field: str, records: Sequence[Mapping[str, Any]], taken: Collection[str]
) -> Columns:
    """Make a column for each name, such as `record.NAME` if that name could be another's."""
    columns = {}
    for name in dict.fromkeys(name for record in records for name in record):
        could_clash = name in taken or name.startswith(("state.", f"{field}."))
        title = f"{field}.{name}" if could_clash else name
        columns[title] = with_gaps([record.get(name) for record in records])
    return columns


def with_gaps(values: list[Any]) -> "pd.Series[Any]":
    """Make a column in which ints and bools keep their type, even beside a missing value."""
    kinds = set(map(type, values))
    if kinds == {int, NoneType}:
        fits = all(abs(value or 0) < 2**63 for value in values)
        return pd.Series(values, dtype="Int64" if fits else object)
    if kinds == {bool, NoneType}:
        return pd.Series(values, dtype="boolean")
    return _inferred(values)


def _inferred(values: list[Any]) -> "pd.Series[Any]":
    """Make a column whose dtype pandas chooses, unless some value is a container."""
    are_scalars = all(map(pd.api.types.is_scalar, values))
    return pd.Series(values) if are_scalars else column(values, Any)
