"""One transaction for the commits of turns that reach them together, as a study's turns do.

Each turn still goes on only once its own entries are stored. They just share the cost of a commit.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from agentnb.store.log import Log

if TYPE_CHECKING:
    from agentnb.engine.writers import BranchWriter

_groups: "dict[tuple[asyncio.AbstractEventLoop, Log], list[BranchWriter]]" = {}


async def commit_in_group(log: Log, writer: "BranchWriter") -> None:
    """Wait one pass of the event loop, and commit with the writers that came here meanwhile.

    If that fails, their entries all stay pending. So each can try alone, and get its own error.
    """
    key = asyncio.get_running_loop(), log
    group = _groups.setdefault(key, [])
    group.append(writer)
    try:
        await asyncio.sleep(0)
    finally:
        if _groups.get(key) is group:  # this is the first of them to wake
            del _groups[key]
            with suppress(Exception):
                _commit_all(log, [each for each in group if each.pending])


def _commit_all(log: Log, writers: "list[BranchWriter]") -> None:
    log.commit_together([(writer.branch, writer.pending) for writer in writers])
    for writer in writers:
        writer.pending = []
