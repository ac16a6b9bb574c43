"""Frames in which arms that share a branch each have its rows."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from agentnb.analysis.tables import Table, build, column
from agentnb.store.reading.scopes import Scope
from agentnb.store.samples import Sample


def of_comparison(name: str, scopes: Sequence[Scope]) -> pd.DataFrame:
    """Build a frame with a scope for each arm. It has `shared_by` only if arms shared a branch."""
    table = build(name, scopes)
    first_ids = [scope.nodes[0].id for scope in scopes if scope.nodes]
    if len(set(first_ids)) == len(first_ids):
        return table.frame
    return table.frame.assign(shared_by=_shared_by(table, scopes))


def of_study(name: str, scopes: Sequence[Scope], samples: Sequence[Sample]) -> pd.DataFrame:
    """Build a frame with a scope for each sample, and say whose each row is."""
    table = build(name, scopes)
    owners = [samples[number] for number in table.scope_numbers]
    added = {
        "task": column([sample.task for sample in owners], str),
        "repeat": column([sample.repeat for sample in owners], int),
        "arm": column([sample.arm for sample in owners], str),
        "shared_by": _shared_by(table, scopes),
    }
    # An annotation or an imported record may have a value of the same name.
    prefix = "value" if name == "annotations" else "record"
    return table.frame.rename(columns={own: f"{prefix}.{own}" for own in added}).assign(**added)


def _shared_by(table: Table, scopes: Sequence[Scope]) -> "pd.Series[int]":
    counts = Counter(node.id for scope in scopes for node in scope.nodes)
    return column([counts.get(row.node_id, 1) for row in table.rows], int)
