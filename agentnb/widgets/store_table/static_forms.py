"""The table as plain HTML, for where no widget runs."""

from html import escape

from agentnb.analysis.listing.index import Index, Page
from agentnb.analysis.listing.query import Query
from agentnb.analysis.listing.rows import Row
from agentnb.analysis.subject import subject_of
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, log_of
from agentnb.api.store import Store
from agentnb.store.reading import words
from agentnb.widgets.plain.html import coloured, subject_html
from agentnb.widgets.shared.markup import prose, section, table
from agentnb.widgets.store_table.payloads import (
    PAGE_SIZE,
    cell_in_words,
    filter_in_words,
    hit_in_words,
    shown_columns,
)

_LONGEST_CELL = 120  # characters


def store_html(store: Store) -> str:
    """Return a store's first page. If all its conversations fit there, the forks are on it too."""
    log = log_of(store)
    index = Index(log)
    group = "all" if log.count() <= PAGE_SIZE else index.first_group()
    return page_html(index.page(Query(group), size=PAGE_SIZE))


def page_html(page: Page) -> str:
    """Return a page of the table, under a line that says which rows these are."""
    total = page.counts["all"]
    is_narrowed = bool(page.query.search or page.query.filters)
    title = f"<b>Store</b>{':' if is_narrowed else ' of'} {words.count(total, 'conversation')}"
    if is_narrowed:
        title += f" with {escape(', '.join(_conditions(page.query)))}"
    return section(title, _rows_html(page) + _which_rows(page))


def opened_html(index: Index, conversation: Conversation) -> str:
    """Return the conversation that is open, after the first few of its family if it has any."""
    family = log_of(conversation.store).catalogue.family(branch_of(conversation).root.key)
    html = subject_html(subject_of(conversation))
    if len(family) == 1:
        return html
    rows = index.rows([listing.key for listing in family[:PAGE_SIZE]])
    page = Page(Query("all"), 0, rows, {"all": len(family)})
    title = f"<b>Branches</b> of {prose(branch_of(conversation).root.label)}"
    return section(title, _rows_html(page) + _which_rows(page)) + html


def _conditions(query: Query) -> list[str]:
    searched = [f"“{words.line(query.search)}”"] if query.search else []
    return [*searched, *map(filter_in_words, query.filters)]


def _which_rows(page: Page) -> str:
    """Say which rows a page has, and in what order, unless it has them all as they were made."""
    query = page.query
    if len(page.rows) == page.counts["all"] and not (query.sort or query.descending):
        return ""
    among = "" if query.group == "all" else f" under “{query.group}”"
    if not page.rows:
        return f"<p>None is{among}.</p>" if among else ""
    order = "newest first" if query.descending else "oldest first"
    if query.sort is not None:
        order = f"by {escape(query.sort)}, {'descending' if query.descending else 'ascending'}"
    last = page.start + len(page.rows)
    return f"<p>Rows {page.start + 1:,} to {last:,} of the {page.total:,}{among}, {order}.</p>"


def _rows_html(page: Page) -> str:
    if not page.rows:
        return ""
    columns = shown_columns(page)
    rows = [[_cell_html(row, column, page.query) for column in columns] for row in page.rows]
    return table(rows, list(map(escape, columns)))


def _cell_html(row: Row, column: str, query: Query) -> str:
    text = cell_in_words(row, column)
    if column == "status":
        return coloured(text)
    html = prose(text, _LONGEST_CELL)
    if column in row.outdated:
        html += " (outdated)"
    hit = query.hit_in(row) if column == "opening" else None
    if hit is not None:
        before, match, after = map(escape, hit_in_words(hit))
        html += f"<br><i>{hit.where}:</i> {before}<b>{match}</b>{after}"
    return html
