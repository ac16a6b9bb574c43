"""The `usage` of a provider's response, as a log has it."""

from collections.abc import Mapping
from typing import Any

from agentnb.records.messages import Usage

# Anthropic leaves these out of its "input_tokens". OpenAI counts cached tokens in.
_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")


def read_usage(usage: object) -> Usage | None:
    """Read the counts of OpenAI's two APIs or of Anthropic's, or return None if there are none."""
    if not isinstance(usage, Mapping):
        return None
    if _count(usage, "prompt_tokens") is not None:
        return Usage(_count(usage, "prompt_tokens"), _count(usage, "completion_tokens"))
    read = _count(usage, "input_tokens")
    written = _count(usage, "output_tokens")
    if read is None:
        return None if written is None else Usage(None, written)
    return Usage(read + sum(_count(usage, name) or 0 for name in _CACHED), written)


def _count(usage: Mapping[str, Any], name: str) -> int | None:
    count = usage.get(name)
    if isinstance(count, float) and count.is_integer():  # Parquet's ints, beside a gap
        return int(count)
    return count if type(count) is int else None
