"""Matching the lines of two versions of a file, with a limit on the work."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import accumulate, takewhile
from operator import eq
from typing import Literal, NamedTuple

CONTEXT_LINES = 3  # unchanged, on each side of a change
MAX_STEPS = 2_000_000  # of the search in one file, each a look at one pair of lines


class Opcode(NamedTuple):
    """A stretch of old lines, and the new ones in its place. `tag` is "equal" if they are."""

    tag: str
    old_start: int
    old_end: int
    new_start: int
    new_end: int


class DiffLine(NamedTuple):
    """A line that was kept, removed or added, with its number in each version that has it."""

    sign: Literal[" ", "-", "+"]
    old_number: int | None
    new_number: int | None
    text: str


class LineMatcher(SequenceMatcher[str]):
    """difflib's matcher, whose search can take the square of a file's length, cut off in time.

    A stretch that it has no steps left for counts as replaced whole. So the diff is always right,
    though it may be longer than it need be.

    Attributes:
        gave_up: Whether that has happened.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new, autojunk=len(old) * len(new) > MAX_STEPS)
        self.gave_up = False
        self._old = old
        self._new = new
        self._steps_left = MAX_STEPS
        counts = Counter(new)
        for line in self.bpopular:  # type: ignore[attr-defined]  # the search skips these
            del counts[line]
        self._steps_before = [0, *accumulate(1 + counts[line] for line in old)]

    def hunks(self) -> list[list[Opcode]]:
        """Return the changes, in groups that each have a few unchanged lines around them."""
        groups = self.get_grouped_opcodes(CONTEXT_LINES)
        return [[Opcode(*opcode) for opcode in group] for group in groups]

    def lines_of(self, hunk: Iterable[Opcode]) -> Iterator[DiffLine]:
        """Yield the lines of one of the `hunks`."""
        for tag, old_start, old_end, new_start, new_end in hunk:
            old_indexes = range(old_start, old_end)
            new_indexes = range(new_start, new_end)
            if tag == "equal":
                for old_index, new_index in zip(old_indexes, new_indexes, strict=True):
                    yield DiffLine(" ", old_index + 1, new_index + 1, self._old[old_index])
                continue
            for index in old_indexes:
                yield DiffLine("-", index + 1, None, self._old[index])
            for index in new_indexes:
                yield DiffLine("+", None, index + 1, self._new[index])

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        """Return the lines with which two stretches both begin or end, or else search them."""
        assert ahi is not None
        assert bhi is not None
        old_indexes = range(alo, ahi)
        new_indexes = range(blo, bhi)
        if size := self._count_equal(old_indexes, new_indexes):
            return Match(alo, blo, size)
        if size := self._count_equal(reversed(old_indexes), reversed(new_indexes)):
            return Match(ahi - size, bhi - size, size)
        steps = self._steps_before[ahi] - self._steps_before[alo]
        if steps > self._steps_left:
            self.gave_up = True
            return Match(alo, blo, 0)
        self._steps_left -= steps
        return super().find_longest_match(alo, ahi, blo, bhi)

    def _count_equal(self, old_indexes: Iterable[int], new_indexes: Iterable[int]) -> int:
        """Count the pairs of equal lines that come before the first unequal pair."""
        old_lines = map(self._old.__getitem__, old_indexes)
        new_lines = map(self._new.__getitem__, new_indexes)
        return sum(takewhile(bool, map(eq, old_lines, new_lines)))
