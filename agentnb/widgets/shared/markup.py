"""Pieces of plain HTML that still read well where styles are stripped.

`code` and `prose` escape the text that they are given. The other functions take HTML.
"""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from agentnb.store.reading import words

_CELL_STYLE = "text-align:left;vertical-align:top;padding:4px 10px"
_FIRST_CELL_STYLE = f"{_CELL_STYLE};min-width:6.5em"
_CODE_STYLE = "background:none;padding:0;white-space:pre-wrap"
_LONG_WORD = re.compile(r"\S{32}")


class StaticForms(NamedTuple):
    """What a notebook saves beside a widget, to show where the widget cannot run."""

    text: str
    html: str


def section(title: str, body: str) -> str:
    """Return the outermost element of a plain view."""
    # These classes keep MathJax from reading "$5 and $9" as a formula.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="overflow-x:auto"><p>{title}</p>{body}</div>'


def table(rows: Iterable[Sequence[str]], headings: Sequence[str] = ()) -> str:
    heading_cells = "".join(f'<th style="{_CELL_STYLE}">{heading}</th>' for heading in headings)
    head = f"<thead><tr>{heading_cells}</tr></thead>" if headings else ""
    body = "".join(map(_table_row, rows))
    return f'<table style="margin-left:0;table-layout:auto">{head}<tbody>{body}</tbody></table>'


def code(text: str) -> str:
    return f'<code style="{_CODE_STYLE}{_wrapping(text)}">{escape(text)}</code>'


def prose(text: str, length: int = 1500) -> str:
    """Return text that keeps its line breaks, cut to `length` characters."""
    shown = words.cut(text, length)
    return f'<span style="white-space:pre-wrap{_wrapping(shown)}">{escape(shown)}</span>'


def _wrapping(text: str) -> str:
    """Let only a text with a very long word break anywhere, or a narrow table splits numbers."""
    if _LONG_WORD.search(text):
        return ";overflow-wrap:anywhere;display:inline-block;min-width:10em;vertical-align:top"
    return ";overflow-wrap:normal"


def _table_row(cells: Sequence[str]) -> str:
    first, *others = cells
    first_cell = f'<td style="{_FIRST_CELL_STYLE}">{first}</td>'
    other_cells = "".join(f'<td style="{_CELL_STYLE}">{cell}</td>' for cell in others)
    return f"<tr>{first_cell}{other_cells}</tr>"
