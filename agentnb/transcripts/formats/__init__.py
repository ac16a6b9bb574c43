"""The formats that are read. Each has a file, where its quirks stop."""

from typing import Any

from agentnb.records.hints import hint
from agentnb.transcripts.formats import benchmarks, chat, frameworks, providers
from agentnb.transcripts.transcript import Format

# The first that recognises a document reads it. So those that only need messages with a "role"
# come last.
FORMATS: tuple[Format, ...] = (
    *benchmarks.FORMATS,
    *frameworks.FORMATS,
    *providers.FORMATS,
    chat.TAU_BENCH,
    chat.ANTHROPIC,
    chat.OPENAI_CHAT,
)

NAMES = sorted(format.name for format in FORMATS)


def format_named(name: str) -> Format:
    """Return the format that `format=` names, or raise ValueError."""
    for format in FORMATS:
        if format.name == name:
            return format
    raise ValueError(f"format={name!r:.100} is not a format that is read. {hint(name, NAMES)}")


def format_of(document: Any) -> Format | None:
    """Return the format that a document is in, or None if it is in none."""
    if not isinstance(document, dict | list):
        return None
    return next((format for format in FORMATS if format.recognises(document)), None)
