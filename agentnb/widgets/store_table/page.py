"""The table as a saved page: every row that it lists, and as many conversations as fit."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from agentnb.analysis.listing.index import Page
from agentnb.widgets.shared.page import entries_that_fit, render_page
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.store_table.payloads import page_payload


class Saving(NamedTuple):
    """What a saved page is made from.

    Attributes:
        listed: All the rows that the table lists.
        screen: `Screen` of payloads.ts, as the table stands.
        explorer_of: Gives the `SavedResponses` of a row by its key, or None if it was pruned.
    """

    listed: Page
    screen: Json
    explorer_of: Callable[[int], Json | None]
    plain_html: str

    def render(self, title: str, max_mb: float) -> bytes:
        """Return the page. Its rows are all there, even if they alone are over `max_mb`."""
        data = {"screen": self.screen, "listed": page_payload(self.listed), "limit": float(max_mb)}

        def with_explorers(explorers: dict[str, Json]) -> bytes:
            saved = data | {"explorers": explorers}
            return render_page(title, "store-table-page", saved, self.plain_html)

        free_bytes = float(max_mb) * 1e6 - len(with_explorers({}))
        return with_explorers(entries_that_fit(self._explorers(), free_bytes))

    def _explorers(self) -> Iterator[tuple[str, Json]]:
        """Yield that of the open row, then those from the top of the screen on, then the rest."""
        keys = [row.key for row in self.listed.rows]
        start = self.screen["page"]["start"]
        opened = [] if self.screen["opened"] is None else [self.screen["opened"]["key"]]
        for key in dict.fromkeys([*opened, *keys[start:], *keys[:start]]):
            explorer = self.explorer_of(key)
            if explorer is not None:
                yield str(key), explorer
