"""From the log to tables and plots. pandas and matplotlib load on first use."""

from typing import TYPE_CHECKING

from agentnb.core.lazy import lazily

if TYPE_CHECKING:
    from agentnb.analysis.orders import completion_orders
    from agentnb.analysis.plots import plot_slots, plot_timeline, plot_tree

__all__ = ["completion_orders", "plot_slots", "plot_timeline", "plot_tree"]
__getattr__ = lazily(__name__, orders=["completion_orders"], plots=__all__)
