"""Importing each file of transcripts in a folder."""

from pathlib import Path

from tqdm import tqdm

from agentnb.store.excerpt import Excerpt
from agentnb.transcripts.errors import BrokenTranscript
from agentnb.transcripts.importing import LOG_SUFFIX, Importer

_MOST_NAMED = 5  # of the files that are broken


def read_folder(
    importer: Importer, folder: Path, pattern: str | None, *, shows_progress: bool
) -> list[tuple[str, Excerpt]]:
    """Read the transcripts in a folder's files, with labels made of their paths within it.

    If any file is broken, the error names it, so that no figure comes from a part of the runs.
    """
    files = _files_in(folder, pattern)
    labelled = []
    faults = []
    for file in tqdm(files, folder.name, unit="file", leave=False, disable=not shows_progress):
        name = file.relative_to(folder).as_posix()
        try:
            labelled += importer.read_file(file, name)
        except BrokenTranscript as error:
            faults.append(BrokenTranscript(error.why, name, *error.where[1:]).fault)
    if faults:
        raise BrokenTranscript(_report(faults, len(files)), str(folder))
    return labelled


def _files_in(folder: Path, pattern: str | None) -> list[Path]:
    """Return the files to read, at any depth, by their paths, less hidden and empty ones."""
    files = [
        path
        for path in sorted(folder.rglob(pattern or "*"))
        if pattern or LOG_SUFFIX.search(path.name)
        if path.is_file() and path.stat().st_size and not _is_hidden(path.relative_to(folder))
    ]
    if not files:
        wanted = f"matches {pattern!r}" if pattern else "ends in .json, .jsonl, .eval or .traj"
        raise BrokenTranscript(f"no file's name there {wanted}.", str(folder))
    return files


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _report(faults: list[str], n_files: int) -> str:
    lines = [f"{len(faults)} of its {n_files} files cannot be read."]
    lines += [f"- {fault}" for fault in faults[:_MOST_NAMED]]
    if len(faults) > _MOST_NAMED:
        lines.append(f"- and {len(faults) - _MOST_NAMED} more.")
    lines.append('Mend them, or choose the files to read, as with pattern="*.traj.json".')
    return "\n".join(lines)
