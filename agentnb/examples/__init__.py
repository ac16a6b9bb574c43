"""Examples that run with no key. `python -m agentnb.examples` compares three decisions."""

from agentnb.examples.coder import CHORE, coding_agent
from agentnb.examples.desk import COMPLAINT, support_desk
from agentnb.examples.overclaims import overclaim_agent, overclaim_study
from agentnb.examples.panel import DRAFT, review_panel
from agentnb.examples.refunds import refund_study

__all__ = [
    "CHORE",
    "COMPLAINT",
    "DRAFT",
    "coding_agent",
    "overclaim_agent",
    "overclaim_study",
    "refund_study",
    "review_panel",
    "support_desk",
]
