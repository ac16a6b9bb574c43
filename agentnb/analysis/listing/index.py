"""Index: answers queries on a store, and reads each conversation only when it must."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from agentnb.analysis.listing.query import Query
from agentnb.analysis.listing.rows import Row, read_row
from agentnb.store.catalogue import Group, Stamp
from agentnb.store.log import Log

GROUPS: tuple[Group, ...] = get_args(Group)


class Page(NamedTuple):
    """Some of the rows that a query lists."""

    query: Query
    start: int  # the index of its first row among them all
    rows: Sequence[Row]
    counts: dict[Group, int]  # how many rows of each group match

    @property
    def total(self) -> int:
        """How many rows the query lists."""
        return self.counts[self.query.group]


class _Answer(NamedTuple):
    """What a query gave, and for which version of the store."""

    query: Query
    version: object
    keys: list[int]
    counts: dict[Group, int]


class Index:
    """The rows of one store. A row is read when first needed, and again once its stamp changes."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._rows: dict[int, Row] = {}
        self._latest: _Answer | None = None
        self._group_sizes: dict[Group, int] = {}
        self._counted_version: object = None

    def page(self, query: Query, start: int = 0, size: int | None = None) -> Page:
        """Return the rows from the one at `start`, up to `size` of them."""
        return Page(query, start, self.rows(self.keys(query, start, size)), self.counts(query))

    def first_group(self) -> Group:
        """Return the group to open with: the originals, unless the store has only studies."""
        if self.keys(Query("originals"), limit=1) or not self.keys(Query("studies"), limit=1):
            return "originals"
        return "studies"

    def counts(self, query: Query) -> dict[Group, int]:
        """Return how many rows of each group match."""
        if query.needs_every_row:
            return self._answer(query).counts
        version = self._log.version()
        if version != self._counted_version:
            self._group_sizes = self._log.catalogue.count_by_group()
            self._counted_version = version
        return self._group_sizes

    def keys(self, query: Query, start: int = 0, limit: int | None = None) -> list[int]:
        """Return the keys of the rows that a query lists, in its order, from that at `start`."""
        if query.needs_every_row:
            return self._answer(query).keys[start:][:limit]
        most = -1 if limit is None else limit
        return self._log.catalogue.keys(query.group, start, most, newest_first=query.descending)

    def rows(self, keys: Sequence[int]) -> list[Row]:
        """Return the rows with these keys, without any that have been pruned."""
        stamps = self._log.catalogue.stamps(keys)
        found = (self._row(stamps[key]) for key in keys if key in stamps)
        return [row for row in found if row is not None]

    def every_row(self) -> list[Row]:
        """Return all the rows, oldest first."""
        rows = self.rows(self._log.catalogue.keys("all"))
        self._rows = {row.key: row for row in rows}  # which forgets those that were pruned
        return rows

    def _row(self, stamp: Stamp) -> Row | None:
        row = self._rows.get(stamp.key)
        # A running turn's process may have died, which only reading it shows.
        if row is not None and row.stamp == stamp and row.cells["status"] != "running":
            return row
        branch = self._log.with_key(stamp.key)
        ends = self._log.heads([branch] if branch else [])
        if not ends:
            return None
        self._rows[stamp.key] = read_row(ends[0], stamp)
        return self._rows[stamp.key]

    def _answer(self, query: Query) -> _Answer:
        version = self._log.version()
        latest = self._latest
        if latest is not None and (latest.query, latest.version) == (query, version):
            return latest
        matching = list(filter(query.matches, self.every_row()))
        by_group = {
            group: [row for row in matching if group in ("all", row.stamp.group)]
            for group in GROUPS
        }
        keys = [row.key for row in query.in_order(by_group[query.group])]
        counts = {group: len(rows) for group, rows in by_group.items()}
        self._latest = _Answer(query, version, keys, counts)
        return self._latest
