"""A scratch directory that can be brought from one snapshot to another."""

import stat
from multiprocessing.util import Finalize

from agentnb.files import scratch
from agentnb.files.scanning import Listing, list_directory, read_entries
from agentnb.files.stamps import Stamp, stamp_of, stamps_show_every_write
from agentnb.files.writing import set_folder_times, write_paths
from agentnb.state.files.entries import FileEntry, is_folder
from agentnb.state.files.snapshot import Snapshot


class Directory:
    """A snapshot, written out in full. Its files share their bytes with no others.

    Attributes:
        home: The scratch folder that holds it.
        path: The directory itself.
        snapshot: What was last written there.
        remove: Removes it, as garbage collection also does.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.home = scratch.new_path()
        self.remove = Finalize(self, scratch.remove, args=(self.home,))  # never in a forked child
        self._n_moves = 0
        self.path = self.home / "0"
        self.snapshot = snapshot
        self._entries = snapshot.entries()
        self._stamps: dict[str, Stamp] = {}  # of the entries that a stamp can vouch for
        try:
            self.path.mkdir(parents=True)
            self._root_stamp = stamp_of(self.path.lstat())
            self._write(set(self._entries))
        except BaseException:
            self.remove()
            raise

    def read_back(self) -> Snapshot:
        """Return its snapshot with whatever has changed here, or that very one if nothing has."""
        if self.path.is_symlink() or not self.path.is_dir():
            raise ValueError("The folder itself was removed. Remove only what is inside it.")
        listing = list_directory(self.path, unlock=True)
        removed: dict[str, FileEntry | None] = dict.fromkeys(self._entries.keys() - listing.keys())
        return self.snapshot.with_entries(removed | read_entries(self.path, self._touched(listing)))

    def move(self) -> None:
        """Give it a new path, so that the old one leads nowhere. Raise OSError if it is damaged."""
        if stamp_of(self.path.lstat()) != self._root_stamp:
            raise OSError(f"{self.path} was replaced, or its permissions were changed.")
        self._n_moves += 1
        self.path = self.path.rename(self.home / str(self._n_moves))

    def bring_to(self, snapshot: Snapshot) -> None:
        """Make it hold another snapshot of the same base, whatever was done here meanwhile."""
        listing = list_directory(self.path, unlock=True)
        outdated = set(self._touched(listing))
        for path in self.snapshot.changes.keys() | snapshot.changes.keys():
            old = self.snapshot.get(path)
            new = snapshot.get(path)
            if old != new and not (is_folder(old) and is_folder(new)):
                outdated.add(path)
        for path in listing:  # a folder takes along all that is in it
            if path.rpartition("/")[0] in outdated:
                outdated.add(path)
            elif path in outdated:
                scratch.remove(self.path / path)

        kept = listing.keys() - outdated
        self.snapshot = snapshot
        self._entries = snapshot.entries()
        self._stamps = {path: self._stamps[path] for path in kept}
        self._write(self._entries.keys() - kept)

    def _touched(self, listing: Listing) -> Listing:
        stamps = self._stamps
        return {path: s for path, s in listing.items() if stamps.get(path) != stamp_of(s)}

    def _write(self, paths: set[str]) -> None:
        write_paths(self.path, self.snapshot, paths)
        set_folder_times(self.path, self.snapshot, self._entries)
        if not stamps_show_every_write():
            return
        # The disk's clock moves in ticks. A file that was written in this very tick could be
        # written again and keep its stamp, so it gets none, and will be read.
        now = self.path.lstat().st_ctime_ns
        for path in paths:
            status = (self.path / path).lstat()
            if status.st_ctime_ns < now or stat.S_ISDIR(status.st_mode):
                self._stamps[path] = stamp_of(status)
