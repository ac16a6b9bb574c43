"""A function's own source, without its comments, its layout, or the code around it."""

import ast
import inspect
import linecache
import textwrap
from collections import defaultdict
from types import CodeType
from typing import Any

from agentnb.adapters.tools.adapter import adapter_of
from agentnb.engine.tools.wrappers import layers


class SourceReader:
    """Reads sources as they are now. It remembers them, so use a new one for each reading."""

    def __init__(self) -> None:
        self._texts: dict[int, tuple[CodeType, str | None]] = {}  # by the id of the code
        self._lambdas: dict[str, dict[int, list[ast.Lambda]]] = {}  # by file, and then by line

    def of(self, function: Any) -> str | None:
        """The source beneath any decorators, partials and objects, or None if it cannot be had."""
        if adapter := adapter_of(function):  # another framework's tool, with its validators
            return "\n".join(filter(None, map(self.of, adapter.code))) or None
        written = [layer for layer in layers(function) if inspect.isfunction(layer)]
        if not written or _is_the_kits(written[-1]):
            return None
        code = written[-1].__code__
        if id(code) not in self._texts:
            self._texts[id(code)] = code, self._read(code)
        return self._texts[id(code)][1]

    def _read(self, code: CodeType) -> str | None:
        try:
            node = self._lambda(code) if code.co_name == "<lambda>" else _definition(code)
        except (OSError, SyntaxError, ValueError):
            return None
        return None if node is None else ast.unparse(node)

    def _lambda(self, code: CodeType) -> ast.Lambda | None:
        """`inspect` would give the whole line, which may also hold repeats= or resume=."""
        if code.co_filename not in self._lambdas:
            linecache.checkcache(code.co_filename)  # its module may have been reloaded
            by_line = self._lambdas[code.co_filename] = defaultdict(list)
            for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
                if isinstance(node, ast.Lambda):
                    by_line[node.lineno].append(node)
        on_its_line = self._lambdas[code.co_filename].get(code.co_firstlineno, [])
        # Outer lambdas come first, so the last that holds the code is its own.
        holding = [node for node in on_its_line if _holds(node, code)]
        return holding[-1] if holding else None


def _is_the_kits(function: Any) -> bool:
    """An upgrade of agentnb is no change to a study."""
    return str(function.__module__).partition(".")[0] == "agentnb"


def _definition(code: CodeType) -> ast.AST | None:
    source = inspect.getsource(code)
    is_indented = source[:1].isspace()
    # Not dedented, which a text that begins at the left margin would defeat.
    tree: Any = ast.parse(f"if True:\n{source}" if is_indented else source)
    node = tree.body[0].body[0] if is_indented else tree.body[0]
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or node.name != code.co_name:
        return None  # its file has been edited since it was loaded
    node.decorator_list = []
    if docstring := ast.get_docstring(node):
        node.body[0] = ast.Expr(ast.Constant(textwrap.dedent(docstring)))
    return node


def _holds(node: ast.Lambda, code: CodeType) -> bool:
    """Are all of the code's instructions within this lambda, and some within its body?"""
    starts = [
        (line, column)
        for line, _, column, end_column in code.co_positions()
        if line is not None and column is not None and end_column
    ]
    end = node.end_lineno or 0, node.end_col_offset or 0
    is_within = all((node.lineno, node.col_offset) <= start < end for start in starts)
    return is_within and any(start >= (node.body.lineno, node.body.col_offset) for start in starts)
