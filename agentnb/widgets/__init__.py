"""How runs look: as text, as plain HTML, and as widgets, which load on first use."""

from typing import TYPE_CHECKING

from agentnb.core.lazy import lazily

if TYPE_CHECKING:
    from agentnb.widgets.explorer import BranchTree, Compare, DecisionPanel, Explorer, Timeline
    from agentnb.widgets.fold_lab import FoldLab

__all__ = ["BranchTree", "Compare", "DecisionPanel", "Explorer", "FoldLab", "Timeline"]
__getattr__ = lazily(__name__, fold_lab=["FoldLab"], explorer=__all__)
