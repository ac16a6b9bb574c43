"""Finding out, on Linux, whether any process still has a way into a directory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def is_held(directory: Path) -> bool:
    """Whether one of the user's processes works in a directory, or has a file in it open."""
    inside = f"{directory}/"
    if os.fsencode(inside) in Path("/proc/self/maps").read_bytes():
        return True
    return any(path.startswith(inside) for path in _open_paths())


def _open_paths() -> Iterator[str]:
    # Plain strings, since there can be thousands and a Path for each would double the time.
    for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            descriptors = os.listdir(f"/proc/{process}/fd")  # noqa: PTH208
        except OSError:  # it has gone, or it belongs to another user
            continue
        for link in ["cwd", *(f"fd/{number}" for number in descriptors)]:
            with suppress(OSError):
                yield os.readlink(f"/proc/{process}/{link}")  # noqa: PTH115
