"""Running one command in the virtual shell."""

from functools import partial

from agentnb.engine import threads
from agentnb.files.commands import Finished, Limits
from agentnb.files.virtual.analysis import check_options, only_reads
from agentnb.files.virtual.disk import Disk, spares
from agentnb.state.files.snapshot import Snapshot


async def run(command: str, snapshot: Snapshot, limits: Limits) -> Finished:
    """Run a command on a thread, and stop it if the task is cancelled."""
    disk = await threads.run(partial(spares.take, snapshot))
    try:
        finished = await threads.run(partial(_run, disk, command, snapshot, limits))
    except BaseException:
        disk.interpreter.cancel()
        raise
    spares.give_back(disk)
    return finished


def _run(disk: Disk, command: str, snapshot: Snapshot, limits: Limits) -> Finished:
    check_options(command)
    exit_code, output = disk.interpreter.execute(command, limits)
    after = snapshot if only_reads(command) else disk.read_back(snapshot)
    return Finished(exit_code, output, after)
