"""Means and effects with confidence intervals. docs/reference/intervals.md lists the references."""

from agentnb.analysis.intervals.estimates import LEVEL, Estimate, difference, estimate

__all__ = ["LEVEL", "Estimate", "difference", "estimate"]
