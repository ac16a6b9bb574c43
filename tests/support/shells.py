"""What the tests of real shells and of scratch folders share."""

import time
from contextlib import suppress
from pathlib import Path

from scenes import PATIENCE, batches, results

from agentnb import Agent
from agentnb.files import Folder
from agentnb.models import call


def shell_agent(tool, *commands, files=None, **options):
    """An agent that runs each command in a round of its own."""
    model = batches(*(call("shell", command=command) for command in commands))
    return Agent(model, [tool], slots={"files": Folder(files or {})}, **options)


def outputs(run):
    return [result.text for result in results(run)]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def n_sleeping(seconds):
    """How many processes run `sleep` for exactly this long, which marks them as one test's."""
    count = 0
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            count += file.read_bytes() == f"sleep\0{seconds}\0".encode()
    return count
