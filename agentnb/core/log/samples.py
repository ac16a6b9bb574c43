"""What a store keeps of a study: what it was, and where each of its samples ended."""

from typing import Any, NamedTuple

import msgspec

from agentnb.core.log.timeline import Timeline


class Design(msgspec.Struct, frozen=True):
    """A study as last run. `parts` has a digest of each piece that has ever been run under it."""

    tasks: list[str]
    arms: list[str]
    repeats: int
    parts: dict[str, str]
    data: dict[str, str] = {}  # the same pieces, with the lists and dicts that they read

    @property
    def planned(self) -> int:
        """How many samples it has once it is finished."""
        return len(self.tasks) * len(self.arms) * self.repeats


class Sample(NamedTuple):
    task: str
    repeat: int
    arm: str
    paused: bool  # if not, no arm was tried, and all share one run
    status: str
    score: float | None = None
    error: str | None = None  # why it was lost
    conversation: str | None = None  # None: it died with its worker
    node: int = 0  # where it ended; its conversation may have gone on since
    scorer: str | None = None  # a digest of the function that gave the score


class Samples:
    """One study's rows."""

    def __init__(self, timeline: Timeline, study: str) -> None:
        self._timeline, self._study = timeline, study

    def design(self) -> Design | None:
        found = self._query("SELECT design FROM studies WHERE name = ?")
        return msgspec.json.decode(found[0][0], type=Design) if found else None

    def set_design(self, design: Design) -> None:
        self._query(
            "INSERT INTO studies VALUES (?1, ?2, 0) ON CONFLICT (name) DO UPDATE SET design = ?2",
            msgspec.json.encode(design).decode(),
        )

    def spent(self) -> float:
        return float(self._query("SELECT total(spent) FROM studies WHERE name = ?")[0][0])

    def spend(self, cost: float) -> None:
        self._query("UPDATE studies SET spent = spent + ?2 WHERE name = ?1", cost)

    def all(self) -> dict[tuple[str, int, str], Sample]:
        found = self._query(f"SELECT {', '.join(Sample._fields)} FROM samples WHERE study = ?")
        return {row[:3]: Sample._make((*row[:3], bool(row[3]), *row[4:])) for row in found}

    def put(self, sample: Sample) -> None:
        """A sample has one row, so one that is done again is never counted twice."""
        self._query(f"INSERT OR REPLACE INTO samples VALUES (?{', ?' * len(sample)})", *sample)

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._timeline.lock:
            return self._timeline.database.query(sql, (self._study, *values))


def study_names(timeline: Timeline) -> list[str]:
    with timeline.lock:
        found = timeline.database.query("SELECT name FROM studies ORDER BY name")
    return [name for (name,) in found]
