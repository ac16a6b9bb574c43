"""What a study gave the tools of a sample, which a replay of it must give them again."""

from dataclasses import replace

from agentnb.engine.config import Config
from agentnb.engine.sampling import current_seed
from agentnb.store.branch import Branch


def with_task_of(original: Config | None, config: Config) -> Config:
    """Return an agent with the task that the original agent had, and that task's env."""
    if original is None or original.task is None:
        return config
    if original.task.env is not None:
        config = replace(config, env=original.env)
    return config.for_task(original.task)


def seed_of(branch: Branch) -> str:
    """Return the seed of `ctx.random`. For a sample, or a fork of one, it is the repeat."""
    ancestor: Branch | None = branch
    while ancestor is not None:
        if ancestor.study is not None:
            _study, _task, repeat, *_arm = ancestor.id.split("/")  # see `repeat_id_of`
            return repeat
        ancestor = ancestor.parent
    return current_seed.get()
