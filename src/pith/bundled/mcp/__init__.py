"""MCP servers, whose tools are known from a cache and which start when first needed."""

from typing import Annotated, Literal

from pith.api import Agent, Extension, Pick, Proceed, Run, Shutdown, ToolExecutionEnd
from pith.bundled.mcp.hub import hub_of
from pith.bundled.mcp.server import import_sdk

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


@ext.on(ToolExecutionEnd)
def get_ready(agent: Agent, event: ToolExecutionEnd) -> None:
    """The model has just looked up an MCP tool: import the SDK while it writes the call."""
    if event.tool_name in ("codemode", "tool_search") and "mcp__" in event.result.text:
        import_sdk()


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
    return (
        await manage.browse(agent, hub) if agent.ui.mode == "terminal" and hub.servers else manage.report(hub)
    )


@ext.subcommand("mcp")
async def subcommand(agent: Agent, argv: list[str]) -> int:
    from pith.bundled.mcp.cli import main

    return await main(agent, argv)
