"""Which rows are wanted, and in what order."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

from agentnb.analysis.listing.rows import Row
from agentnb.store.catalogue import Group

_BEFORE_HIT = 30  # characters shown around a hit
_AFTER_HIT = 160
_DIGITS = re.compile(r"[0-9]+")
_WORDS = {"true": True, "false": False, "none": None, "null": None, "": None}
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
OPERATORS = ("=", "!=", *_ORDERINGS, "contains")


class Filter(NamedTuple):
    """A condition on one column. A missing value passes only `= None`."""

    column: str
    operator: str
    value: Any

    def passes(self, row: Row) -> bool:
        """Whether a row's cell, or any of the values in it, meets the condition."""
        values = row.values(self.column)
        if self.value is None:
            return not values if self.operator == "=" else bool(values)
        return any(map(self._is_met_by, values))

    def _is_met_by(self, value: Any) -> bool:
        if self.operator == "contains":
            return str(self.value).casefold() in str(value).casefold()
        is_comparable = _kind(value) == _kind(self.value)
        if self.operator in _ORDERINGS:
            return is_comparable and _ORDERINGS[self.operator](value, self.value)
        is_equal = is_comparable and bool(value == self.value)
        return is_equal if self.operator == "=" else not is_equal


class Hit(NamedTuple):
    """The first place where a conversation has the text that was searched for."""

    where: str  # such as "message 7"
    message: int | None  # its number, unless it is in the label or in a sub-agent's message
    before: str
    match: str
    after: str


class Query(NamedTuple):
    """What a table lists. With no `sort`, the rows are in order of age."""

    group: Group = "originals"
    search: str = ""
    filters: tuple[Filter, ...] = ()
    sort: str | None = None
    descending: bool = False

    @property
    def needs_every_row(self) -> bool:
        """Whether the catalogue alone cannot say which rows are on a page."""
        return bool(self.search or self.filters or self.sort)

    def matches(self, row: Row) -> bool:
        """Whether a row, of any group, passes the filters and has the text."""
        if not all(each.passes(row) for each in self.filters):
            return False
        wanted = self.search.casefold()
        return not wanted or any(wanted in text.casefold() for _, _, text in _searched(row))

    def hit_in(self, row: Row) -> Hit | None:
        """Return the first hit in a row, if there is a search and the row has one."""
        wanted = self.search.casefold()
        if not wanted:
            return None
        for where, number, text in _searched(row):
            if wanted in text.casefold():
                place = where if number is None else f"{where} {number}"
                return Hit(place, number, *_around(wanted, text))
        return None

    def in_order(self, rows: Sequence[Row]) -> list[Row]:
        """Sort rows that are oldest first. Those with no value come last, either way."""
        column = self.sort
        if column is None:
            return list(reversed(rows) if self.descending else rows)
        foremost = max if self.descending else min
        ordered = sorted(
            (row for row in rows if row.values(column)),
            key=lambda row: foremost(map(_sort_key, row.values(column))),
            reverse=self.descending,
        )
        return ordered + [row for row in rows if not row.values(column)]


def checked_filter(given: object) -> Filter:
    """Return a user's (column, operator, value) as a Filter, or raise ValueError."""
    if not (isinstance(given, tuple | list) and len(given) == len(Filter._fields)):
        raise ValueError(
            "filters is a list of (column, operator, value), such as [('errors', '>', 0)]. "
            f"It cannot hold {given!r:.100}."
        )
    column, sign, value = given
    sign = "=" if sign == "==" else sign
    if sign not in OPERATORS:
        raise ValueError(f"A filter's operator is one of {', '.join(OPERATORS)}, not {sign!r}.")
    if hasattr(value, "tolist"):  # one of numpy's numbers
        value = value.tolist()
    if value is None and sign not in ("=", "!="):
        raise ValueError(f"The filter {column} {sign} needs a value. Only = and != can go without.")
    if value is not None and _kind(value) == "other":
        raise ValueError(f"A filter's value is a text, a number or None, not {value!r:.100}.")
    return Filter(column, sign, value)


def typed_value(text: str, cells: Iterable[Any]) -> Any:
    """Read what a person typed for a filter. Among cells that are all texts, "12" is a text."""
    if text and all(isinstance(cell, str) for cell in cells):
        return text
    if text.strip().lower() in _WORDS:
        return _WORDS[text.strip().lower()]
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text.strip())
    return text


def _kind(value: object) -> str:
    if isinstance(value, Real):
        return "number"
    return "text" if isinstance(value, str) else "other"


def _sort_key(value: Any) -> tuple[str, Any]:
    """Put numbers before texts, and "run 9" before "run 10"."""
    kind = _kind(value)
    if kind == "number":
        return kind, value
    return kind, _DIGITS.sub(lambda digits: digits[0].zfill(20), str(value).casefold())


def _searched(row: Row) -> Iterable[tuple[str, int | None, str]]:
    """Yield each text that is searched, after its kind of place and its message's number."""
    for said in row.said:
        yield "sub-agent" if said.number is None else "message", said.number, said.text
    yield "label", None, row.cells["label"]
    if row.stamp.group == "studies":  # only its id names the study and the task
        yield "id", None, row.cells["conversation"]


def _around(wanted: str, text: str) -> tuple[str, str, str]:
    """Return a text's first match of a casefolded one, between what comes before and after."""
    # Folding can lengthen a letter, as from "ß" to "ss", so note where each came from.
    sources = [index for index, letter in enumerate(text) for _ in letter.casefold()]
    found = text.casefold().index(wanted)
    start = sources[found]
    end = sources[found + len(wanted) - 1] + 1
    before = text[:start] if start <= _BEFORE_HIT else f"…{text[start - _BEFORE_HIT : start]}"
    return before, text[start:end], text[end : end + _AFTER_HIT]
