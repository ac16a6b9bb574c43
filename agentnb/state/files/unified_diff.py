"""The difference between two snapshots, as a unified diff in git's form."""

from collections.abc import Iterator

from agentnb.records.safe_text import storable_text
from agentnb.state.files.entries import FileEntry, FileKind, as_file
from agentnb.state.files.line_matching import LineMatcher, Opcode
from agentnb.state.files.snapshot import Snapshot

MAX_DIFFED_BYTES = 2_000_000  # a larger file is named with its size, as a binary one is

_MODES = {FileKind.FILE: "100644", FileKind.EXECUTABLE: "100755", FileKind.LINK: "120000"}


def unified_diff(before: Snapshot, after: Snapshot) -> str:
    """Return the diff of every file that differs. Those inside `.git` are only counted."""
    lines: list[str] = []
    n_in_git = 0
    for path, entry in before.changes_to(after).items():
        old = as_file(before.get(path))
        new = as_file(entry)
        if old is None and new is None:
            continue
        if is_in_git(path):
            n_in_git += 1
        else:
            lines += _file_diff(storable_text(path), old, new)
    if n_in_git:
        lines.insert(0, f"{git_summary(n_in_git)}\n")
    return "".join(lines)


def is_in_git(path: str) -> bool:
    """Whether a path is among git's own files, whose changes say little to a reader."""
    return ".git" in path.split("/")[:-1]


def git_summary(n_files: int) -> str:
    """Return the one line that stands for changes to git's own files."""
    return f"{n_files:,} {'file' if n_files == 1 else 'files'} changed inside .git"


def text_lines(entry: FileEntry | None) -> list[str] | None:
    """Return a file's lines with their ends, or None if it is binary or too large to compare."""
    if entry is None:
        return []
    if entry.size > MAX_DIFFED_BYTES:
        return None
    data = entry.read()
    try:
        *whole, last = data.decode().split("\n")
    except UnicodeDecodeError:
        return None
    if b"\0" in data:
        return None
    lines = [f"{line}\n" for line in whole]
    return [*lines, last] if last else lines


def _file_diff(path: str, old: FileEntry | None, new: FileEntry | None) -> Iterator[str]:
    if old and new and (old.kind is FileKind.LINK) != (new.kind is FileKind.LINK):
        yield from _file_diff(path, old, None)
        yield from _file_diff(path, None, new)
        return
    old_name = _quoted(f"a/{path}")
    new_name = _quoted(f"b/{path}")
    yield f"diff --git {old_name} {new_name}\n"
    yield from _mode_lines(old, new)
    if old and new and old.content == new.content:
        return
    old_name = old_name if old else "/dev/null"
    new_name = new_name if new else "/dev/null"
    old_lines = text_lines(old)
    new_lines = text_lines(new)
    if old_lines is None or new_lines is None:
        yield f"Binary files {old_name}{_size(old)} and {new_name}{_size(new)} differ\n"
        return
    if old_lines != new_lines:
        yield f"--- {old_name}\n+++ {new_name}\n"
        matcher = LineMatcher(old_lines, new_lines)
        for hunk in matcher.hunks():
            yield _hunk_heading(hunk)
            for line in matcher.lines_of(hunk):
                yield line.sign + line.text
                if not line.text.endswith("\n"):
                    yield "\n\\ No newline at end of file\n"


def _hunk_heading(hunk: list[Opcode]) -> str:
    old_range = _line_range(hunk[0].old_start, hunk[-1].old_end)
    new_range = _line_range(hunk[0].new_start, hunk[-1].new_end)
    return f"@@ -{old_range} +{new_range} @@\n"


def _line_range(start: int, end: int) -> str:
    """Write a hunk's first line and its length. An empty hunk names the line before it."""
    if end == start:
        return f"{start},0"
    return f"{end}" if end == start + 1 else f"{start + 1},{end - start}"


def _mode_lines(old: FileEntry | None, new: FileEntry | None) -> Iterator[str]:
    if old and new:
        if old.kind is not new.kind:
            yield f"old mode {_MODES[old.kind]}\nnew mode {_MODES[new.kind]}\n"
    elif old:
        yield f"deleted file mode {_MODES[old.kind]}\n"
    elif new:
        yield f"new file mode {_MODES[new.kind]}\n"


def _size(entry: FileEntry | None) -> str:
    return "" if entry is None else f" ({entry.size:,} bytes)"


def _quoted(name: str) -> str:
    """Quote a name as git does, if it could pass for more lines of the diff."""
    if name.isprintable() and '"' not in name and "\\" not in name:
        return name
    escaped = (chr(byte) if _is_plain(byte) else f"\\{byte:03o}" for byte in name.encode())
    return f'"{"".join(escaped)}"'


def _is_plain(byte: int) -> bool:
    return ord(" ") <= byte <= ord("~") and chr(byte) not in '"\\'
