"""Preview: what the calls that wait at a pause would do."""

from __future__ import annotations  # so that help() shows types by their short names

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentnb.api import upward
from agentnb.engine.config import Config
from agentnb.engine.gating import shown_call
from agentnb.state.slots import hand_out_state

if TYPE_CHECKING:
    from agentnb.engine.preview import PreviewedBatch


@dataclass(frozen=True, slots=True)
class PreviewedCall:
    """One call of a preview, and how it ended.

    Attributes:
        name: Its tool's name.
        args: What the tool got, after any edit or filter.
        outcome: As in `frames.calls`. It is "waiting" if an earlier call's failure held it up.
        text: Its result, or None if it has none.
    """

    name: str
    args: Mapping[str, Any]
    outcome: str
    text: str | None


class Preview:
    """What one batch did on a throwaway snapshot. `run.preview` gives it."""

    __slots__ = ("_batch", "_config")

    def __init__(self, config: Config, batch: PreviewedBatch) -> None:
        self._config = config
        self._batch = batch

    @property
    def calls(self) -> tuple[PreviewedCall, ...]:
        """Every call of the batch, in order."""
        found = []
        for call in self._batch.record.calls():
            args = self._config.redactor.mask(call.args)
            shown = shown_call(self._config, call.batch.calls[call.position], args)
            found.append(PreviewedCall(shown.name, shown.args, call.outcome, call.text))
        return tuple(found)

    @property
    def state(self) -> Mapping[str, Any]:
        """Each slot's value after the batch, read-only."""
        return hand_out_state(self._batch.end.shown_state, self._config.slots)

    @property
    def diff(self) -> str:
        """A line for each value that the batch changed, and then a unified diff of its files."""
        return upward.whole_diff(self._batch.start.shown_state, self._batch.end.shown_state)

    @property
    def error(self) -> str | None:
        """What the turn would fail with, such as a reducer's exception, or else None."""
        return self._batch.error

    def __repr__(self) -> str:
        return upward.as_text(self)

    def _repr_html_(self) -> str | None:
        return upward.as_html(self)
