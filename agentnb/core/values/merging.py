"""Folding several patches, each made against one snapshot, into one slot."""

from typing import Any

from agentnb.core.values.patches import (
    MISSING,
    Edit,
    Item,
    Members,
    Patch,
    Put,
    Span,
    Splice,
    apply,
)
from agentnb.core.values.snapshot import Held, freeze, repack, unwrap

Path = tuple[Any, ...]


class Claims:
    """Which calls of a batch have changed which parts of one slot."""

    def __init__(self) -> None:
        self.conflicts: list[Path] = []
        self._replaced: dict[Path, int] = {}  # paths that were given a whole new value, and by whom
        self._within: dict[Path, set[int]] = {}  # who has changed anything at or under a path
        self._noted: list[tuple[int, Patch, Held]] = []
        self._overwrote: set[int] = set()

    def replace(self, position: int) -> tuple[int, ...]:
        """Claim the whole slot. Gives the calls whose writes are lost."""
        self._overwrote = set()
        self._take(position, ())
        return tuple(sorted(self._overwrote))

    def note(self, position: int, patch: Patch, old: Held) -> None:
        """Remember what a reducer did. It is looked at only if a draft follows."""
        self._noted.append((position, patch, old))

    def rebase(
        self, position: int, patch: Patch, base: Held, current: Held
    ) -> tuple[Patch, tuple[int, ...]]:
        """Restate a patch on `base` as one on `current`. On a shared path, this one wins."""
        known = len(self.conflicts)
        for earlier, made, old in self._noted:  # a reducer builds on what came before: no conflict
            self._rebase(earlier, made, old, old, ())
        self._noted, self.conflicts[known:], self._overwrote = [], [], set()
        patch = self._rebase(position, patch, base, current, ())
        return patch, tuple(sorted(self._overwrote))

    def _rebase(self, position: int, patch: Patch, base: Held, current: Held, path: Path) -> Patch:
        if patch is None:
            return None
        is_intact = current is base or (
            path not in self._replaced and type(unwrap(current)) is type(unwrap(base))
        )
        if is_intact and (
            merged := self._merge(position, patch, unwrap(base), unwrap(current), path)
        ):
            self._within.setdefault(path, set()).add(position)
            return merged
        self._take(position, path)
        return patch if current is base or type(patch) is Put else Put(repack(apply(base, patch)))

    def _merge(self, position: int, patch: Patch, base: Any, current: Any, path: Path) -> Patch:
        """Give None for a patch that replaces its value, and so cannot be merged."""
        match patch:
            case Members():
                return patch
            case Edit(changed, removed):
                for key in removed:
                    self._take(position, (*path, freeze(key)))
                keyed = [(packed, freeze(packed), inner) for packed, inner in changed]
                return Edit(
                    [
                        (
                            packed,
                            self._rebase(
                                position,
                                inner,
                                base.get(key, MISSING),
                                current.get(key, MISSING),
                                (*path, key),
                            ),
                        )
                        for packed, key, inner in keyed
                    ],
                    [key for key in removed if freeze(key) in current],
                )
            case Splice(parts) if (kept := _in_place(parts, len(base))) is not None:
                merged: list[Span | Item | Put] = [
                    Item(
                        p.index,
                        self._rebase(
                            position, p.patch, base[p.index], current[p.index], (*path, p.index)
                        ),
                    )
                    if isinstance(p, Item)
                    else p
                    for p in parts[:kept]
                ]
                theirs = [Span(len(base), len(current))] * (len(current) > len(base))
                return Splice([*merged, *theirs, *parts[kept:]])
        return None

    def _take(self, position: int, path: Path) -> None:
        if others := self._within.get(path, set()) - {position}:
            self.conflicts.append(path)
            self._overwrote |= others
        self._replaced[path], self._within[path] = position, {position}


def _in_place(parts: list[Span | Item | Put], length: int) -> int | None:
    """If a splice leaves each old item where it was and then appends, count its leading parts."""
    at = 0
    for count, part in enumerate(parts):
        if at == length:
            return count if all(type(rest) is Put for rest in parts[count:]) else None
        if isinstance(part, Put) or (part.start if isinstance(part, Span) else part.index) != at:
            return None
        at = part.stop if isinstance(part, Span) else at + 1
    return len(parts) if at == length else None
