"""How deep sub-agents may nest, and how many one batch may call."""

from typing import TYPE_CHECKING

from agentnb.records.limits import MAX_AGENT_DEPTH, MAX_AGENT_WIDTH
from agentnb.store.batch import Batch

if TYPE_CHECKING:
    from agentnb.engine.config import Config


def check_depth(config: "Config") -> None:
    if config.depth > MAX_AGENT_DEPTH:
        raise ValueError(f"Sub-agents are nested past the limit of {MAX_AGENT_DEPTH}.")


def check_width(config: "Config", batch: Batch) -> None:
    if not config.children:
        return
    subagent_calls = [call for call in batch.calls if config.child(call.name)]
    if len(subagent_calls) > MAX_AGENT_WIDTH:
        raise ValueError(f"A batch calls more sub-agents than the limit of {MAX_AGENT_WIDTH:,}.")
