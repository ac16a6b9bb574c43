"""Tracebacks without the frames that only carried the call."""

from types import TracebackType

from agentnb.records.errors import AgentnbError, RunError

# The packages whose frames say nothing about a user's mistake.
_HIDDEN_PACKAGES = (
    "agentnb.adapters.",
    "agentnb.api.",
    "agentnb.engine.",
    "agentnb.experiments.",
    "agentnb.files.",
    "agentnb.process.",
    "agentnb.records.",
    "agentnb.state.",
    "agentnb.store.",
    "asyncio.",
    "concurrent.",
    "json.",
)


def past_the_engine(frames: TracebackType | None) -> TracebackType | None:
    """The traceback from its first frame that is not the engine's, or None if all of them are."""
    while frames and _is_hidden(frames):
        frames = frames.tb_next
    return frames


def shorten(error: BaseException) -> None:
    """Make an exception's traceback start at the user's code, or else where the kit refused.

    Any other exception may be a bug in the kit, so its traceback stays whole.
    """
    frames = error.__traceback__
    if users_frames := past_the_engine(frames):
        frames = users_frames
    elif isinstance(error, AgentnbError | TypeError | ValueError):
        while frames and frames.tb_next:
            frames = frames.tb_next
    error.with_traceback(frames)
    if isinstance(error, RunError) and error.__cause__:
        shorten(error.__cause__)


def _is_hidden(frames: TracebackType) -> bool:
    module = frames.tb_frame.f_globals.get("__name__")
    return f"{module}.".startswith(_HIDDEN_PACKAGES)
