"""What the log holds. These are stored as arrays, so their field order is the file format.

A turn reads:

    Turn  FirstValues?  ( ModelReply  Gated  ( Stop  Resumed  Gated )*  Barrier )*  ModelReply  Stop

The inner brackets are a pause. A batch that pauses after it has begun has a `BatchSuspended`.
After `Resample()`, a `ReplyDiscarded` takes the barrier's place. A fork may begin with a
`MessageEdited` or a `StateChanged`, and then a `Stop`.
With `serial="fold"`, a `SerialFoldBegan` and each call's `CallFolded` come before the barrier.
Each entry of a sub-agent is a `SubagentEntry` in its parent's open batch. A process's turn reads
the same, with an `EventPosted` wherever an event came in.

Times named `at` are seconds since the epoch. An import has only the times that its log had.
"""

from typing import Literal

import msgspec

from agentnb.records.messages import Usage
from agentnb.records.status import DecisionName, LabelUse, PauseKind, Status
from agentnb.records.stored import Stored
from agentnb.records.values.packing import Packed
from agentnb.state.first_value import FirstValue
from agentnb.state.fold_step import FoldStep
from agentnb.store.calls import (
    Attribution,
    CallResult,
    RoleRequest,
    StoredCall,
    StoredEvent,
    Verdict,
)
from agentnb.store.prompts import Prompt


class FirstValues(Stored, frozen=True, tag=0):
    """Slots take their first values. The `lasting` ones will outlive the turn."""

    values: dict[str, FirstValue]
    lasting: list[str]


class Turn(Stored, frozen=True, tag=1):
    """A user message opens a turn, and slots that do not last are cleared."""

    text: str | None  # None: an imported transcript began with the assistant
    at: float | None = None
    owner: int = 0  # names the open store that runs the turn
    said: bool = True  # False: the text joins the history only if the turn's filters pass it on


class ModelReply(Stored, frozen=True, tag=2):
    """One model request, and its reply. Calls in it open a batch."""

    text: str | None  # None: the request failed
    calls: tuple[StoredCall, ...] = ()
    model: str | None = None
    at: float | None = None
    seconds: float | None = None
    usage: Usage | None = None
    cut_off: str | None = None
    native: Packed = None
    scheduled: bool = False  # no model was asked: the calls are a process's superstep
    prompt: Prompt | None = None  # only if it differs from that of the agent's previous request
    is_recorded: bool = False  # no model was asked here: the reply is imported, or replayed


class Gated(Stored, frozen=True, tag=3):
    """Verdicts on calls of the open batch. It is committed before any of them runs."""

    verdicts: list[Verdict]


class Barrier(Stored, frozen=True, tag=4):
    """The open batch closes, with one result for each call, and the fold of their writes."""

    results: list[CallResult]
    steps: tuple[FoldStep, ...] = ()  # empty also when a reducer raised
    at: float | None = None
    seconds: float | None = None
    serial: bool = False


class Stop(Stored, frozen=True, tag=5):
    """The turn ends or pauses. Forks and rollbacks land on these."""

    status: Status
    at: float | None = None
    reason: str | None = None  # of the error, or of the pause
    pause_kind: PauseKind | None = None
    traceback: str | None = None
    text: str | None = None  # the turn's answer, if it is not the model's last words
    halted: bool = False  # by `Halt()`, which ends an episode too
    label_use: LabelUse | None = None  # see `engine/label_watch.py`


class Resumed(Stored, frozen=True, tag=6):
    """A pause is taken, or a failed turn is retried."""

    at: float
    owner: int = 0
    how: DecisionName | None = None  # "retry" or "proceed", where there may be no call to decide on
    undo: bool = False  # the entry before the Stop, a failed barrier or cut-off reply, is undone
    verdict: Verdict | None = None  # if no call waited, and the decision had a `by` or `data`


class SystemPrompt(Stored, frozen=True, tag=7):
    """A system message of an imported transcript."""

    text: str


class Rollback(Stored, frozen=True, tag=8):
    """The conversation goes back to an earlier entry."""

    to: int


class BatchSuspended(Stored, frozen=True, tag=9):
    """The open batch reaches its barrier and stays open, with the results so far."""

    results: dict[int, CallResult]
    steps: tuple[FoldStep, ...] = ()  # the fold of those, which only a paused run shows
    at: float | None = None
    seconds: float | None = None
    serial: bool = False
    # The time so far of calls whose sub-agents wait.
    delegated: dict[int, CallResult] = msgspec.field(default_factory=dict)


class MessageInserted(Stored, frozen=True, tag=10):
    """A turn filter puts a message in the history. The count of rounds to `max_rounds` restarts."""

    role: Literal["user", "assistant"]
    text: str


class SubagentEntry(Stored, frozen=True, tag=11):
    """The next entry of the sub-agent at one position of the open batch."""

    position: int
    entry: "Entry"


class ImportHeader(Stored, frozen=True, tag=12):
    """Opens an imported transcript, which is the `length` entries that follow.

    `forms` is a MessagePack list with, for each message as it was written: its entry's number, its
    position if it is a result, and the packed message. Content of True stands for the entry's text.
    A message with no "role" has only what its entry lacks, and None means that it lacks nothing.
    """

    length: int
    fields: Packed  # those that become columns, such as the reward
    forms: bytes
    record: bytes = b""  # all of the record's fields, as JSON; format 1 kept only `fields`


class EventPosted(Stored, frozen=True, tag=13):
    """An event from outside a process. During a pause, that pause's Stop follows it again."""

    event: StoredEvent
    at: float


class CallsFinished(Stored, frozen=True, tag=14):
    """Calls of the open batch that have finished while others go on. Only a crash makes it matter.

    The batch's `Barrier` or `BatchSuspended` repeats them.
    """

    results: dict[int, CallResult]
    seconds: float  # into this run of the batch
    running: int | None = None  # in a serial batch, the one call that starts now


class SerialFoldBegan(Stored, frozen=True, tag=25):
    """The open batch begins to run in order, with a fold after each call."""

    at: float


class CallFolded(Stored, frozen=True, tag=26):
    """A call of such a batch has ended for good, and its writes join the state.

    The batch's `Barrier` or `BatchSuspended` repeats the result, and has no steps of its own.
    """

    position: int
    result: CallResult
    steps: tuple[FoldStep, ...] = ()


class ReplyDiscarded(Stored, frozen=True, tag=15):
    """After `Resample()`, the open batch closes unrun, and its reply leaves the history."""


class UserAsked(Stored, frozen=True, tag=16):
    """A simulated user asked its model. After a turn, that turn's Stop follows this again."""

    requests: tuple[RoleRequest, ...]


class ArmsDecided(Stored, frozen=True, tag=17):
    """Each arm's own part in the verdicts of a branch that they share, by arm and then by key."""

    by_arm: dict[str, dict[int, Attribution]]


class OwnDecisions(Stored, frozen=True, tag=18):
    """Opens the branch of an arm that has shared its past: its own part in those verdicts, by key.

    A `Rollback` to the branch's base follows. So this belongs to the branch, and to every fork of
    it from whatever moment, and is no part of any history.
    """

    attributions: dict[int, Attribution]


class MessageEdited(Stored, frozen=True, tag=19):
    """A person replaces the newest message, or one of the newest batch's results.

    The entry that added it stays as it was, so the log has both.
    """

    position: int  # of the result in its batch, and else 0
    text: str
    calls: tuple[StoredCall, ...] = ()


class StateChanged(FirstValues, frozen=True, tag=20):
    """A person gives slots other values. After a `Stop`, that Stop follows this again."""


Entry = (
    FirstValues
    | Turn
    | ModelReply
    | Gated
    | Barrier
    | Stop
    | Resumed
    | SystemPrompt
    | Rollback
    | BatchSuspended
    | MessageInserted
    | SubagentEntry
    | ImportHeader
    | EventPosted
    | CallsFinished
    | SerialFoldBegan
    | CallFolded
    | ReplyDiscarded
    | UserAsked
    | ArmsDecided
    | OwnDecisions
    | MessageEdited
    | StateChanged
)
