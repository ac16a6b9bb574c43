"""What a study refuses before anything runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

from agentnb.api.agent import Agent
from agentnb.api.internals import node_of
from agentnb.api.run import Run
from agentnb.engine import pauses
from agentnb.engine.agent_config import AgentConfig
from agentnb.engine.replay.guard import refuse_unknown_state
from agentnb.experiments.arm import Arm
from agentnb.experiments.episode import is_over
from agentnb.experiments.studies.task import Task
from agentnb.experiments.studies.task_setup import Given
from agentnb.models.roles import Wrapper
from agentnb.records.checks import check_count, check_name
from agentnb.records.decisions import Proceed


def check_design(
    agent: Agent, tasks: Mapping[str, Given], arms: object, then: Any, score: Any, repeats: int
) -> None:
    """Raise unless these arguments of `Study` are of the right kinds."""
    if not isinstance(agent, Agent):
        raise TypeError(
            f"A study's first argument is an Agent, not {agent!r:.100}. To try decisions on a "
            "process or a single run, use compare or explore on the paused run."
        )
    if score is not None and not callable(score):
        raise TypeError(f"score is a function of a Run, not {score!r:.100}.")
    if not tasks or not isinstance(arms, Mapping) or not arms:
        raise ValueError(
            'A study needs tasks, and arms such as {"yes": Approve(), "no": Reject()}.'
        )
    check_count(repeats, "repeats")
    pauses.check_then(then)
    for label in arms:
        check_name(label or "", "label")
    for name, task in tasks.items():
        if not isinstance(task, Given):
            raise TypeError(
                f"Task {name!r} is a prompt, a Task or a paused run, not {task!r:.100}."
            )


def check_task(task: Task, arms: Mapping[str, Arm], configs: Sequence[AgentConfig]) -> None:
    """Raise unless these arms and agents can run a task."""
    if task.state:
        for config in configs:
            config.first_values_from(task.state)  # raises if it does not fit the slots
    if not isinstance(task.prompt, Run):
        return
    if any(arm.change is None for arm in arms.values()):  # a change may give the state
        for config in configs:
            refuse_unknown_state(config, node_of(task.prompt))
    kind = node_of(task.prompt).stop.pause_kind
    for label, arm in arms.items():
        if kind == "approval" or arm.change is not None:
            continue
        if kind != "checkpoint" and is_over(node_of(task.prompt)):
            raise ValueError(
                f"Task {task.name!r} is a run that waits for no approval, and its status, "
                f"{task.prompt.status!r}, ends an episode. Go back with conversation.at(n)."
            )
        if kind != "checkpoint" and task.user is None:
            raise ValueError(
                f"Task {task.name!r} is a run that waits for no approval. Make a pause with "
                "run.rewind(round) or conversation.at(n), or give Task(run, user=...)."
            )
        is_proceed = kind == "checkpoint" and isinstance(arm.first, Proceed)
        if arm.first is not None and not is_proceed:
            raise ValueError(
                f"Task {task.name!r} has no call that waits, so arm {label!r} has nothing to "
                "answer at the fork. To answer the pauses that follow, give Arm(policy=...)."
            )


def check_budget(max_cost: float, configs: Iterable[AgentConfig], roles: Iterable[Any]) -> None:
    """`roles` are the reviewers and users, any of which may have a model too."""
    if not (isinstance(max_cost, Real) and float(max_cost) >= 0):
        raise ValueError(f"max_cost is a number of dollars from 0 up, not {max_cost!r}.")
    models = [model for config in configs for model in _models(config)]
    for model in [*models, *_models_of_roles(roles)]:
        if not getattr(model, "has_price", False):
            name = getattr(model, "name", type(model).__name__)
            raise ValueError(
                f"max_cost cannot be enforced, because the model {name!r} has no known price. "
                "Limit the study with repeats= instead."
            )


def _models_of_roles(roles: Iterable[Any]) -> Iterator[Any]:
    for role in roles:
        if isinstance(role, Wrapper):
            yield from _models_of_roles(role.inner.values())
        elif hasattr(role, "model"):
            yield role.model


def _models(config: AgentConfig) -> Iterator[Any]:
    yield from filter(None, [config.model, *_models_of_roles([config.gate])])
    for child in config.children:
        yield from _models(child)
