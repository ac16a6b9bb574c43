"""How runs look: as text, as plain HTML, and as widgets, which load on first use."""

from typing import TYPE_CHECKING

from agentnb.core.lazy import lazily

if TYPE_CHECKING:
    from agentnb.widgets.explorer import BranchTree, Compare, DecisionPanel, Explorer, Timeline
    from agentnb.widgets.fold_lab import FoldLab
    from agentnb.widgets.study_view import StudyView

__all__ = ["BranchTree", "Compare", "DecisionPanel", "Explorer", "FoldLab", "StudyView", "Timeline"]
__getattr__ = lazily(__name__, fold_lab=["FoldLab"], study_view=["StudyView"], explorer=__all__)
