"""A support desk that runs with no key. `python -m agentnb.examples` compares three decisions."""

from agentnb.examples.desk import COMPLAINT, support_desk

__all__ = ["COMPLAINT", "support_desk"]
