"""Picking fields out of a benchmark's records."""

from collections.abc import Mapping
from typing import Any

from agentnb.records.messages import Usage

Fields = Mapping[str, Any]


def without(fields: Fields, *names: str) -> dict[str, Any]:
    """Return a copy that lacks some fields."""
    return {name: value for name, value in fields.items() if name not in names}


def kept_reasoning(reasoning: str | None) -> dict[str, str] | None:
    """Return what a reply keeps of its reasoning, if it has any."""
    return {"reasoning_content": reasoning} if reasoning else None


def usage_of(counts: Fields | None, cost: float | None) -> Usage | None:
    """Read token counts that have the names of OpenAI's chat API, or of its Responses API."""
    counts = counts or {}
    usage = Usage(
        counts.get("prompt_tokens", counts.get("input_tokens")),
        counts.get("completion_tokens", counts.get("output_tokens")),
        cost,
    )
    return None if usage == Usage() else usage
