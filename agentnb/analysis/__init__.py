"""From the log to tables and plots. pandas and matplotlib load on first use."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from agentnb.analysis.frames import Frames
    from agentnb.analysis.intervals import Estimate
    from agentnb.analysis.kappa import Agreement, agreement
    from agentnb.analysis.orders import completion_orders
    from agentnb.analysis.pass_rates import pass_at_k, pass_k
    from agentnb.analysis.plots import (
        plot_effects,
        plot_slots,
        plot_timeline,
        plot_tradeoff,
        plot_tree,
    )
    from agentnb.analysis.trials import mean_interval

__all__ = [
    "Agreement",
    "Estimate",
    "Frames",
    "agreement",
    "completion_orders",
    "mean_interval",
    "pass_at_k",
    "pass_k",
    "plot_effects",
    "plot_slots",
    "plot_timeline",
    "plot_tradeoff",
    "plot_tree",
]
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "frames": ["Frames"],
        "intervals": ["Estimate"],
        "kappa": ["Agreement", "agreement"],
        "orders": ["completion_orders"],
        "pass_rates": ["pass_at_k", "pass_k"],
        "plots": ["plot_effects", "plot_slots", "plot_timeline", "plot_tradeoff", "plot_tree"],
        "trials": ["mean_interval"],
    },
)
