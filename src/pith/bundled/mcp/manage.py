"""What `/mcp` does: a menu where there is someone to ask, and a report where there is not."""

from pith.api import Agent, Cancelled, Choice, PithError, replace
from pith.api.config import update_json
from pith.bundled.mcp.config import EXPOSURES, file_of
from pith.bundled.mcp.credentials import Credentials
from pith.bundled.mcp.hub import Hub
from pith.bundled.mcp.server import Server
from pith.bundled.mcp.status import Report, Status, status_of


def report(hub: Hub) -> Report:
    return Report([status_of(server) for server in hub.servers.values()], hub.configuration.errors)


async def act(agent: Agent, hub: Hub, action: str, server: Server) -> Status | str:
    """`action` is login, logout, reconnect, enable, disable or an exposure."""
    if action in ("login", "logout") and not server.definition.entry.uses_oauth:
        raise PithError(
            f'MCP server "{server.name}" does not use OAuth: it is local, or has its own credential'
        )
    if action == "logout":
        credentials = Credentials(agent.config.agent_dir, server.definition)
        had_any = bool(credentials.read())
        credentials.write(None)
        await server.disconnect()
        name = f'"{server.name}"'
        return f"Signed out of MCP server {name}." if had_any else f"{name} was not signed in."
    if action == "login":
        from pith.bundled.mcp.login import sign_in

        await sign_in(agent, server)
    if action in ("login", "reconnect"):
        await server.disconnect()
        await server.load()
    elif action in EXPOSURES:
        await _change(agent, hub, server, "exposure", action)
    else:
        switch, _, here = action.partition(" ")
        await _change(agent, hub, server, "enabled", switch == "enable", bool(here))
    return status_of(server)


async def browse(agent: Agent, hub: Hub) -> Status | str:
    statuses = sorted(report(hub).servers, key=lambda status: status.state not in ("failed", "needs-auth"))
    rows = [Choice(status.name, detail=status.summary) for status in statuses]
    name = await _choose(agent, "MCP servers", rows, hub.configuration.errors)
    server = hub.servers[name]
    action = await _choose(agent, name, _actions(agent, server), status_of(server).details)
    if action == "exposure":
        current = server.definition.entry.exposure_of(None)
        exposures = [Choice(one, current=one == current) for one in EXPOSURES]
        action = await _choose(agent, "Exposure", exposures, [])
    return await act(agent, hub, action, server)


def _actions(agent: Agent, server: Server) -> list[Choice]:
    definition, entry = server.definition, server.definition.entry
    switch = "disable" if entry.enabled else "enable"
    per_project = agent.config.trusted and definition.scope == "global" and not definition.override
    offered = {
        Choice("login", "Sign in"): entry.enabled and entry.uses_oauth,
        Choice("reconnect", "Reconnect" if server.state == "connected" else "Connect"): entry.enabled,
        Choice("exposure", "Change exposure"): True,
        Choice(switch, switch.capitalize()): True,
        Choice(f"{switch} here", f"{switch.capitalize()} in this project"): per_project,
        Choice("logout", "Sign out"): entry.uses_oauth,
    }
    return [choice for choice, possible in offered.items() if possible]


async def _choose(agent: Agent, title: str, choices: list[Choice], lines: list[str]) -> str:
    if (answer := await agent.ui.select(title, choices, message="\n".join(lines))) is None:
        raise Cancelled
    return answer


async def _change(
    agent: Agent, hub: Hub, server: Server, key: str, value: object, here: bool = False
) -> None:
    definition = server.definition
    override = file_of(agent.config, "project") if here else definition.override
    if definition.scope != "session":
        update_json(override or definition.source, ["mcpServers", definition.name, key], value)
    entry = replace(definition.entry, **{key: value})
    await hub.redefine(server, replace(definition, entry=entry, override=override))
