"""A folder's diff as text and as plain HTML, for where no widget runs."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import zip_longest

from agentnb.analysis.file_diffs import FileDiff, FolderDiff, ShownLine, headline
from agentnb.analysis.state_changes import file_headlines
from agentnb.widgets.shared.markup import code, prose

FIRST_LINES = 24  # of a file; in HTML, the rest open on a click

# Half transparent, so that they suit a light page and a dark one.
_LINE_STYLES = {"+": "background:#2e8b5733", "-": "background:#d6454533", "…": "opacity:0.65"}
_BLOCK_STYLE = "margin:2px 0 6px;background:none;white-space:pre-wrap;overflow-wrap:anywhere"


def diff_lines(folders: Iterable[FolderDiff]) -> Iterator[str]:
    for folder in folders:
        for heading, file in zip_longest(file_headlines(folder), folder.files):
            yield heading
            if file is not None:
                yield from (f"  {_line_text(line)}" for line in file.lines)


def diff_html(folders: Iterable[FolderDiff]) -> str:
    parts = []
    for folder in folders:
        parts += [_file_html(folder.slot, file) for file in folder.files]
        parts += [f"<div>{prose(f'{folder.slot}: {remark}')}</div>" for remark in folder.remarks]
    return "".join(parts)


def _file_html(slot: str, file: FileDiff) -> str:
    heading = f"<div>{prose(slot)}: <b>{code(file.path)}</b> {prose(headline(file))}</div>"
    first = _block_html(file.lines[:FIRST_LINES])
    rest = _block_html(file.lines[FIRST_LINES:])
    more = f"<details><summary>More lines</summary>{rest}</details>" if rest else ""
    return heading + first + more


def _block_html(lines: Sequence[ShownLine]) -> str:
    body = "\n".join(map(_line_html, lines))
    return f'<pre style="{_BLOCK_STYLE}">{body}</pre>' if lines else ""


def _line_html(line: ShownLine) -> str:
    text = escape(_line_text(line))
    style = _LINE_STYLES.get(line.sign)
    return f'<span style="{style}">{text}</span>' if style else text


def _line_text(line: ShownLine) -> str:
    return f"{line.sign} {line.text}"
