"""The formats of benchmarks' results."""

from agentnb.transcripts.transcript import Format

FORMATS: tuple[Format, ...] = ()
