"""The shell with no sandbox: a command runs as the user, in a checkout of the folder."""

import os
import signal
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from agentnb.files.checkout import check_out
from agentnb.files.commands import CutOutput, Finished, Limits, finish
from agentnb.files.processes import Runner, in_thread
from agentnb.state.files.snapshot import Snapshot

_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))


async def run(command: str, snapshot: Snapshot, limits: Limits) -> Finished:
    """Run a command on the host."""
    return await in_thread(partial(_run, command, snapshot, limits))


def _run(command: str, snapshot: Snapshot, limits: Limits, runner: Runner) -> Finished:
    output = CutOutput(limits.output_bytes)
    arguments = [sys.executable, "-I", "-S", _SUPERVISOR, str(os.getpid()), "bash", "-c", command]
    with closing(check_out(snapshot)) as checkout:
        exit_code = runner.run(arguments, output.add, stop_signal=signal.SIGTERM, cwd=checkout.path)
        return finish(exit_code, output.text(), checkout.read_back)
