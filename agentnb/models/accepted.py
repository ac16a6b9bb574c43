"""Turning whatever is given as a model into one: a string, or another framework's object."""

from importlib import import_module
from typing import Any, NamedTuple

from agentnb.models.by_name import model_named
from agentnb.models.frameworks.loaded import loaded_classes
from agentnb.records.model import Model, check_model

# A `Model`, a string such as "openai:NAME", or a framework's model. To name the frameworks'
# classes here would make every user's type checker look for them.
ModelLike = Model | str | Any


class _Framework(NamedTuple):
    """Where a framework defines the base class of its models, and our adapter for them."""

    base_class: str
    adapter_module: str
    adapter: str


_FRAMEWORKS = (
    _Framework("langchain_core.runnables.base.Runnable", "langchain", "LangChainModel"),
    _Framework("pydantic_ai.models.Model", "pydantic_ai", "PydanticAIModel"),
    _Framework("agents.models.interface.Model", "agents_sdk", "AgentsSDKModel"),
)


def as_model(given: ModelLike) -> Model:
    """Return the model that an argument stands for, or raise TypeError."""
    if isinstance(given, str):
        return model_named(given)
    model: Any = given if hasattr(type(given), "complete") else _adapted(given)
    check_model(model)
    accepted: Model = model
    return accepted


def _adapted(given: object) -> object:
    """Put a framework's model in its adapter. Anything else is returned as it is."""
    for framework in _FRAMEWORKS:
        if isinstance(given, loaded_classes(framework.base_class)):
            module = import_module(f"agentnb.models.frameworks.{framework.adapter_module}")
            return getattr(module, framework.adapter)(given)
    return given
