"""How large a study must be to detect an effect. See docs/reference/intervals.md."""

from agentnb.analysis.planning.table import plan

__all__ = ["plan"]
