"""The previews that a panel has started. They run in the background, so the kernel stays free."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from agentnb.api.bridge import spawn
from agentnb.api.run import Run
from agentnb.engine.config import Config
from agentnb.engine.preview import decided
from agentnb.records.decisions import Decision
from agentnb.store.checkpoint import Checkpoint
from agentnb.widgets.preview.summary import PreviewSummary, summary_of


def can_preview(config: Config | None, pause: Checkpoint, decisions: Sequence[Decision]) -> bool:
    """Whether `preview` would take these decisions, and would run some call."""
    if config is None:
        return False
    try:
        batch = decided(config, pause, decisions).batch
    except (ValueError, PermissionError):
        return False
    return batch is not None and bool(batch.due)


class RunningPreviews:
    """Each is known by a *ticket*, which the view makes up so that it can stop the preview."""

    def __init__(self) -> None:
        self._by_ticket: dict[str, Future[PreviewSummary]] = {}

    def start(
        self, ticket: str, run: Run, decisions: Sequence[Decision], on_success: Callable[[], None]
    ) -> Future[PreviewSummary]:
        work = spawn(_preview(run, decisions, on_success))
        self._by_ticket[ticket] = work
        work.add_done_callback(lambda _: self._by_ticket.pop(ticket, None))
        return work

    def stop(self, ticket: str) -> None:
        if work := self._by_ticket.get(ticket):
            work.cancel()


async def _preview(
    run: Run, decisions: Sequence[Decision], on_success: Callable[[], None]
) -> PreviewSummary:
    preview = await run.apreview(decisions)
    on_success()
    return await asyncio.to_thread(summary_of, preview)  # a diff would hold up other turns
