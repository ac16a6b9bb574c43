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
from pandas.api.types import is_integer, is_list_like, is_scalar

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
        others: Any = other if is_list_like(other) else [other] * len(self)
        pairs = zip(self, others, strict=True)
        return np.array([one is not None and one == two for one, two in pairs], bool)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (object_array(self),)

    def isna(self) -> NDArray[np.bool_]:
        return np.array([is_scalar(cell) and pd.isna(cell) for cell in self], bool)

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
            is_skipped = na_action == "ignore" and is_scalar(cell) and pd.isna(cell)
            return cell if is_skipped else function(cell)

        return apply

    def _explode(self) -> tuple[NDArray[Any], NDArray[Any]]:
        items = self._as_objects().explode()
        return items.to_numpy(), np.bincount(items.index, minlength=len(self))

    def _as_objects(self) -> "pd.Series[Any]":
        return pd.Series(object_array(self), dtype=object)


def _built(cell: Any) -> Any:
    return cell.build() if type(cell) is LazyCell else cell
