"""Which decision mattered: each batch of a turn, decided again both ways."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agentnb.analysis import words
from agentnb.analysis.turns import turn_at
from agentnb.core import gating
from agentnb.core.config import Config, check_count
from agentnb.core.decisions import Approve, Decision, Gate, Reject
from agentnb.core.log.nodes import Batch
from agentnb.core.pauses import Review
from agentnb.core.sampling import sampling
from agentnb.core.together import each
from agentnb.notebook.outcomes import Scorer, score_of

if TYPE_CHECKING:
    from pandas import DataFrame

    from agentnb.notebook.run import Run

_REPEATS_AT_ONCE = 16
_COLUMNS = [
    "round",
    "calls",
    "taken",
    "other",
    "n",
    "score_taken",
    "score_other",
    "effect",
    "low",
    "high",
]


async def what_mattered(
    run: "Run", score: Scorer, repeats: int, then: Review | None
) -> "DataFrame":
    """The decision that was taken is rerun too, since the one recorded outcome may be luck."""
    import pandas as pd

    check_count(repeats, "repeats")
    if run._node.paused:
        raise ValueError("what_mattered needs a turn that has ended. For a pause, use compare.")
    config = run.conversation._agent()
    batches = [
        round.batch for round in turn_at(run._place).rounds if round.batch and round.batch.verdicts
    ]
    reviewer = then or _as_before(config, batches)
    rows = [await _try_both(run, batch, score, repeats, reviewer) for batch in batches]
    return pd.DataFrame(rows, columns=_COLUMNS).sort_values(
        "effect", key=abs, ascending=False, kind="stable", ignore_index=True
    )


def _as_before(config: Config, batches: Sequence[Batch]) -> Gate:
    """Answers a call as that same call was answered, or else as its tool last was."""
    habits: dict[object, Decision] = {}
    for batch in batches:
        for position, verdict in batch.verdicts.items():
            if verdict.by == "reviewer" and verdict.decision != "pause":
                call = gating.shown(config, batch.calls[position], batch.proposed(verdict))
                habits[call.name, repr(call.args)] = made = gating.decision_of(verdict)
                habits[call.name] = Approve() if isinstance(made, Approve) else made  # not an edit

    return lambda call, ctx: habits.get(
        (call.name, repr(call.args)), habits.get(call.name, Approve())
    )


async def _try_both(
    run: "Run", batch: Batch, score: Scorer, repeats: int, then: Review
) -> tuple[Any, ...]:
    from agentnb.analysis.intervals import difference

    taken = _taken(batch)
    asks = {tool.name for tool in run.conversation._agent().tools if tool.asks}
    other: list[Decision] = [
        Reject() if isinstance(decision, Approve) or call.name in asks else Approve()
        for call, decision in zip(batch.calls, taken, strict=True)
    ]
    ways = {"taken": taken, "other": other}
    pause = run.rewind(batch.round, f"round {batch.round}")
    scores: dict[str, list[float]] = {way: [] for way in ways}

    async def repeat(number: int) -> None:
        with sampling(f"round {batch.round}/{number}"):
            arms = await pause.acompare({f"{way} {number}": ways[way] for way in ways}, then=then)
            for way, arm in zip(ways, arms.values(), strict=True):
                if (found := await score_of(score, arm)) is not None:
                    scores[way].append(found)

    await each(range(repeats), repeat, _REPEATS_AT_ONCE)
    kept, changed = map(sorted, scores.values())
    calls = ", ".join(words.call_at(batch, i) for i in range(len(taken)))
    said = (", ".join(dict.fromkeys(map(words.decision, way))) for way in ways.values())
    return (
        batch.round,
        words.cut(calls, 300),
        *said,
        min(len(kept), len(changed)),
        *difference(kept, changed),
    )


def _taken(batch: Batch) -> list[Decision]:
    verdicts = (batch.verdicts.get(i) for i in range(len(batch.calls)))
    return [gating.decision_of(v) if v and v.decision != "pause" else Reject() for v in verdicts]
