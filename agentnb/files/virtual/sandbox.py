"""Running one command in the virtual shell."""

import re
from functools import partial

from bashkit import Bash, BashError, ExecResult

from agentnb.engine import threads
from agentnb.files.commands import CutOutput, Finished, Limits
from agentnb.files.virtual.disk import Disk, spares
from agentnb.files.virtual.interpreter import MAX_SECONDS, new_interpreter
from agentnb.state.files.snapshot import Snapshot

# bashkit's own buffers keep only the first megabyte, and keep errors apart from output.
_OUTPUT_FILE = "/dev/output"
_MAX_COLLECTED_BYTES = 100_000_000
_SYNTAX_ERROR = 2  # bash's exit code

# The commands that write no file, whatever their arguments.
_READERS = {"cat", "cd", "cut", "diff", "echo", "grep", "head", "ls", "nl", "pwd", "tail", "wc"}
_HARMLESS_REDIRECTS = re.compile(r" 2>(&1|/dev/null)(?=$|[ ;|])")


async def run(command: str, snapshot: Snapshot, limits: Limits) -> Finished:
    """Run a command on a thread, and stop it if the task is cancelled."""
    # The engine's timeout comes first. This one ends what heeds no cancellation, such as jq.
    bash = new_interpreter(limits.seconds or MAX_SECONDS)
    try:
        return await threads.run(partial(_run, bash, command, snapshot, limits))
    finally:
        bash.cancel()


def _run(bash: Bash, command: str, snapshot: Snapshot, limits: Limits) -> Finished:
    try:
        only_reads = _only_reads(bash, command)
    except BashError as error:
        return Finished(_SYNTAX_ERROR, _cut(f"bash: {error}\n".encode(), limits), snapshot)
    disk = spares.take(snapshot)
    bash.mount("/", disk.fs)
    result = bash.execute_sync(
        command, output_file=_OUTPUT_FILE, max_output_file_bytes=_MAX_COLLECTED_BYTES
    )
    output = _take_output(disk, limits)
    if result.error is not None:
        raise _stopped(result, output)
    after = snapshot if only_reads else disk.read_back(snapshot)
    spares.give_back(disk)
    return Finished(result.exit_code, output, after)


def _only_reads(bash: Bash, command: str) -> bool:
    """Whether a command is so plain that it surely changes nothing. Raise if it does not parse."""
    analysis = bash.analyze(command)
    has_more = re.search(r"[$`>(]", _HARMLESS_REDIRECTS.sub("", command))
    if has_more or analysis.is_opaque:
        return False
    return all(each.name in _READERS and not each.assignments for each in analysis.commands)


def _take_output(disk: Disk, limits: Limits) -> str:
    if not disk.fs.exists(_OUTPUT_FILE):
        return f"[The output is lost, because the command removed {_OUTPUT_FILE}.]"
    data = disk.fs.read_file(_OUTPUT_FILE)
    disk.fs.remove(_OUTPUT_FILE)
    text = _cut(data, limits)
    if len(data) >= _MAX_COLLECTED_BYTES:
        text += f"\n[Output after the first {_MAX_COLLECTED_BYTES:,} bytes is left out too.]"
    return text


def _cut(data: bytes, limits: Limits) -> str:
    output = CutOutput(limits.output_bytes)
    output.add(data)
    return output.text()


def _stopped(result: ExecResult, output: str) -> Exception:
    """Make the error for a command that bashkit gave up on, which may have left files half done."""
    kind = TimeoutError if "execution timeout" in str(result.error) else RuntimeError
    message = f"The virtual shell stopped the command, so no file has changed: {result.error}."
    return kind(f"{message} Its output until then:\n{output}" if output else message)
