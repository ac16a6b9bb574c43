"""The line matcher is right on any input, and its work is bounded."""

import difflib
import random

from agentnb.files import Folder
from agentnb.state.files import line_matching
from agentnb.state.files.line_matching import LineMatcher


def patched(old, matcher):
    """Apply a matcher's hunks to the old lines."""
    result = []
    n_passed = 0
    for hunk in matcher.hunks():
        result += old[n_passed : hunk[0].old_start]
        result += [line.text for line in matcher.lines_of(hunk) if line.sign != "-"]
        n_passed = hunk[-1].old_end
    return result + old[n_passed:]


def test_the_hunks_turn_the_old_lines_into_the_new_whatever_the_limit(monkeypatch):
    draw = random.Random(0)
    for _ in range(300):
        monkeypatch.setattr(line_matching, "MAX_STEPS", draw.choice([0, 50, 10**6]))
        old = draw.choices("abcdef", k=draw.randrange(40))
        new = [line for line in old if draw.random() < 0.9]
        new[draw.randrange(40) : draw.randrange(40)] = draw.choices("abxy", k=draw.randrange(4))
        assert patched(old, LineMatcher(old, new)) == new


def test_the_search_gives_up_where_difflib_would_take_the_square_of_the_length(monkeypatch):
    monkeypatch.setattr(line_matching, "MAX_STEPS", 100_000)
    old = [f"{number}\n" for number in range(20_000)]
    new = [old[number ^ 1] for number in range(20_000)]
    matcher = LineMatcher(old, new)
    assert patched(old, matcher) == new
    assert matcher.gave_up


def test_one_change_among_many_equal_lines_is_one_line():
    old = ["0\n"] * 5_000
    matcher = LineMatcher(old, [*old[:2_000], "1\n", *old[2_001:]])
    signs = [line.sign for hunk in matcher.hunks() for line in matcher.lines_of(hunk)]
    assert (signs.count("-"), signs.count("+")) == (1, 1)


def test_hunks_are_written_as_difflib_writes_them():
    old = [f"{number}\n" for number in range(30)]
    for new in [], old[:1], old[1:], [*old[:9], "x\n", *old[10:25]], [*old, "x\n"]:
        diff = Folder({"f": "".join(old)}).init.diff(Folder({"f": "".join(new)}).init)
        assert diff.split("\n", 1)[1] == "".join(difflib.unified_diff(old, new, "a/f", "b/f"))
