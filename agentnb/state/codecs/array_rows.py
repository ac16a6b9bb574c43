"""The bytes of an array, seen as rows of one width, whatever its dtype."""

import numpy as np
from numpy.typing import NDArray

from agentnb.state.revisions import RowRevision

_Rows = NDArray[np.uint8]


def revision_of_rows(old: bytes, new: bytes, n_rows: int) -> RowRevision:
    """Replace the one stretch of each row outside which no row has changed."""
    old_rows = _as_rows(old, n_rows)
    new_rows = _as_rows(new, n_rows)
    start = _shared_width(old_rows, new_rows)
    shared_end = _shared_width(old_rows[:, start:][:, ::-1], new_rows[:, start:][:, ::-1])
    stretch = new_rows[:, start : new_rows.shape[1] - shared_end]
    return RowRevision(n_rows, start, old_rows.shape[1] - shared_end, stretch.tobytes())


def with_revised_rows(old: bytearray, revision: RowRevision) -> bytearray:
    """Return the bytes that a revision makes of these."""
    rows = _as_rows(old, revision.n_rows)
    stretch = _as_rows(revision.new, revision.n_rows)
    revised = np.hstack([rows[:, : revision.start], stretch, rows[:, revision.stop :]])
    return bytearray(revised.tobytes())


def _as_rows(data: bytes | bytearray, n_rows: int) -> _Rows:
    return np.frombuffer(data, np.uint8).reshape(n_rows, -1)


def _shared_width(one: _Rows, other: _Rows) -> int:
    """How many first bytes are the same in each row of both."""
    width = min(one.shape[1], other.shape[1])
    differs = np.any(one[:, :width] != other[:, :width], axis=0)
    return int(np.argmax(differs)) if np.any(differs) else width
