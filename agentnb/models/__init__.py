"""Models. Anything with `async def complete(request) -> Message` is one."""

from typing import TYPE_CHECKING

from agentnb.core.lazy import lazily
from agentnb.core.records import Model
from agentnb.models.scripted import Scripted, call

if TYPE_CHECKING:
    from agentnb.models.openai_chat import OpenAIChat
    from agentnb.models.recorded import Recorded

__all__ = ["OpenAIChat", "Recorded", "Scripted", "call"]
# httpx is slow to import
__getattr__ = lazily(__name__, openai_chat=["OpenAIChat"], recorded=["Recorded"])


def model_named(text: str) -> Model:
    """Build the model that a string such as "openai:NAME" stands for."""
    provider, _, name = text.partition(":")
    if provider != "openai" or not name:
        raise ValueError(
            'A model given as text reads "openai:NAME". For another server that speaks '
            "OpenAI's protocol, use OpenAIChat(name, base_url=...)."
        )
    from agentnb.models.openai_chat import OpenAIChat

    return OpenAIChat(name)
