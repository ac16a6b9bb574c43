"""Keeping a model's answers in a file, and replaying them."""

from agentnb.models.recorded.model import Recorded

__all__ = ["Recorded"]
