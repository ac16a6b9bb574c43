"""The formats of the model providers' APIs, and of their coding agents."""

from agentnb.transcripts.formats.providers import claude_code, codex, responses
from agentnb.transcripts.transcript import Format

# The oldest Codex logs are lists of Responses items too.
FORMATS: tuple[Format, ...] = (codex.FORMAT, claude_code.FORMAT, responses.FORMAT)
