"""How a turn, a pause or a call can stand."""

from enum import StrEnum
from typing import Literal


class Status(StrEnum):
    """Why a turn stopped. Each member is equal to its name in lower case.

    Attributes:
        COMPLETED: The model answered with no calls, a `return_direct` tool succeeded, or a process
            came to its end.
        PAUSED: A call waits for a decision, or for a failure to be mended. See `run.pause`.
        ERROR: The model, a gate, a reducer, a filter or a process's step failed, a reply was cut
            off, or a tool edited the snapshot or wrote what cannot be stored. `RunError` is raised.
        CANCELLED: The turn was interrupted or stopped, or a new message was sent at its pause.
        MAX_ROUNDS: The model asked for more batches than the agent's `max_rounds`.
        MAX_TURNS: In a study, the task's `max_turns` ended the episode.
        INVALID: A turn filter, such as `validate`, gave up on the model's answers.
        BLOCKED: A reviewer said `Halt()`, or a turn filter, such as `safeguard`, refused the turn.
            Or nothing in a process can run, while a step still waits for some of its events.
        MAX_EVENTS: A process had more events than its `max_events`.
        TIMEOUT: A process ran for longer than its `timeout`.

    Examples:
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> run = support_desk().run(COMPLAINT)
        >>> run.status is Status.PAUSED
        True
        >>> run.status == "paused"
        True
    """

    COMPLETED = "completed"
    PAUSED = "paused"
    ERROR = "error"
    CANCELLED = "cancelled"
    MAX_ROUNDS = "max_rounds"
    MAX_TURNS = "max_turns"
    INVALID = "invalid"
    BLOCKED = "blocked"
    MAX_EVENTS = "max_events"
    TIMEOUT = "timeout"

    def __repr__(self) -> str:
        return repr(self.value)


# How a call ended. "unknown" means that it may have been running when its process died.
Outcome = Literal["ok", "error", "timeout", "rejected", "replied", "cancelled", "unknown"]

# What a pause waits for: a decision, a failure to be mended, a choice after a crash, or only the
# word to go on.
PauseKind = Literal["approval", "environment", "interrupted", "checkpoint"]

# A decision, as the log and the frames name it.
DecisionName = Literal[
    "approve", "reject", "reply", "pause", "resample", "halt", "retry", "proceed"
]

# Who made a decision. A reviewer is whoever resumed a pause.
Decider = Literal["gate", "reviewer"]

# The class of a tool's failure, which decides where it goes. See docs/how-to/failures.md.
ErrorClass = Literal["semantic", "transient", "environment", "policy"]

# What became of a gate's or a tool's look at the `by` or `data` of a decision that arms may share.
LabelUse = Literal["read", "differed"]
