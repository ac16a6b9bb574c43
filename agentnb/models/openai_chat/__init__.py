"""OpenAI's Chat Completions protocol, which most other servers speak too."""

from agentnb.models.openai_chat.model import OpenAIChat

__all__ = ["OpenAIChat"]
