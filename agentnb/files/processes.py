"""Running a program on a thread, so that cancelling the task that awaits it ends the program."""

import asyncio
import os
import selectors
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from agentnb.engine import threads

T = TypeVar("T")

_CHUNK_BYTES = 65_536
_CLEANUP_SECONDS = 5.0  # the longest that a cancelled task waits for its thread


class Stopped(Exception):
    """The task that awaited a program was cancelled."""


class Runner:
    """Runs the programs of one call. Only `stop` may be called from another thread."""

    def __init__(self) -> None:
        self._stop_sender, self._stop_receiver = socket.socketpair()

    def stop(self) -> None:
        """End the program that is running, and any that is started later."""
        with suppress(OSError):  # the work is over
            self._stop_sender.send(b"!")

    def close(self) -> None:
        """Free its sockets."""
        self._stop_sender.close()
        self._stop_receiver.close()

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
        with subprocess.Popen(
            arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            start_new_session=True,
        ) as process:
            assert process.stdout is not None
            try:
                self._read_to_end(process.stdout.fileno(), on_output)
            except BaseException:
                os.killpg(process.pid, stop_signal)
                raise
        return process.returncode

    def _read_to_end(self, pipe: int, on_output: Callable[[bytes], None]) -> None:
        with selectors.PollSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            selector.register(self._stop_receiver, selectors.EVENT_READ)
            while True:
                if any(key.fd != pipe for key, _ in selector.select()):
                    raise Stopped
                data = os.read(pipe, _CHUNK_BYTES)
                if not data:
                    return
                on_output(data)


async def in_thread(work: Callable[[Runner], T]) -> T:
    """Await work that runs programs. If this is cancelled, they are ended and the work unwinds."""
    runner = Runner()
    running = asyncio.ensure_future(threads.run(lambda: work(runner)))
    running.add_done_callback(lambda _: runner.close())
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        runner.stop()
        running.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([running], timeout=_CLEANUP_SECONDS)
        raise
