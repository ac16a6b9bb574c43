"""What an explorer has come to show beyond its subject, as plain HTML and as text."""

from collections.abc import Sequence

from agentnb.analysis.subject import Subject
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import fork_point
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.widgets.plain.html import arm_table, run_html, subject_html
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
    made_for = subject
    subject = subject.as_it_stands()
    html = subject_html(subject)
    lines = [text if subject.focus == made_for.focus else arms_text(subject)]
    others = _branches_added(subject, added)
    if newest := others[-MAX_ARMS:]:
        title = "Also in this view"
        if len(others) > len(newest):
            title += f": the newest {len(newest)} of {len(others):,} branches"
        rows = [PlainArm(end.label, _parting(subject, end), end) for end in newest]
        html += section(f"<b>{title}</b>", arm_table(rows, heading="Branch"))
        lines += ["", title, *arm_lines(rows)]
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


def _parting(subject: Subject, end: Checkpoint) -> Node:
    """Return the last node that a branch shares with the subject."""
    return fork_point([subject.origin or subject.focus[0], end])
