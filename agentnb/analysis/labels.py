"""Shortening labels so that they can still be told apart."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix

from agentnb.store.reading import words

_CONTEXT = 4  # characters kept before the first that differs
_SHORTEST = 6  # with less room than this, labels are numbered instead


def keep_ends(label: str, length: int) -> str:
    """Shorten a label that is shown alone. Its middle goes, since its kin may differ at the end."""
    whole = _one_line(label)
    if len(whole) <= length:
        return whole
    start = length // 2
    return f"{whole[:start]}…{whole[start + 1 - length :]}"


def shortened(labels: Iterable[str], length: int) -> dict[str, str]:
    """Map labels to at most `length` characters each, keeping the parts in which they differ."""
    lines = {label: _one_line(label) for label in labels}
    short = _distinct(list(dict.fromkeys(lines.values())), length)
    return {label: short[line] for label, line in lines.items()}


def _distinct(texts: list[str], length: int) -> dict[str, str]:
    """Cut different texts at their ends, and those that would then look alike further in."""
    alike: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        alike[words.cut(text, length)].append(text)
    short: dict[str, str] = {}
    for cut, group in alike.items():
        if len(group) == 1 or length < _SHORTEST:
            short |= dict.fromkeys(group, cut)
            continue
        start = f"{cut[: length // 3]}…"
        room = length - len(start)
        shared = len(commonprefix(group))  # noqa: RUF071 (these are no paths)
        skipped = min(shared - min(_CONTEXT, room // 3), max(map(len, group)) - room)
        rests = _distinct([text[skipped:] for text in group], room)
        short |= {text: start + rests[text[skipped:]] for text in group}
    if len(set(short.values())) == len(short):
        return short
    return {text: _numbered(short[text], n, length) for n, text in enumerate(texts, 1)}


def _numbered(text: str, number: int, length: int) -> str:
    mark = f"#{number}"
    return words.cut(text, max(1, length - len(mark))) + mark


def _one_line(label: str) -> str:
    return words.printable(" ".join(label.split()))
