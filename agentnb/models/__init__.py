"""Models. Anything with `async def complete(request) -> Message` is one: see `agentnb.Model`.

Where to look:

    scripted.py        Scripted and call, which need no server
    anthropic/         One folder for each protocol. model.py builds the request, writer.py turns
    openai_chat/       a history into the protocol's messages, and reader.py reads the response.
    openai_responses/
    by_name.py         Strings such as "openai:NAME"
    frameworks/        The models of LangChain, Pydantic AI and the OpenAI Agents SDK
    accepted.py        Makes a model of any of those
    recorded/          Recorded, which keeps another model's answers in a file
    roles/             SimulatedUser, ModelReviewer, NoisyReviewer and AuditBudget

    served/            What the three protocols share: options, finish reasons and prices
    wire/              Histories, tools and schemas, in forms that every provider accepts
    http/              Addresses, keys, connections, retries and errors
"""

from typing import TYPE_CHECKING

import lazy_loader

from agentnb.models.by_name import model_named as model_named
from agentnb.models.scripted import Scripted, call

if TYPE_CHECKING:
    from agentnb.models.anthropic import Anthropic
    from agentnb.models.frameworks.agents_sdk import AgentsSDKModel as AgentsSDKModel
    from agentnb.models.openai_chat import OpenAIChat
    from agentnb.models.openai_responses import OpenAIResponses
    from agentnb.models.recorded import Recorded
    from agentnb.models.roles import AuditBudget, ModelReviewer, NoisyReviewer, SimulatedUser

__all__ = [
    "Anthropic",
    "AuditBudget",
    "ModelReviewer",
    "NoisyReviewer",
    "OpenAIChat",
    "OpenAIResponses",
    "Recorded",
    "Scripted",
    "SimulatedUser",
    "call",
]

# These load on first use, which keeps httpx out of `import agentnb`.
__getattr__, _, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "anthropic": ["Anthropic"],
        # Not in __all__, or `import *` would need the SDK.
        "frameworks.agents_sdk": ["AgentsSDKModel"],
        "openai_chat": ["OpenAIChat"],
        "openai_responses": ["OpenAIResponses"],
        "recorded": ["Recorded"],
        "roles": ["AuditBudget", "ModelReviewer", "NoisyReviewer", "SimulatedUser"],
    },
)
