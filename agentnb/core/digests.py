"""Digests of users' code, to tell whether a study is still the same study.

A function's digest covers its bytecode, its defaults, and the constants and functions that it
refers to. It leaves out where it was defined, so running its cell again changes nothing. Lists,
dicts and other things that a run may change on the way, such as a call counter, are left out too.
"""

import dataclasses
import dis
import functools
import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

from agentnb.core.text import is_secret_name

_SCALARS = (str, bytes, int, float, type(None))
_PRINTED = (re.Pattern, Decimal, date, timedelta, Enum, PurePath, range)
_STORES = frozenset({"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"})


def digest(*values: object, with_data: bool = False) -> str:
    """`with_data` covers lists, dicts and sets too, for where a false alarm does no harm."""
    return hashlib.sha256(repr(_Describer(with_data).given(values)).encode()).hexdigest()[:16]


class _Describer:
    def __init__(self, with_data: bool) -> None:
        self._with_data = with_data
        self._open: set[int] = set()  # being described, further up

    def given(self, value: Any) -> Any:
        """A value that was handed to us as a definition, so its containers count."""
        if isinstance(value, Mapping):
            return [(repr(key), self.given(value[key])) for key in sorted(value, key=repr)]
        if isinstance(value, list | tuple):
            return [self.given(item) for item in value]
        return self._found(value)

    def _found(self, value: Any) -> Any:
        if isinstance(value, _SCALARS):
            return value
        if id(value) in self._open or len(self._open) > 20:
            return None
        self._open.add(id(value))
        try:
            return self._open_up(value)
        finally:
            self._open.discard(id(value))

    def _open_up(self, value: Any) -> Any:
        if isinstance(value, tuple | frozenset) or (
            self._with_data and isinstance(value, list | set | dict)
        ):
            found = list(map(self._found, value.items() if isinstance(value, dict) else value))
            return sorted(found, key=repr) if isinstance(value, set | frozenset) else found
        if isinstance(value, _PRINTED):
            return repr(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self._found(value.co_consts)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return self._found(value.__func__), self._found(value.__self__)
        if isinstance(value, functools.partial):
            return self._found((value.func, value.args)), self._named(value.keywords)
        if isinstance(identity := getattr(type(value), "_definition", None), FunctionType):
            return self.given(identity(value))  # the kit's own objects say what defines them
        if isinstance(identity := getattr(value, "identity", None), str):
            return identity
        if dataclasses.is_dataclass(value) and type(value).__module__.startswith("agentnb."):
            return type(value).__name__, [
                self.given(getattr(value, f.name)) for f in dataclasses.fields(value)
            ]
        if isinstance(value, type) or not (callable(value) or hasattr(value, "complete")):
            return getattr(value, "__name__", type(value).__name__)
        return self._instance(value)

    def _function(self, function: FunctionType) -> Any:
        code, home = function.__code__, function.__globals__
        used = {name: home[name] for name in _names(code, "LOAD_GLOBAL") if name in home}
        # Another module's function counts by name: a library's upgrade is no change of study.
        used = {name: v for name, v in used.items() if getattr(v, "__globals__", home) is home}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                used[name] = cell.cell_contents
        changing = set(_names(code, *_STORES))
        steady = {name: value for name, value in used.items() if name not in changing}
        defaults = dict(
            zip(
                code.co_varnames[: code.co_argcount][::-1],
                (function.__defaults__ or ())[::-1],
                strict=False,
            )
        )
        return self._found(code), self._named(defaults | (function.__kwdefaults__ or {}) | steady)

    def _instance(self, value: Any) -> Any:
        """A model or a callable object: its methods, and the settings that they leave alone."""
        methods = {
            n: m
            for n, m in vars(type(value)).items()
            if isinstance(m, FunctionType) and n != "__init__"
        }
        changing = {
            name for method in methods.values() for name in _names(method.__code__, *_STORES)
        }
        settings = {
            n: v
            for n, v in getattr(value, "__dict__", {}).items()
            if n not in changing and not isinstance(v, bool)
        }
        return getattr(value, "__name__", type(value).__name__), self._named(methods | settings)

    def _named(self, values: Mapping[str, Any]) -> Any:
        """A new key is no change of study."""
        return [
            (name, self._found(values[name])) for name in sorted(values) if not is_secret_name(name)
        ]


def _names(code: CodeType, *operations: str) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner, *operations)
