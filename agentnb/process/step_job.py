"""One call of a step as a job for the map: what it emits, and where its failure goes."""

import math
import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.failures import ProgrammingError
from agentnb.engine.parallel import Attempt, JobOutcome
from agentnb.engine.tool_job import Output, ToolJob
from agentnb.process.graph import FAILURE
from agentnb.process.signals import Emit, Event, Failure, Signal
from agentnb.records.hints import mistaken
from agentnb.records.messages import Result
from agentnb.records.values.packing import unpack
from agentnb.store.batch import Batch
from agentnb.store.calls import CallResult, StoredEvent

if TYPE_CHECKING:
    from agentnb.process.config import ProcessConfig


class StepJob(ToolJob):
    """One call of a step. `deadline` is the `time.monotonic` reading at which the run times out."""

    noun = "step"

    def __init__(
        self, turn: ActiveTurn, batch: Batch, position: int, plan: "ProcessConfig", deadline: float
    ) -> None:
        super().__init__(turn, batch, position)
        self.pauses_on_env_error = False  # a step's failure goes to `on_error`, whatever its kind
        self._plan = plan
        self._step = plan.graph.steps[self.tool.name]
        self._deadline = deadline

    def seconds_allowed(self) -> float | None:
        if self._deadline == math.inf:
            return self.timeout
        seconds_left = max(0.0, self._deadline - time.monotonic())
        return seconds_left if self.timeout is None else min(seconds_left, self.timeout)

    def call(self, attempt: Attempt) -> Any:
        if self._is_past_deadline:  # it queued for a thread, or behind a serial step
            raise TimeoutError("The process ran out of time before the step began.")
        return super().call(attempt)

    def retry_after(self, outcome: JobOutcome, value: Any) -> float | None:
        return None if self._is_past_deadline else super().retry_after(outcome, value)

    def output_of(self, value: Any) -> Output:
        emit = self._as_emit(value)
        events = tuple(map(self._plan.stored_signal, emit.signals))
        self._check_declared(events)
        text = value if self._step.agent else _summary(events)
        output = super().output_of(Result(text, emit.writes))
        return replace(output, events=events)

    def result(self) -> CallResult:
        """Return how the job ended. A failure that can be handled carries a `Failure` event."""
        result = super().result()
        for event in result.events:
            self._plan.warn_if_unheard(event)
        if result.outcome not in ("error", "timeout"):
            return result
        if result.is_retryable or self.mistake():
            return replace(result, is_retryable=True)
        inputs = unpack(self.batch.current_args(self.position), self._plan.classes)
        failure = Failure(self._step.name, result.text, inputs)
        event = self._plan.stored_event(FAILURE, failure, "failure")
        return replace(result, events=(event,) if event.heard else ())

    def mistake(self) -> BaseException | None:
        """Return what must fail the run. That is any failure that no other step can handle."""
        if mistake := super().mistake():
            return mistake
        is_handled = self._plan.graph.handler not in (None, self._step)
        if is_handled or self._is_past_deadline or self.is_paused:
            return None
        error = self.value if self.outcome == "error" else TimeoutError(self.timeout_text())
        return self.with_notes(error)

    def timeout_text(self) -> str:
        return "The process ran out of time." if self._is_past_deadline else super().timeout_text()

    @property
    def _is_past_deadline(self) -> bool:
        return time.monotonic() >= self._deadline

    def _as_emit(self, value: Any) -> Emit:
        """Return whatever the step returned as an `Emit`."""
        if self._step.agent:
            return Emit(*(Event(name, value) for name in self._step.outputs.names))
        if isinstance(value, Emit):
            return value
        if isinstance(value, Signal):
            return Emit(value)
        if value is None:
            return Emit()
        rule = "A step returns Emit(...), Event, Ask, End or None"
        raise ProgrammingError(TypeError(f"{rule}, not {mistaken(value)}."))

    def _check_declared(self, events: tuple[StoredEvent, ...]) -> None:
        outputs = self._step.outputs
        if outputs.is_undeclared:
            return
        for event in events:
            if event.kind != "end" and event.name not in outputs.names:
                raise ProgrammingError(
                    ValueError(
                        f"The event {event.name!r} is not in the step's emits=, which has "
                        f"{list(outputs.names)}. Add it there."
                    )
                )


def _summary(events: tuple[StoredEvent, ...]) -> str:
    """Describe a step's events, such as "word ×3, end: Done.", as the text of its result."""
    if len(events) == 1:
        return _describe(events[0])
    counts = Counter(map(_describe, events))
    return ", ".join(text if count == 1 else f"{text} ×{count}" for text, count in counts.items())


def _describe(event: StoredEvent) -> str:
    if event.kind == "event":
        text = event.name
    elif event.text:
        text = f"{event.kind}: {event.text}"
    else:
        text = event.kind
    return text if event.heard else f"{text} (no step listens)"
