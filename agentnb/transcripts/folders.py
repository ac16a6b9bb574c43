"""Importing each file of transcripts in a folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from agentnb.store.excerpt import Excerpt
from agentnb.transcripts.errors import BrokenTranscript
from agentnb.transcripts.importing import LOG_SUFFIX, Importer

_MOST_NAMED = 5  # of the files that are broken


def read_folder(
    importer: Importer, folder: Path, files: list[Path], on_read: Callable[[], object]
) -> list[tuple[str, Excerpt]]:
    """Read the transcripts in a folder's files, with labels made of their paths within it.

    If any file is broken, the error names it, so that no figure comes from a part of the runs.
    """
    labelled = []
    faults = []
    for file in files:
        name = file.relative_to(folder).as_posix()
        try:
            labelled += importer.read_file(file, name)
        except BrokenTranscript as error:
            faults.append(BrokenTranscript(error.why, name, *error.where[1:]).fault)
        on_read()
    if faults:
        raise BrokenTranscript(_report(faults, len(files)), str(folder))
    return labelled


def files_in(folder: Path, pattern: str | None) -> list[Path]:
    """Return the files to read, at any depth, by their paths, less hidden and empty ones."""
    matching = {path for inner in _folders(folder) for path in inner.glob(pattern or "*")}
    files = [
        path
        for path in sorted(matching)
        if pattern or LOG_SUFFIX.search(path.name)
        if not _is_hidden(path.relative_to(folder)) and not path.is_dir()
        if path.stat().st_size  # which raises for a link that leads nowhere
    ]
    if not files:
        wanted = f"matches {pattern!r}" if pattern else "ends in .json, .jsonl, .eval or .traj"
        raise BrokenTranscript(f"no file's name there {wanted}.", str(folder))
    return _without_second_names(files, folder)


def _folders(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield a folder and all that are in it or linked from it. One that cannot be read raises.

    Args:
        folder: Where to start.
        above: The real paths of the folders that led here. A link back up is not followed.
    """
    real = folder.resolve()
    if any(earlier.is_relative_to(real) for earlier in above):
        return
    yield folder
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.is_dir():
            yield from _folders(path, above | {real})


def _without_second_names(files: list[Path], folder: Path) -> list[Path]:
    """Leave out links to files that are there under their own names, such as a "latest"."""
    root = folder.resolve()
    places = {root / file.relative_to(folder): file for file in files}
    return [file for file in files if places.get(file.resolve(), file) == file]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _report(faults: list[str], n_files: int) -> str:
    lines = [f"{len(faults)} of its {n_files} files cannot be read."]
    lines += [f"- {fault}" for fault in faults[:_MOST_NAMED]]
    if len(faults) > _MOST_NAMED:
        lines.append(f"- and {len(faults) - _MOST_NAMED} more.")
    lines.append('Mend them, or choose the files to read, as with pattern="*.traj.json".')
    return "\n".join(lines)
