"""How runs look: as text, as plain HTML, and as widgets, which load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentnb.widgets.explorer import BranchTree, Compare, DecisionPanel, Explorer, Timeline
    from agentnb.widgets.fold_lab import FoldLab

__all__ = ["BranchTree", "Compare", "DecisionPanel", "Explorer", "FoldLab", "Timeline"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "fold_lab" if name == "FoldLab" else "explorer"
    return getattr(import_module(f"{__name__}.{module}"), name)
