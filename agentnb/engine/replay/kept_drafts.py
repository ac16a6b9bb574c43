"""Whether a recorded draft's patch still means the same, on the state of a replay."""

from agentnb.records.values.copies import hand_out
from agentnb.records.values.frozen import plain_type
from agentnb.records.values.held import Held, contents, freeze
from agentnb.state.diffing import diff
from agentnb.state.files.entries import FileChanges
from agentnb.state.patches import MISSING, Edit, Patch, Put
from agentnb.state.revisions import Revision
from agentnb.state.slots import Slot


def still_fits(patch: Patch, then: Held, now: Held, slot: Slot) -> bool:
    """Whether a patch that was made on the value `then` can be applied to `now`.

    Keys and files are found by name, whatever else has changed. Any other patch goes by position,
    so it needs the very value that it was made on.
    """
    if patch is None or type(patch) in (Put, FileChanges):
        return True
    if plain_type(now) is not plain_type(then):
        return False
    if type(patch) is Revision:  # of the packed tree, which an equal object may not have
        return then == now
    if type(patch) is not Edit:
        return diff(then, hand_out(now, slot.classes), slot.classes) is None
    old_items = contents(then)
    items = contents(now)
    changed = {freeze(key): inner for key, inner in patch.changed}
    return all(freeze(key) in items for key in patch.removed) and all(
        still_fits(inner, old_items.get(key, MISSING), items.get(key, MISSING), slot)
        for key, inner in changed.items()
    )
