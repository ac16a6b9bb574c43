"""The gate that pauses on the calls that another framework would have a person approve."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from agentnb.adapters.tools.adapter import adapter_of
from agentnb.engine.context import Context
from agentnb.engine.gates import Gate
from agentnb.engine.tools.tool import Tool
from agentnb.models.roles.wrapper import Reviewer, Wrapper, consult
from agentnb.records.decisions import Approve, Decision, Pause
from agentnb.records.messages import Call


@dataclass(frozen=True)
class WithApprovals(Wrapper):
    """Asks an agent's own gate, and pauses in place of approving a call that needs approval.

    That gate's approval is not enough, since most gates approve whatever they do not look for.

    Args:
        gate: The agent's own gate, or `Approve()` if it has none.
        tools: The tools that may need approval, by name.
    """

    wraps = ("gate",)

    gate: Reviewer
    tools: dict[str, Tool] = field(hash=False)

    async def __call__(self, call: Call, ctx: Context) -> Decision:
        decision = await consult(self.gate, call, ctx)
        if not isinstance(decision, Approve):
            return decision
        approved = call if decision.args is None else replace(call, args=decision.args)
        if not await self._needs_approval(approved, ctx):
            return decision
        if decision.args is not None:  # a Pause cannot carry the edit, which would be lost
            raise ValueError(
                f"The gate changed the arguments of {call.name}, which needs approval. Make the "
                "change at its pause instead: run.resume(Approve(args=...))."
            )
        return Pause(f"{call.name} needs approval.", by=decision.by, data=decision.data)

    async def _needs_approval(self, call: Call, ctx: Context) -> bool:
        if ctx.sub_agent is not None:  # its own gate has seen to that
            return False
        adapter = adapter_of(self.tools.get(call.name))
        return adapter is not None and await adapter.needs_approval(call, ctx)


def with_approvals(gate: Gate | None, tools: Iterable[Tool]) -> Gate | None:
    """Return the gate for an agent with these tools: the one given, if none needs approval."""
    if isinstance(gate, WithApprovals):  # it is another agent's, as under `Agent.replace`
        gate = gate.gate if callable(gate.gate) else None
    guarded = {tool.name: tool for tool in tools if _may_need_approval(tool)}
    if not guarded:
        return gate
    return WithApprovals(Approve() if gate is None else gate, guarded)


def _may_need_approval(tool: Tool) -> bool:
    adapter = adapter_of(tool)
    return adapter is not None and adapter.may_need_approval
