"""A column some of whose cells are built when they are read.

Whatever leaves it is an ordinary value, so code that reads a cell cannot tell. What pandas does
with the column as a whole, it does either cell by cell or on a plain column of objects.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.indexers import check_array_indexer
from pandas.api.types import is_integer, is_list_like, is_scalar, pandas_dtype

from agentnb.analysis.cells import LazyCell


def object_array(values: Iterable[Any]) -> NDArray[Any]:
    """Make an array in which a list or a DataFrame stays whole, as one item."""
    return np.fromiter(values, object)


class LazyDtype(ExtensionDtype):
    """The dtype of a `LazyColumn`."""

    name = "lazy"
    type = object
    na_value = None

    @classmethod
    def construct_array_type(cls) -> Any:
        return LazyColumn


class LazyColumn(ExtensionArray):
    """Objects, any of which may be a `LazyCell`."""

    def __init__(self, cells: NDArray[Any]) -> None:
        self._cells = cells

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        return cls(object_array(scalars._cells if isinstance(scalars, cls) else scalars))  # noqa: SLF001

    @classmethod
    def _from_scalars(cls, scalars: Any, *, dtype: Any) -> Self:
        """Refuse the results of a function, such as one given to `agg`, so numbers stay numbers."""
        raise TypeError("Values that are already built need no lazy column.")

    @classmethod
    def _from_factorized(cls, values: Any, original: Any) -> Self:
        return cls(object_array(values))

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        return cls(np.concatenate([column._cells for column in to_concat]))  # noqa: SLF001

    @property
    def dtype(self) -> LazyDtype:
        return LazyDtype()

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[Any]:
        return map(_built, self._cells)

    def __getitem__(self, key: Any) -> Any:
        if is_integer(key):
            return _built(self._cells[key])
        return type(self)(self._cells[check_array_indexer(self, key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        if not is_integer(key):
            key = check_array_indexer(self, key)
            value = object_array(value) if is_list_like(value) else value
        self._cells[key] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(object_array(self), dtype)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, pd.Series | pd.DataFrame | pd.Index):
            return NotImplemented  # pandas unwraps it, and asks again
        pairs = zip(self._cells, self._cells_to_compare(other), strict=True)
        return np.array([_are_equal(one, two) for one, two in pairs], bool)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (object_array(self),)

    def isna(self) -> NDArray[np.bool_]:
        return np.array(list(map(_is_missing, self)), bool)

    def equals(self, other: object) -> bool:
        if not isinstance(other, LazyColumn) or len(other) != len(self):
            return False
        return all(
            one is two or _alone(one).equals(_alone(two))
            for one, two in zip(self._cells, other._cells, strict=True)  # noqa: SLF001
        )

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        wanted = pandas_dtype(dtype)
        if wanted == self.dtype:
            return self.copy() if copy else self
        converted = self._as_objects().astype(wanted)
        return converted.to_numpy(copy=True) if isinstance(wanted, np.dtype) else converted.array

    def value_counts(self, dropna: bool = True) -> "pd.Series[int]":
        return self._as_objects().value_counts(sort=False, dropna=dropna)

    def take(self, indexer: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        taken: Any = take(self._cells, indexer, allow_fill=allow_fill, fill_value=fill_value)
        return type(self)(taken)

    def copy(self) -> Self:
        return type(self)(self._cells.copy())

    def map(self, mapper: Any, na_action: Any = None) -> Any:
        """Map one cell at a time, so that they are never all in memory."""
        if not callable(mapper):
            return self._as_objects().map(mapper, na_action).array
        positions = pd.Series(range(len(self)))
        return positions.map(self._on_cell(mapper, na_action)).to_numpy(copy=True)

    def _on_cell(self, function: Callable[[Any], Any], na_action: Any) -> Callable[[int], Any]:
        def apply(position: int) -> Any:
            cell = self[position]
            is_skipped = na_action == "ignore" and _is_missing(cell)
            return cell if is_skipped else function(cell)

        return apply

    def _cells_to_compare(self, other: Any) -> Iterable[Any]:
        """Pair each cell with a value. As for pandas, a dict, a set or a tuple is one value."""
        if isinstance(other, LazyColumn):
            return other._cells  # noqa: SLF001
        is_column = isinstance(other, list | np.ndarray | ExtensionArray)
        cells: Iterable[Any] = other if is_column else [other] * len(self)
        return cells

    def _reduce(
        self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any
    ) -> Any:
        result = getattr(self._as_objects(), name)(skipna=skipna, **options)
        return object_array([result]) if keepdims else result

    def _groupby_op(
        self, *, how: str, min_count: int, ngroups: int, ids: NDArray[np.intp], **options: Any
    ) -> Self:
        """Aggregate each group, where pandas' own way fails on cells that are arrays or tables."""
        keys = pd.CategoricalIndex(pd.Categorical.from_codes(ids, pd.RangeIndex(ngroups)))
        skips = {} if options.get("skipna", True) else {"skipna": False}
        if how == "sum":
            groups: Any = self._as_objects().groupby(keys, observed=False)
            return type(self)(object_array(groups.sum(min_count=min_count, **skips)))
        if how not in ("first", "last"):
            raise NotImplementedError  # which leaves it to pandas
        positions = pd.Series(range(len(self)), dtype=float).mask(self.isna())
        pick = getattr(positions.groupby(keys, observed=False), how)
        picked = pick(min_count=min_count, **skips)
        return self.take(picked.fillna(-1).to_numpy(np.intp), allow_fill=True)

    def _explode(self) -> tuple[NDArray[Any], NDArray[Any]]:
        items = self._as_objects().explode()
        return items.to_numpy(), np.bincount(items.index, minlength=len(self))

    def _as_objects(self) -> "pd.Series[Any]":
        return pd.Series(object_array(self), dtype=object)


def _built(cell: Any) -> Any:
    return cell.build() if type(cell) is LazyCell else cell


def _alone(cell: Any) -> "pd.Series[Any]":
    return pd.Series(object_array([_built(cell)]), dtype=object)


def _is_missing(value: Any) -> bool:
    return is_scalar(value) and bool(pd.isna(value))


def _are_equal(one: Any, other: Any) -> bool:
    """Compare two cells as a column of objects does: a missing value equals nothing."""
    value = _built(one)
    other_value = value if other is one else _built(other)
    if _is_missing(value) or _is_missing(other_value):
        return False
    return value is other_value or bool(value == other_value)
