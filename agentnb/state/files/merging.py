"""Merging the changes that several calls of one batch made to a folder, path by path."""

from agentnb.state.files.entries import FOLDER, Changes, FileEntry, folders_above, is_folder
from agentnb.state.files.snapshot import Snapshot


def rebase(changes: Changes, current: Snapshot) -> dict[str, FileEntry | None]:
    """Restate one call's changes on the folder as the calls before it have left it.

    The later call wins at any path. A folder that it removed stays, if an earlier call put
    something new in it. A folder that it wrote in comes back, if an earlier call removed it.
    """
    rebased = dict(changes)
    for path in current.paths_under(current.folders_lost_by(changes)):
        if path in changes:
            continue
        is_under_a_file = any(
            changes.get(folder) is not None and not is_folder(changes[folder])
            for folder in folders_above(path)
        )
        if is_under_a_file:
            rebased[path] = None
        else:
            rebased |= dict.fromkeys(folders_above(path), FOLDER)
    for path, entry in changes.items():
        for folder in folders_above(path) if entry else ():
            if not is_folder(rebased.get(folder, current.get(folder))):
                rebased[folder] = FOLDER
    return rebased


def contested_paths(rebased: Changes, before: Snapshot, current: Snapshot) -> list[str]:
    """Return the paths that a call takes as its own. Any number may make or remove one folder."""
    return [
        path
        for path, entry in rebased.items()
        if any(_is_file(each) for each in (entry, before.get(path), current.get(path)))
    ]


def _is_file(entry: FileEntry | None) -> bool:
    return entry is not None and not is_folder(entry)
