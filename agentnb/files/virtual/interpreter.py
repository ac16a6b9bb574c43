"""bashkit's interpreter, with those of its limits that can be raised out of the way."""

from bashkit import Bash

from agentnb.files.commands import FOLDER_PATH
from agentnb.records.limits import MAX_FILE_BYTES, MAX_FILES, MAX_FOLDER_BYTES
from agentnb.state.files.entries import MAX_NAME_BYTES, MAX_PATH_BYTES

MAX_SECONDS = 3600.0  # bashkit needs a limit, even if the tool has none

_UNLIMITED = 2**31 - 1
# An empty loop in awk heeds neither the clock nor a cancellation, and only this limit ends it.
_MAX_ROUNDS_OF_ONE_LOOP = 10_000_000


def new_interpreter(seconds: float = MAX_SECONDS) -> Bash:
    """Make a shell that has no network, no files of the host and none of its variables."""
    return Bash(
        username="agent",
        cwd=FOLDER_PATH,
        env={"HOME": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb", "TZ": "UTC"},
        timeout_seconds=seconds,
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
