"""The widget that shows a store."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import traitlets

from agentnb.analysis.listing.index import GROUPS, Index, Page
from agentnb.analysis.listing.query import Filter, Query, checked_filter, typed_value
from agentnb.analysis.listing.rows import FIXED_COLUMNS, columns_of, frame_of
from agentnb.api.agent import Agent
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, config_of, log_of
from agentnb.api.store import Store
from agentnb.records.checks import check_type
from agentnb.records.errors import StoreError
from agentnb.records.hints import hint
from agentnb.store.catalogue import Group
from agentnb.store.reading import words
from agentnb.widgets.explorer.page import AS_OPENED, Screen
from agentnb.widgets.shared.markup import StaticForms
from agentnb.widgets.shared.page import check_megabytes
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests, RequestWidget
from agentnb.widgets.store_table.explorers import Explorers
from agentnb.widgets.store_table.page import Saving
from agentnb.widgets.store_table.payloads import PAGE_SIZE, page_payload, python_line
from agentnb.widgets.store_table.static_forms import opened_html, page_html

if TYPE_CHECKING:
    from pandas import DataFrame

# In the order in which they are set at first, since a new query turns back to the first page.
_OWN_TRAITS = (*Query._fields, "page_size", "selected", "page", "picked")


class StoreTable(RequestWidget):
    """A store's conversations as a table, above the explorer of the one that is open.

    This is what a store shows when it ends a cell. Make one yourself to give it an agent, to set
    what it lists, or to read what was found. Each attribute can be set, observed, or given as a
    keyword. The table catches up with new runs and annotations after each cell.

    Args:
        store: The store.
        agent: The agent that the explorer's buttons go on with.
        **traits: Any of the attributes, or what ipywidgets takes, such as `layout`.

    Attributes:
        group: What is listed: "originals", "forks", "studies" (what studies made) or "all".
        search: A text that the label or some message must contain, in any case.
        filters: Conditions that must all hold, each a `(column, operator, value)`. The operators
            are `=`, `!=`, `<`, `<=`, `>`, `>=` and `contains`.
        sort: The column to sort by, or None for the order of age.
        descending: Whether the greatest, or the newest, comes first.
        page: The page on the screen, from 0.
        page_size: How many rows a page has.
        selected: The `Conversation` that the explorer shows, or None.
        picked: The conversations whose boxes are ticked.

    Examples:
        >>> from agentnb import Store
        >>> from agentnb.widgets import StoreTable
        >>> store = Store()
        >>> for label, reward in [("won", 1), ("lost", 0)]:
        ...     messages = [{"role": "user", "content": "A refund, please."}]
        ...     _ = store.import_messages({"reward": reward, "messages": messages}, label)
        >>> table = StoreTable(store, search="REFUND")  # end a cell with `table` to show it
        >>> table.filters = [("reward", "=", 0)]
        >>> table.selected.label
        'lost'
        >>> found = table.conversations
        >>> _ = store.annotate(lambda chat: {"rude": False}, by="judge", conversations=found)
        >>> table.to_frame()[["label", "reward", "judge:rude"]]
          label  reward  judge:rude
        0  lost       0       False
    """

    group: "traitlets.Enum[Group]" = traitlets.Enum(GROUPS)
    search = traitlets.Unicode()
    filters = traitlets.TraitType[tuple[Filter, ...], Sequence[Sequence[Any]]](())
    sort = traitlets.Unicode(None, allow_none=True)
    descending = traitlets.Bool()
    page = traitlets.Int(min=0)
    page_size = traitlets.Int(PAGE_SIZE, min=1)
    selected = traitlets.TraitType[Conversation | None, Conversation | None](None, allow_none=True)
    picked = traitlets.TraitType[tuple[Conversation, ...], Iterable[Conversation]](())

    def __init__(self, store: Store, *, agent: Agent | None = None, **traits: Any) -> None:
        check_type(store, Store, "A StoreTable shows a Store")
        self._store = store
        self._log = log_of(store)
        self._index = Index(self._log)
        config = None if agent is None else config_of(agent)
        self._explorers = Explorers(store, config, self._refresh_views_of_store)
        self._store_version = self._log.version()
        self._opened: int | None = None  # the key of the row whose family the explorer shows
        self._visit = 0  # how many times a row has been opened
        self._in_explorer = AS_OPENED
        self._is_following_explorer = False
        for name in traits:
            if not self.has_trait(name):
                raise TypeError(f"A StoreTable has no {name!r}. {hint(name, _OWN_TRAITS)}")
        own = {name: traits.pop(name) for name in _OWN_TRAITS if name in traits}
        super().__init__("store-table", **traits)
        self.group = self._index.first_group()
        self._open_on_first_page()
        for name, value in own.items():
            setattr(self, name, value)
        self._followed_log = self._log

    @property
    def conversations(self) -> list[Conversation]:
        """All that the table lists, on every page, in its order."""
        found = map(self._explorers.conversation, self._index.keys(self._query))
        return [conversation for conversation in found if conversation is not None]

    def to_frame(self, conversations: Iterable[Conversation] | None = None) -> "DataFrame":
        """Return all that the table lists as a DataFrame, with a row for each conversation.

        Args:
            conversations: Give the rows of these instead, such as `table.picked`.
        """
        if conversations is None:
            return frame_of(self._index.page(self._query).rows)
        return frame_of(self._index.rows([self._key_of(each) for each in conversations]))

    def to_html(self, path: str | os.PathLike[str], *, max_mb: float = 10) -> Path:
        """Write all that the table lists as one read-only page, which opens as the table stands.

        Args:
            path: The HTML file to write. Its path is returned.
            max_mb: The page holds as many of the conversations as keep it within this size.
        """
        check_megabytes(max_mb)
        file = Path(path).expanduser()
        listed = self._index.page(self._query)
        saving = Saving(listed, self._screen(), self._saved_explorer, self._static().html)
        file.write_bytes(saving.render(file.stem, max_mb))
        return file

    # Checking what is set

    @traitlets.validate("filters")
    def _check_filters(self, proposal: traitlets.Bunch) -> tuple[Filter, ...]:
        given = proposal.value if isinstance(proposal.value, list | tuple) else [proposal.value]
        filters = tuple(map(checked_filter, given))
        for each in filters:
            if each not in self.filters:  # whose column may have lost its last value since
                self._check_column(each.column)
        return filters

    @traitlets.validate("sort")
    def _check_sort(self, proposal: traitlets.Bunch) -> str | None:
        column: str | None = proposal.value
        if column is not None:
            self._check_column(column)
        return column

    @traitlets.validate("selected")
    def _check_selected(self, proposal: traitlets.Bunch) -> Conversation | None:
        conversation: Conversation | None = proposal.value
        if conversation is not None:
            self._key_of(conversation)
        return conversation

    @traitlets.validate("picked")
    def _check_picked(self, proposal: traitlets.Bunch) -> tuple[Conversation, ...]:
        check_type(proposal.value, Iterable, "picked is a list of Conversations")
        return tuple({self._key_of(each): each for each in proposal.value}.values())

    def _check_column(self, column: str) -> None:
        if column not in FIXED_COLUMNS and column not in self._columns():
            raise ValueError(f"There is no column {column!r}. {hint(column, self._columns())}")

    def _key_of(self, conversation: Conversation) -> int:
        check_type(conversation, Conversation, "A row of the table is a Conversation")
        if log_of(conversation.store) is not self._log:
            raise ValueError(f"Conversation {conversation.label!r} is in another store.")
        return branch_of(conversation).key

    # Following what is set

    @traitlets.observe(*Query._fields, "page_size")
    def _list_anew(self, change: traitlets.Bunch) -> None:
        self.page = 0
        if change.name in ("group", "search", "filters"):
            self._open_on_first_page()
        self._refresh_views()

    @traitlets.observe("page", "picked", "selected")
    def _redraw(self, change: traitlets.Bunch) -> None:
        self._refresh_views()

    @traitlets.observe("selected")
    def _open_selected(self, change: traitlets.Bunch) -> None:
        if not self._is_following_explorer:
            self._open(None if change.new is None else self._key_of(change.new))

    def _open(self, key: int | None) -> None:
        """Show a row in the explorer, and turn to its page if it is listed."""
        self._opened = key
        self._visit += 1
        self._in_explorer = AS_OPENED
        self._select(None if key is None else self._explorers.conversation(key))
        if key is not None and key not in self._index.keys(
            self._query, self._start(), self.page_size
        ):
            with suppress(ValueError):
                self.page = self._index.keys(self._query).index(key) // self.page_size
        self._refresh_views()

    def _select(self, conversation: Conversation | None) -> None:
        """Set `selected` to what the explorer shows already."""
        self._is_following_explorer = True
        try:
            self.selected = conversation
        finally:
            self._is_following_explorer = False

    def _open_on_first_page(self) -> None:
        """Keep the open row if it is on the first page, and else open the first."""
        keys = self._index.keys(self._query, limit=self.page_size)
        if self._opened not in keys:
            self._open(next(iter(keys), None))

    def _look_for_changes(self) -> None:
        with suppress(StoreError):  # closed; the view keeps what it shows
            version = self._log.version()
            if version == self._store_version:
                return
            self._store_version = version
            self.picked = [each for each in self.picked if self._is_in_store(each)]
            if self.selected is None or not self._is_in_store(self.selected):
                self._open(next(iter(self._index.keys(self._query, self._start(), 1)), None))
            self._refresh_views()

    def _is_in_store(self, conversation: Conversation) -> bool:
        return self._log.with_key(self._key_of(conversation)) is not None

    # Reading

    @property
    def _query(self) -> Query:
        return Query(self.group, self.search, self.filters, self.sort, self.descending)

    def _start(self) -> int:
        """Return the index of the first row on the screen. A page past the last is the last."""
        if self.page == 0:
            return 0
        total = self._index.counts(self._query)[self.group]
        last_page = max(total - 1, 0) // self.page_size
        return min(self.page, last_page) * self.page_size

    def _shown(self) -> Page:
        return self._index.page(self._query, self._start(), self.page_size)

    def _columns(self) -> list[str]:
        return columns_of(self._index.every_row())

    def _screen(self) -> Json:
        """Return `Screen` of payloads.ts."""
        return {
            "page": page_payload(self._shown()),
            "pageSize": self.page_size,
            "opened": self._opened_payload(),
            "selected": "" if self.selected is None else words.line(self.selected.label),
            "picked": list(map(self._key_of, self.picked)),
            "line": python_line(self._store, self._query),
        }

    def _opened_payload(self) -> Json | None:
        rows = [] if self._opened is None else self._index.rows([self._opened])
        if not rows:
            return None
        hit = self._query.hit_in(rows[0])
        return {"key": self._opened, "visit": self._visit, "message": hit and hit.message}

    def _saved_explorer(self, key: int) -> Json | None:
        return self._explorers.saved(key, self._in_explorer if key == self._opened else AS_OPENED)

    def _static(self) -> StaticForms:
        html = page_html(self._shown())
        if self.selected is not None and self._is_in_store(self.selected):
            html += opened_html(self._index, self.selected)
        return StaticForms(repr(self._store), html)

    # Responding to the view

    def _requests(self) -> Requests:
        """Return the handler of each of `TableRequests` in payloads.ts."""
        return {
            "screen": self._screen,
            "columns": self._columns,
            "set": self._set,
            "addFilter": self._add_filter,
            "removeFilter": self._remove_filter,
            "open": self._open_from,
            "pick": self._pick,
            "initialView": self._explorers.initial_view,
            "explore": self._explorers.respond,
            "explorerDrawn": self._follow_explorer,
        }

    def _set(self, values: Json) -> None:
        for name, value in values.items():
            self.set_trait(name, value)

    def _add_filter(self, column: str, operator: str, text: str) -> None:
        cells = (value for row in self._index.every_row() for value in row.values(column))
        value = text if operator == "contains" else typed_value(text, cells)
        self.filters = [*self.filters, (column, operator, value)]

    def _remove_filter(self, position: int) -> None:
        self.filters = self.filters[:position] + self.filters[position + 1 :]

    def _open_from(self, key: int, offset: int) -> None:
        """Open the row that is so many after another, or else the last that there is that way."""
        keys = self._index.keys(self._query) if offset else []
        if key in keys:
            key = keys[max(0, min(keys.index(key) + offset, len(keys) - 1))]
        if key != self._opened or self.selected != self._explorers.conversation(key):
            self._open(key)

    def _pick(self, key: int, is_picked: bool) -> None:
        others = [each for each in self.picked if self._key_of(each) != key]
        conversation = self._explorers.conversation(key) if is_picked else None
        self.picked = others if conversation is None else [*others, conversation]

    def _follow_explorer(self, visit: int, point: str, choices: Json) -> None:
        """Take in what the explorer shows, which may be another branch of the open row's family."""
        if visit == self._visit and self._opened is not None and point:
            self._in_explorer = Screen(point, **choices)
            self._select(self._explorers.conversation_in(self._opened, point))
