"""What a simulated user and a model reviewer share."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from agentnb.engine.sampling import note_role_request
from agentnb.models.accepted import as_model
from agentnb.records.messages import Message
from agentnb.records.model import ChatRequest, Model, name_of_model
from agentnb.store.calls import RoleRequest
from agentnb.store.replies import usage_of


@dataclass(frozen=True)
class Role:
    """A part that a model plays. `model` may be anything that an `Agent` takes as one."""

    role: ClassVar[str]  # what `frames.requests` calls it

    model: Model

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", as_model(self.model))

    async def _ask(self, system: str, messages: Sequence[Message]) -> Message:
        """Ask the model, with no tools. The request is logged, and its cost is counted."""
        asked_at = time.time()
        began = time.perf_counter()
        reply = None
        try:
            reply = await self.model.complete(ChatRequest(tuple(messages), (), system))
            return reply
        finally:
            seconds = time.perf_counter() - began
            usage = usage_of(*reply.usage) if reply and reply.usage else None
            name = name_of_model(self.model)
            failed = reply is None
            note_role_request(RoleRequest(self.role, name, asked_at, seconds, usage, failed))
