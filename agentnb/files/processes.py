"""Running a program on a thread, so that cancelling the task that awaits it ends the program."""

import asyncio
import os
import selectors
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from agentnb.engine import threads

T = TypeVar("T")

_CHUNK_BYTES = 65_536
_LOOK_EVERY_SECONDS = 0.05
_CLEANUP_SECONDS = 0.2  # the longest that a cancelled task waits for its thread


class Stopped(Exception):
    """The task that awaited a program was cancelled."""


class Runner:
    """Runs the programs of one call.

    Attributes:
        must_stop: Once it is set, the program that is running is ended, and no other starts.
    """

    def __init__(self) -> None:
        self.must_stop = threading.Event()

    def run(
        self,
        arguments: Sequence[str],
        on_output: Callable[[bytes], None],
        *,
        stop_signal: int,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> int:
        """Run a program in a new session, with no input, and return its exit code.

        Args:
            arguments: The program and its arguments. It must end its own children as it exits.
            on_output: Is given each piece of its standard output and standard error.
            stop_signal: What its process group is sent if it must stop early.
            env: In place of this process's environment variables.
            cwd: Where it starts.
        """
        if self.must_stop.is_set():
            raise Stopped
        with subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            start_new_session=True,
        ) as process:
            try:
                self._read_output(process, on_output)
            except BaseException:
                if process.returncode is None:
                    os.killpg(process.pid, stop_signal)
                raise
        if process.returncode < 0:  # so its children may still be writing
            raise RuntimeError(
                f"The shell was ended by signal {-process.returncode}, so nothing is kept."
            )
        return process.returncode

    def _read_output(
        self, process: subprocess.Popen[bytes], on_output: Callable[[bytes], None]
    ) -> None:
        assert process.stdout is not None
        with selectors.PollSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            while not self.must_stop.is_set():
                had_exited = process.poll() is not None
                if selector.select(_LOOK_EVERY_SECONDS):
                    data = os.read(process.stdout.fileno(), _CHUNK_BYTES)
                    if not data:
                        return
                    on_output(data)
                elif had_exited:  # something else, such as a fork of the kernel, has the pipe open
                    return
        raise Stopped


async def in_thread(work: Callable[[Runner], T]) -> T:
    """Await work that runs programs. If this is cancelled, they are ended and the work unwinds."""
    runner = Runner()
    running = asyncio.ensure_future(threads.run(lambda: work(runner)))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        runner.must_stop.set()
        unwound = asyncio.gather(running, return_exceptions=True)
        await asyncio.wait([unwound], timeout=_CLEANUP_SECONDS)
        raise
