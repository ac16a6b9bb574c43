"""Reading branches from the database into memory, and keeping them up to date."""

from collections.abc import Sequence

import msgspec

from agentnb.records.errors import NoSuchConversation, StoreError
from agentnb.store import rows
from agentnb.store.branch import Branch
from agentnb.store.cache import BranchCache
from agentnb.store.catalogue import Catalogue, Listing
from agentnb.store.database import Database, Row
from agentnb.store.entries import Entry, Rollback
from agentnb.store.nodes import ROOT, Node

# One statement, so that the count of commits and the rows are from the same moment.
_NEWER_ROWS = """SELECT conversations.id, commits, log.id, entries, texts, log.checksum
    FROM conversations LEFT JOIN log ON log.id >= ? AND log.id < ? WHERE key = ? ORDER BY log.id"""


class Loader:
    """Builds branches and their nodes from what is stored. Call it with the database's lock."""

    def __init__(self, database: Database, catalogue: Catalogue, cache: BranchCache) -> None:
        self._database = database
        self._catalogue = catalogue
        self._cache = cache
        self._decode = rows.decoder(database).decode

    def open(self, listing: Listing) -> Branch:
        """Return the `Branch` for a listing. Its own entries are read only by `refresh`."""
        branch = self._cache.get(listing.key) or self._open_with_ancestors(listing)
        if branch.id != listing.id:
            raise self._overwritten()
        self._cache.keep(branch)
        return branch

    def refresh(self, branch: Branch) -> None:
        """Read what any process has committed to a branch since it was last read."""
        end_id = rows.first_id(branch.key + 1)
        found = self._database.query(_NEWER_ROWS, (branch.next_id, end_id, branch.key))
        if not found:
            self._catalogue.check_whole()
            raise NoSuchConversation(f"Conversation {branch.label!r} was pruned.")
        id, n_commits, first_row_id, *_ = found[0]
        if id != branch.id:
            raise self._overwritten()
        new_rows = [] if first_row_id is None else [row[2:] for row in found]
        if n_commits != branch.commits + len(new_rows):
            how = "entries are missing, or an older copy has taken its place"
            raise self._database.damaged(how, branch.id)
        if new_rows:
            branch.add_commits(len(new_rows), lambda: self._read_rows(branch, new_rows))

    def node(self, id: int, conversation_id: str) -> Node:
        """Return a node of an open conversation, or of one of its ancestors."""
        if id == ROOT.id:
            return ROOT
        key, number = rows.split_id(id)
        holder = self._cache.get(key)
        if holder is not None and number >= len(holder.nodes):
            self.refresh(holder)
        if holder is None or number >= len(holder.nodes):
            raise self._database.damaged("an entry is missing", conversation_id)
        return holder.nodes[number]

    def extend(self, branch: Branch, entries: Sequence[Entry]) -> None:
        """Add the nodes for some entries to a branch in memory, and move its head."""
        for id, entry in enumerate(entries, branch.next_id):
            if type(entry) is Rollback:
                branch.head = self.node(entry.to, branch.id)
            else:
                branch.head = branch.head.then(id, entry)
            branch.nodes.append(branch.head)

    def _open_with_ancestors(self, listing: Listing) -> Branch:
        """Open a branch, and first those of its ancestors that are not in memory."""
        unopened = [listing]
        parent = None
        while (parent_key := unopened[-1].parent_key) is not None:
            parent = self._cache.get(parent_key)
            if parent is not None:
                break
            ancestor = self._catalogue.by_key(parent_key)
            if ancestor is None or parent_key >= unopened[-1].key:
                raise self._database.damaged("an ancestor is missing", listing.id)
            unopened.append(ancestor)
        for each in reversed(unopened):
            if parent is not None and not parent.nodes:
                self.refresh(parent)  # a fork inherits its attributions, even from before its base
            base = self.node(each.base_id, each.id)
            branch = each.as_branch(self._database, parent, base)
            self._cache.add(branch)
            parent = branch
        return branch

    def _read_rows(self, branch: Branch, new_rows: Sequence[Row]) -> None:
        """Add the entries of some rows to a branch."""
        try:
            for row in new_rows:
                if row[0] != branch.next_id:
                    raise ValueError("an entry is missing")
                self.extend(branch, self._decode(rows.read_encoded(self._database, row)))
        except (msgspec.DecodeError, LookupError, TypeError, ValueError) as error:
            raise self._database.damaged(str(error), branch.id) from error

    def _overwritten(self) -> StoreError:
        return StoreError(
            f"Another store was copied over {self._database.name} while it was open. Open it again."
        )
