"""A private, real directory that holds a snapshot, which is what `ctx.folder` gives."""

from pathlib import Path
from tempfile import TemporaryDirectory

from agentnb.files.scanning import list_directory, read_entries
from agentnb.state.files.export import export
from agentnb.state.files.snapshot import Snapshot


class DirectoryCheckout:
    """A snapshot, written out in full."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._directory = TemporaryDirectory(prefix="agentnb-")
        self.path = export(snapshot, Path(self._directory.name))

    def read_back(self) -> Snapshot:
        """Return the snapshot with whatever has changed in the directory, or itself if nothing."""
        found = read_entries(self.path, list_directory(self.path))
        return self._snapshot.with_entries(dict.fromkeys(self._snapshot.entries()) | found)

    def close(self) -> None:
        """Give the directory up."""
        self._directory.cleanup()


def check_out(snapshot: Snapshot) -> DirectoryCheckout:
    """Make a directory that holds a snapshot."""
    return DirectoryCheckout(snapshot)
