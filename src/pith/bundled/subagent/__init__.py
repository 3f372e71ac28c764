"""The `subagent` tool: a child agent with a context of its own."""

from typing import Annotated

from pith.api import Agent, AgentStart, Extension, ToolCall, ToolResult
from pith.bundled.subagent.roles import find_roles

ext = Extension()


class Tally:
    """How many children the current prompt has started."""

    started = 0


@ext.on(AgentStart)
def count_afresh(agent: Agent, event: AgentStart) -> None:
    agent.state(Tally).started = 0


@ext.tool(default=False, concurrent=True, delegates=True)
async def subagent(
    agent: Agent,
    call: ToolCall,
    task: Annotated[str, "The whole task: it sees none of this conversation"],
    role: str | None = None,
    model: str | None = None,
) -> ToolResult:
    """Hand a task to a fresh agent and get its answer. Calls in one reply run side by side."""
    from pith.bundled.subagent.child import delegate

    return await delegate(agent, call, task, role, model)


@ext.section("subagent")
def sections(agent: Agent) -> dict[str, str]:
    roles = find_roles(agent) if agent.tools.is_on("subagent") else {}
    listed = [f"- {role.name}: {role.description}".rstrip(": ") for role in roles.values()]
    return {
        "roles": "\n".join(["Roles for the subagent tool:", *listed]) if listed else "",
        "role": agent.flags.get("role_instructions", ""),
    }
