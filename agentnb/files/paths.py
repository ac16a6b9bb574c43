"""Finding where in a snapshot a path leads, as a model wrote it."""

from agentnb.files.commands import FOLDER_PATH
from agentnb.state.files.entries import FileKind, is_folder, path_text
from agentnb.state.files.snapshot import Snapshot

_MAX_LINKS = 40  # in one path, as on Linux


def resolve(snapshot: Snapshot, path: str) -> str:
    """Return the plain path that a path leads to, or "" for the folder itself.

    Links are followed, and nothing need be there yet. It raises OSError if the way leads out of the
    folder, through a file, or round a loop.
    """
    reached: list[str] = []
    ahead = _names_in(path, path)[::-1]  # the next name is last
    n_links = 0
    while ahead:
        name = ahead.pop()
        if name == "..":
            if not reached:
                raise _outside(path)
            reached.pop()
            continue
        here = "/".join([*reached, name])
        entry = snapshot.get(here)
        if entry is not None and entry.kind is FileKind.LINK:
            n_links += 1
            if n_links > _MAX_LINKS:
                raise OSError(f"{path!r:.200} leads into a loop of links, at {here!r}.")
            target = path_text(entry.read())
            if target.startswith("/"):
                reached.clear()
            ahead += reversed(_names_in(target, path))
        elif ahead and entry is not None and not is_folder(entry):
            raise NotADirectoryError(f"{here!r} is a file, so {path!r:.200} cannot be inside it.")
        else:
            reached.append(name)
    return "/".join(reached)


def _names_in(way: str, path: str) -> list[str]:
    """Split `path`, or the target of a link in it. An absolute one starts from the folder's top."""
    names = [name for name in way.split("/") if name not in ("", ".")]
    if not way.startswith("/"):
        return names
    top = FOLDER_PATH.split("/")[1:]
    if names[: len(top)] != top:
        raise _outside(path)
    return names[len(top) :]


def _outside(path: str) -> PermissionError:
    return PermissionError(
        f"{path!r:.200} leads outside the folder, by itself or through a link. Give a path inside "
        "the folder, relative to its top, such as 'src/main.py'."
    )
