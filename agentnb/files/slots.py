"""Finding the folder that one of the kit's own tools works in."""

from agentnb.engine.context import Context, held_state
from agentnb.engine.failures import ProgrammingError
from agentnb.records.hints import hint
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree, snapshot_of


def folder_in(ctx: Context, slot: str | None) -> tuple[str, Snapshot]:
    """Return the name and the snapshot of a `Folder` slot or, with None, of the agent's only one.

    If there is no such slot, the turn fails, since no model could mend that.
    """
    trees = {name: value for name, value in held_state(ctx).items() if isinstance(value, FileTree)}
    if slot is None and len(trees) == 1:
        [slot] = trees
    if slot is not None and slot in trees:
        return slot, snapshot_of(trees[slot])
    if not trees:
        why = 'The agent has no folder to work in. Give it slots={"files": Folder(path)}.'
    elif slot is None:
        why = f"The agent has several folders: {', '.join(trees)}. Say which one, with slot=."
    else:
        why = f"slot={slot!r} is not a Folder. {hint(slot, trees)}"
    raise ProgrammingError(ValueError(why))
