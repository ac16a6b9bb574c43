"""A study's samples as tables. This needs only what a store holds, and none of the study's code."""

from collections.abc import Sequence

import pandas as pd

from agentnb.analysis.intervals import Estimate, estimate
from agentnb.analysis.tables import column
from agentnb.core.hints import hint
from agentnb.core.log.samples import Sample

_COLUMNS = {
    "task": str,
    "repeat": int,
    "arm": str,
    "paused": bool,
    "status": str,
    "score": float | None,
    "error": str | None,
    "conversation": str | None,
}


def frame(samples: Sequence[Sample]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: column([getattr(s, name) for s in samples], kind) for name, kind in _COLUMNS.items()}
    )


def summary(samples: Sequence[Sample], arms: Sequence[str]) -> pd.DataFrame:
    """One row for each arm, over the repeats in which every arm has a score."""
    scores, paused, dropped = by_repeat(samples, arms)
    rows = []
    for arm in arms:
        found = _estimate(scores[arm], scores)
        rows.append((found.n, found.n_tasks, paused, dropped, found.mean, found.low, found.high))
    names = ["n", "n_tasks", "n_paused", "n_dropped", "mean", "low", "high"]
    return pd.DataFrame(rows, pd.Index(arms, name="arm"), names)


def effect(samples: Sequence[Sample], arms: Sequence[str], arm: str, versus: str) -> Estimate:
    check_arm(arm, arms)
    check_arm(versus, arms)
    if arm == versus:
        raise ValueError("An effect is the difference between two arms. Name two.")
    scores, paused, dropped = by_repeat(samples, [arm, versus])
    if not paused:
        why = f"All {dropped} repeats were lost" if dropped and scores.empty else "No repeat paused"
        raise ValueError(
            f"{why}, so the arms were never compared. See frames.samples, and check the gate."
        )
    return _estimate(scores[arm] - scores[versus], scores, paired=True)


def check_arm(name: str, arms: Sequence[str]) -> None:
    if name not in arms:
        raise ValueError(f"No arm is labelled {name!r}. {hint(name, arms)}")


def by_repeat(samples: Sequence[Sample], arms: Sequence[str]) -> tuple[pd.DataFrame, int, int]:
    """Scores by repeat and arm, how many of those repeats paused, and how many others were lost."""
    if not samples:
        raise ValueError("The study has no samples yet. Call run() first.")
    repeats: dict[tuple[str, int], dict[str, Sample]] = {}
    for sample in (sample for sample in samples if sample.arm in arms):
        if sample.error is None and sample.status == "paused":
            raise ValueError(
                f"Arm {sample.arm!r} paused again in task {sample.task!r}, and has no outcome. "
                "Give the study then=, a decision or a reviewer that answers every later pause."
            )
        if sample.error is None and sample.scorer is None:
            raise ValueError(
                "The samples have no scores. Give the study score=, a function of a Run."
            )
        repeats.setdefault((sample.task, sample.repeat), {})[sample.arm] = sample
    lost = {key for key, found in repeats.items() if any(s.score is None for s in found.values())}
    whole = {
        key: found for key, found in repeats.items() if key not in lost and len(found) == len(arms)
    }
    index = pd.MultiIndex.from_tuples(list(whole), names=["task", "repeat"])
    scores = pd.DataFrame(
        [[found[arm].score for arm in arms] for found in whole.values()], index, list(arms), float
    )
    return scores, sum(found[arms[0]].paused for found in whole.values()), len(lost)


def _estimate(
    values: "pd.Series[float]", scores: pd.DataFrame, *, paired: bool = False
) -> Estimate:
    tasks = scores.index.get_level_values(0)
    return estimate(list(values), list(tasks), list(scores.to_numpy().flat), paired=paired)
