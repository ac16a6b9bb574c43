"""Sparing the garbage collector's passes while a large result is built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector of reference cycles, for a block that only reads and builds.

    Python looks through every live object each time that their number has grown by a quarter.
    In such a block those passes free nothing, and can take half of its time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
