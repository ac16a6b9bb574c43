"""Masking keys in what a call writes to the state."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from agentnb.records.redaction.redactor import Redactor
from agentnb.records.values.held import Held, Sealed, contents, freeze, repack
from agentnb.records.values.packing import Packed, to_bytes
from agentnb.state.diffing import sealed_patch
from agentnb.state.files.content import Content
from agentnb.state.files.entries import FileChanges, FileEntry
from agentnb.state.patches import (
    MISSING,
    Edit,
    Item,
    Members,
    Patch,
    Pick,
    Put,
    Splice,
    Suffix,
    apply,
)
from agentnb.state.revisions import Revision


def mask_writes(
    writes: dict[str, Patch], snapshot: Mapping[str, Held], redactor: Redactor
) -> dict[str, Patch]:
    """Mask the keys in what the writes add. What a slot already had is left as it is."""
    if not redactor.secrets:
        return writes
    return {slot: _masked_write(slot, patch, snapshot, redactor) for slot, patch in writes.items()}


def _masked_write(slot: str, patch: Patch, snapshot: Mapping[str, Held], redactor: Redactor) -> Any:
    if type(patch) is FileChanges:
        entries = patch.by_path.items()
        return FileChanges({path: new and masked_file(new, redactor) for path, new in entries})
    if not (redactor.may_be_in(to_bytes(patch)) or _has_revision(patch)):
        return patch
    old = MISSING if type(patch) is Put else snapshot.get(slot, MISSING)
    return _masked(patch, old, redactor)


def masked_file(entry: FileEntry, redactor: Redactor) -> FileEntry:
    """Mask the keys in a file. It keeps its length."""
    data = entry.read()
    masked = redactor.mask(data)
    return entry if masked == data else replace(entry, content=Content.of(masked))


def _has_revision(patch: Any) -> bool:
    match patch:
        case Edit(items) | Pick(items):
            return any(_has_revision(inner) for _, inner in items)
        case Splice(parts):
            return any(_has_revision(part.patch) for part in parts if type(part) is Item)
    return type(patch) is Revision


def _masked(patch: Any, old: Held, redactor: Redactor) -> Any:
    match patch:
        case Put(value):
            return Put(redactor.mask(value))
        case Suffix(text):
            return Suffix(redactor.mask(text))
        case Members(added, removed):
            return Members(redactor.mask(added), removed)
        case Edit(changed, removed):
            return Edit(_masked_items(changed, old, redactor), removed)
        case Pick(kept):
            return Pick(_masked_items(kept, old, redactor))
        case Splice(parts):
            return Splice([_masked(part, old, redactor) for part in parts])
        case Item(index, inner):
            return Item(index, _masked(inner, contents(old)[index], redactor))
        case Revision() if type(old) is Sealed:
            return _masked_revision(patch, old, redactor)
    return patch


def _masked_revision(revision: Revision, old: Sealed, redactor: Redactor) -> Patch:
    """Mask the whole new value, since a revision may have a key in pieces, or only part of one."""
    packed = repack(apply(old, revision))
    if not redactor.may_be_in(to_bytes(packed)):
        return revision
    return sealed_patch(old, redactor.mask(packed))


def _masked_items(
    items: list[tuple[Packed, Patch]], old: Held, redactor: Redactor
) -> list[tuple[Packed, Patch]]:
    """Mask a dict's items, and the names of new ones: a cache by URL may have a key in those."""
    masked = []
    for name, patch in items:
        old_item = contents(old).get(freeze(name), MISSING)
        if type(patch) is Put:
            name = redactor.mask(name)
        masked.append((name, _masked(patch, old_item, redactor)))
    return masked
