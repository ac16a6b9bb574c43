"""Log: finding a store's branches, reading them, and appending to them."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from agentnb.records.errors import NoSuchConversation, StoreError
from agentnb.store import cache, rows
from agentnb.store.branch import Branch, busy
from agentnb.store.catalogue import Catalogue
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.database import Conflict, Database
from agentnb.store.entries import Entry, Rollback
from agentnb.store.excerpt import NO_HISTORY, Excerpt
from agentnb.store.loading import Loader
from agentnb.store.nodes import ROOT, Node
from agentnb.store.recovery import TurnOwner, interruption

ENTRIES_PER_ROW = 256  # an import is split into rows, since SQLite handles a row in one piece


class Log:
    """One store's branches, and the tree of entries that they point into.

    Args:
        path: The store's file, or None to keep it in memory.
        fsync: Flush every commit to the disk.

    Attributes:
        catalogue: Lists and counts the branches, without opening them.
        lock: Hold it to make several calls one step.
    """

    def __init__(self, path: Path | None = None, *, fsync: bool = False) -> None:
        self.database = _open_database(path, fsync)
        self.lock = self.database.lock
        self.catalogue = Catalogue(self.database)
        self._cache = cache.BranchCache()
        self._loader = Loader(self.database, self.catalogue, self._cache)
        self._owner = TurnOwner(self.database)

    # Finding branches. Lists are oldest first.

    def find(self, id: str) -> Branch | None:
        """Return the branch with this id, if there is one."""
        with self.lock:
            listing = self.catalogue.by_id(id)
            return None if listing is None else self._loader.open(listing)

    def with_key(self, key: int) -> Branch | None:
        """Return the branch with this key, if there is one."""
        with self.lock:
            listing = self.catalogue.by_key(key)
            return None if listing is None else self._loader.open(listing)

    def labelled(self, label: str) -> list[Branch]:
        """Return those with this label."""
        with self.lock:
            return [self._loader.open(listing) for listing in self.catalogue.by_label(label)]

    def branches(self, family: Branch | None = None, limit: int = -1) -> list[Branch]:
        """Return those that share a root with `family`, or else all, up to `limit` of them."""
        with self.lock:
            if family is None:
                listings = self.catalogue.oldest(limit)
            else:
                listings = self.catalogue.family(family.root.key)
            return [self._loader.open(listing) for listing in listings]

    def under(self, prefix: str) -> list[Branch]:
        """Return those whose ids begin with this prefix and a slash."""
        with self.lock:
            return [self._loader.open(listing) for listing in self.catalogue.under(prefix)]

    def children(self, branch: Branch) -> list[Branch]:
        """Return a branch's direct forks."""
        with self.lock:
            return [self._loader.open(listing) for listing in self.catalogue.children(branch.key)]

    def labels_under(self, branch: Branch) -> set[str]:
        """Return the labels of a branch's direct forks, without opening them."""
        return self.catalogue.labels_of_children(branch.key)

    def count(self) -> int:
        """Return how many branches there are."""
        return self.catalogue.count()

    # Reading

    def head(self, branch: Branch, *, to_write: bool = False) -> Node:
        """Return a branch's newest node. A turn whose process died is first marked as interrupted.

        Args:
            branch: The branch to read.
            to_write: The caller will append, so raise if that mark cannot be written. Otherwise a
                file that is read-only, or on a full disk, is read as if it had the mark.
        """
        with self.lock:
            self._loader.refresh(branch)
            self._cache.note_length(branch)
            while self._owner.is_abandoned(branch):
                entries = interruption(branch.head)
                try:
                    self.append(branch, *entries)
                except Conflict:  # it finished after all, or another reader marked it
                    self._loader.refresh(branch)
                except StoreError:
                    if to_write:
                        raise
                    return _head_if_appended(branch, entries)
            return branch.head

    def head_at_rest(self, branch: Branch) -> Node:
        """Return the head of a branch that is to be written, or raise ConversationBusy."""
        head = self.head(branch, to_write=True)
        if head.is_running:
            raise busy(branch)
        return head

    def heads(self, branches: Iterable[Branch]) -> list[Checkpoint]:
        """Return each branch at its head, leaving out any that was pruned since it was listed."""
        found = []
        for branch in branches:
            with suppress(NoSuchConversation):
                found.append(Checkpoint(branch, self.head(branch)))
        return found

    def node(self, id: int, branch: Branch) -> Node:
        """Return a node of a branch, or of one of its ancestors."""
        with self.lock:
            self._loader.refresh(branch)  # even for an ancestor's node: it has the attributions
            return self._loader.node(id, branch.id)

    def version(self) -> object:
        """Return a value that changes whenever any process commits."""
        return self.database.query("SELECT total_changes(), * FROM pragma_data_version")

    # Writing

    def create(
        self,
        id: str | None = None,
        label: str | None = None,
        parent: Branch | None = None,
        base: Node = ROOT,
        beginning: Excerpt = NO_HISTORY,
        study: int | None = None,
    ) -> Branch:
        """Add a branch that is ready for a turn. If `id` is taken, raise Conflict.

        Args:
            id: Its id. Without one, it gets a random one.
            label: What frames and views call it.
            parent: The branch that it is forked from.
            base: The node of `parent` that it is forked at.
            beginning: What follows `base` on the new branch.
            study: The key of the study that it belongs to.
        """
        with self.lock:
            self.database.check_in_place()
            if parent and base.id >= parent.next_id:  # an interruption that is not in the file yet
                self.head(parent, to_write=True)
            if not beginning:
                branch = self._add_branch(id, label, parent, base, study)
                self._cache.keep(branch)
                return branch
            with self.database.transaction():
                branch = self._add_branch(id, label, parent, base, study)
                branch.commits = self._write_beginning(branch, beginning)
                self._loader.extend(branch, beginning.entries)
            _ = branch.head.history  # built now, so that the first turn does not wait for it
            if len(beginning) > cache.LONG:
                self.database.merge_now()
            self._cache.keep(branch)
            self._cache.note_length(branch)
            return branch

    def create_all(self, labelled: Sequence[tuple[str | None, Excerpt]]) -> list[Branch]:
        """Add a branch for each label and history, all or none. Nodes are built when first read."""
        with self.lock:
            self.database.check_in_place()
            with self.database.transaction():
                branches = [
                    self._add_branch(None, label, None, ROOT, None) for label, _ in labelled
                ]
                for branch, (_, beginning) in zip(branches, labelled, strict=True):
                    self._write_beginning(branch, beginning)
            self.database.flush()
            for branch in branches:
                self._cache.keep(branch)
            return branches

    def restart(self, branch: Branch, base: Node, beginning: Excerpt = NO_HISTORY) -> None:
        """Take a branch back to `base`, and go on from there with `beginning`, in one commit.

        What it held stays in the log, for any forks of it.

        Raises:
            ConversationBusy: It is running a turn.
            Conflict: Another writer got there first.
        """
        self.head_at_rest(branch)
        self.append(branch, Rollback(base.id), *beginning.entries)

    def extend(self, branch: Branch, excerpt: Excerpt) -> None:
        """Commit an excerpt after a branch's head, or raise Conflict."""
        if excerpt:
            self.append(branch, *excerpt.entries)

    def append(self, branch: Branch, *entries: Entry) -> None:
        """Commit entries after the head as last read, or raise Conflict."""
        with self.lock:
            rows.write(self.database, branch.next_id, entries)
            branch.add_commits(1, lambda: self._loader.extend(branch, entries))

    def commit(self, branch: Branch, nodes: Sequence[Node]) -> None:
        """Commit the nodes that a running turn has built, or raise Conflict."""
        with self.lock:
            self._write_nodes(nodes)
            branch.add_committed(nodes)

    def commit_together(self, commits: Sequence[tuple[Branch, Sequence[Node]]]) -> None:
        """Commit the nodes of several running turns, all or none."""
        with self.lock:
            with self.database.transaction():
                for _, nodes in commits:
                    self._write_nodes(nodes)
            for branch, nodes in commits:
                branch.add_committed(nodes)

    def prune(self, branch: Branch) -> None:
        """Delete a branch, and what only it held. It must have no forks and no running turn."""
        with self.lock:
            self.head(branch, to_write=True)
            with self.database.transaction():
                self._loader.refresh(branch)
                if branch.head.is_running:
                    raise busy(branch)
                if children := self.children(branch):
                    labels = ", ".join(repr(child.label) for child in children[:5])
                    raise ValueError(
                        f"Conversation {branch.label!r} has children ({labels}), which share its "
                        "history. Prune them first."
                    )
                rows.delete(self.database, branch.key)
            self._cache.release(branch.key)

    @property
    def running_turns(self) -> int:
        """How many turns this store is running."""
        return self._owner.n_running

    def start_turn(self) -> int:
        """Note that a turn starts here. Return the number that this store signs its turns with."""
        with self.lock:
            self.database.check_in_place()
            return self._owner.start_turn()

    def end_turn(self) -> None:
        """Note that a turn has stopped."""
        with self.lock:
            self._owner.end_turn()

    def save(self, path: Path) -> None:
        """Write a copy of the store as one file."""
        from agentnb.store.disk.saving import save  # keeps disk/ out of `import agentnb`

        save(self.database, path)

    def close(self) -> None:
        """Release the file. Nodes that are already in memory stay readable."""
        with self.lock:
            self._cache.release_all()
            try:
                self.database.close()
            finally:
                self._owner.close()

    def _add_branch(
        self,
        id: str | None,
        label: str | None,
        parent: Branch | None,
        base: Node,
        study: int | None,
    ) -> Branch:
        parent_key = None if parent is None else parent.key
        forked_at = time.time() if base.is_resumable else None
        try:
            listing = self.catalogue.add(id, label, parent_key, base.id, study, forked_at)
        except Conflict:
            if parent is not None:
                self._loader.refresh(parent)  # raises a clearer error if it was pruned
            raise
        return listing.as_branch(self.database, parent, base)

    def _write_nodes(self, nodes: Sequence[Node]) -> None:
        rows.write(self.database, nodes[0].id, [node.entry for node in nodes])

    def _write_beginning(self, branch: Branch, beginning: Excerpt) -> int:
        """Write a new branch's entries, and return how many rows they took."""
        starts = range(0, len(beginning), ENTRIES_PER_ROW)
        for start in starts:
            entries = beginning.entries[start : start + ENTRIES_PER_ROW]
            rows.write(self.database, branch.next_id + start, entries)
        return len(starts)


def _open_database(path: Path | None, fsync: bool) -> Database:
    if path is None:
        return Database.in_memory()
    from agentnb.store.disk.opening import open_file  # keeps disk/ out of `import agentnb`

    return open_file(path, fsync=fsync)


def _head_if_appended(branch: Branch, entries: Sequence[Entry]) -> Node:
    """Return what a branch's head would be after some entries, and leave the branch as it is."""
    node = branch.head
    for id, entry in enumerate(entries, branch.next_id):
        node = node.then(id, entry)
    return node
