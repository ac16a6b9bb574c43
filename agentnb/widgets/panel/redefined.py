"""Notices a tool whose function has been defined anew since its agent was made."""

import inspect

from agentnb.engine.tools.tool import Tool


def is_redefined(tool: Tool) -> bool:
    """Whether the name of a tool's function now stands for other code than the tool runs."""
    old = inspect.unwrap(tool.function)
    if not inspect.isfunction(old) or old.__qualname__ != old.__name__:
        return False
    current = old.__globals__.get(old.__name__)
    if not inspect.isfunction(current) and type(current) is not Tool:
        return False
    new = inspect.unwrap(current)
    if not inspect.isfunction(new):
        return False
    # Code is compared with its line numbers, which any edit higher up in the cell changes.
    return new.__code__.replace(co_firstlineno=1) != old.__code__.replace(co_firstlineno=1)
