"""The catalogue of a store's branches: their names, and which was forked from which."""

import json
import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from agentnb.store.branch import Branch
from agentnb.store.database import Database, with_checksum
from agentnb.store.nodes import Node

# True of the ids that begin with parameter 1 and a slash, since "0" is the character after "/".
ID_IS_UNDER = "id >= ?1 || '/' AND id < ?1 || '0'"

_SELECT = "SELECT key, id, label, parent, base, study, forked_at, checksum FROM conversations"
_NEXT_KEY = """SELECT 1 + max(
    (SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'conversations'),
    (SELECT coalesce(max(key), 0) FROM conversations))"""
_DESCENDANTS = """WITH RECURSIVE family (member) AS (
    SELECT ? UNION SELECT key FROM conversations JOIN family ON parent = member
) SELECT member FROM family"""
_GROUP = """CASE WHEN study IS NOT NULL THEN 'studies'
    WHEN parent IS NOT NULL THEN 'forks' ELSE 'originals' END"""
_STAMPS = f"""SELECT key, {_GROUP}, commits,
    (SELECT group_concat(checksum) FROM annotations WHERE conversation = listed.key),
    (WITH RECURSIVE family (member) AS (
        SELECT listed.key UNION SELECT key FROM conversations JOIN family ON parent = member
    ) SELECT count(*) FROM family)
    FROM conversations AS listed WHERE key IN (SELECT value FROM json_each(?))"""

_RANDOM_ID = re.compile("[0-9a-f]{12}")

_first_keys: dict[str, int] = {}  # by store name: that of the first branch that this process made

# Each branch is in "all", and in one other: it was made by a study, or is a fork, or is neither.
Group = Literal["originals", "forks", "studies", "all"]


class Stamp(NamedTuple):
    """What is known of a branch without reading it. It changes whenever the branch does."""

    key: int
    group: Group
    n_commits: int
    annotation_checksums: str | None
    n_branches: int  # itself, and all that descend from it


def has_lasting_id(branch: Branch) -> bool:
    """Whether its id would outlast a restart: it was chosen, or the file had it already."""
    if not _RANDOM_ID.fullmatch(branch.id):
        return True
    database = branch.database
    return database.path is not None and branch.key < _first_keys.get(database.name, branch.key + 1)


class Listing(NamedTuple):
    """One branch's row in the catalogue."""

    key: int  # greater than those of all older branches, and never used again
    id: str
    label: str | None
    parent_key: int | None
    base_id: int  # of the node that it was forked at
    study_key: int | None
    forked_at: float | None

    def as_branch(self, database: Database, parent: Branch | None, base: Node) -> Branch:
        """Make the branch in memory, with none of its own entries yet."""
        return Branch(
            database, self.key, self.id, self.label, parent, base, self.study_key, self.forked_at
        )


class Catalogue:
    """The table `conversations`. Lists are oldest first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        id: str | None,
        label: str | None,
        parent_key: int | None,
        base_id: int,
        study_key: int | None,
        forked_at: float | None,
    ) -> Listing:
        """List a new branch, under a random id if it has none. Hold the database's lock.

        Raises:
            Conflict: The id is taken, or the parent has been pruned.
        """
        id = str.__str__(id or os.urandom(6).hex())  # the checksum takes no subclass of str
        label = None if label is None else str.__str__(label)
        [(key,)] = self._database.query(_NEXT_KEY)
        _first_keys.setdefault(self._database.name, key)
        listing = Listing(key, id, label, parent_key, base_id, study_key, forked_at)
        n_commits = 0
        self._database.insert("conversations", (*with_checksum(*listing), n_commits))
        return listing

    def by_id(self, id: str) -> Listing | None:
        """Return the branch with this id, if there is one."""
        # The key comes from the index and the row from the table, so each checks the other.
        found = self._select("WHERE key = (SELECT key FROM conversations WHERE id = ?)", id)
        if found and found[0].id == id:
            return found[0]
        self.check_whole()
        return None

    def by_key(self, key: int) -> Listing | None:
        """Return the branch with this key, if there is one."""
        return next(iter(self._select("WHERE key = ?", key)), None)

    def by_label(self, label: str) -> list[Listing]:
        """Return the branches with this label."""
        self.check_whole()
        return self._select("WHERE label = ? ORDER BY key", label)

    def oldest(self, limit: int) -> list[Listing]:
        """Return the oldest branches, or all of them if `limit` is -1."""
        self.check_whole()
        return self._select("ORDER BY key LIMIT ?", limit)

    def family(self, root_key: int) -> list[Listing]:
        """Return a branch and all that descend from it."""
        self.check_whole()
        return self._select(f"WHERE key IN ({_DESCENDANTS}) ORDER BY key", root_key)

    def under(self, prefix: str) -> list[Listing]:
        """Return the branches whose ids begin with this prefix and a slash."""
        return self._select(f"WHERE {ID_IS_UNDER} ORDER BY key", prefix)

    def children(self, key: int) -> list[Listing]:
        """Return the direct forks of a branch."""
        self.check_whole()
        return self._select("WHERE parent = ? ORDER BY key", key)

    def labels_of_children(self, key: int) -> set[str]:
        """Return the labels of a branch's direct forks."""
        found = self._database.query("SELECT label FROM conversations WHERE parent = ?", [key])
        return {label for (label,) in found}

    def written_to(self, ids: Sequence[str]) -> set[str]:
        """Return those of these ids whose branches exist, and have a commit of their own."""
        self.check_whole()
        sql = """SELECT id FROM conversations
            WHERE commits > 0 AND id IN (SELECT value FROM json_each(?))"""
        return {id for (id,) in self._database.query(sql, [json.dumps(ids)])}

    def count(self) -> int:
        """Return how many branches there are."""
        self.check_whole()
        [(count,)] = self._database.query("SELECT count(*) FROM conversations")
        return int(count)

    def count_by_group(self) -> dict[Group, int]:
        """Return how many branches each group has."""
        total = self.count()
        [(n_forks, n_in_studies)] = self._database.query(
            """SELECT count(*) - count(study), count(study) FROM conversations
                WHERE parent IS NOT NULL OR study IS NOT NULL"""
        )
        n_originals = total - n_forks - n_in_studies
        return {"originals": n_originals, "forks": n_forks, "studies": n_in_studies, "all": total}

    def keys(
        self, group: Group, start: int = 0, limit: int = -1, *, newest_first: bool = False
    ) -> list[int]:
        """Return the keys of a group's branches, from the one at `start`, up to `limit` of them."""
        self.check_whole()
        order = "DESC" if newest_first else "ASC"
        sql = f"""SELECT key FROM conversations WHERE ? IN ('all', {_GROUP})
            ORDER BY key {order} LIMIT ? OFFSET ?"""
        return [key for (key,) in self._database.query(sql, [group, limit, start])]

    def stamps(self, keys: Sequence[int]) -> dict[int, Stamp]:
        """Return the stamp of each of these branches that has not been pruned, by its key."""
        found = map(Stamp._make, self._database.query(_STAMPS, [json.dumps(keys)]))
        return {stamp.key: stamp for stamp in found}

    def check_whole(self) -> None:
        """Raise StoreError if damage has cost the table a row."""
        self._database.check_whole("conversations")

    def _select(self, clause: str, parameter: object) -> list[Listing]:
        found = self._database.query_checked(f"{_SELECT} {clause}", [parameter])
        return [Listing._make(row) for row in found]
