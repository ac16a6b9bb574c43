"""Looking through LangChain's wrappers, such as `bind` and `with_retry`, to the chat models."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import merge_configs
from langchain_core.runnables.configurable import DynamicRunnable

from agentnb.models.frameworks.loaded import loaded_classes

AnyRunnable = Runnable[Any, Any]

_TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls")  # providers refuse these without tools


def resolved(runnable: Any, config: RunnableConfig | None = None) -> AnyRunnable:
    """Replace each configurable model by the one that its configuration picks.

    Raises:
        TypeError: If there is anything within but chat models and their wrappers.
    """
    if isinstance(runnable, BaseChatModel):
        return runnable
    if isinstance(runnable, RunnableBindingBase):
        if "tools" in runnable.kwargs:
            raise TypeError(
                "This LangChain model has tools bound to it, which the agent could not run. Give "
                "the model from before bind_tools, and the tools to the Agent."
            )
        config = merge_configs(runnable.config, config)
    elif isinstance(runnable, DynamicRunnable):
        picked, config = runnable.prepare(config)
        return resolved(picked, config).with_config(config)
    elif isinstance(runnable, loaded_classes("langchain.chat_models.base._ConfigurableModel")):
        return resolved(_default_model(runnable, config), config)
    elif not isinstance(runnable, RunnableWithFallbacks):
        raise TypeError(
            f"A LangChain {type(runnable).__name__} is not a chat model. Give the chat model "
            "itself, with no prompt, parser or structured output around it."
        )
    return _with_inner(runnable, lambda inner: resolved(inner, config))


def with_tools(runnable: AnyRunnable, bind: Callable[[BaseChatModel], AnyRunnable]) -> AnyRunnable:
    """Copy the wrappers around what `bind` makes of each chat model.

    To call `bind_tools` on a wrapper would lose it, and its settings with it.
    """
    if isinstance(runnable, BaseChatModel):
        return bind(runnable)
    return _with_inner(runnable, lambda inner: with_tools(inner, bind))


def without_tool_settings(runnable: AnyRunnable) -> AnyRunnable:
    """Copy the wrappers without their settings about tools."""
    if isinstance(runnable, BaseChatModel):
        return runnable
    if isinstance(runnable, RunnableBindingBase):
        kept = {name: each for name, each in runnable.kwargs.items() if name not in _TOOL_SETTINGS}
        runnable = runnable.model_copy(update={"kwargs": kept})
    return _with_inner(runnable, without_tool_settings)


def chat_models(runnable: Any) -> Iterator[tuple[BaseChatModel, Mapping[str, Any]]]:
    """Each chat model that may answer, with the keywords that are bound to it."""
    if isinstance(runnable, BaseChatModel):
        yield runnable, {}
    elif isinstance(runnable, RunnableWithFallbacks):
        for each in runnable.runnables:
            yield from chat_models(each)
    else:
        for model, bound in chat_models(runnable.bound):
            yield model, {**bound, **runnable.kwargs}


def _with_inner(wrapper: Any, change: Callable[[AnyRunnable], AnyRunnable]) -> AnyRunnable:
    update: dict[str, Any]
    if isinstance(wrapper, RunnableWithFallbacks):
        fallbacks = list(map(change, wrapper.fallbacks))
        update = {"runnable": change(wrapper.runnable), "fallbacks": fallbacks}
    else:
        update = {"bound": change(wrapper.bound)}
    changed: AnyRunnable = wrapper.model_copy(update=update)
    return changed


def _default_model(configurable: Any, config: RunnableConfig | None) -> Any:
    """What `init_chat_model` builds for each request, when it was given `configurable_fields`."""
    try:
        return configurable._model(config)  # noqa: SLF001 (there is no public way)
    except TypeError as error:
        raise TypeError(
            "This init_chat_model() has not been told which model to use. Name one, there or in "
            '.with_config(configurable={"model": ...}).'
        ) from error
