"""Where two states differ, path by path."""

from collections.abc import Iterator, Mapping
from itertools import chain, compress, count, zip_longest
from operator import is_not
from typing import Any, NamedTuple

from agentnb.records.values.frozen import plain_type
from agentnb.records.values.held import Held, contents
from agentnb.state.files.tree import FileTree
from agentnb.state.patches import MISSING


class Difference(NamedTuple):
    """A path of keys and indexes at which some states disagree."""

    path: tuple[Any, ...]
    values: tuple[Held, ...]  # one for each state, MISSING where the path does not exist

    @property
    def trees(self) -> list[FileTree]:
        """Its values if they are all folders, whose files file_diffs.py compares, or else []."""
        trees: list[FileTree] = [value for value in self.values if isinstance(value, FileTree)]
        return trees if len(trees) == len(self.values) else []


def state_differences(*states: Mapping[str, Held]) -> Iterator[Difference]:
    """Yield the deepest paths at which states disagree. Each path begins with a slot's name."""
    for slot in dict.fromkeys(chain(*states)):
        values = [state.get(slot, MISSING) for state in states]
        yield from differences(*values, path=(slot,))


def differences(*values: Held, path: tuple[Any, ...] = ()) -> Iterator[Difference]:
    """Yield the deepest paths at which held values disagree. Shared parts are not read."""
    first = values[0]
    if all(value is first for value in values):
        return
    parts = [contents(value) for value in values]
    kinds = set(map(plain_type, values))
    if kinds == {dict}:
        for key in dict.fromkeys(chain(*parts)):
            items = [part.get(key, MISSING) for part in parts]
            yield from differences(*items, path=(*path, key))
    elif kinds == {list}:
        start = min(_shared_start(parts[0], other) for other in parts[1:])
        tails = [part[start:] for part in parts]
        for index, row in enumerate(zip_longest(*tails, fillvalue=MISSING), start):
            yield from differences(*row, path=(*path, index))
    elif len(kinds) > 1 or not all(_equal(value, first) for value in values):
        yield Difference(path, values)


def _shared_start(one: list[Held], other: list[Held]) -> int:
    """Count the leading items that are the very same objects in both lists."""
    differing_indexes = compress(count(), map(is_not, one, other))  # no Python loop: lists are long
    return next(differing_indexes, min(len(one), len(other)))


def _equal(one: Held, other: Held) -> bool:
    if isinstance(one, FileTree):  # its repr has only its size
        return one == other
    return one is other or repr(one) == repr(other) or bool(one == other)  # NaN has one repr
