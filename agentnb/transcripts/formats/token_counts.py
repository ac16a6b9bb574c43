"""The `usage` of a provider's response, as a log has it."""

from collections.abc import Mapping
from typing import Any

from agentnb.records.messages import Usage

# Anthropic leaves these out of its "input_tokens". OpenAI counts cached tokens in.
_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")


def read_usage(counts: object, cost: float | None = None) -> Usage | None:
    """Read the counts of OpenAI's two APIs or of Anthropic's. With nothing known, return None."""
    read = None
    written = None
    if isinstance(counts, Mapping):
        read = _tokens_read(counts)
        written = _count(counts, "completion_tokens")
        if written is None:
            written = _count(counts, "output_tokens")
    if read is None and written is None and cost is None:
        return None
    return Usage(read, written, cost)


def _tokens_read(counts: Mapping[str, Any]) -> int | None:
    read = _count(counts, "prompt_tokens")
    if read is not None:
        return read
    read = _count(counts, "input_tokens")
    return None if read is None else read + sum(_count(counts, name) or 0 for name in _CACHED)


def _count(usage: Mapping[str, Any], name: str) -> int | None:
    count = usage.get(name)
    if isinstance(count, float) and count.is_integer():  # Parquet's ints, beside a gap
        return int(count)
    return count if type(count) is int else None
