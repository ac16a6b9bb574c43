"""OpenAI's Responses protocol."""

from agentnb.models.openai_responses.model import OpenAIResponses

__all__ = ["OpenAIResponses"]
