"""The cases of `everything.py`, a module for each topic. `cases.py` says how to write one."""

from features import (  # noqa: F401 (importing a topic adds its cases)
    branches,
    experiments,
    files,
    frames,
    judging,
    mcp_tools,
    models,
    processes,
    transcripts,
    turns,
    views,
)
from features.cases import CASES, INTERFACES

__all__ = ["CASES", "INTERFACES"]
