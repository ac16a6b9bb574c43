"""Which events a step can emit, read from its source. When in doubt, it can emit any."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

from agentnb.process.signals import Ask, Emit, End, Event


class Outputs(NamedTuple):
    names: tuple[str, ...]
    is_open: bool = False  # there may be others
    answers: tuple[str, ...] = ()  # those of the names that come from a person


def outputs_of(function: Callable[..., Any]) -> Outputs:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError, TypeError):
        return Outputs((), True)
    known, nodes = getattr(inspect.unwrap(function), "__globals__", {}), list(ast.walk(tree))

    def made_by(node: ast.AST | None) -> object:
        match node:
            case ast.Call(func=ast.Name(name)):
                return known.get(name)
            case ast.Call(func=ast.Attribute(ast.Name("agentnb"), name)):
                return {"Ask": Ask, "Emit": Emit, "End": End, "Event": Event}.get(name)
        return None

    def is_in_sight(node: ast.AST | None) -> bool:
        """Is every signal in this value made on the spot?"""
        match node:
            case None | ast.Constant(None):
                return True
            case ast.Starred(inner) | ast.ListComp(inner) | ast.GeneratorExp(inner):
                return is_in_sight(inner)
            case ast.IfExp(_, one, other):
                return is_in_sight(one) and is_in_sight(other)
            case ast.Call(args=signals) if made_by(node) is Emit:
                return all(map(is_in_sight, signals))
        return any(made_by(node) is kind for kind in (Event, Ask, End))

    found: dict[object, list[str | None]] = {Event: [], Ask: []}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        for kind, place, keyword in (Event, 0, "name"), (Ask, 1, "then"):
            if made_by(call) is kind:
                by_name = [given.value for given in call.keywords if given.arg == keyword]
                found[kind] += _texts(next(iter([*by_name, *call.args[place:]]), None))
    names = found[Event] + found[Ask]
    is_plain = isinstance(tree.body[0], ast.FunctionDef | ast.AsyncFunctionDef) and (
        tree.body[0].name == getattr(function, "__name__", None)
        and not hasattr(function, "__wrapped__")
    )
    returns = (node.value for node in nodes if isinstance(node, ast.Return))
    is_closed = is_plain and None not in names and all(map(is_in_sight, returns))
    return Outputs(
        tuple(sorted(set(filter(None, names)))), not is_closed, tuple(filter(None, found[Ask]))
    )


def _texts(node: ast.AST | None) -> list[str | None]:
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.IfExp(_, one, other):
            return _texts(one) + _texts(other)
    return [None]
