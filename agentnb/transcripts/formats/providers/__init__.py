"""The formats of the model providers' APIs, and of their coding agents."""

from agentnb.transcripts.transcript import Format

FORMATS: tuple[Format, ...] = ()
