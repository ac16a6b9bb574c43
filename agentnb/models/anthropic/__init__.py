"""Anthropic's Messages protocol."""

from agentnb.models.anthropic.model import Anthropic

__all__ = ["Anthropic"]
