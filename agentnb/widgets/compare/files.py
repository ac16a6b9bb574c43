"""The files in which some arms differ, each as a diff from what the arms began with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentnb.analysis.file_diffs import (
    MOST_FILES,
    Differ,
    FileDiff,
    changed_paths,
    git_remark,
    shown_path,
)
from agentnb.records.values.held import Held
from agentnb.state.files.entries import is_same
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.store.reading import words


@dataclass(frozen=True)
class ComparedFolder:
    """One slot in every arm. diff/payloads.ts describes the fields."""

    slot: str
    since: str
    rows: list[tuple[str, list[FileDiff | str]]]
    more: int


def compared_folders(
    fork: Mapping[str, Held],
    states: Sequence[Mapping[str, Held]],
    labels: Sequence[str],
    differ: Differ,
) -> list[ComparedFolder]:
    """Describe each slot in which the arms have different folders.

    Arms that had none at their fork are compared with the first arm that has one.
    """
    compared = []
    for slot in dict.fromkeys(slot for state in states for slot in state):
        trees = [_tree_in(state, slot) for state in states]
        present = [tree for tree in trees if tree is not None]
        if all(tree == present[0] for tree in present[1:]):
            continue
        base = _tree_in(fork, slot)
        since = "since the fork"
        if base is None:
            base = present[0]
            first = next(index for index, tree in enumerate(trees) if tree is not None)
            since = f"against {words.line(labels[first], 60)}"
        compared.append(_compare(slot, since, base, trees, differ))
    return compared


def _compare(
    slot: str, since: str, base: FileTree, trees: Sequence[FileTree | None], differ: Differ
) -> ComparedFolder:
    first, *others = [tree for tree in trees if tree is not None]
    between_arms = [changed_paths(first, other) for other in others]
    paths = sorted({path for changed in between_arms for path in changed.shown})
    shown = paths[:MOST_FILES]
    columns = [_column(shown, base, tree, differ) for tree in trees]
    rows = [(shown_path(path), [column[path] for column in columns]) for path in shown]
    if any(changed.n_in_git for changed in between_arms):
        rows.append((".git", [_git_cell(base, tree) for tree in trees]))
    return ComparedFolder(words.line(slot), since, rows, len(paths) - len(shown))


def _column(
    paths: Sequence[str], base: FileTree, tree: FileTree | None, differ: Differ
) -> dict[str, FileDiff | str]:
    """Return one arm's cell for each path."""
    if tree is None:
        return dict.fromkeys(paths, "")
    old = snapshot_of(base)
    new = snapshot_of(tree)
    cells: dict[str, FileDiff | str] = {
        path: "absent" if new.get(path) is None else "unchanged" for path in paths
    }
    changed = [path for path in paths if not is_same(old.get(path), new.get(path))]
    cells.update(zip(changed, differ.files(changed, base, tree), strict=True))
    return cells


def _git_cell(base: FileTree, tree: FileTree | None) -> FileDiff | str:
    if tree is None:
        return ""
    n_in_git = changed_paths(base, tree).n_in_git
    return git_remark(n_in_git, base, tree) if n_in_git else "unchanged"


def _tree_in(state: Mapping[str, Held], slot: str) -> FileTree | None:
    value = state.get(slot)
    return value if isinstance(value, FileTree) else None
