"""Mappings by name, as a reader gets them: a state, a call's writes, a call's arguments."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from agentnb.records.hints import hint
from agentnb.records.reprs import safe_repr
from agentnb.records.values.copies import SMALL, LazyDict, hand_out
from agentnb.records.values.frozen import EMPTY, FrozenDict, FrozenList
from agentnb.records.values.held import COPIED, Held, freeze
from agentnb.records.values.objects import Classes
from agentnb.records.values.packing import Packed, Tagged
from agentnb.records.values.rebuilding import ClassChanged, ForDisplay


def hand_out_each(
    values: Mapping[str, Held], classes_of: Callable[[str], Classes] = lambda name: EMPTY
) -> Mapping[str, Any]:
    """Copy held values for one reader. A large one is copied only if it is read.

    `classes_of(name)` gives the classes that may be rebuilt in the value of that name.
    """
    named = _NamedValues(values)
    named._classes_of = classes_of  # noqa: SLF001
    for name, value in dict.items(named):
        if type(value) in COPIED and value.size <= SMALL:
            with suppress(Exception):  # it is raised again for whoever reads that name
                named[name]  # reading it makes the copy
    return named


class _NamedValues(FrozenDict, LazyDict):
    """A read-only dict of values by name. Reading a name that it lacks suggests a near one."""

    __slots__ = ("_classes_of",)
    _classes_of: Callable[[str], Classes]

    def __getitem__(self, name: str) -> Any:
        value = dict.__getitem__(self, name)
        if type(value) in COPIED:
            value = hand_out(value, self._classes_of(name))
            dict.__setitem__(self, name, value)
        return value

    def __missing__(self, name: object) -> NoReturn:
        error = KeyError(name)
        error.add_note(f"Nothing here is named {name!r}. {hint(name, self)}")
        raise error

    def __eq__(self, other: object) -> bool:
        return dict(self) == other

    def __ne__(self, other: object) -> bool:
        return dict(self) != other

    def __repr__(self) -> str:
        items = ", ".join(f"{name!r}: {safe_repr(self._shown(name))}" for name in self)
        return "{" + items + "}"

    def _shown(self, name: str) -> Any:
        """A value for the repr, which shows an object even if its class has changed."""
        try:
            return self[name]
        except ClassChanged:
            return hand_out(dict.__getitem__(self, name), ForDisplay(self._classes_of(name)))


def read_frozen(packed: Packed, classes: Classes = EMPTY) -> Any:
    """Build a frozen value that shares nothing editable, straight from its packed form."""
    if type(packed) is dict:
        value = FrozenDict(packed)
        for key, item in packed.items():
            if type(item) is dict or type(item) is list:
                dict.__setitem__(value, key, read_frozen(item, classes))
        return value
    if type(packed) is not list:
        return packed
    tagged: Tagged = packed
    tag, payload = tagged
    if tag == "list":
        return FrozenList([read_frozen(item, classes) for item in payload])
    return hand_out(freeze(packed), classes)
