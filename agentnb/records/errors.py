"""What the kit raises. A bad argument is a plain TypeError or ValueError.

AgentnbError
├── RunError              a turn failed, and was recorded
├── AlreadyResumed        the conversation has left that pause
├── ConversationBusy      a turn is running there
├── StudyExists           the store has samples under that name: resume or restart
├── StudyChanged          the store has samples of another design under that name
├── ReplayMismatch        a replayed call did not give its recorded result
├── ModelError            a model server failed or refused
├── StoreError            the file cannot be read or written
│   └── NoSuchConversation
├── TransientError        for a tool to raise: trying again may work
├── EnvError              for a tool to raise: a person must mend something
├── FrozenError           code edited a snapshot
└── UnstorableError       a value would not read back as it was written
"""

from typing import Any, Literal

ModelErrorKind = Literal["auth", "quota", "rate_limit", "bad_request", "server", "network"]


class AgentnbError(Exception):
    """The base of every exception that agentnb defines. Catch it to catch them all."""


class RunError(AgentnbError):
    """A turn failed, and was recorded. `__cause__` is the exception that made it fail.

    Attributes:
        run: The failed turn. `run.resume(Retry())` goes on from there.

    Examples:
        >>> from agentnb import Agent
        >>> from agentnb.models import Scripted
        >>> try:
        ...     Agent(Scripted([])).run("Hello.")
        ... except RunError as error:
        ...     print(error.run.status, type(error.__cause__).__name__)
        error IndexError
    """

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class AlreadyResumed(AgentnbError):
    """A run was resumed after its conversation had left that pause.

    To try another decision there, fork first: `run.fork().resume(decision)`.
    """


class ConversationBusy(AgentnbError):
    """A turn is already running on the conversation, in this process or another.

    Wait for it to stop, or fork it and work on the new branch.
    """


class StudyExists(AgentnbError):
    """The store has samples under a study's name, and `run` was not told what to do with them.

    `study.run(resume=True)` does what is missing, and `study.run(restart=True)` starts afresh.
    """


class StudyChanged(AgentnbError):
    """A study differs from the one whose samples are saved under its name, so it cannot resume.

    Undo the change, give the study another name, or use `study.run(restart=True)`.
    """


class ReplayMismatch(AgentnbError):
    """A call that `conversation.replay` ran again did not give its recorded result.

    Attributes:
        number: The result's number in the conversation's `messages`.
        recorded: The whole recorded text.
        replayed: The whole text that the call gave now.
    """

    def __init__(
        self, message: str, number: int = 0, recorded: str = "", replayed: str = ""
    ) -> None:
        super().__init__(message)
        self.number = number
        self.recorded = recorded
        self.replayed = replayed


class ModelError(AgentnbError):
    """A model's server failed or refused, or a reply was not finished.

    Args:
        message: What went wrong.
        kind: "auth", "quota", "rate_limit", "bad_request", "server" or "network".
        status: The HTTP status, if there was one.
        retryable: Whether the same request may succeed later.
        cut_off: The cause, as on a `Message`, if it lies in what the model read or wrote: a limit,
            a full context, a filter, or an empty or malformed reply. It is None when the server,
            the network, a key or a setting is to blame.
    """

    def __init__(
        self,
        message: str,
        *,
        kind: ModelErrorKind = "server",
        status: int | None = None,
        retryable: bool = False,
        cut_off: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.retryable = retryable
        self.cut_off = cut_off


class StoreError(AgentnbError):
    """A store cannot be opened, read or written."""


class NoSuchConversation(StoreError, KeyError):
    """The store has no such conversation, or it was pruned."""

    __str__ = Exception.__str__  # KeyError would quote the sentence


class TransientError(AgentnbError):
    """For a tool to raise when it may succeed if it is simply tried again.

    A tool made with `@tool(retry=True)` is tried again. Otherwise the model gets the error.
    """

    error_class = "transient"


class EnvError(AgentnbError):
    """For a tool to raise when only a person can mend the cause, such as an expired key.

    With `on_env_error="pause"`, the default of an agent with a gate, the turn pauses until it is
    resumed with `Retry()` or `Proceed()`.
    """

    error_class = "environment"


class FrozenError(AgentnbError, TypeError):
    """Code tried to edit a read-only value, such as one from `ctx.state` or `call.args`.

    Build a new value, such as `old + [item]`. A tool changes the state by returning a `Result`.
    """


class UnstorableError(AgentnbError, TypeError):
    """A value would not read back from a store equal and of its own type.

    Convert it to plain data, or name its class in `Slot(type=...)`.
    """


class WriteConflict(UserWarning):
    """A warning that two calls of one batch wrote a slot with no reducer, so a write was lost."""


class UnheardEvent(UserWarning):
    """A warning that no step of a process listens for an event that was emitted or sent."""
