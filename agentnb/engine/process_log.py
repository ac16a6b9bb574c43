"""The log as a process sees it: facts to read, and verbs to write with.

So the `process` package needs to know nothing of the log's entries.
"""

import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from agentnb.engine.active_turn import ActiveTurn
from agentnb.engine.human_input import ask_user
from agentnb.engine.writers import BranchWriter
from agentnb.store.calls import StoredCall, StoredEvent, Verdict
from agentnb.store.entries import (
    Barrier,
    BatchSuspended,
    EventPosted,
    Gated,
    ModelReply,
    Resumed,
    Stop,
    Turn,
)
from agentnb.store.nodes import Node, undone


class Started(Struct, frozen=True):
    """The run opened or was resumed, so its clock is running."""

    at: float


class Stopped(Struct, frozen=True):
    """The run paused or failed after working on a batch."""

    at: float | None


class EventReceived(Struct, frozen=True):
    """An event came in from outside."""

    event: StoredEvent


class BatchOpened(Struct, frozen=True):
    """A superstep, or a round of questions, was scheduled."""

    calls: tuple[StoredCall, ...]
    at: float | None


class BatchClosed(Struct, frozen=True):
    """A batch passed its barrier, and its calls emitted these events, in call order."""

    events: list[StoredEvent]


Fact = Started | Stopped | EventReceived | BatchOpened | BatchClosed


class News(Struct, frozen=True):
    """What has happened in a run since a reader last looked."""

    facts: list[Fact]  # oldest first
    is_whole_run: bool  # they go back to the run's opening, so forget whatever was read before


def news_since(last_read: Node | None, end: Node) -> News:
    """Return the facts after `last_read`, up to `end`.

    They are those of the whole run if `last_read` is not in it, as after a rollback, or if
    `Retry()` has undone a barrier that was already read.
    """
    nodes = []
    is_whole_run = False
    for node in end.back():
        if node is last_read:
            break
        nodes.append(node)
        if type(node.entry) is Turn:
            is_whole_run = True
            break
    undone_ids = undone(nodes)
    if undone_ids and not is_whole_run and undone_ids - {node.id for node in nodes}:
        return news_since(None, end)
    return News(list(_facts_in(nodes[::-1], undone_ids)), is_whole_run)


def _facts_in(nodes: list[Node], undone_ids: set[int]) -> Iterator[Fact]:
    for node in nodes:
        entry = node.entry
        match entry:
            case ModelReply():
                yield BatchOpened(entry.calls, entry.at)
            case Barrier() if node.id not in undone_ids:
                yield BatchClosed([event for result in entry.results for event in result.events])
            case EventPosted():
                yield EventReceived(entry.event)
            case Turn() | Resumed():
                yield Started(entry.at or 0.0)
            # The Stop of a crash is dated when it was found, and that of a rewind when it was made.
            # Neither says how long the run had worked.
            case Stop() if entry.pause_kind != "interrupted":
                if isinstance(node.parent.entry, BatchSuspended | Barrier):
                    yield Stopped(entry.at)


class ProcessLog:
    """Writes a process's running turn.

    Attributes:
        branch: What it writes on. A preview has none.
    """

    def __init__(self, turn: ActiveTurn) -> None:
        self._config = turn.config
        self._writer = turn.writer
        self.branch = turn.writer.branch if isinstance(turn.writer, BranchWriter) else None

    def post(self, event: StoredEvent) -> None:
        """Log an event from outside."""
        self._writer.add(EventPosted(event, time.time()))

    def open_superstep(self, calls: Sequence[StoredCall]) -> None:
        """Open a batch of calls to steps. The program made them, so they need no validation."""
        self._open_batch(calls)
        if self._config.gate is None:
            tools = self._config.by_name
            approvals = [
                Verdict(position, schema=tools[call.name].checksum)
                for position, call in enumerate(calls)
            ]
            self._writer.add(Gated(approvals))

    def open_questions(self, questions: Sequence[str]) -> None:
        """Open a batch that waits for a person, with an `ask_user` call for each question."""
        self._open_batch([StoredCall(ask_user.name, {"question": text}) for text in questions])
        pauses = [
            Verdict(position, "pause", "gate", text) for position, text in enumerate(questions)
        ]
        self._writer.add(Gated(pauses))

    async def wait_for_event(self) -> None:
        """Commit, and wait until an event comes in from outside."""
        assert isinstance(self._writer, BranchWriter)  # a preview ends with its batch
        await self._writer.idle()

    def _open_batch(self, calls: Sequence[StoredCall]) -> None:
        self._writer.add(ModelReply("", tuple(calls), at=time.time(), scheduled=True))


def questions_at(pause: Node) -> list[StoredEvent]:
    """Return the `Ask` behind each call of the open batch, or nothing if no step asked them."""
    if pause.batch is None or not is_question_round(pause.batch.calls):
        return []
    closed = [fact for fact in news_since(None, pause).facts if isinstance(fact, BatchClosed)]
    return [event for event in closed[-1].events if event.kind == "question"] if closed else []


def is_question_round(calls: Sequence[StoredCall]) -> bool:
    """Whether these are the calls of a batch that `open_questions` opened."""
    return bool(calls) and calls[0].name == ask_user.name
