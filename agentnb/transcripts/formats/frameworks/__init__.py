"""The formats of agent and evaluation frameworks."""

from agentnb.transcripts.formats.frameworks.inspect_log import INSPECT
from agentnb.transcripts.formats.frameworks.langchain import LANGCHAIN
from agentnb.transcripts.formats.frameworks.pydantic_ai import PYDANTIC_AI
from agentnb.transcripts.transcript import Format

FORMATS: tuple[Format, ...] = (INSPECT, PYDANTIC_AI, LANGCHAIN)
