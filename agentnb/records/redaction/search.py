"""Finding the keys in what a user has configured: an env, a URL, the environment variables."""

import heapq
import inspect
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from types import MemberDescriptorType
from typing import Any, NamedTuple
from urllib.parse import unquote

from agentnb.records.redaction.names import Says, is_key, name_says

MAX_VALUES = 10_000  # looked at in one search, those in the smallest containers first
MAX_WIDTH = 1_000  # a wider container holds data, and not settings
MAX_KEY_LENGTH = 10_000

_SCHEME_AND_KEY = r"(?i)(?:Bearer|Basic|OAuth|Bot|[\w-]*(?:Token|Key)) +(\S+)"
_LOGIN = r"://([^/\s]+)@"
_PARAMETER = r"""(?:^|[?&; ])([\w.-]{1,50})=('[^']*'|"[^"]*"|[^&;\s#]+)"""
_JSON_SETTING = r'"([\w-]{1,50})": "([^"\\]{16,1000})"'
_KEY_NAME_ENDINGS = ('key": "', 'token": "', 'secret": "', 'password": "', 'authorization": "')
_TABLE_WIDTH = 50  # a container with more items is taken for a table of data
# What a container's name says about a value in it whose own name says nothing.
_INHERITED = {Says.KEY: Says.MAYBE, Says.MAYBE: Says.UNLIKELY}


class _Candidate(NamedTuple):
    """A value that has still to be looked at, and what its name says."""

    value: Any
    says: Says
    depth: int = 0
    in_table: bool = False  # among records of data, where "key" and "token" are ordinary columns


def keys_in(value: object, *, at_most: Says = Says.KEY) -> Iterator[str]:
    """The keys in a value, at any depth of containers and attributes. No property is run.

    Args:
        value: Anything that may hold settings.
        at_most: Trust no name more than this.
    """
    # A candidate's `breadth` is the product of the sizes of the containers that it is in. The
    # least goes first, so a large table cannot use up the search before a key is reached.
    tie_breaker = count()
    pending = [(1, next(tie_breaker), _Candidate(value, Says.NOTHING))]
    seen: dict[tuple[int, Says], object] = {}
    looked_at = 0
    while pending:
        breadth, _, candidate = heapq.heappop(pending)
        identity = (id(candidate.value), candidate.says)
        if issubclass(type(candidate.value), str | bytes):
            yield from _keys_in_text(_text(candidate.value), candidate.says, at_most)
        elif looked_at < MAX_VALUES and identity not in seen:
            seen[identity] = candidate.value  # kept alive, so that its id is not used again
            with suppress(Exception):  # a proxy may refuse to be looked into
                children = _children(candidate)
                looked_at += len(children)
                for child in children:
                    heapq.heappush(pending, (breadth * len(children), next(tie_breaker), child))


def keys_in_arguments(arguments: Mapping[str, object]) -> list[str]:
    """The keys among values that a tool's parameters were given. They must look random."""
    return list(keys_in(arguments, at_most=Says.UNLIKELY))


def keys_in_environment() -> Iterator[str]:
    """The keys among this process's environment variables, which tools often read directly.

    They must look random: POSTGRES_PASSWORD=postgres must not blank out that word.
    """
    for name, value in list(os.environ.items()):
        yield from _keys_in_text(value, name_says(name), Says.UNLIKELY)


def keys_in_json(text: str) -> Iterator[str]:
    """The keys among the settings in some JSON, as a saved request or configuration has them.

    The name must say that it is a key, and the value must look random. The rest is data.
    """
    lowered = text.lower()
    if not any(ending in lowered for ending in _KEY_NAME_ENDINGS):
        return
    for name, value in re.findall(_JSON_SETTING, text):
        if name_says(name) is Says.KEY:
            yield from _keys_in_text(value, Says.KEY, Says.UNLIKELY)


def without_scheme(header: str) -> str:
    """The key in a header such as "Bearer KEY"."""
    if " " not in header:
        return header
    found = re.fullmatch(_SCHEME_AND_KEY, header)
    return found[1] if found else header


def _keys_in_text(text: str, says: Says, at_most: Says) -> Iterator[str]:
    """The text itself, if it is a key, and any within it, as in a URL or a connection string."""
    if len(text) > MAX_KEY_LENGTH:
        return
    text = text.strip()  # a key read from a file ends in a newline
    for piece, piece_says in _pieces(text, says):
        if piece and is_key(piece, min(piece_says, at_most)):
            yield piece


def _pieces(text: str, says: Says) -> Iterator[tuple[str, Says]]:
    """Each part of a text that could be a key, with what its surroundings say about it."""
    bare = without_scheme(text)
    if bare == text:
        yield text, says
    else:
        yield bare, max(says, Says.UNLIKELY)
    if says is Says.KEY and " " in text:  # after a scheme that is not known
        yield text.rpartition(" ")[2], Says.UNLIKELY
    if "@" in text:
        for login in re.findall(_LOGIN, text):
            user, _, password = login.partition(":")
            yield unquote(user), Says.UNLIKELY
            yield unquote(password), Says.MAYBE
            if password:
                yield unquote(login), Says.KEY
    if "=" in text:
        for name, value in re.findall(_PARAMETER, text):
            own = Says.UNLIKELY if name == "code" else name_says(name)  # Azure calls its key "code"
            yield unquote(value.strip("'\"")), _combined(says, own)


def _combined(container: Says, own: Says) -> Says:
    """What a value's own name says or, if that is nothing, what its container's name implies."""
    return _INHERITED.get(container, Says.NOTHING) if own is Says.NOTHING else own


def _children(parent: _Candidate) -> list[_Candidate]:
    """The values within a container or an object."""
    value = parent.value
    depth = parent.depth + 1
    if hasattr(type(value), "get_secret_value"):  # pydantic's SecretStr and its like
        return [_Candidate(value.get_secret_value(), Says.KEY, depth)]
    if isinstance(value, list | tuple | set | frozenset) and not hasattr(value, "_asdict"):
        return _items(parent) if len(value) <= MAX_WIDTH else []
    if type(value).__name__.lower().endswith("url") and not isinstance(value, tuple):
        return [_Candidate(str(value), parent.says, depth)]
    named = _named_values(value, parent.depth)
    in_table = parent.in_table or (parent.depth > 0 and len(named) > _TABLE_WIDTH)
    children = []
    for name, item in named:
        says = name_says(_text(name)) if isinstance(name, str | bytes) else Says.NOTHING
        if in_table and says is Says.MAYBE:
            says = Says.UNLIKELY
        children.append(_Candidate(item, _combined(parent.says, says), depth, in_table))
    return children


def _items(parent: _Candidate) -> list[_Candidate]:
    """A list's items. They go by the list's name, except for headers given as (name, value)."""
    depth = parent.depth + 1
    is_long = len(parent.value) > _TABLE_WIDTH
    list_says = Says.UNLIKELY if is_long and parent.says is Says.MAYBE else parent.says
    children = []
    for item in parent.value:
        children.append(_Candidate(item, list_says, depth, in_table=True))
        is_short_row = type(item) in (list, tuple) and len(item) in (2, 3)
        if is_short_row and type(item[0]) in (str, bytes):
            says = min(name_says(_text(item[0])), Says.MAYBE)
            children.append(_Candidate(item[-1], says, depth, in_table=True))
    return children


def _named_values(value: Any, depth: int) -> list[tuple[object, object]]:
    """A mapping's items, or an object's attributes."""
    if inspect.isroutine(value) or isinstance(value, logging.Logger):
        return []
    if inspect.ismodule(value) or inspect.isclass(value):  # as settings, they are near the top
        return list(vars(value).items()) if depth < 2 else []
    if isinstance(value, tuple):
        return list(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    attributes = [] if isinstance(value, dict) else _attributes(value)
    # A mapping with attributes keeps its items in them, and may load each from a disk.
    if isinstance(value, Mapping) and (depth == 0 or not attributes):
        return list(value.items()) if depth == 0 or len(value) <= MAX_WIDTH else []
    return attributes


def _attributes(value: object) -> list[tuple[object, object]]:
    """An object's own attributes, and the texts that its classes give as defaults."""
    found: dict[object, object] = {}
    for cls in reversed(type(value).__mro__[:-1]):
        for name, member in vars(cls).items():
            if isinstance(member, MemberDescriptorType):  # one of its __slots__
                with suppress(AttributeError):
                    found[name] = member.__get__(value)
            elif isinstance(member, str) and not name.startswith("__"):
                found[name] = member
    return list({**found, **getattr(value, "__dict__", {})}.items())


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
