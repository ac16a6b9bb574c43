"""How two folders differ, cut to a size that a person can read. Every view draws these records.

`FolderDiff` in widgets/diff/payloads.ts has the same fields. All their text is safe to print.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from agentnb.analysis import invisible
from agentnb.records.errors import StoreError
from agentnb.state.files.entries import FileEntry, FileKind, as_file, folders_above, is_folder
from agentnb.state.files.line_matching import LineMatcher, Opcode
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.state.files.unified_diff import MAX_DIFFED_BYTES, git_summary, is_in_git, text_lines
from agentnb.store.reading import words

MOST_FILES = 40  # named in one diff
MOST_LINES = 600  # in one diff; the files after those are named, and not read
MOST_FILE_LINES = 200
LONGEST_LINE = 400  # characters

_KINDS = {FileKind.FILE: "file", FileKind.EXECUTABLE: "executable", FileKind.LINK: "link"}


class ShownLine(NamedTuple):
    """A line of a diff. Its sign is "+", "-", " ", or "…" for a remark such as "9 more lines"."""

    sign: str
    old_number: int | None
    new_number: int | None
    text: str


@dataclass(frozen=True)
class FileDiff:
    """What changed at one path.

    Attributes:
        path: It is "" until `Differ.files` has named it, since equal changes share one diff.
        note: What its lines do not tell, such as "added" or "now executable", or else "".
        added: How many lines were added, shown or not.
        removed: How many were removed.
    """

    path: str
    note: str
    added: int = 0
    removed: int = 0
    lines: Sequence[ShownLine] = ()


@dataclass(frozen=True)
class FolderDiff:
    """What changed in one slot. `remarks` count the files that are left out, and git's own."""

    slot: str
    files: Sequence[FileDiff]
    remarks: Sequence[str]


class ChangedPaths(NamedTuple):
    """Where two folders differ: the paths to show, in order, and a count of git's own files."""

    shown: list[str]
    n_in_git: int


def changed_paths(before: FileTree, after: FileTree) -> ChangedPaths:
    """Find the changed files, and each folder that came or went with nothing else to show it."""
    changes = snapshot_of(before).changes_to(snapshot_of(after))
    implied = {folder for path in changes for folder in folders_above(path)}
    paths = [path for path in changes if path in before or path in after or path not in implied]
    n_in_git = sum(is_in_git(path) for path in paths if path in before or path in after)
    shown = [path for path in paths if not is_in_git(path)] if n_in_git else paths
    return ChangedPaths(shown, n_in_git)


def git_remark(n_files: int, before: FileTree, after: FileTree) -> str:
    """Sum up the changes to git's own files, and say so if the repository itself is gone."""
    summary = git_summary(n_files)
    return f"{summary}, which was removed" if _verb(".git", before, after) == "removed" else summary


def shown_path(path: str) -> str:
    """Return a path on one line, with nothing invisible in it."""
    return invisible.spell_out(words.printable(path))


class Differ:
    """Makes diffs, and remembers each file's, since a view asks for the same ones many times."""

    def __init__(self) -> None:
        self._known: dict[tuple[FileEntry | None, FileEntry | None], FileDiff] = {}

    def folder(self, slot: str, before: FileTree, after: FileTree) -> FolderDiff:
        """Describe how a slot changed."""
        paths, n_in_git = changed_paths(before, after)
        remarks = []
        if left_out := paths[MOST_FILES:]:
            kinds = words.tally(_verb(path, before, after) for path in left_out)
            remarks.append(f"and {words.count(len(left_out), 'more path')}: {kinds}")
        if n_in_git:
            remarks.append(git_remark(n_in_git, before, after))
        return FolderDiff(words.line(slot), self.files(paths[:MOST_FILES], before, after), remarks)

    def files(self, paths: Sequence[str], before: FileTree, after: FileTree) -> list[FileDiff]:
        """Describe what changed at some paths. Only the first are read, if their diffs are long."""
        diffs = []
        n_lines = 0
        for path in paths:
            old = snapshot_of(before).get(path)
            new = snapshot_of(after).get(path)
            has_room = n_lines < MOST_LINES
            diff = self._file(old, new) if has_room else _unread(old, new, "not shown")
            n_lines += len(diff.lines)
            diffs.append(replace(diff, path=shown_path(path)))
        return diffs

    def _file(self, old: FileEntry | None, new: FileEntry | None) -> FileDiff:
        if (old, new) not in self._known:
            try:
                self._known[old, new] = _file_diff(old, new)
            except StoreError:  # closed or pruned, and a repr must still work
                return _unread(old, new, "cannot be read from the store")
        return self._known[old, new]


def headline(diff: FileDiff) -> str:
    """Sum up a file's diff, as in "added, +12" or "+2 -1"."""
    added = f"+{diff.added:,}" if diff.added else ""
    removed = f"-{diff.removed:,}" if diff.removed else ""
    return _joined(diff.note, f"{added} {removed}".strip())


def _verb(path: str, before: FileTree, after: FileTree) -> str:
    if snapshot_of(before).get(path) is None:
        return "added"
    return "removed" if snapshot_of(after).get(path) is None else "changed"


def _unread(old: FileEntry | None, new: FileEntry | None, why: str) -> FileDiff:
    return FileDiff("", _joined(_kind_note(old, new), _sizes(old, new), why))


def _file_diff(old: FileEntry | None, new: FileEntry | None) -> FileDiff:
    note = _kind_note(old, new)
    old = as_file(old)
    new = as_file(new)
    if _is_link(old) or _is_link(new):
        note = _joined(note, _link_note(old, new))
        old = None if _is_link(old) else old
        new = None if _is_link(new) else new
    if (old and old.content) == (new and new.content):
        return FileDiff("", note)
    if any(entry and entry.size > MAX_DIFFED_BYTES for entry in (old, new)):
        return FileDiff("", _joined(note, "too large to compare", _sizes(old, new)))
    old_lines = text_lines(old)
    new_lines = text_lines(new)
    if old_lines is None or new_lines is None:
        return FileDiff("", _joined(note, "binary", _sizes(old, new)))
    if not old_lines and not new_lines:
        return FileDiff("", _joined(note, "empty"))
    return _line_diff(note, old_lines, new_lines)


def _line_diff(note: str, old: list[str], new: list[str]) -> FileDiff:
    matcher = LineMatcher(old, new)
    hunks = matcher.hunks()
    opcodes = [opcode for hunk in hunks for opcode in hunk]
    changes = [opcode for opcode in opcodes if opcode.tag != "equal"]
    added = sum(change.new_end - change.new_start for change in changes)
    removed = sum(change.old_end - change.old_start for change in changes)
    has_only_crlf = all(line.endswith("\r\n") for line in [*old, *new] if line.endswith("\n"))
    every_line = _shown_lines(matcher, hunks, len(old), "\r\n" if has_only_crlf else "\n")
    lines = list(islice(every_line, MOST_FILE_LINES))
    if n_cut := added + removed - sum(line.sign in "+-" for line in lines):
        lines.append(_remark(f"{words.count(n_cut, 'more changed line')} not shown"))
    if matcher.gave_up:
        note = _joined(note, "too different to match every line")
    return FileDiff("", note, added, removed, lines)


def _shown_lines(
    matcher: LineMatcher, hunks: list[list[Opcode]], n_old_lines: int, line_end: str
) -> Iterator[ShownLine]:
    """Yield the lines of some hunks, with a remark for each unchanged stretch around them."""
    n_passed = 0
    for hunk in hunks:
        yield from _folded(hunk[0].old_start - n_passed)
        for sign, old_number, new_number, text in matcher.lines_of(hunk):
            yield ShownLine(sign, old_number, new_number, _shown_text(text.removesuffix(line_end)))
            if sign != " " and not text.endswith("\n"):
                yield _remark("no newline at the end of the file")
        n_passed = hunk[-1].old_end
    yield from _folded(n_old_lines - n_passed)


def _folded(n_lines: int) -> list[ShownLine]:
    return [_remark(words.count(n_lines, "unchanged line"))] if n_lines else []


def _remark(text: str) -> ShownLine:
    return ShownLine("…", None, None, text)


def _shown_text(text: str) -> str:
    shown = invisible.spell_out(text[:LONGEST_LINE])
    n_cut = len(text) - LONGEST_LINE
    return f"{shown}… [{words.count(n_cut, 'more character')}]" if n_cut > 0 else shown


def _kind_note(old: FileEntry | None, new: FileEntry | None) -> str:
    """Say what came, went or became something else."""
    if old and new:
        if old.kind is new.kind:
            return ""
        if {old.kind, new.kind} == {FileKind.FILE, FileKind.EXECUTABLE}:
            return "now executable" if new.kind is FileKind.EXECUTABLE else "no longer executable"
        return f"{_kind(old)} → {_kind(new)}"
    verb = "added" if new else "removed"
    entry = new or old
    return verb if entry is None or entry.kind is FileKind.FILE else f"{_kind(entry)} {verb}"


def _kind(entry: FileEntry) -> str:
    return "folder" if is_folder(entry) else _KINDS[entry.kind]


def _is_link(entry: FileEntry | None) -> bool:
    return entry is not None and entry.kind is FileKind.LINK


def _link_note(old: FileEntry | None, new: FileEntry | None) -> str:
    now = f"points to {_target(new)}" if new and _is_link(new) else ""
    earlier = f"pointed to {_target(old)}" if old and _is_link(old) else ""
    return _joined(now, earlier)


def _target(link: FileEntry) -> str:
    return shown_path(link.read().decode(errors="surrogateescape"))


def _sizes(old: FileEntry | None, new: FileEntry | None) -> str:
    sizes = [f"{entry.size:,}" for entry in map(as_file, (old, new)) if entry]
    return f"{' → '.join(sizes)} bytes" if sizes else ""


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
