"""What the log says of a turn whose process died."""

import time

from msgspec.structs import replace

from agentnb.core.log.entries import Ending, Entry, Hold, Nested, Stop
from agentnb.core.log.nodes import Node
from agentnb.core.records import Status

UNKNOWN = "The call was interrupted. It may or may not have taken effect."
_REASON = "The process that ran this turn stopped before the turn did."


def interruption(node: Node) -> list[Entry]:
    """Pause a turn where it stands. A sub-agent's own log tells how far it came."""
    entries: list[Entry] = []
    if batch := node.batch:
        for position, child in batch.children.items():
            if child.owner is not None:
                entries += [Nested(position, entry) for entry in interruption(child)]
        unknown = Ending("unknown", UNKNOWN, attempts=None, open=True)
        lost = {i: unknown for i in batch.due if not _can_go_on(batch.children.get(i))}
        entries.append(replace(batch.hold or Hold({}), endings={**batch.endings, **lost}))
    return [*entries, Stop(Status.PAUSED, time.time(), _REASON, "interrupted")]


def _can_go_on(child: Node | None) -> bool:
    return child is not None and (child.owner is not None or child.stop.status is Status.COMPLETED)
