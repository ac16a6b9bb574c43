"""What a store keeps of a study: what it was, and where each of its samples ended."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from agentnb.store.catalogue import ID_IS_UNDER
from agentnb.store.database import Database, Row, with_checksum

STARTED = "started"  # the status of a sample that has not ended: it is running, or was interrupted

Score = float | dict[str, float | None]  # a number, or several by name, which are called metrics


class Design(msgspec.Struct, frozen=True):
    """A study as it was last run.

    Attributes:
        settings: A digest of each part that has ever been run under it, such as "arm 'yes'".
        sources: A digest of each part's source code, where that could be read.
        runs: How many times `run` has been called on it.
        id_prefix: What its conversations' ids begin with. Empty means the study's name.
    """

    tasks: list[str]
    arms: list[str]
    repeats: int
    settings: dict[str, str] = {}
    sources: dict[str, str] = {}
    runs: int = 1
    id_prefix: str = ""

    @property
    def planned(self) -> int:
        """How many samples it has once it is finished."""
        return len(self.tasks) * len(self.arms) * self.repeats


class Sample(NamedTuple):
    """How one arm of one repeat of one task ended."""

    task: str
    repeat: int
    arm: str
    paused: bool  # if not, no arm was tried, and all share one run
    status: str
    score: Score | None = None
    error: str | None = None  # why it was lost
    conversation: str | None = None  # None: it left no run
    node: int = 0  # the id of the node at which it ended
    scorer: str | None = None  # a digest of the scorer's source, "" if unknown; None: not scored
    judged: bool = False  # its score cost a model request
    tool_errors: int | None = None  # calls that failed or timed out; None in format 1
    tool_error: str | None = None  # the first of them
    run: int | None = None  # which call of `run` made it, from 1
    finished_at: float | None = None
    fork: int = 0  # the id of the node at which it left the trunk; 0 if it did not, or in format 1
    from_run: bool = False  # its task is a run, so the history up to the fork is not the study's
    own_agent: bool = False  # its arm has an agent, so it differs from the others without a pause


class Samples:
    """One study's rows. `key` stays the same when the study is renamed."""

    def __init__(self, database: Database, key: int) -> None:
        self._database = database
        self.key = key

    @classmethod
    def find(cls, database: Database, name: str) -> "Samples | None":
        """Return the study with this name, if there is one."""
        database.check_whole("studies")
        found = database.query_checked("SELECT * FROM studies WHERE name = ?", [name])
        return cls(database, found[0][0]) if found else None

    @classmethod
    def create(cls, database: Database, name: str, design: Design) -> "Samples":
        """Add a study. One that has the name already is kept, as "name-1", "name-2" and so on."""
        with database.transaction():
            if earlier := cls.find(database, name):
                earlier.set_aside()
            [(key,)] = database.query("SELECT coalesce(max(key), 0) + 1 FROM studies")
            database.insert("studies", with_checksum(key, name, 0.0))
            samples = cls(database, key)
            prefix = _unused_prefix(database, name)
            samples.set_design(msgspec.structs.replace(design, id_prefix=prefix))
        return samples

    def design(self) -> Design:
        """Return the study as it was last run."""
        found = self._rows_of("designs")
        if not found:
            raise self._database.damaged("a study's design is missing")
        design = msgspec.json.decode(found[0][1], type=Design)
        if design.id_prefix:
            return design
        name, _ = self._name_and_spent()
        return msgspec.structs.replace(design, id_prefix=id_part(name))

    def set_design(self, design: Design) -> None:
        """Save the study as it is now being run."""
        row = with_checksum(self.key, msgspec.json.encode(design))
        self._database.insert("designs", row, replace=True)

    def spent(self) -> float:
        """Return what its model requests have cost, over all its runs."""
        _, spent = self._name_and_spent()
        return spent

    def spend(self, cost: float) -> None:
        """Add to what it has cost."""
        with self._database.lock:
            name, spent = self._name_and_spent()
            self._update(name, spent + cost)

    def all(self) -> dict[tuple[str, int, str], Sample]:
        """Return its samples, by task, repeat and arm."""
        return {
            (task, repeat, arm): Sample(task, repeat, arm, **msgspec.msgpack.decode(body))
            for _, task, repeat, arm, body in self._rows_of("samples")
        }

    def put(self, *samples: Sample) -> None:
        """Save samples, all or none. Each has one row, so one that is redone counts once."""
        with self._database.transaction():
            for sample in samples:
                fields = sample._asdict()
                del fields["task"], fields["repeat"], fields["arm"]  # these have their own columns
                body = msgspec.msgpack.encode(fields)
                row = with_checksum(self.key, sample.task, sample.repeat, sample.arm, body)
                self._database.insert("samples", row, replace=True)

    def set_aside(self) -> None:
        """Rename the study to the first numbered name that is free."""
        self.set_design(self.design())  # its id_prefix can no longer be read from its name
        name, spent = self._name_and_spent()
        taken = set(study_names(self._database))
        numbered = (f"{name}-{number}" for number in count(1))
        self._update(next(new for new in numbered if new not in taken), spent)

    def _update(self, name: str, spent: float) -> None:
        self._database.execute(
            "UPDATE studies SET name = ?2, spent = ?3, checksum = ?4 WHERE key = ?1",
            with_checksum(self.key, name, float(spent)),
        )

    def _name_and_spent(self) -> tuple[str, float]:
        found = self._database.query_checked("SELECT * FROM studies WHERE key = ?", [self.key])
        if not found:
            raise self._database.damaged("a study is missing")
        _, name, spent = found[0]
        return name, spent

    def _rows_of(self, table: str) -> list[Row]:
        self._database.check_whole(table)
        return self._database.query_checked(f"SELECT * FROM {table} WHERE study = ?", [self.key])


def ended(samples: Iterable[Sample]) -> list[Sample]:
    """Return the samples that are neither running nor interrupted."""
    return [sample for sample in samples if sample.status != STARTED]


def study_names(database: Database) -> list[str]:
    """Return the names of a store's studies, sorted."""
    database.check_whole("studies")
    return [name for _, name, _ in database.query_checked("SELECT * FROM studies ORDER BY name")]


@lru_cache(maxsize=1024)  # a study asks for the same few, several times for each sample
def id_part(name: str) -> str:
    """Escape a name for a sample's id, which is study/task/repeat or study/task/repeat/arm."""
    return quote(name, safe=" ")


def repeat_id_of(prefix: str, task: str, repeat: int) -> str:
    """Return the id of a repeat's trunk, with which the ids of its other branches begin."""
    return f"{prefix}/{id_part(task)}/{repeat}"


def _unused_prefix(database: Database, name: str) -> str:
    """Return a start for ids that no conversation has: the name, or "name#2", and so on."""
    has_prefix = f"SELECT 1 FROM conversations WHERE {ID_IS_UNDER} LIMIT 1"
    prefix = id_part(name)
    numbers = count(2)
    while database.query(has_prefix, [prefix]):
        prefix = f"{id_part(name)}#{next(numbers)}"
    return prefix
