"""A chat model of LangChain. runnables.py looks inside its wrappers; messages.py translates."""

from agentnb.models.frameworks.langchain.model import LangChainModel

__all__ = ["LangChainModel"]
