"""The tools that read, write, edit and list files. They work on the snapshot, with no disk."""

from functools import partial
from posixpath import basename, dirname

from agentnb.engine.context import Context
from agentnb.engine.tools.tool import Tool
from agentnb.files.paths import resolve
from agentnb.files.slots import folder_in
from agentnb.files.text import TextFile
from agentnb.records.checks import check_type
from agentnb.records.hints import hint
from agentnb.records.messages import Result
from agentnb.state.files.entries import FileEntry, FileKind, folders_above, is_folder, path_text
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree, snapshot_of

MAX_READ_CHARACTERS = 50_000
MAX_LISTED_PATHS = 1_000


def file_tools(slot: str | None = None) -> list[Tool]:
    """Return the tools `read_file`, `write_file`, `edit_file` and `list_files`.

    They work in a `Folder` slot, and no path or link takes them outside it. Each call sees the
    changes of those before it in its batch.

    Args:
        slot: The name of the slot. It is needed only if the agent has several folders.

    Examples:
        >>> from agentnb import Agent
        >>> from agentnb.files import Folder
        >>> from agentnb.models import Scripted, call
        >>> model = Scripted([call("edit_file", path="notes.txt", old="milk", new="tea"), "Done."])
        >>> agent = Agent(model, file_tools(), slots={"files": Folder({"notes.txt": "Buy milk."})})
        >>> agent.run("I would rather have tea.").state["files"]["notes.txt"]
        b'Buy tea.'
    """
    check_type(slot, str | None, "slot is the name of a Folder slot")
    return [
        Tool.from_function(partial(read_file, slot=slot)),
        Tool.from_function(partial(write_file, slot=slot), serial="fold"),
        Tool.from_function(partial(edit_file, slot=slot), serial="fold"),
        Tool.from_function(partial(list_files, slot=slot)),
    ]


# The model reads the next four docstrings, so a change to one outdates recordings.


def read_file(path: str, line: int = 1, column: int = 1, *, ctx: Context, slot: str | None) -> str:
    """Read a text file. A long one is cut, with a note on how to read on.

    Args:
        path: Relative to the top of the folder, such as src/main.py.
        line: The line to start at.
        column: The character of that line to start at.
    """
    _, snapshot = folder_in(ctx, slot)
    text = _text_file(snapshot, path).text
    return _page(text, max(line, 1), max(column, 1)) if text else "[The file is empty.]"


def write_file(path: str, text: str, *, ctx: Context, slot: str | None) -> Result:
    """Create a file, or replace all that is in it. Missing folders are made.

    Args:
        path: Relative to the top of the folder, such as src/main.py.
        text: The whole of the file.
    """
    name, snapshot = folder_in(ctx, slot)
    found = _path_of_file(snapshot, path)
    data = text.encode()
    return _written(f"Wrote {len(data):,} bytes to {found}.", name, snapshot, {found: data})


def edit_file(path: str, old: str, new: str, *, ctx: Context, slot: str | None) -> Result:
    """Replace one piece of text in a file.

    Args:
        path: Relative to the top of the folder, such as src/main.py.
        old: The exact text to replace. It must be in the file only once.
        new: What to put in its place.
    """
    name, snapshot = folder_in(ctx, slot)
    file = _text_file(snapshot, path).edited(old, new)
    return _written(f"Edited {file.path}.", name, snapshot, {file.path: file.encode()})


def list_files(path: str = ".", start: int = 1, *, ctx: Context, slot: str | None) -> str:
    """List the files, at any depth. A long list is cut, with a note on how to see the rest.

    Args:
        path: The folder to list. Leave it out to list everything.
        start: The number of the first path to show.
    """
    _, snapshot = folder_in(ctx, slot)
    found = resolve(snapshot, path)
    if found and snapshot.get(found) is None:
        raise _missing(snapshot, found, "folder")
    entries = _visible_entries(snapshot, found)
    if not entries:
        return "[The folder is empty.]"
    if start > len(entries):
        raise ValueError(f"start={start} is past the end of the list, which has {len(entries):,}.")
    skipped = max(start, 1) - 1
    end = skipped + MAX_LISTED_PATHS
    lines = [_listed(name, entry) for name, entry in entries[skipped:end]]
    if end < len(entries):
        lines.append(
            f"[Cut after {end:,} of {len(entries):,} paths. For the rest, call list_files with "
            f"start={end + 1}, or with the path of one folder.]"
        )
    return "\n".join(lines)


def _path_of_file(snapshot: Snapshot, path: str) -> str:
    """Resolve a path at which a file is, or could be."""
    found = resolve(snapshot, path)
    entry = snapshot.get(found)
    if not found or is_folder(entry) or (entry is None and path.endswith("/")):
        raise IsADirectoryError(f"{path!r:.200} names a folder. Give the path of a file.")
    return found


def _text_file(snapshot: Snapshot, path: str) -> TextFile:
    found = _path_of_file(snapshot, path)
    entry = snapshot.get(found)
    if entry is None:
        raise _missing(snapshot, found, "file")
    return TextFile.decode(found, entry.read())


def _missing(snapshot: Snapshot, path: str, noun: str) -> FileNotFoundError:
    """Make the error that suggests the same name elsewhere, or else one of its neighbours."""
    known = [name for name in snapshot.entries() if not _is_gits(name)]
    folder = next((name for name in folders_above(path) if snapshot.get(name)), "")
    namesakes = [name for name in known if basename(name) == basename(path)]
    neighbours = [name for name in known if dirname(name) == folder]
    if namesakes:
        advice = f"Did you mean {' or '.join(map(repr, namesakes[:3]))}?"
    else:
        advice = hint(path, neighbours) if neighbours else "Its folder is empty."
    return FileNotFoundError(f"There is no {noun} {path!r:.200}. {advice}")


def _written(message: str, slot: str, snapshot: Snapshot, files: dict[str, bytes]) -> Result:
    tree = FileTree(snapshot).with_changes(files)
    if snapshot_of(tree) is snapshot:
        return Result(f"{message} It is the same as before.")
    return Result(message, writes={slot: tree})


def _page(text: str, line: int, column: int) -> str:
    """Return as much of a text as one read shows. It ends with a whole line, if one fits."""
    n_lines = text.count("\n", 0, -1) + 1
    if line > n_lines:
        raise ValueError(f"line={line} is past the end of the file, which has {n_lines:,}.")
    rest = text.split("\n", line - 1)[-1]
    if column > len(rest.partition("\n")[0]) + 1:
        raise ValueError(f"column={column} is past the end of line {line}.")
    rest = rest[column - 1 :]
    if len(rest) <= MAX_READ_CHARACTERS:
        return rest
    shown = rest[:MAX_READ_CHARACTERS]
    if "\n" in shown:
        shown = shown.rpartition("\n")[0]
        next_line = line + shown.count("\n") + 1
        place = f"line={next_line}"
    else:
        place = f"line={line}, column={column + len(shown)}"
    return (
        f"{shown}\n[Cut. The file has {n_lines:,} lines. To read on, call read_file with {place}.]"
    )


def _visible_entries(snapshot: Snapshot, top: str) -> list[tuple[str, FileEntry]]:
    """Return the files, links and empty folders at a path. Git's own show only if asked for."""
    inside = {
        path: entry
        for path, entry in snapshot.entries().items()
        if (not top or f"{path}/".startswith(f"{top}/")) and not _is_gits(path.removeprefix(top))
    }
    parents = {dirname(path) for path in inside} | {top}
    return [(path, e) for path, e in inside.items() if not (is_folder(e) and path in parents)]


def _is_gits(path: str) -> bool:
    return ".git" in path.split("/")


def _listed(path: str, entry: FileEntry) -> str:
    if entry.kind is FileKind.LINK:
        return f"{_on_one_line(path)} -> {_on_one_line(path_text(entry.read()))}"
    return _on_one_line(f"{path}/" if is_folder(entry) else path)


def _on_one_line(path: str) -> str:
    return path if path.isprintable() else repr(path)
