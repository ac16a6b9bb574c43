"""The formats of agent and evaluation frameworks."""

from agentnb.transcripts.transcript import Format

FORMATS: tuple[Format, ...] = ()
