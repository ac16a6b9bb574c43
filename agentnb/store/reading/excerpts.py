"""Long texts cut down to where they differ, so that two that are unlike never read the same."""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import ne

_CONTEXT = 30  # characters on each side of a difference
_OPENING = 20


def excerpt(text: str, others: Iterable[str]) -> str:
    """Return a text's opening, and the places where it first and last differs from each other.

    Examples:
        >>> excerpt("a" * 200 + "NEW" + "z" * 200, ["a" * 200 + "old" + "z" * 200])
        'aaaaaaaaaaaaaaaaaaaa…aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaNEWzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz…'
    """
    positions = sorted(position for other in set(others) for position in _bounds(text, other))
    shown = text[:_OPENING]
    shown_until = _OPENING
    for position in positions:
        start = max(position - _CONTEXT, shown_until)
        if start > shown_until:
            shown += "…"
        shown_until = position + _CONTEXT
        shown += text[start:shown_until]
    return f"{shown}…" if shown_until < len(text) else shown


def _bounds(text: str, other: str) -> Iterator[int]:
    """Yield where a text starts to differ from another, and where it stops."""
    if text == other:
        return
    start = _shared_length(text, other)
    yield start
    yield len(text) - _shared_length(text[start:][::-1], other[start:][::-1])


def _shared_length(one: str, other: str) -> int:
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))
