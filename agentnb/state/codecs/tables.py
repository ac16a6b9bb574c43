"""pandas' values, each taken apart into simpler ones until only numpy arrays are left.

Each `_dump_` function lists the parts of a value, and its `_load_` function takes them as its
arguments. Constructors are always given the dtype, or pandas would infer a new one for object
columns.
"""

from collections.abc import Callable, Sized
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from agentnb.records.errors import UnstorableError
from agentnb.records.values.kinds import Kind, kind_of, storable_zone

# pandas 2.2, which Colab has, lacks the dtype "str", and keeps text as objects.
HAS_TEXT_DTYPE = not pd.__version__.startswith("2.2.")


def _array_of(column: Any) -> Any:
    """The array behind a Series or an Index."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    if kind_of(type(column.array)) is None:
        raise UnstorableError(
            f"A column of dtype {column.dtype} cannot be stored. Convert it with astype() to a "
            "numpy, nullable, string or categorical dtype."
        )
    return column.array


def _dump_frame(frame: pd.DataFrame) -> list[Any]:
    arrays = [_array_of(column) for _, column in frame.items()]
    return [arrays, frame.index, frame.columns, _dump_metadata(frame)]


def _load_frame(arrays: list[Any], index: Any, columns: Any, metadata: list[Any]) -> Any:
    # Built by position and labelled afterwards, because labels can repeat on both axes.
    series = [pd.Series(array, dtype=array.dtype, copy=False) for array in arrays]
    frame = pd.DataFrame(dict(enumerate(series)), index=pd.RangeIndex(len(index)))
    frame.index = index
    frame.columns = columns
    return _with_metadata(frame, metadata)


def _dump_series(series: Any) -> list[Any]:
    return [_array_of(series), series.index, series.name, _dump_metadata(series)]


def _load_series(array: Any, index: Any, name: Any, metadata: list[Any]) -> Any:
    series = pd.Series(array, index=index, dtype=array.dtype, name=name, copy=False)
    return _with_metadata(series, metadata)


def _dump_metadata(table: Any) -> list[Any]:
    return [table.attrs, table.flags.allows_duplicate_labels]


def _with_metadata(table: Any, metadata: list[Any]) -> Any:
    attrs, allows_duplicate_labels = metadata
    table.attrs = attrs
    table.flags.allows_duplicate_labels = allows_duplicate_labels
    return table


def _dump_index(index: Any) -> list[Any]:
    has_frequency = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq
    array = _array_of(index)
    frequency = _dump_frequency(index) if has_frequency else None
    return [array, index.name, frequency]


def _load_index(array: Any, name: Any, frequency: str | None) -> Any:
    index: Any = pd.Index(array, dtype=array.dtype, name=name, copy=False, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _dump_frequency(index: Any) -> Any:
    """The name of an index's frequency, if pandas makes the same frequency of that name."""
    cls = type(index)
    with suppress(ValueError):
        without_frequency = cls(index, freq=None)
        if cls(without_frequency, freq=index.freqstr).freq == index.freq:
            return index.freqstr
    raise UnstorableError(
        f"An index with the frequency {index.freq} cannot be stored. Set index.freq = None first."
    )


def _dump_range_index(index: pd.RangeIndex) -> list[Any]:
    return [index.start, index.stop, index.step, index.name]


def _load_range_index(start: int, stop: int, step: int, name: Any) -> Any:
    return pd.RangeIndex(start, stop, step, name=name)


def _dump_multi_index(index: Any) -> list[Any]:
    return [list(index.levels), list(index.codes), list(index.names)]


def _load_multi_index(levels: list[Any], codes: list[Any], names: list[Any]) -> Any:
    return pd.MultiIndex(levels, codes, names=names)


def _dump_zone(times: Any) -> Any:
    # pandas 2 turns a zone's name into a pytz zone, and will do so again on reading.
    return getattr(times.tz, "zone", None) or storable_zone(times.tz)


def _in_zone(utc: Any, zone: Any) -> Any:
    return utc if zone is None else utc.tz_localize("UTC").tz_convert(zone)


def _dump_datetimes(array: Any) -> list[Any]:
    return [array.to_numpy(f"datetime64[{array.unit}]"), _dump_zone(array)]


def _load_datetimes(utc: Any, zone: Any) -> Any:
    return _in_zone(pd.array(utc), zone)


def _dump_timestamp(timestamp: pd.Timestamp) -> list[Any]:
    return [timestamp.to_datetime64(), _dump_zone(timestamp)]


def _load_timestamp(utc: Any, zone: Any) -> Any:
    return _in_zone(pd.Timestamp(utc), zone)


def _dump_periods(array: Any) -> list[Any]:
    return [array.asi8, array.dtype.name]


def _load_periods(ordinals: Any, dtype_name: str) -> Any:
    return pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(dtype_name))


def _dump_period(period: pd.Period) -> list[Any]:
    return [period.ordinal, period.freqstr]


def _load_period(ordinal: int, frequency: str) -> Any:
    return pd.Period(ordinal=ordinal, freq=frequency)


def _dump_categorical(array: Any) -> list[Any]:
    return [array.codes, array.categories, array.ordered]


def _dump_nullable(array: Any) -> list[Any]:
    return [array.to_numpy(array.dtype.numpy_dtype, na_value=0), array.isna()]


def _dump_strings(array: Any) -> list[Any]:
    texts = array.to_numpy(object, na_value=None).tolist()
    return [texts, array.dtype.storage, array.dtype.na_value]


def _load_strings(texts: list[Any], storage: Any, missing: Any) -> Any:
    # A file written where pyarrow is installed has to open where it is not.
    if not find_spec("pyarrow"):
        storage = "python"
    if missing is pd.NA:
        return pd.array(texts, pd.StringDtype(storage))
    if not HAS_TEXT_DTYPE:
        return np.array([missing if text is None else text for text in texts], object)
    return pd.array(texts, pd.StringDtype(storage, missing))


def _dump_interval(interval: Any) -> list[Any]:
    return [interval.left, interval.right, interval.closed]


def _kind(name: str, cls: type, dump: Callable[[Any], list[Any]], load: Callable[..., Any]) -> Kind:
    """The kind of a type whose `load` takes, as its arguments, the parts that `dump` lists."""
    mutable = issubclass(cls, Sized)  # all but the scalars
    return Kind(f"pandas.{name}", cls, dump, lambda parts: load(*parts), mutable)


_INDEXES = [
    pd.Index,
    pd.CategoricalIndex,
    pd.DatetimeIndex,
    pd.IntervalIndex,
    pd.PeriodIndex,
    pd.TimedeltaIndex,
]
_NULLABLE = [pd.arrays.BooleanArray, pd.arrays.FloatingArray, pd.arrays.IntegerArray]
_STRINGS: list[Any] = [pd.arrays.StringArray, pd.arrays.ArrowStringArray]
# pandas 2's "str" dtype has subclasses of these.
_STRINGS += [subclass for cls in _STRINGS for subclass in cls.__subclasses__()]

KINDS = [
    _kind("frame", pd.DataFrame, _dump_frame, _load_frame),
    _kind("series", pd.Series, _dump_series, _load_series),
]

# Indexes.
KINDS += [_kind("index", cls, _dump_index, _load_index) for cls in _INDEXES]
KINDS += [
    _kind("range-index", pd.RangeIndex, _dump_range_index, _load_range_index),
    _kind("multi-index", pd.MultiIndex, _dump_multi_index, _load_multi_index),
]

# The arrays behind columns that have no numpy dtype.
KINDS += [_kind(cls.__name__, cls, _dump_nullable, cls) for cls in _NULLABLE]
KINDS += [_kind("strings", cls, _dump_strings, _load_strings) for cls in _STRINGS]
KINDS += [
    _kind("categorical", pd.Categorical, _dump_categorical, pd.Categorical.from_codes),
    _kind("datetimes", pd.arrays.DatetimeArray, _dump_datetimes, _load_datetimes),
    _kind("timedeltas", pd.arrays.TimedeltaArray, lambda array: [array.to_numpy()], pd.array),
    _kind("periods", pd.arrays.PeriodArray, _dump_periods, _load_periods),
    _kind(
        "intervals", pd.arrays.IntervalArray, _dump_interval, pd.arrays.IntervalArray.from_arrays
    ),
]

# Scalars.
KINDS += [
    _kind("timestamp", pd.Timestamp, _dump_timestamp, _load_timestamp),
    _kind("timedelta", pd.Timedelta, lambda span: [span.to_timedelta64()], pd.Timedelta),
    _kind("period", pd.Period, _dump_period, _load_period),
    _kind("interval", pd.Interval, _dump_interval, pd.Interval),
    _kind("nat", type(pd.NaT), lambda _: [], lambda: pd.NaT),
    _kind("na", type(pd.NA), lambda _: [], lambda: pd.NA),
]
