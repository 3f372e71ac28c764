"""MCP servers, whose tools are known from a cache and which start when first needed."""

import re
from typing import Annotated, Literal

from pith.api import Agent, Extension, MessageUpdate, Pick, Proceed, Run, Shutdown, ToolUseDelta, ToolUseStart
from pith.bundled.mcp.hub import hub_of

ext = Extension()

_SERVER = Pick("MCP server", lambda agent: list(hub_of(agent).servers))


@ext.setup
def attach(agent: Agent) -> None:
    if not agent.flags.get("subcommand"):
        hub_of(agent).attach(agent)


@ext.on(Shutdown)
async def detach(agent: Agent, event: Shutdown) -> None:
    await hub_of(agent).detach(agent)


@ext.around(Run)
async def prepare(agent: Agent, run: Run, proceed: Proceed[Run, None]) -> None:
    await hub_of(agent).prepare_first_run()
    await proceed(run)


class _Script:
    """The end of the codemode script that the model is writing, if it is writing one."""

    tail: str | None = None


@ext.on(MessageUpdate)
def start_early(agent: Agent, event: MessageUpdate) -> None:
    """Once a reply names a server's tool, the server starts while the model writes the rest."""
    match event.assistant_message_event:
        case ToolUseStart(tool_name=name):
            declared = agent.tools.is_declared(name)
            agent.state(_Script).tail = "" if declared and name == "codemode" else None
            if declared:
                hub_of(agent).expect(agent, name)
        case ToolUseDelta(delta=delta) if (script := agent.state(_Script)).tail is not None:
            text = script.tail + delta
            script.tail = text.rpartition("(")[2][-100:]
            for path in re.findall(r"tools\.(?:mcp__)?([\w.]+)\(", text):
                hub_of(agent).expect(agent, "mcp__" + path.replace(".", "__"))


@ext.command
async def mcp(
    agent: Agent,
    action: Literal["login", "logout", "reconnect", "enable", "disable"] | None = None,
    server: Annotated[str | None, _SERVER] = None,
) -> object:
    """Show MCP servers, sign in to them, and choose how their tools reach the model"""
    from pith.bundled.mcp import manage

    hub = hub_of(agent)
    if action:
        return await manage.act(agent, hub, action, hub.find(server))
    if agent.ui.mode == "terminal" and hub.servers:
        return await manage.browse(agent, hub)
    return manage.report(hub)


@ext.subcommand("mcp")
async def subcommand(agent: Agent, argv: list[str]) -> int:
    from pith.bundled.mcp.cli import main

    return await main(agent, argv)
