"""What every kind of shell shares: a command's limits, its output, and how it finished."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from agentnb.state.files.snapshot import Snapshot

FOLDER_PATH = "/folder"  # where a sandboxed command sees the folder
_PART_WORD = re.compile(rb"\A[\w+/.-]{1,500}(?=[^\w+/.-]+\w)")  # the first, if another follows


@dataclass(frozen=True, slots=True)
class Limits:
    """What one command may use.

    Attributes:
        seconds: The tool's own timeout, if it has one. The engine keeps the time, and ends a
            command by cancelling the task that awaits it.
        output_bytes: The most output that is kept.
    """

    seconds: float | None
    output_bytes: int


@dataclass(frozen=True, slots=True)
class Finished:
    """A command that ran to its end.

    Attributes:
        exit_code: As a shell gives it, so 128 plus its number for a signal.
        output: Its standard output and standard error, already cut to the limit.
        snapshot: The folder that it left. If it changed nothing, the very one that it was given.
    """

    exit_code: int
    output: str
    snapshot: Snapshot


def finish(exit_code: int, output: str, read_back: Callable[[], Snapshot]) -> Finished:
    """Collect what a command left. If a folder cannot hold that, raise ValueError and say so."""
    try:
        return Finished(exit_code, output, read_back())
    except ValueError as error:
        printed = f" It printed:\n{output}" if output else ""
        raise ValueError(
            f"{error} So none of the command's changes to the folder are kept. Remove that before "
            f"the command ends, or put it in /tmp. Its exit code was {exit_code}.{printed}"
        ) from None


class CutOutput:
    """Collects output of any length, and keeps only its start and its end."""

    def __init__(self, max_bytes: int) -> None:
        self._start_bytes = max_bytes // 2
        self._end_bytes = max_bytes - self._start_bytes
        self._start = bytearray()
        self._end = bytearray()
        self._total_bytes = 0

    def add(self, data: bytes) -> None:
        """Take the next piece."""
        self._total_bytes += len(data)
        room = self._start_bytes - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[: -self._end_bytes]

    def text(self) -> str:
        """Return what was kept, with a line that says how much was not."""
        if self._total_bytes == len(self._start) + len(self._end):
            return (self._start + self._end).decode(errors="replace")
        # No word is cut in two, since half of a key would not be recognised and masked.
        start = _PART_WORD.sub(b"", self._start[::-1])[::-1]
        end = _PART_WORD.sub(b"", self._end)
        n_cut = self._total_bytes - len(start) - len(end)
        notice = f"\n[Output cut: {n_cut:,} bytes are left out here.]\n"
        return (start + notice.encode() + end).decode(errors="replace")
