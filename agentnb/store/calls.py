"""What the log keeps of a call: the request, the verdict on it, and its result."""

from collections.abc import Mapping
from typing import Literal, Self

from msgspec.structs import replace

from agentnb.records.messages import Usage
from agentnb.records.status import Decider, DecisionName, ErrorClass, Outcome
from agentnb.records.stored import Stored
from agentnb.records.values.packing import Packed
from agentnb.state.patches import Patch

EventKind = Literal["event", "question", "failure", "end"]

START = "start"  # the name of the event that opens a process's turn

# What the model is told of a call that has no result of its own.
REFUSED = "A reviewer refused this call, so it did not run."
HALTED = "A reviewer halted the turn, so this call did not run to its end."
UNKNOWN = "The call was interrupted. It may or may not have taken effect."
NOT_STARTED = "The call was cancelled before it ran."


class StoredCall(Stored, frozen=True):
    """A call as the model made it."""

    name: str
    args: Packed
    id: str = ""
    unparsed: str | None = None


class RoleRequest(Stored, frozen=True):
    """A model request that a simulated user or a model reviewer made."""

    role: str  # "user" or "reviewer"
    model: str
    at: float
    seconds: float
    usage: Usage | None = None
    failed: bool = False
    turn: int = 0  # of the top agent
    round: int = 0


class Attribution(Stored, frozen=True):
    """One arm's own part in a verdict that several share. The fields are as in `Verdict`."""

    waited: float | None = None
    reviewer: str | None = None
    data: Packed = None
    requests: tuple[RoleRequest, ...] = ()


Attributions = Mapping[int, Attribution]  # by the verdict's key


class Verdict(Stored, frozen=True):
    """A decision on one call, as it is stored. A later verdict replaces an earlier one.

    "retry" and "proceed" replace nothing: they settle a result that is still retryable.
    """

    position: int
    decision: DecisionName = "approve"
    by: Decider | None = None  # None: nobody was asked
    text: str | None = None  # the reason, or the reply
    validated_args: Packed = None  # only if they differ from the model's
    edited_args: Packed = None  # what a decision replaced those with
    schema: int = 0  # a checksum of the schema that validated them
    problem: str | None = None  # why the call cannot run
    waited: float | None = None  # seconds that the decision took
    reviewer: str | None = None  # the decision's `by=`
    data: Packed = None  # the decision's `data=`
    requests: tuple[RoleRequest, ...] = ()  # what a model was asked, in order to decide
    key: int = 0  # not 0 if arms may share it, each with an `Attribution` under this key

    @property
    def attribution(self) -> Attribution:
        """The part of it that has no bearing on the agent."""
        return Attribution(self.waited, self.reviewer, self.data, self.requests)

    def with_attribution(self, own: Attribution) -> Self:
        """Return the same decision, as someone else made it."""
        return replace(
            self, waited=own.waited, reviewer=own.reviewer, data=own.data, requests=own.requests
        )

    def as_made_in(self, attributions: Attributions) -> Self:
        """Return it as one arm made it, given that arm's attributions."""
        own = attributions.get(self.key) if self.key else None
        return self if own is None else self.with_attribution(own)


class StoredEvent(Stored, frozen=True):
    """What a step emitted, or what was sent to a process from outside."""

    name: str  # of the event; for a question, of the event that its answer will be
    data: Packed = None
    kind: EventKind = "event"
    text: str = ""  # the question, or the process's last words
    heard: bool = True  # some step listens for it


class RetryWait(Stored, frozen=True):
    """The gap between two attempts of a call. Its times are in seconds since the call's start."""

    outcome: Outcome  # of the attempt before it
    start: float
    end: float


class CallResult(Stored, frozen=True):
    """How one call ended."""

    outcome: Outcome
    text: str
    writes: dict[str, Patch] | None = None  # each as a difference from the call's snapshot
    start: float | None = None  # seconds into the batch
    seconds: float | None = None
    attempts: int | None = 0
    error_class: ErrorClass | None = None
    traceback: str | None = None
    note: str | None = None  # added to the text that the model reads
    is_retryable: bool = False  # not final yet: Retry() would run the call again
    lag: float = 0.0  # seconds that the batch had been paused for when it started
    filtered_args: Packed = None  # only if a filter changed them
    drafts: tuple[str, ...] = ()  # the writes that are folded as patches
    events: tuple[StoredEvent, ...] = ()
    matches: bool | None = None  # if a replay ran it again: whether it gave the recorded result
    replayed_text: str | None = None  # what it gave instead, if it did not
    retry_waits: tuple[RetryWait, ...] = ()  # between the attempts that `seconds` covers


def not_run(verdict: Verdict | None, why: str) -> CallResult:
    """Make the result of a call that was decided against, or that was cancelled for `why`."""
    if verdict and verdict.decision == "reject":
        reason = f" Reason: {verdict.text}" if verdict.text else ""
        return CallResult("rejected", f"{REFUSED}{reason}", error_class="policy")
    if verdict and verdict.decision == "reply":
        return CallResult("replied", verdict.text or "")
    if verdict and verdict.problem is not None and verdict.decision != "pause":
        return CallResult("error", verdict.problem, error_class="semantic")
    return CallResult(
        "cancelled", f"The call was cancelled and did not run: {why}", is_retryable=True
    )
