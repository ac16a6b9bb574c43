"""Interactive views of runs and studies, for Jupyter.

A run, a conversation, a comparison, a store or a study shows itself when it ends a cell. Use these
widgets to show one part alone, to lay several out together, or to read the selection in Python.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from agentnb.widgets.explorer.parts import BranchTree, Compare, DecisionPanel, Timeline
    from agentnb.widgets.explorer.script import click_script
    from agentnb.widgets.explorer.widget import Explorer
    from agentnb.widgets.fold_lab.widget import FoldLab
    from agentnb.widgets.review_queue.forks import review_results
    from agentnb.widgets.review_queue.widget import ReviewQueue
    from agentnb.widgets.store_table.widget import StoreTable
    from agentnb.widgets.study.widget import StudyView

__all__ = [
    "BranchTree",
    "Compare",
    "DecisionPanel",
    "Explorer",
    "FoldLab",
    "ReviewQueue",
    "StoreTable",
    "StudyView",
    "Timeline",
    "click_script",
    "review_results",
]

# Every repr imports this package, so the widgets, which need ipywidgets, load on first use.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "explorer.parts": ["BranchTree", "Compare", "DecisionPanel", "Timeline"],
        "explorer.script": ["click_script"],
        "explorer.widget": ["Explorer"],
        "fold_lab.widget": ["FoldLab"],
        "review_queue.forks": ["review_results"],
        "review_queue.widget": ["ReviewQueue"],
        "store_table.widget": ["StoreTable"],
        "study.widget": ["StudyView"],
    },
)
