"""ActiveTurn: the running turn that each step of the loop works on."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from agentnb.engine import gating
from agentnb.engine.config import Config
from agentnb.engine.context import Context
from agentnb.engine.first_values import missing_first_values
from agentnb.engine.folding import close_unfinished, fold_leftovers
from agentnb.engine.halting import halting_entries
from agentnb.engine.replay.guard import refuse_unknown_state
from agentnb.engine.setting import TurnSetting
from agentnb.engine.surroundings import Asker, Surroundings
from agentnb.engine.writers import LogWriter
from agentnb.records import events
from agentnb.records.error_text import error_text
from agentnb.records.safe_text import storable_text
from agentnb.records.status import Status
from agentnb.store.batch import Batch
from agentnb.store.calls import Verdict
from agentnb.store.decisions import decision_of
from agentnb.store.entries import Stop, Turn
from agentnb.store.nodes import Node

_logger = logging.getLogger("agentnb")


class ActiveTurn:
    """One turn while it runs.

    Attributes:
        config: Whose turn it is: an agent's or a process's.
        writer: Adds its entries to the log.
        setting: Where it runs, and who watches it.
        last_batch_seconds: How long its latest batch ran, which is a guess at the next one's time.
    """

    __slots__ = ("config", "last_batch_seconds", "setting", "writer")

    def __init__(self, config: Config, writer: LogWriter, setting: TurnSetting) -> None:
        self.config = config
        self.writer = writer
        self.setting = setting.with_choices_of(config)
        self.last_batch_seconds = math.inf

    @property
    def node(self) -> Node:
        """The turn as it stands after its newest entry."""
        return self.writer.node

    @property
    def halt(self) -> Verdict | None:
        """The `Halt()` that must end this turn. It may be in another of the turn's agents."""
        batch = self.writer.top.node.batch
        return batch.halt if batch else None

    def surroundings(self, asker: Asker, unlogged: Sequence[Verdict] = ()) -> Surroundings:
        """Return what a Context is to know of the branch as it now stands."""
        setting = self.setting
        top = self.writer.top.node
        task = self.config.task
        return Surroundings(
            top, setting.attributions, task, setting.seed, asker, unlogged, len(unlogged)
        )

    def context(self, position: int, asker: Asker, unlogged: Sequence[Verdict] = ()) -> Context:
        """Make what is seen of one call of the open batch."""
        surroundings = self.surroundings(asker, unlogged)
        return self.config.context(self.node, position, surroundings, self.setting.callers)

    def open(self, text: str) -> None:
        """Log the start of a new turn, first cancelling one that is still paused."""
        refuse_unknown_state(self.config, self.node)
        if self.node.is_paused:
            self.add_stop(Stop(Status.CANCELLED, time.time()), "the user moved on.")
        joins_history = not self.config.turn_filters  # or else the filters decide that
        self.writer.add(
            Turn(storable_text(text), time.time(), self.writer.owner, said=joins_history)
        )
        if first_values := missing_first_values(self.config.slots, self.node):
            self.writer.add(first_values)

    def add_stop(self, stop: Stop, why_not_run: str) -> Node:
        """Log a pause or an end. An end first closes any open batch, giving its calls a reason."""
        if self.node.batch is not None and stop.pause_kind is None:
            with suppress(Exception):  # a reducer cannot keep a turn from ending
                fold_leftovers(self, self.node.batch)
        batch = self.node.batch
        if batch is not None and stop.halted:
            for entry in halting_entries(batch, stop):
                self.writer.add(entry)
        elif batch is not None and stop.pause_kind is None:
            self.writer.add(close_unfinished(batch, why_not_run))
        return self.writer.add(stop)

    @property
    def is_observed(self) -> bool:
        """Whether any `on_event` listens. If none does, events need not be built."""
        return bool(self.setting.observers)

    def emit(self, kind: Callable[..., events.TurnEvent], *fields: Any) -> None:
        """Tell each `on_event` of an event of this class, with these fields."""
        setting = self.setting
        for observe in setting.observers:
            try:
                observe(kind(setting.conversation, *fields, agent=setting.agent_path))
            except Exception as error:  # an observer must not change what it observes
                _logger.warning("on_event raised %s", self.config.redactor.mask(error_text(error)))

    def emit_verdict(self, batch: Batch, verdict: Verdict) -> None:
        """Announce a verdict, if a gate or a reviewer made it."""
        if self.is_observed and verdict.by:
            call = gating.shown_call(
                self.config, batch.calls[verdict.position], batch.proposed_args(verdict)
            )
            decision = decision_of(verdict)
            self.emit(events.CallDecided, verdict.position, call, decision, verdict.by)
