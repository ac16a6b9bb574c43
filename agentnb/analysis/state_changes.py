"""How a state changed between two moments: its plain values by path, and its folders by file."""

from collections.abc import Iterator, Mapping

from agentnb.analysis.differences import Difference, state_differences
from agentnb.analysis.file_diffs import Differ, FolderDiff, headline
from agentnb.records.values.held import Held
from agentnb.state.files.tree import FileTree
from agentnb.state.patches import MISSING
from agentnb.store.nodes import Node
from agentnb.store.reading import words

State = Mapping[str, Held]


def value_changes(before: State, after: State) -> Iterator[Difference]:
    """Yield the changes that are not inside a folder."""
    return (change for change in state_differences(before, after) if not change.trees)


def changed_folders(before: State, after: State) -> Iterator[tuple[str, FileTree, FileTree]]:
    """Yield each slot whose folder changed, with the old folder and the new."""
    for slot, new in after.items():
        old = before.get(slot)
        if isinstance(old, FileTree) and isinstance(new, FileTree) and old != new:
            yield slot, old, new


def first_folders(start: Node, end: Node) -> State:
    """Return each folder that `end` has as it was at `start` or, if it began later, as it began."""
    slots = {slot for slot, value in end.shown_state.items() if isinstance(value, FileTree)}
    first = {slot: value for slot, value in start.shown_state.items() if slot in slots}
    for node in end.since(start) if len(first) < len(slots) else ():
        first = {slot: value for slot, value in node.state.items() if slot in slots} | first
        if len(first) == len(slots):
            break
    return first


def folder_diffs(before: State, after: State, differ: Differ) -> list[FolderDiff]:
    """Describe each folder that changed."""
    return [differ.folder(*changed) for changed in changed_folders(before, after)]


def change_text(change: Difference) -> str:
    """Show the change of one value, as in "orders[42].status: 'new' → 'paid'"."""
    before, after = change.values
    lead = "added" if before is MISSING else f"{words.held(before)} →"
    return f"{words.path(change.path)}: {lead} {words.held(after)}"


def file_headlines(folder: FolderDiff) -> list[str]:
    """Sum up each changed file of a slot in a line, and then those that are not listed."""
    files = [f"{folder.slot}: {file.path} ({headline(file)})" for file in folder.files]
    return files + [f"{folder.slot}: {remark}" for remark in folder.remarks]


def whole_diff(before: State, after: State) -> str:
    """Return a line for each value that changed, and then a unified diff of each folder."""
    lines = [f"{change_text(change)}\n" for change in value_changes(before, after)]
    folders = list(changed_folders(before, after))
    for slot, old, new in folders:
        if len(folders) > 1:
            lines.append(f"In slot {slot!r}:\n")
        lines.append(old.diff(new))
    return "".join(lines)
