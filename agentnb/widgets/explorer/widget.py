"""The widget that shows runs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

import traitlets

from agentnb.analysis.subject import subject_of
from agentnb.api.agent import Agent
from agentnb.api.conversation import Conversation
from agentnb.api.internals import checkpoint_of, log_of
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.experiments.comparison import Comparison
from agentnb.records.errors import StoreError
from agentnb.widgets.explorer.actions import Actions
from agentnb.widgets.explorer.page import Screen, explorer_page, note_view_of, static_forms
from agentnb.widgets.explorer.reader import ALL_PARTS, Reader, is_live
from agentnb.widgets.shared.markup import StaticForms
from agentnb.widgets.shared.widget import Requests, RequestWidget


class Explorer(RequestWidget):
    """The branch tree, the decision panel, the timeline and the comparison, in one view.

    This is what a run, a conversation, a comparison or a store shows when it ends a cell. Make
    one yourself to read or set its selection, or to give a store an agent. Explorers of one store
    follow each other's clicks, and catch up with other changes after each cell.

    Args:
        x: What to show: a Run, a Conversation, a Comparison or a Store, or a list of runs.
        agent: The agent that the buttons go on with, in place of each branch's own. A Store has
            none of its own, so without this its view is read-only.
        **traits: Passed on to ipywidgets, such as `layout`.

    Attributes:
        selected: The selected `Run`, or None if there is none or its turn is still running. It
            can be set, observed, and linked to another widget's.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import Explorer
        >>> comparison = support_desk().run(COMPLAINT).compare(yes=Approve(), no=Reject())
        >>> view = Explorer(comparison)  # end a cell with `view` to show it
        >>> view.selected.status
        'paused'
        >>> view.selected = comparison["no"]  # as a click on that branch does
        >>> view.selected.conversation.label
        'no'
    """

    parts: ClassVar[tuple[str, ...]] = ALL_PARTS

    selected: "traitlets.TraitType[Run | None, Run | None]" = traitlets.Any(None, allow_none=True)
    _point = traitlets.Unicode().tag(sync=True)  # the id of the checkpoint selected in the view
    _setup = traitlets.Dict().tag(sync=True)
    _choices = traitlets.Dict().tag(sync=True)  # `Choices` of payloads.ts, set by the view

    def __init__(
        self,
        x: Run | Conversation | Comparison | Store | Sequence[Run | Conversation],
        *,
        agent: Agent | None = None,
        **traits: Any,
    ) -> None:
        subject = subject_of(x)
        if agent is not None:
            subject = subject.with_agent(agent)
        self._subject = subject
        self._reader = Reader(subject)
        self._actions = Actions(self._reader, self._refresh_views_of_store)
        self._static_text = repr(x)
        self._store_version = subject.log.version()
        initial = self._actions.initial_view(self.parts)
        super().__init__("explorer", _setup=initial.setup, **traits)
        self._point = initial.point
        self._followed_log = subject.log
        note_view_of(x, self._reader)

    @property
    def script(self) -> str:
        """This view's clicks as a script, as its "Copy script" gives it. See `click_script`."""
        return self._actions.script()

    @traitlets.validate("selected")
    def _check_selected(self, proposal: traitlets.Bunch) -> Run | None:
        run = proposal.value
        if run is None:
            return None
        if not isinstance(run, Run):
            raise traitlets.TraitError(f"selected is a Run or None, not {run!r:.100}.")
        if log_of(run.conversation.store) is not self._subject.log:
            raise traitlets.TraitError("That run is in another store than this view's.")
        return run

    @traitlets.observe("selected")
    def _send_selection(self, change: traitlets.Bunch) -> None:
        if change.new is not None:
            self._point = self._reader.add_to_tree(checkpoint_of(change.new))
        elif self._run_at(self._point) is not None:  # or else the view has selected a non-run
            self._point = ""

    @traitlets.observe("_point")
    def _receive_selection(self, change: traitlets.Bunch) -> None:
        self.selected = self._run_at(change.new)

    def _run_at(self, id: str) -> Run | None:
        """Return the run that stopped at a checkpoint, if one did."""
        if not id or is_live(id):
            return None
        checkpoint = self._reader.checkpoint(id)
        return self._subject.run_at(checkpoint) if checkpoint.node.is_stop else None

    def _requests(self) -> Requests:
        return self._actions.requests()

    def _static(self) -> StaticForms:
        return static_forms(self._reader, self._static_text, self._on_screen())

    def _page(self, title: str) -> bytes:
        return explorer_page(title, self._reader, self._on_screen())

    def _on_screen(self) -> Screen:
        return Screen(self._point, self.parts, **self._choices)

    def _look_for_changes(self) -> None:
        with suppress(StoreError):  # closed; the view keeps what it shows
            version = self._subject.log.version()
            if version != self._store_version or self._actions.names_variables(self._point):
                self._store_version = version
                self._refresh_views()
