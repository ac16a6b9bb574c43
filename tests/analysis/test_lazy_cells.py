"""Past a budget, a frame builds the cells of large slots when they are read."""

import gc
import json
import operator
import pickle
import tracemalloc
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from strict import copied_whole_up_to, held, vandalise

from agentnb import Agent, Context, Result, Slot
from agentnb.analysis import cells, tables
from agentnb.models import Scripted, call


def grow(ctx: Context):
    db = ctx.draft("db")
    db["rows"].append(len(db["rows"]))
    return Result("ok", {"log": [1, 2], "db": db, "text": "word " * 9, "count": 1})


def chat_of(turns, start=0):
    slots = {
        "log": Slot([0] * start, operator.add, "conversation"),
        "db": Slot({"rows": [0] * start}, scope="conversation"),
        "text": Slot("." * 8 * start, operator.add, "conversation"),
        "count": Slot(0, operator.add, "conversation"),
    }
    model = Scripted(lambda messages: [call("grow")] * 2 if messages[-1].role == "user" else "done")
    chat = Agent(model, [grow], slots=slots).conversation()
    for _ in range(turns):
        chat.send("go")
    return chat


@pytest.fixture
def both(monkeypatch):
    """Give a frame of the same conversation with every cell built, and with lazy cells."""
    chat = chat_of(4)

    def frames(name):
        plain = getattr(chat.frames, name)
        with monkeypatch.context() as patch, copied_whole_up_to(1):
            patch.setattr(cells, "MAX_BYTES", 0)
            return plain, getattr(chat.frames, name)

    return frames


def assigned(frame):
    frame = frame.copy()
    frame.at[5, "after"] = "mine"
    frame.loc[frame.turn == 3, "before"] = None
    return frame


USES = {
    "whole": lambda frame: frame,
    "filter": lambda frame: frame.query("slot == 'log'").iloc[::-1],
    "sort": lambda frame: frame.sort_values(["slot", "position"]),
    "merge": lambda frame: frame.merge(frame[["turn", "slot", "after"]], on=["turn", "slot"]),
    "concat": lambda frame: pd.concat([frame, frame[:3]]),
    "concat with objects": lambda frame: pd.concat([frame, frame.astype(object)]).after,
    "reindex": lambda frame: frame.after.reindex([9, 99]).isna(),
    "shift": lambda frame: frame.query("slot == 'log'").pipe(lambda f: f.after.shift() == f.before),
    "compare": lambda frame: frame.before != frame.after,
    "compare with a dict": lambda frame: frame.after == {"rows": [0, 1]},
    "compare with a tuple": lambda frame: frame.query("slot == 'count'").after[:2] == (1, 2),
    "agg": lambda frame: frame.groupby("slot").after.agg(len).describe(),
    "sum": lambda frame: frame.query("slot != 'db'").groupby("slot").value.sum(),
    "max": lambda frame: pd.Series([frame.query("slot == 'count'").after.max()]),
    "counts": lambda frame: frame.query("slot == 'text'").before.value_counts(),
    "as text": lambda frame: frame.after.astype(str),
    "first": lambda frame: frame.after.shift().groupby(frame.turn).first(),
    "too few": lambda frame: frame[:5].groupby("slot").after.last(min_count=2).isna(),
    "map": lambda frame: frame[frame.slot != "count"].after.map(len),
    "map to lists": lambda frame: frame[frame.slot == "log"].after.apply(lambda cell: cell[-2:]),
    "apply": lambda frame: frame.apply(lambda row: repr(row.after), axis=1),
    "row": lambda frame: frame.iloc[20],
    "row of lazy columns": lambda frame: frame[["before", "after"]].iloc[20],
    "explode": lambda frame: frame[frame.slot == "log"].explode("after"),
    "last": lambda frame: frame.groupby("slot").after.last(),
    "dropna": lambda frame: frame.dropna(subset="after"),
    "assign": assigned,
    "pickle": lambda frame: pickle.loads(pickle.dumps(frame)),
    "tuples": lambda frame: pd.Series([repr(row.after) for row in frame.itertuples()]),
    "text": lambda frame: pd.Series([frame.to_json(), frame.to_csv(), frame.to_html(), str(frame)]),
    "json": lambda frame: pd.Series([json.dumps(frame.after.tolist())]),
}


@pytest.mark.parametrize("use", USES)
def test_a_lazy_column_reads_as_a_column_of_objects_does(both, use):
    plain, lazy = both("writes")
    assert (plain.after.dtype, lazy.after.dtype.name) == (object, "lazy")
    expected, found = (pd.DataFrame(USES[use](each)).astype(object) for each in (plain, lazy))
    assert_frame_equal(found, expected)


@pytest.mark.parametrize("make", [np.array, pd.DataFrame])
def test_lazy_arrays_and_tables_can_be_compared_and_grouped(make):
    def column(*numbers):
        lazy = [cells.LazyCell(lambda n=n: held(make([n, n]))) for n in numbers]
        return tables.column(lazy, Any)

    found = column(1, 2, 3)
    assert found.equals(found.copy())
    assert list(found == found.copy()) == [True] * 3
    assert list(found == None) == [False] * 3  # noqa: E711
    assert [np.asarray(last).max() for last in found.groupby([0, 0, 1]).last()] == [2, 3]
    total = found.groupby([0, 0, 1]).sum()[0]
    assert (type(total), np.asarray(total).max()) == (type(found[0]), 3)


def test_only_large_slots_are_lazy_in_runs(both):
    plain, lazy = both("runs")
    names = [name for name, dtype in lazy.dtypes.items() if dtype.name == "lazy"]
    assert names == ["state.log", "state.db", "state.text"]
    assert lazy["state.count"].dtype == "int64"
    assert_frame_equal(lazy.astype(object), plain.astype(object))


def test_an_edit_of_a_lazy_cell_reaches_nobody(both):
    plain, lazy = both("runs")
    vandalise(lazy["state.db"][3])
    assert lazy["state.db"][3] == plain["state.db"][3]


def peak_bytes(action):
    gc.collect()
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["writes", "runs"])
def test_a_frame_does_not_hold_every_version_even_once_all_are_read(monkeypatch, name):
    monkeypatch.setattr(cells, "MAX_BYTES", 100_000)
    chat = chat_of(60, start=5000)
    one_version = 8 * 5000

    def read_all():
        frame = getattr(chat.frames, name)
        for column in frame.filter(regex="^(value|before|after|state)"):
            assert frame[column].map(bool).any()

    chat_of(1).frames.writes  # noqa: B018 - to import what it needs
    assert peak_bytes(read_all) < 3 * 25 * one_version


def test_the_versions_of_a_table_are_lazy_too(monkeypatch):
    def set_row(row: int, ctx: Context):
        table = ctx.state["table"]
        table.iloc[row] = 1.0
        return Result("ok", {"table": table})

    monkeypatch.setattr(cells, "MAX_BYTES", 100_000)
    model = Scripted([*(call("set_row", row=row) for row in range(6)), "done"])
    slots = {"table": Slot(pd.DataFrame(np.zeros((5000, 1))))}
    writes = Agent(model, [set_row], slots=slots).run("go").frames.writes
    assert writes.after.dtype.name == "lazy"
    assert [table[0].sum() for table in writes.before] == [0, 1, 2, 3, 4, 5]
    assert list(writes.value.map(lambda table: table[0].sum())) == [1, 2, 3, 4, 5, 6]
    assert writes.after.to_string() == writes.after.astype(object).to_string()
