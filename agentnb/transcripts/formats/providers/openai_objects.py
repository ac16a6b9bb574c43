"""The objects of the `openai` package and of the OpenAI Agents SDK, as plain data."""

import sys
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from agentnb.models.frameworks.loaded import loaded


def as_plain_data(value: Any) -> Any:
    """Return a run, a response, or what holds items as dicts and lists. Anything else is None."""
    if "openai" not in sys.modules:
        return None
    if _is_instance(value, "agents.result.RunResultBase"):
        return _run(value)
    if _is_instance(value, "openai.BaseModel"):
        return _dumped(value)
    if isinstance(value, Mapping):
        return {key: _with_items_dumped(field) for key, field in value.items()}
    return _with_items_dumped(value) if isinstance(value, list | tuple) else None


def _is_instance(value: object, path: str) -> bool:
    return isinstance(value, loaded(path) or ())


def _with_items_dumped(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    # A request for approval only repeats the call that waits for it.
    return [
        _dumped(item) for item in value if not _is_instance(item, "agents.items.ToolApprovalItem")
    ]


def _dumped(item: Any) -> Any:
    if _is_instance(item, "agents.items.RunItemBase"):
        return item.to_input_item()
    if _is_instance(item, "openai.BaseModel"):
        return item.to_dict(mode="json", warnings=False)
    return item


def _run(result: Any) -> dict[str, Any]:
    """Return a run of the Agents SDK as a request whose input is the whole history."""
    first_agent = result.new_items[0].agent if result.new_items else result.last_agent
    prompt = first_agent.instructions  # which may be a function
    return {
        "instructions": prompt if isinstance(prompt, str) else None,
        "input": list(_with_responses(result)),
        "last_agent": result.last_agent.name,
        "final_output": result.final_output,
    }


def _with_responses(result: Any) -> Iterator[Any]:
    """Yield a run's items, with those of each response inside it, beside its usage and model."""
    items = deque(_with_items_dumped(result.to_input_list()))
    for _ in range(1 if isinstance(result.input, str) else len(result.input)):
        yield items.popleft()
    agents = {id(item.raw_item): item.agent for item in result.new_items}
    for response in result.raw_responses:
        keys = {_key(item) for item in response.to_input_items()}
        while keys and items and _key(items[0]) not in keys:
            yield items.popleft()
        output: list[Any] = []
        while items and len(output) < len(response.output) and _key(items[0]) in keys:
            output.append(items.popleft())
        agent = next((agents[id(item)] for item in response.output if id(item) in agents), None)
        yield {
            "object": "response",
            "output": output,
            "model": _model_name(agent),
            "usage": _usage(response.usage),
        }
    yield from items


def _key(item: Mapping[str, Any]) -> tuple[object, object]:
    """Tell an item from its neighbours. Its "id" cannot, since the SDK may drop or invent one."""
    return item.get("type"), item.get("call_id")


def _model_name(agent: Any) -> str | None:
    model = getattr(agent, "model", None)
    name = getattr(model, "model", model)
    return name if isinstance(name, str) else None


def _usage(usage: Any) -> dict[str, int] | None:
    if not (usage.input_tokens or usage.output_tokens):  # zeros stand for a server that gave none
        return None
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
