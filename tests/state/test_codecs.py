import subprocess
import sys
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from strict import held, read_back, stored

from agentnb.records.errors import UnstorableError
from agentnb.records.values.copies import hand_out
from agentnb.records.values.packing import pack, same, to_bytes, unpack
from agentnb.state.codecs.tables import HAS_TEXT_DTYPE
from agentnb.state.diffing import diff

TEXT = pd.StringDtype("python", np.nan) if HAS_TEXT_DTYPE else object

PADDED = np.dtype([("a", "i1"), ("b", "f8", (2,)), ("c", [("d", "U2")]), ("e", "O")], align=True)
ARRAYS = [
    *[np.arange(3).astype(code) for code in ["?", "u1", ">i4", "f2", "c16", "U3", "S3", "m8[5s]"]],
    np.array(["2025-01-01", "NaT"], "M8[D]"),
    np.array([np.nan, -0.0]),
    np.array(5),
    np.array(None),
    np.empty((0, 3)),
    np.empty((2, 0), object),
    np.arange(24).reshape(2, 3, 4).T[::2],
    np.array([(1, [2, 3], ("x",), [4])], PADDED),
    np.fromiter([[1, 2], [3, 4], {"a": (1,)}, np.int8(1)], object).reshape(2, 2),
]
if hasattr(np.dtypes, "StringDType"):
    ARRAYS.append(np.array([["a\0", "long " * 20]], "T"))

SCALARS = [
    *[np.dtype(code).type(1) for code in "?bBilLefdFD"],
    np.datetime64("2025-01-01T01", "h"),
    np.timedelta64(3, "ms"),
    np.str_(""),
    np.str_("a\0"),
    np.bytes_(b"a\0"),
    np.array([(1, 2.0)], "i4,f8")[0],
    pd.Timestamp("2025-01-01 00:00:00.000000001"),
    pd.Timestamp("1500-01-01").as_unit("s"),
    pd.Timestamp("2025-10-26 01:30", tz="UTC").tz_convert("Europe/Paris"),
    pd.Timestamp("2025-01-01", tz=ZoneInfo("Asia/Tokyo")),
    pd.Timestamp("2025-01-01T00:00+05:30"),
    pd.Timedelta(1),
    pd.Timedelta(days=1).as_unit("s"),
    *[pd.Period("2025-02-03", freq) for freq in ["M", "2D", "Q-MAR", "Y", "W", "h"]],
    pd.Interval(0, 1.5, "both"),
    pd.NaT,
    pd.NA,
]

DAYS = pd.date_range("2025-03-29", periods=3, tz="Europe/Paris", name="day")
COLUMNS = [
    pd.Series([1, 2, 3], dtype="u2"),
    pd.Series([1.5, np.nan, -0.0]),
    pd.Series(["a", "b", "c"], dtype=object),
    pd.Series([datetime(2025, 1, 1)] * 3, dtype=object),
    pd.Series([(1, 2), (3, 4), (5, 6)]),
    pd.Series(["a", None, "\u00e9"]),
    pd.Series(["a", None, ""], dtype="string"),
    pd.Series(
        ["a", None, ""], dtype=pd.StringDtype("python", np.nan) if HAS_TEXT_DTYPE else object
    ),
    *[pd.Series([1, None, 0], dtype=name) for name in ["Int8", "UInt64", "Float32", "boolean"]],
    pd.Series([2**63 - 1, None, 0], dtype="Int64"),
    pd.Series(pd.Categorical(["b", None, "b"], ["z", "b"], ordered=True)),
    pd.Series(pd.cut([1, 5, 9], 2)),
    pd.Series(["2025-01-01", None, "1500-01-01"], dtype="datetime64[s]"),
    pd.Series([DAYS[0], None, DAYS[2]]),
    pd.Series(DAYS.tz_convert(timezone(timedelta(hours=2))).as_unit("ms")),
    pd.Series([1, None, 3], dtype="timedelta64[ns]"),
    pd.Series(["2025-01", None, "2025-03"], dtype="period[M]"),
    pd.Series(pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, 2)], closed="left")),
]
INDEXES = [
    *[pd.Index(column, dtype=column.dtype, name=("n", 1)) for column in COLUMNS],
    pd.RangeIndex(9, 0, -3, name="down"),
    DAYS,
    pd.date_range("2025-01-31", periods=3, freq="ME", unit="s"),
    pd.bdate_range("2025-01-03", periods=3)[::-1],
    pd.timedelta_range("1h", periods=3, freq="90min"),
    pd.period_range("2025", periods=3, freq="Q"),
    pd.interval_range(DAYS[0], periods=3),
    pd.MultiIndex.from_arrays([["a", "a", None], DAYS], names=["x", None]),
    pd.MultiIndex.from_product([[1, 2], ["a", "b"]])[:3],
]


def test_importing_the_kit_loads_neither_library_and_reading_a_value_does():
    script = f"""
import sys, agentnb
assert not {{"numpy", "pandas"}} & set(sys.modules)
from agentnb.records.values.packing import unpack
print(unpack({pack(pd.Series([1, 2]))!r}).sum())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "3"


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: f"{array.dtype.kind}{array.shape}")
def test_an_array_reads_back_writable(array):
    back = read_back(array)
    assert (type(back), back.dtype, back.shape) == (np.ndarray, array.dtype, array.shape)
    assert repr(back.tolist()) == repr(array.tolist())
    assert back.flags.writeable
    assert same(pack(back), pack(array))


@pytest.mark.parametrize("scalar", SCALARS, ids=repr)
def test_a_scalar_reads_back(scalar):
    back = read_back(scalar)
    assert back is scalar or back == scalar
    assert repr(back) == repr(scalar)
    assert getattr(back, "unit", None) == getattr(scalar, "unit", None)
    assert type(back) is type(scalar)


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype))
def test_a_column_reads_back_alone_and_in_a_frame(column):
    for series in [column.rename((1, "a")), column[:0], column[::-2]]:
        pd.testing.assert_series_equal(read_back(series), series, check_exact=True)
        frame = series.to_frame()
        pd.testing.assert_frame_equal(read_back(frame), frame, check_exact=True)
        assert diff(held(frame), read_back(frame)) is None
    if column.dtype.kind in "Mm" or not isinstance(column.dtype, np.dtype):
        pd.testing.assert_extension_array_equal(read_back(column.array), column.array)


@pytest.mark.parametrize(
    "index", INDEXES, ids=lambda index: f"{type(index).__name__}-{index.dtype}"
)
def test_an_index_reads_back_on_either_axis(index):
    frame = read_back(pd.DataFrame(np.eye(3), index, index))
    for back in [read_back(index), frame.index, frame.columns]:
        pd.testing.assert_index_equal(back, index, exact=True)
        assert getattr(back, "freq", None) == getattr(index, "freq", None)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        pd.DataFrame(index=["a", "b"]),
        pd.DataFrame([[1, "x", 2.5, True]] * 2, [0, 0], ["a", "a", 3, None]),
        pd.DataFrame({"cells": [[1, [2]], {"a": {1}}, None, np.nan, pd.NA]}),
    ],
)
def test_a_frame_keeps_its_labels_cells_attrs_and_flags(frame):
    frame = frame.set_flags(allows_duplicate_labels=not frame.empty)
    frame.attrs = {"source": ("survey", 2)}
    back = read_back(frame)
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    assert back.attrs == frame.attrs


def test_numeric_columns_are_raw_bytes():
    frame = pd.DataFrame({"a": np.arange(100_000), "b": np.ones(100_000)})
    assert frame["a"].to_numpy().tobytes() in to_bytes(pack(frame))
    assert len(to_bytes(pack(frame))) < 2 * 8 * 100_000 + 500


def test_each_reader_gets_a_frame_of_their_own():
    frame = pd.DataFrame({"n": [1], "cell": [[1]]})
    kept = held({"table": frame})
    for mine in [frame, hand_out(kept)["table"]]:
        mine.loc[0, "n"] = 9
        mine.loc[0, "cell"].append(2)
        mine.index.name = "edited"
    expected = pd.DataFrame({"n": [1], "cell": [[1]]})
    pd.testing.assert_frame_equal(hand_out(kept)["table"], expected)


def test_strings_written_with_pyarrow_read_anywhere():
    packed = stored(pd.array(["a", None], "string[python]"))
    packed[1][1][1] = "pyarrow"
    assert unpack(packed).tolist() == ["a", pd.NA]


HOLIDAYS = pd.offsets.CustomBusinessDay(holidays=["2025-12-25"])


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        (np.ma.array([1], mask=[True]), "plain data"),
        (np.array([len]), "plain data"),
        (np.ones(1, np.longdouble), "astype"),
        (np.ones(1, np.dtype(float, metadata={"unit": "m"})), "astype"),
        (np.ones(1, "i4,f8")[["f1", "f0"]], "astype"),
        (pd.Series([0, 1], dtype="Sparse[int]"), "astype"),
        (pd.date_range("2025-01-06", periods=2, freq=HOLIDAYS), "freq = None"),
        (pd.date_range("2025-01-06", periods=2, freq=pd.DateOffset(months=1)), "freq = None"),
    ],
    ids=lambda part: type(part).__name__,
)
def test_what_would_change_is_refused_with_advice(value, advice):
    with pytest.raises(UnstorableError, match=advice):
        pack(value)


def test_bytes_in_a_file_are_never_read_as_object_pointers():
    with pytest.raises(ValueError, match="OBJECT"):
        unpack(["numpy.array", pack(["|O", (1,), bytes(8)])])
