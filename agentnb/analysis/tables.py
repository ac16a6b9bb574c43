"""Rows into DataFrames, with declared dtypes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agentnb.analysis import rows
from agentnb.analysis.scopes import Scope, with_sub_agents

FRAMES: dict[str, tuple[type, Callable[[Scope], Iterable[Any]]]] = {
    "calls": (rows.CallRow, rows.calls),
    "batches": (rows.BatchRow, rows.batches),
    "writes": (rows.WriteRow, rows.writes),
    "decisions": (rows.DecisionRow, rows.decisions),
    "messages": (rows.MessageRow, rows.messages),
    "requests": (rows.RequestRow, rows.requests),
    "runs": (rows.RunRow, rows.runs),
}

_TEXT = pd.StringDtype(na_value=np.nan)
_DTYPES: dict[Any, Any] = {
    str: _TEXT,
    str | None: _TEXT,
    bool: "bool",
    int: "int64",
    int | None: "Int64",
    float | None: "float64",
}


def build(name: str, scopes: Sequence[Scope]) -> pd.DataFrame:
    row_type, read = FRAMES[name]
    types = {"conversation": str, "branch": str, **row_type.__annotations__}
    if name == "runs":
        found = [(s.branch.id, s.branch.label, *row) for s in scopes for row in read(s)]
    else:
        types |= {"agent": str | None, "under": str | None}
        found = [
            (
                s.branch.id,
                s.branch.label,
                row.turn if s.turn is None else s.turn,
                *row[1:],
                s.agent,
                s.under,
            )
            for scope in scopes
            for s in with_sub_agents(scope)
            for row in read(s)
        ]
    cells = zip(*found, strict=True) if found else [()] * len(types)
    columns: dict[str, Any] = {}
    for (column, kind), values in zip(types.items(), cells, strict=True):
        columns |= _slots(values) if column == "state" else {column: _column(values, kind)}
    return pd.DataFrame(columns, copy=False)


def _column(values: Sequence[Any], kind: Any) -> "pd.Series[Any]":
    if kind is Any:  # fromiter keeps a list or a DataFrame whole, as one cell
        return pd.Series(np.fromiter(values, object, len(values)), dtype=object)
    if kind == rows.Moment | None:
        microseconds = (np.array(values, float) * 1e6).round().astype("datetime64[us]")
        return pd.Series(microseconds).dt.tz_localize("UTC")
    return pd.Series(values, dtype=_DTYPES[kind])


def _slots(states: Sequence[Mapping[str, Any]]) -> dict[str, "pd.Series[Any]"]:
    """A slot's dtype follows its values, so that a number can be averaged."""
    names = dict.fromkeys(name for state in states for name in state)
    return {f"state.{name}": _inferred([state.get(name) for state in states]) for name in names}


def _inferred(values: list[Any]) -> "pd.Series[Any]":
    scalars = all(map(pd.api.types.is_scalar, values))
    return pd.Series(values) if scalars else _column(values, Any)
