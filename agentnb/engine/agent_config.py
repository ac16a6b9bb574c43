"""AgentConfig: a Config whose batches come from a model."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from agentnb.engine.config import Config
from agentnb.records.checks import check_message
from agentnb.records.model import Model, name_of_model

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn
    from agentnb.engine.model_scheduler import ModelScheduler


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AgentConfig(Config):
    """An `Agent` as the engine reads it."""

    has_model: ClassVar[bool] = True

    model: Model

    def scheduler(self, turn: "ActiveTurn") -> "ModelScheduler":
        # Imported here, to keep the running engine out of `import agentnb`.
        from agentnb.engine.model_scheduler import ModelScheduler

        return ModelScheduler(turn, self.model, self.model_name)

    def check_input(self, message: object) -> None:
        check_message(message)

    def secrets(self) -> Iterator[str]:
        yield from getattr(self.model, "secrets", ())
        yield from super().secrets()

    @cached_property
    def model_name(self) -> str:
        """What the log and the frames call the model."""
        return name_of_model(self.model)

    def arguments(self) -> dict[str, Any]:
        """Return the keywords that make this config, or its `Agent`, again."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the arguments alone. What was cached, such as the redactor, is made anew."""
        return partial(type(self), **self.arguments()), ()
