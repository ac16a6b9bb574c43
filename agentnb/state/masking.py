"""Masking keys in what a call writes to the state."""

from typing import Any

from msgspec.structs import replace

from agentnb.records.redaction.redactor import Redactor
from agentnb.records.values.packing import Packed, to_bytes
from agentnb.state.files.content import Content
from agentnb.state.files.entries import FileChanges, FileEntry
from agentnb.state.patches import Edit, Item, Members, Patch, Pick, Put, Splice, Suffix


def mask_writes(writes: dict[str, Patch], redactor: Redactor) -> dict[str, Patch]:
    """Mask the keys in what the writes add. What a slot already had is left as it is."""
    if not redactor.secrets:
        return writes
    return {slot: _masked_write(patch, redactor) for slot, patch in writes.items()}


def _masked_write(patch: Patch, redactor: Redactor) -> Any:
    if type(patch) is FileChanges:
        entries = patch.by_path.items()
        return FileChanges({path: new and masked_file(new, redactor) for path, new in entries})
    return _masked(patch, redactor) if redactor.may_be_in(to_bytes(patch)) else patch


def masked_file(entry: FileEntry, redactor: Redactor) -> FileEntry:
    """Mask the keys in a file. It keeps its length."""
    data = entry.read()
    masked = redactor.mask(data)
    return entry if masked == data else replace(entry, content=Content.of(masked))


def _masked(patch: Any, redactor: Redactor) -> Any:
    match patch:
        case Put(value):
            return Put(redactor.mask(value))
        case Suffix(text):
            return Suffix(redactor.mask(text))
        case Members(added, removed):
            return Members(redactor.mask(added), removed)
        case Edit(changed, removed):
            return Edit(_masked_items(changed, redactor), removed)
        case Pick(kept):
            return Pick(_masked_items(kept, redactor))
        case Splice(parts):
            return Splice([_masked(part, redactor) for part in parts])
        case Item(index, inner):
            return Item(index, _masked(inner, redactor))
    return patch


def _masked_items(
    items: list[tuple[Packed, Patch]], redactor: Redactor
) -> list[tuple[Packed, Patch]]:
    """Mask a dict's items, and the names of new ones: a cache by URL may have a key in those."""
    masked = []
    for name, patch in items:
        if type(patch) is Put:
            name = redactor.mask(name)
        masked.append((name, _masked(patch, redactor)))
    return masked
