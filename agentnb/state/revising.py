"""Working out the revision from one packed tree to another.

Nothing tells which parts of a DataFrame were edited, so both trees are compared in full. That is
done a long stretch at a time, in C, and only a stretch that differs is looked into.
"""

from collections.abc import Iterator
from enum import Enum
from math import ceil
from typing import Any

from agentnb.records.values.held import Sealed, freeze
from agentnb.records.values.packing import Packed, same, to_bytes
from agentnb.state.revisions import Cut, KeyRevision, Part, Revision, RowRevision, stretches

_SMALL_VALUE = 16  # a sealed value of this `size` or less is written again whole
_MAX_DEPTH = 40  # a part that is deeper in its tree than this is too
_SHORT_LIST = 16  # items; so few are likely the fields of something, and are compared one by one
_SHORT_BYTES = 32  # or characters; a stretch that is no longer is not looked into
_DENSE_BYTES = 2048  # nor is one up to this length, if each of its pieces differs
_PIECES = 16  # into which a stretch that differs is split


class _Outcome(Enum):
    SAME = "the part has not changed"
    WHOLE = "the part is best written again whole"


def revision_of(old: Sealed, packed: Packed) -> Revision | None:
    """The revision that turns a sealed value into a packed one, if that saves enough space."""
    if old.size <= _SMALL_VALUE or type(packed) is not list:
        return None
    new = freeze(packed)
    if type(new) is not Sealed:
        return None
    revision = _revise(old.packed, packed, 0)
    if not isinstance(revision, Revision):
        return None
    saves_a_quarter = 4 * Sealed.size_of(to_bytes(revision)) < 3 * new.size
    return revision if saves_a_quarter else None


def _revise(old: Any, new: Any, depth: int) -> Part | _Outcome:
    cls = type(old)
    if cls is not type(new):
        return _Outcome.WHOLE
    if cls is str or cls is bytes:
        return _Outcome.SAME if old == new else _revise_flat(old, new)
    if depth < _MAX_DEPTH:
        if cls is list:
            return _revise_list(old, new, depth + 1)
        if cls is dict:
            return _revise_dict(old, new, depth + 1)
    return _Outcome.SAME if same(old, new) else _Outcome.WHOLE


def _revise_dict(old: dict[str, Any], new: dict[str, Any], depth: int) -> Part | _Outcome:
    staying = [key for key in old if key in new]
    if staying != list(new)[: len(staying)]:
        return _Outcome.WHOLE  # the order has changed
    old_values = [old[key] for key in staying]
    new_values = [new[key] for key in staying]
    revision = KeyRevision([], [key for key in old if key not in new], {})
    for index in _indexes_to_compare(old_values, new_values):
        change = _revise(old_values[index], new_values[index], depth)
        if change is _Outcome.WHOLE:
            revision.assigned[staying[index]] = new_values[index]
        elif not isinstance(change, _Outcome):
            revision.within.append((staying[index], change))
    revision.assigned.update({key: new[key] for key in new if key not in old})
    has_changed = revision.within or revision.removed or revision.assigned
    return revision if has_changed else _Outcome.SAME


def _revise_list(old: list[Any], new: list[Any], depth: int) -> Part | _Outcome:
    is_fields = len(old) == len(new) <= _SHORT_LIST
    line_up = _LineUp.item_for_item(old, new) if is_fields else _LineUp.of(old, new)
    n_rows = _shared_n_rows(old, new)
    within = []
    for index in _indexes_to_compare(line_up.old, line_up.new):
        old_item = line_up.old[index]
        new_item = line_up.new[index]
        if n_rows and type(old_item) is type(new_item) is bytes:
            change = _revise_rows(old_item, new_item, n_rows)
        else:
            change = _revise(old_item, new_item, depth)
        if change is _Outcome.WHOLE:
            line_up.replace(index, index + 1)
        elif not isinstance(change, _Outcome):
            within.append((line_up.start + index, change))
    cuts = line_up.cuts()
    if within:
        return Revision(within, cuts)
    if not cuts:
        return _Outcome.SAME
    keeps_nothing = sum(cut.stop - cut.start for cut in cuts) == len(old)
    return _Outcome.WHOLE if keeps_nothing else Revision([], cuts)


def _revise_flat(old: Any, new: Any) -> Part | _Outcome:
    """Revise a text or bytes that has changed."""
    if len(old) <= _SHORT_BYTES:
        return _Outcome.WHOLE
    line_up = _LineUp.of(old, new)
    for start, stop in _differing(line_up.old, line_up.new):
        line_up.replace(start, stop)
    cuts = line_up.cuts()
    n_kept = len(old) - sum(cut.stop - cut.start for cut in cuts)
    return Revision([], cuts) if 4 * n_kept > len(new) else _Outcome.WHOLE


def _shared_n_rows(old: list[Any], new: list[Any]) -> int:
    """If these are the fields of two arrays with columns, and with as many rows, that number."""
    match old, new:
        case (
            [_, ["tuple", [int(n_rows), _, *_]], bytes()],
            [_, ["tuple", [int(new_n_rows), _, *_]], bytes()],
        ) if n_rows == new_n_rows > _SHORT_BYTES:
            return n_rows
    return 0


def _revise_rows(old: bytes, new: bytes, n_rows: int) -> Part | _Outcome:
    """Revise an array's bytes where they differ or, failing that, by a stretch of each row."""
    if len(old) == len(new):
        change = _Outcome.SAME if old == new else _revise_flat(old, new)
        if change is not _Outcome.WHOLE:
            return change
    if len(old) % n_rows or len(new) % n_rows:
        return _Outcome.WHOLE
    old_width = len(old) // n_rows
    new_width = len(new) // n_rows
    narrower = min(old_width, new_width)
    start = _shared_width(old, new, n_rows, narrower)
    shared_end = _shared_width(old[::-1], new[::-1], n_rows, narrower - start)
    if 4 * (start + shared_end) < new_width:
        return _Outcome.WHOLE
    added = b"".join(stretches(new, n_rows, start, new_width - shared_end))
    return RowRevision(n_rows, start, old_width - shared_end, added)


def _shared_width(old: bytes, new: bytes, n_rows: int, most: int) -> int:
    """How many first bytes, up to `most`, each row of one array shares with that of another."""
    width = most
    old_rows = stretches(old, n_rows, stop=most)
    for old_row, new_row in zip(old_rows, stretches(new, n_rows, stop=most), strict=True):
        if not width:
            break
        if old_row != new_row and old_row[:width] != new_row[:width]:
            width = _shared_length(old_row, new_row)
    return width


class _LineUp:
    """Two sequences, lined up so that a stretch of each can be compared item for item.

    What comes before and after those stretches is either the same in both, or is cut.

    Attributes:
        old: The stretch of the old sequence.
        new: The stretch of the new one, which is as long.
        start: Where `old` begins in the old sequence.
    """

    def __init__(self, old: Any, new: Any, start: int, first: list[Cut], last: list[Cut]) -> None:
        self.old = old
        self.new = new
        self.start = start
        self._first_cuts = first
        self._last_cuts = last
        self._replaced: list[tuple[int, int]] = []

    @classmethod
    def item_for_item(cls, old: Any, new: Any) -> "_LineUp":
        """Line up two sequences of one length, as they are."""
        return cls(old, new, 0, [], [])

    @classmethod
    def of(cls, old: Any, new: Any) -> "_LineUp":
        """Line up what lies between the start and the end that two sequences share."""
        start = _shared_length(old, new)
        old = old[start:]
        new = new[start:]
        if len(old) != len(new):
            shared_end = _shared_length(old[::-1], new[::-1]) if old and new else 0
            old = old[: len(old) - shared_end]
            new = new[: len(new) - shared_end]
        stop = start + len(old)
        first = []
        if n_dropped := _n_dropped(old, new):
            first.append(Cut(start, start + n_dropped, new[:0]))
            old = old[n_dropped:]
            start += n_dropped
        length = min(len(old), len(new))
        last = [] if len(old) == len(new) else [Cut(start + length, stop, new[length:])]
        return cls(old[:length], new[:length], start, first, last)

    def replace(self, start: int, stop: int) -> None:
        """Note that these items of `old` give way to those of `new`. Go from first to last."""
        if self._replaced and self._replaced[-1][1] == start:
            start, _ = self._replaced.pop()
        self._replaced.append((start, stop))

    def cuts(self) -> list[Cut]:
        """All the cuts, in order."""
        replaced = [
            Cut(self.start + start, self.start + stop, self.new[start:stop])
            for start, stop in self._replaced
        ]
        return [*self._first_cuts, *replaced, *self._last_cuts]


def _n_dropped(old: Any, new: Any) -> int:
    """How many first items a window has lost, if the rest of it is most of the new one. Else 0."""
    if not (old and new):
        return 0
    try:
        found: int = old.index(new[0] if type(new) is list else new[: 4 * _SHORT_BYTES])
    except ValueError:
        return 0
    return found if found and 2 * _shared_length(old[found:], new) > len(new) else 0


def _shared_length(old: Any, new: Any) -> int:
    """How many first items two sequences share."""
    length = min(len(old), len(new))
    start, stop = next(_differing(old, new), (length, length))
    while start < stop and _is_same(old, new, start, start + 1):
        start += 1
    return start


def _indexes_to_compare(old: list[Any], new: list[Any]) -> Iterator[int]:
    """The indexes at which two lists of one length may differ."""
    if len(old) <= _SHORT_LIST:
        return iter(range(len(old)))
    return (start for start, _ in _differing(old, new))


def _differing(old: Any, new: Any) -> Iterator[tuple[int, int]]:
    """The start and the stop of each short stretch that differs, as far as both sequences go.

    In a list, each is one item.
    """
    return _differing_within(old, new, 0, min(len(old), len(new)))


def _differing_within(old: Any, new: Any, start: int, stop: int) -> Iterator[tuple[int, int]]:
    is_list = type(old) is list
    shortest = 1 if is_list else _SHORT_BYTES
    step = max(shortest, ceil((stop - start) / _PIECES))
    pieces = [(at, min(at + step, stop)) for at in range(start, stop, step)]
    differing = [piece for piece in pieces if not _is_same(old, new, *piece)]
    is_dense = not is_list and stop - start <= _DENSE_BYTES and differing == pieces
    if step == shortest or is_dense:
        yield from differing
    else:
        for piece in differing:
            yield from _differing_within(old, new, *piece)


def _is_same(old: Any, new: Any, start: int, stop: int) -> bool:
    if type(old) is list:
        return same(old[start:stop], new[start:stop])
    return bool(old[start:stop] == new[start:stop])
