"""A page of the table in words. payloads.ts has the shapes."""

import re
from typing import Any

from agentnb.analysis.listing.index import Page
from agentnb.analysis.listing.query import Filter, Hit, Query
from agentnb.analysis.listing.rows import FIXED_COLUMNS, Row, columns_of
from agentnb.api.store import Store
from agentnb.store.reading import words
from agentnb.widgets.explorer.python_lines import store_expression
from agentnb.widgets.shared.payloads import Json

PAGE_SIZE = 10

_ALWAYS_SHOWN = ("label", "opening", "status", "calls", "errors", "branches")
_LONGEST_CELL = 240  # characters
_WHITE_SPACE = re.compile(r"\s+")


def page_payload(page: Page) -> Json:
    """Return `Page` of payloads.ts."""
    query = page.query
    columns = shown_columns(page)
    return {
        "group": query.group,
        "search": query.search,
        "filters": list(map(filter_in_words, query.filters)),
        "sort": query.sort,
        "descending": query.descending,
        "counts": page.counts,
        "start": page.start,
        "columns": columns,
        "rows": [_row_payload(row, columns, query) for row in page.rows],
    }


def shown_columns(page: Page) -> list[str]:
    """Return the columns that tell something of a page's rows, or that the query is about."""
    wanted = {*_ALWAYS_SHOWN}
    if any("forked_from" in row.cells for row in page.rows):
        wanted.add("forked_from")
    if any(row.stamp.group == "studies" for row in page.rows):
        wanted.add("conversation")  # whose id names the study, the task and the repeat
    asked = columns_in(page.query)
    known = columns_of(page.rows)
    shown = [name for name in known if name in wanted or name in asked or name not in FIXED_COLUMNS]
    return list(dict.fromkeys([*shown, *asked]))


def columns_in(query: Query) -> list[str]:
    """Return the columns that a query filters or sorts by."""
    filtered = [each.column for each in query.filters]
    return filtered if query.sort is None else [*filtered, query.sort]


def cell_in_words(row: Row, column: str) -> str:
    return words.line(", ".join(map(_value_in_words, row.values(column))), _LONGEST_CELL)


def filter_in_words(condition: Filter) -> str:
    return words.line(f"{condition.column} {condition.operator} {condition.value!r}")


def hit_in_words(hit: Hit) -> tuple[str, ...]:
    """Return what comes before a hit, the hit, and what comes after, each on one line."""
    pieces = (hit.before, hit.match, hit.after)
    return tuple(words.printable(_WHITE_SPACE.sub(" ", piece)) for piece in pieces)


def python_line(store: Store, query: Query) -> str | None:
    """Return the line that gives what a table lists, or None if that is the whole of a group."""
    if not query.needs_every_row:
        return None
    settings = query._asdict() | {"filters": list(map(tuple, query.filters))}
    keywords = [f"{name}={value!r}" for name, value in settings.items() if value]
    arguments = ", ".join([store_expression(store), *keywords])
    return f"from agentnb.widgets import StoreTable\nStoreTable({arguments}).conversations"


def _row_payload(row: Row, columns: list[str], query: Query) -> Json:
    hit = query.hit_in(row)
    return {
        "key": row.key,
        "cells": [cell_in_words(row, column) for column in columns],
        "outdated": sorted(row.outdated),
        "hit": hit and {"where": hit.where, "pieces": hit_in_words(hit), "message": hit.message},
    }


def _value_in_words(value: Any) -> str:
    return value if isinstance(value, str) else words.value(value)
