"""bashkit's interpreter, with those of its limits that can be raised out of the way."""

import shlex
from typing import NamedTuple

from bashkit import Bash

from agentnb.files.commands import FOLDER_PATH, CutOutput, Limits
from agentnb.files.virtual.mends import MENDS
from agentnb.records.limits import MAX_FILE_BYTES, MAX_FILES, MAX_FOLDER_BYTES
from agentnb.state.files.entries import MAX_NAME_BYTES, MAX_PATH_BYTES

_UNLIMITED = 2**31 - 1
_DEFAULT_SECONDS = 3600  # if the tool has no timeout of its own, since jq heeds nothing else
# An empty loop in awk heeds neither the clock nor a cancellation, and only this limit ends it.
_MAX_ROUNDS_OF_ONE_LOOP = 10_000_000
# bashkit's own buffers keep only the first megabyte, and keep errors apart from output.
_OUTPUT_FILE = "/dev/output"
_MAX_COLLECTED_BYTES = 100_000_000
_PATHS_PER_TOUCH = 500


class Exited(NamedTuple):
    """How a command ended, and what it printed."""

    exit_code: int
    output: str


class Interpreter:
    """A shell that has no network, no files of the host and none of its variables.

    Its files last from one command to the next, and nothing else does. A new shell for each command
    would have to mount them, and under a mount bashkit takes a link for what it points to.

    Attributes:
        fs: Its whole file system.
    """

    def __init__(self) -> None:
        self._bash = _new_bash()
        self._bash.execute_sync_or_throw(MENDS)
        self._fresh_state = self._bash.snapshot(exclude_filesystem=True)
        self.fs = self._bash.fs()

    def execute(self, command: str, limits: Limits) -> Exited:
        """Run a command, or raise if bashkit gives up on it, which may leave files half done."""
        self._bash.restore_snapshot(self._fresh_state)
        # That leaves the history, completions, and open files, which a subshell closes.
        result = self._bash.execute_sync(
            f"history -c; complete -r; (eval {shlex.quote(command)})",
            timeout_seconds=limits.seconds or _DEFAULT_SECONDS,
            output_file=_OUTPUT_FILE,
            max_output_file_bytes=_MAX_COLLECTED_BYTES,
        )
        output = self._take_output(limits.output_bytes)
        if result.error is None:
            return Exited(result.exit_code, output)
        kind = TimeoutError if "execution timeout" in result.error else RuntimeError
        message = f"The virtual shell stopped the command, so no file has changed: {result.error}."
        raise kind(f"{message} Its output until then:\n{output}" if output else message)

    def cancel(self) -> None:
        """Stop the command that is running, from any thread, and refuse all later ones."""
        self._bash.cancel()

    def set_modified(self, paths: list[str], seconds: int) -> None:
        """Set when some files or folders were modified, which only a command can do."""
        for start in range(0, len(paths), _PATHS_PER_TOUCH):
            some = shlex.join(paths[start : start + _PATHS_PER_TOUCH])
            self._bash.execute_sync_or_throw(f"touch -d @{seconds} {some}")

    def _take_output(self, max_bytes: int) -> str:
        if not self.fs.exists(_OUTPUT_FILE):
            return f"[The output is lost, because the command removed {_OUTPUT_FILE}.]"
        data = self.fs.read_file(_OUTPUT_FILE)
        self.fs.remove(_OUTPUT_FILE)
        output = CutOutput(max_bytes)
        output.add(data)
        if len(data) < _MAX_COLLECTED_BYTES:
            return output.text()
        return f"{output.text()}\n[Output after the first {len(data):,} bytes is left out too.]"


def _new_bash() -> Bash:
    return Bash(
        username="agent",
        cwd=FOLDER_PATH,
        env={"HOME": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb", "TZ": "UTC"},
        timeout_seconds=_UNLIMITED,
        max_commands=_UNLIMITED,
        max_session_commands=_UNLIMITED,
        max_exec_calls=_UNLIMITED,
        max_total_loop_iterations=_UNLIMITED,
        max_loop_iterations=_MAX_ROUNDS_OF_ONE_LOOP,
        max_memory=MAX_FILE_BYTES,  # in variables
        # Above a folder's limits, to leave room for /tmp and let the folder's refusal come first.
        fs_limits={
            "max_total_bytes": 2 * MAX_FOLDER_BYTES,
            "max_file_size": 2 * MAX_FILE_BYTES,
            "max_file_count": 2 * MAX_FILES,
            "max_dir_count": 2 * MAX_FILES,
            "max_path_depth": MAX_PATH_BYTES,
            "max_path_length": 2 * MAX_PATH_BYTES,
            "max_filename_length": MAX_NAME_BYTES,
        },
    )
