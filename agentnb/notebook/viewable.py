"""What runs, conversations, comparisons and stores all do: show themselves."""

from os import PathLike
from pathlib import Path

from agentnb.analysis.subject import Subject
from agentnb.core.errors import StoreError


class Viewable:
    """The widgets load when the first view is shown."""

    __slots__ = ()

    def to_html(self, path: str | PathLike[str]) -> Path:
        """Write the view as one read-only page, which needs no kernel and no network."""
        from agentnb.widgets.page import write_page

        return write_page(self._subject(), Path(path).expanduser())

    def _subject(self) -> Subject:
        raise NotImplementedError

    def _ipython_display_(self) -> None:
        from agentnb.widgets.display import show

        show(self)

    def _repr_html_(self) -> str | None:
        from agentnb.widgets import plain_html

        try:
            return plain_html.of(self._subject())
        except StoreError:
            return None  # the repr says why
