"""What an explorer has come to show beyond its subject, as plain HTML and as text."""

from collections.abc import Sequence

from agentnb.analysis.subject import Subject
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import fork_point
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.widgets.plain.html import arm_table, branch_table, run_html, subject_html
from agentnb.widgets.plain.text import MAX_ARMS, PlainArm, arm_lines, arms_text
from agentnb.widgets.shared.markup import StaticForms, section


def explorer_forms(
    subject: Subject, text: str, added: Sequence[Checkpoint], selected: Checkpoint | None
) -> StaticForms:
    """Return an explorer's static copy.

    Args:
        subject: What the explorer was made for.
        text: The repr of that.
        added: What clicks and selections have added to its tree.
        selected: The stop that is selected, unless it is the one that was at first.
    """
    standing = subject.as_it_stands()
    html = subject_html(standing)
    lines = [text if standing.focus == subject.focus else arms_text(standing)]
    others = _branches_added(standing, added)
    if others:
        title = f"Also in this view{_share_shown(len(others))}"
        arms = [PlainArm(end.label, _parting(subject, end), end) for end in others[-MAX_ARMS:]]
        html += section(f"<b>{title}</b>", arm_table(arms, heading="Branch"))
        lines += ["", title, *arm_lines(arms)]
    html += _relatives_html(subject, told=others)
    if selected is not None:
        html += section("<b>Selected</b>", run_html(selected, subject.agent_of(selected.branch)))
        lines += ["", f"Selected: {words.line(selected.label)}, {selected.status}"]
    return StaticForms("\n".join(lines), html)


def _branches_added(subject: Subject, added: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Return the ends of the added branches, oldest first, less those that are told of already."""
    if not subject.focus:  # a store's own table lists its branches
        return []
    branches = sorted({end.branch for end in added}, key=lambda branch: branch.key)
    return [end for end in subject.ends_of(branches) if end not in (subject.origin, *subject.focus)]


def _relatives_html(subject: Subject, told: Sequence[Checkpoint]) -> str:
    """List, in brief, the rest of the family that the tree of a run or a conversation shows."""
    if subject.kind not in ("run", "conversation") or not subject.with_relatives:
        return ""
    [own] = subject.focus
    told_branches = {end.branch for end in told}
    if subject.end_of(own.branch) == own:
        told_branches.add(own.branch)
    family = subject.log.branches(family=own.branch)
    rest = [branch for branch in family if branch not in told_branches]
    if not rest:
        return ""
    listing = branch_table(subject.ends_of(rest[-MAX_ARMS:]))
    return section(f"<b>Where its branches stand{_share_shown(len(rest))}</b>", listing)


def _share_shown(branch_count: int) -> str:
    return f": the newest {MAX_ARMS} of {branch_count:,}" if branch_count > MAX_ARMS else ""


def _parting(subject: Subject, end: Checkpoint) -> Node:
    """Return the last node that a branch shares with the subject."""
    return fork_point([subject.origin or subject.focus[0], end])
