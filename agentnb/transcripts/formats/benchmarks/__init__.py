"""The formats of benchmarks' results."""

from agentnb.transcripts.formats.benchmarks.agentdojo import AGENTDOJO
from agentnb.transcripts.formats.benchmarks.atif import ATIF
from agentnb.transcripts.formats.benchmarks.mini_swe_agent import MINI_SWE_AGENT
from agentnb.transcripts.formats.benchmarks.swe_agent import SWE_AGENT
from agentnb.transcripts.formats.benchmarks.tau2 import TAU2_BENCH
from agentnb.transcripts.transcript import Format

FORMATS: tuple[Format, ...] = (ATIF, TAU2_BENCH, AGENTDOJO, SWE_AGENT, MINI_SWE_AGENT)
