"""Where participants' decisions are kept: on one fork for each participant and pause.

A fork's id is made of the two. The store gives an id out once, and lets a conversation take a pause
once, so no pause is decided twice by one participant, whichever kernels try.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from agentnb.analysis.frames import Frames
from agentnb.api.bridge import spawn
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, log_of, node_of, required_config, turn_runner
from agentnb.api.run import Run
from agentnb.records.checks import check_type
from agentnb.records.decisions import Decision
from agentnb.records.errors import AlreadyResumed
from agentnb.store.database import Conflict
from agentnb.store.reading.scopes import since

if TYPE_CHECKING:
    from pandas import DataFrame

_continuations: set[Future[None]] = set()  # an event loop holds its tasks only weakly


def checked_pauses(pauses: Iterable[Run]) -> list[Run]:
    """Return the pauses as a list, or raise unless they are different approvals in one store."""
    check_type(pauses, Iterable, "pauses is a list of paused Runs")
    runs = list(pauses)
    if not runs:
        raise ValueError("pauses is empty. Give at least one paused Run.")
    numbers: dict[int, int] = {}
    for number, run in enumerate(runs):
        check_type(run, Run, "pauses is a list of paused Runs, such as conversation.last")
        node = node_of(run)
        if not node.awaits_approval:
            raise ValueError(
                f"pauses[{number}] waits for no approval: it is "
                f"{node.stop.pause_kind or run.status.value!r}. Leave it out, or make a pause with "
                "run.rewind(round)."
            )
        store = run.conversation.store
        first = runs[0].conversation.store
        if store is not first and (store.path is None or store.path != first.path):
            raise ValueError(f"pauses[{number}] is in another store than pauses[0]. Use one store.")
        if numbers.setdefault(node.id, number) != number:
            raise ValueError(
                f"pauses[{numbers[node.id]}] and pauses[{number}] are the same pause, which a "
                "participant decides only once. Leave one out."
            )
    return runs


def decided(pauses: Sequence[Run], participant: str) -> list[bool]:
    """Say of each pause whether the store has this participant's decision on it."""
    ids = [_fork_id(pause, participant) for pause in pauses]
    # A fork has no commit yet if its kernel died just after making it.
    written = log_of(pauses[0].conversation.store).catalogue.written_to(ids)
    return [id in written for id in ids]


def decide(pause: Run, participant: str, decisions: Sequence[Decision]) -> Future[bool]:
    """Resume a participant's fork of a pause in the background.

    Returns:
        A future that does not wait for the agent. It gives True once the decisions are stored, or
        False if the participant had decided this pause before.
    """
    stored: Future[bool] = Future()
    stored.set_running_or_notify_cancel()  # so that it cannot be cancelled under the turn

    async def resume() -> None:
        try:
            runner = turn_runner(_open_fork(pause, participant))
            answer = await runner.check_decisions(node_of(pause), list(decisions))
            await runner.resume_with(node_of(pause), answer, lambda: stored.set_result(True))
        except Exception as error:
            if stored.done():
                return  # the fork's status tells of it, and the participant must not be told
            if isinstance(error, AlreadyResumed):
                stored.set_result(False)
            else:
                stored.set_exception(error)

    turn = spawn(resume())
    _continuations.add(turn)
    turn.add_done_callback(_continuations.discard)
    return stored


def review_results(pauses: Iterable[Run]) -> "DataFrame":
    """Return what all participants have decided on these pauses in a `ReviewQueue`, so far.

    Args:
        pauses: The paused runs. They need no agent.

    Returns:
        The participants' rows of `frames.decisions`, one for each call, with two more columns:
        `pause`, its index in `pauses`, and `status`, which says how the agent's turn on the fork
        now stands. `reviewer` is the participant, and `conversation` is the fork.
    """
    scopes = []
    numbers = {}
    statuses = {}
    for number, pause in enumerate(checked_pauses(pauses)):
        log = log_of(pause.conversation.store)
        for head in log.heads(log.under(_id_prefix(pause))):
            scopes.append(since(head.branch, node_of(pause), head.node))
            numbers[head.branch.id] = number
            statuses[head.branch.id] = str(head.status)
    decisions = Frames(scopes).decisions
    own = decisions[decisions["reviewer"] == decisions["branch"]].reset_index(drop=True)
    timings = [name for name in ("data.seconds", "data.interruptions") if name not in own]
    return own.reindex(columns=[*own.columns, *timings]).assign(
        pause=own["conversation"].map(numbers).astype(int),
        status=own["conversation"].map(statuses),
    )


def _id_prefix(pause: Run) -> str:
    return f"review:{node_of(pause).id}"


def _fork_id(pause: Run, participant: str) -> str:
    return f"{_id_prefix(pause)}/{participant}"


def _open_fork(pause: Run, participant: str) -> Conversation:
    """Return a participant's fork of a pause, which is made if it does not exist."""
    original = pause.conversation
    log = log_of(original.store)
    id = _fork_id(pause, participant)
    with suppress(Conflict):  # it exists
        log.create(id, participant, branch_of(original), node_of(pause))
    fork = branch_of(original.store.conversation(id))
    return Conversation(original.store, fork, required_config(original))
