"""Recovery from a crash: noticing a turn whose process died, and pausing it where it stands."""

import os
import time
from contextlib import suppress

from msgspec.structs import replace

from agentnb.records.errors import StoreError
from agentnb.records.status import Status
from agentnb.store.batch import Batch
from agentnb.store.branch import Branch
from agentnb.store.calls import NOT_STARTED, UNKNOWN, CallResult
from agentnb.store.database import Database
from agentnb.store.entries import (
    BatchSuspended,
    CallsFinished,
    Entry,
    ModelReply,
    Resumed,
    Stop,
    SubagentEntry,
)
from agentnb.store.folded_calls import FoldedCall, folded_calls
from agentnb.store.nodes import Node
from agentnb.store.open_files import in_worker_process

_REASON = "The process that ran this turn stopped before the turn did."
_MAY_HAVE_RUN = CallResult("unknown", UNKNOWN, attempts=None, is_retryable=True)


class TurnOwner:
    """One open store, as the owner of the turns that it runs. Call it with the database's lock.

    Each turn is signed with its owner's number, and the owner holds a lock file with that number.
    So any process can tell a turn that is still running from one whose process died.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._announce()

    def start_turn(self) -> int:
        """Count a turn as running, and return the number to sign it with."""
        if self._pid != os.getpid():  # a forked child is an owner of its own
            self._announce()
        self.n_running += 1
        return self._number

    def end_turn(self) -> None:
        """Count a turn as stopped. In a pool's worker, which may be killed when idle, flush."""
        self.n_running -= 1
        if not self.n_running and in_worker_process():
            with suppress(StoreError):  # the commits are safe, and the next lease merges them
                self._database.flush()

    def is_abandoned(self, branch: Branch) -> bool:
        """Whether a branch's head is in the middle of a turn that nobody is running."""
        number = branch.head.owner
        if number is None:
            return False
        if number == self._number and self._pid == os.getpid():
            return not branch.writers
        if self._database.path is None:
            return True
        from agentnb.store.disk.process_locks import is_alive  # keeps disk/ out of `import agentnb`

        return not is_alive(self._database.path, number)

    def close(self) -> None:
        """Release the lock file, so that others see this owner's turns as abandoned."""
        if self._presence is not None:
            self._presence.close()

    def _announce(self) -> None:
        """Take a number and, if other processes can see this store's turns, its lock file."""
        if self._database.path is None or self._database.is_read_only:
            self._presence = None
            self._number = 1
        else:
            from agentnb.store.disk.process_locks import Presence  # as in `is_abandoned`

            self._presence = Presence(self._database.path)
            self._number = self._presence.owner
        self._pid = os.getpid()
        self.n_running = 0


def interruption(node: Node) -> list[Entry]:
    """Return the entries that pause an abandoned turn, and its sub-agents, where they stand."""
    entries: list[Entry] = []
    if batch := node.batch:
        for position, child in batch.sub_agents.items():
            if child.is_running:
                entries += [SubagentEntry(position, entry) for entry in interruption(child)]
        progress = _progress_before(node)
        if batch.folds_each_call:
            entries.append(_suspended_after_last_fold(batch, progress, folded_calls(node)))
        else:
            entries.append(_suspended_as_found(batch, progress))
    return [*entries, Stop(Status.PAUSED, time.time(), _REASON, "interrupted")]


def _progress_before(node: Node) -> list[CallsFinished]:
    """Return what was recorded since the open batch last began to run, oldest first."""
    found = []
    for earlier in node.back():
        if isinstance(earlier.entry, ModelReply | Resumed | BatchSuspended):
            break
        if isinstance(earlier.entry, CallsFinished):
            found.append(earlier.entry)
    return found[::-1]


def _suspended_as_found(batch: Batch, progress: list[CallsFinished]) -> BatchSuspended:
    """Suspend a batch, with each due call's result: as recorded, cancelled or unknown."""
    suspension = batch.suspension or BatchSuspended({})
    results = dict(batch.results)
    for step in progress:
        results |= step.results
    running = progress[-1].running if progress else None  # known only in a serial batch
    for position in batch.due:
        if position in results or _can_go_on(batch.sub_agents.get(position)):
            continue
        if running is None or running == position:
            results[position] = _MAY_HAVE_RUN
        else:
            results[position] = CallResult("cancelled", NOT_STARTED, is_retryable=True)
    if progress:
        seconds = (suspension.seconds or 0.0) + progress[-1].seconds
        suspension = replace(
            suspension, seconds=seconds, serial=suspension.serial or running is not None
        )
    return replace(suspension, results=results)


def _suspended_after_last_fold(
    batch: Batch, progress: list[CallsFinished], folded: dict[int, FoldedCall]
) -> BatchSuspended:
    """Suspend a batch that folds each call. Only the next call may have run, and the rest wait."""
    results = dict(batch.results)
    for step in progress:
        results |= step.results
    results |= {position: call.result for position, call in folded.items()}
    ends = [(result.start or 0.0) + (result.seconds or 0.0) for result in results.values()]
    was_folding = any(results[position].writes for position in results.keys() - folded.keys())
    unfinished = [position for position in batch.due if position not in results]
    if unfinished and not was_folding and not _can_go_on(batch.sub_agents.get(unfinished[0])):
        results[unfinished[0]] = _MAY_HAVE_RUN
    suspension = batch.suspension or BatchSuspended({}, at=batch.folding_since)
    seconds = max([suspension.seconds or 0.0, *ends])
    return replace(suspension, results=results, seconds=seconds, serial=True)


def _can_go_on(child: Node | None) -> bool:
    """Whether a call is a sub-agent whose own entries say how far it came."""
    return child is not None and (child.is_running or child.stop.status is Status.COMPLETED)
