"""All the servers of an agent and its children, and the tools and commands that they give each."""

import asyncio
from contextlib import suppress

from pith.api import Agent, Namespace, PithError, Tool
from pith.api.search import undeclared_namespaces
from pith.api.workspace import Mask
from pith.bundled.mcp.config import EXPOSURES, Configuration, Definition, namespace_of
from pith.bundled.mcp.server import Server
from pith.bundled.mcp.tools import server_tools

_DIRECT_WAIT_SECONDS = 10
_SUMMARY_BYTES = 60  # not characters, since tokens follow bytes


def hub_of(agent: Agent) -> "Hub":
    return agent.root.state(Hub, agent.root)


class Hub:
    def __init__(self, root: Agent) -> None:
        self._root = root
        self._agents: list[Agent] = []
        self._commands: dict[str, list[str]] = {}
        self._first_loads: list[asyncio.Task[None]] | None = None
        self.configuration = Configuration()
        self.servers: dict[str, Server] = {}

    def read_configuration(self) -> None:
        self.configuration.read(self._root.config, self._root.flags.get("mcp_servers") or {})
        for definition in self.configuration.servers.values():
            self.servers[definition.name] = Server(self._root, definition, self._publish)

    def attach(self, agent: Agent) -> None:
        if agent is self._root:
            self.read_configuration()
            for problem in (*self.configuration.errors, *self.configuration.warnings):
                agent.ui.notify(problem, "warning")
            if reachable := self.reachable(agent):
                agent.inventory["MCP"] = [server.name for server in reachable]
        self._agents.append(agent)
        for server in self.servers.values():
            self._publish_to(agent, server)
        self._publish_resources(agent)

    async def detach(self, agent: Agent) -> None:
        self._agents = [other for other in self._agents if other is not agent]
        if agent is self._root:
            await asyncio.gather(*(server.disconnect() for server in self.servers.values()))

    def find(self, name: str | None) -> Server:
        for server in self.servers.values():
            if len(self.servers) == 1 if name is None else server.namespace == namespace_of(name):
                return server
        problem = "Name an MCP server" if name is None else f'There is no MCP server "{name}"'
        known = f"{problem}. Configured: {', '.join(self.servers) or 'none'}"
        raise PithError("\n".join([known, *self.configuration.errors]))

    async def prepare_first_run(self) -> None:
        """Tools that are declared from the start must be known by the first request."""
        if self._first_loads is not None:
            return
        toolbox, servers = self._root.tools, self.reachable(self._root)
        unknown = [one for one in servers if not one.listing and "direct" in one.definition.entry.exposures]
        self._first_loads = [asyncio.create_task(self._load_or_warn(server)) for server in unknown]
        if self._first_loads:
            from pith.bundled.mcp.sdk import import_sdk

            await import_sdk()  # which is not to come out of the servers' time
            await asyncio.wait(self._first_loads, timeout=_DIRECT_WAIT_SECONDS)
        if self._root.ui.can_ask and not (toolbox.is_on("codemode") or toolbox.is_on("tool_search")):
            stranded = ", ".join(found.name for found in undeclared_namespaces(toolbox) if found.listed)
            if stranded:
                note = f"Neither codemode nor tool_search is on, so the model cannot reach {stranded}"
                self._root.ui.notify(note, "warning")

    async def _load_or_warn(self, server: Server) -> None:
        try:
            await server.load()
        except PithError as error:
            self._root.ui.notify(self._root.state(Mask).text(str(error)), "warning")

    def expect(self, agent: Agent, name: str) -> None:
        """Start the server of a tool that is about to be called. If that fails, the call tries again."""
        if agent.tools.is_on(name):
            tool = agent.tools.all[name]
            for server in self.servers.values():
                if server.namespace == tool.namespace and server.state == "idle":
                    server.start()
                    asyncio.get_running_loop().call_soon(_load_validator, tool)

    async def redefine(self, server: Server, definition: Definition) -> None:
        server.definition = definition
        self._publish(server)
        if not definition.entry.enabled:
            await server.disconnect()

    def reachable(self, agent: Agent) -> list[Server]:
        """The servers of which some tool could be on."""
        return [server for server in self.servers.values() if _is_reachable(agent, server)]

    def _publish(self, server: Server) -> None:
        for agent in self._agents:
            self._publish_to(agent, server)
            self._publish_resources(agent)

    def _publish_to(self, agent: Agent, server: Server) -> None:
        toolbox, name, entry = agent.tools, server.namespace, server.definition.entry
        if toolbox.namespaces.pop(name, None) or agent.parent:  # a child begins with its parent's tools
            _withdraw(agent, name)
        if agent is self._root:
            self._publish_prompts(server)
        if not _is_reachable(agent, server):
            return
        instructions = server.listing.instructions if server.listing else ""
        tools = server_tools(server, toolbox.all)
        for tool in tools:
            toolbox.add(tool)
        summary = " ".join(entry.description.split()) or _summary(instructions)
        toolbox.namespaces[name] = Namespace(name, summary, instructions, server.load, bool(server.listing))
        exposures = entry.exposures | {tool.exposure for tool in tools}
        if "codemode" in exposures and self.configuration.auto_enable_codemode:
            toolbox.need("codemode")
        if "deferred" in exposures:
            toolbox.need("tool_search")

    def _publish_prompts(self, server: Server) -> None:
        for name in self._commands.pop(server.name, ()):
            self._root.commands.remove(name)
        if server.listing and server.listing.prompts and server.definition.entry.enabled:
            from pith.bundled.mcp.prompts import prompt_commands

            commands = prompt_commands(server, server.listing.prompts)
            self._commands[server.name] = [command.name for command in commands]
            for command in commands:
                self._root.commands.add(command)

    def _publish_resources(self, agent: Agent) -> None:
        _withdraw(agent, "mcp")
        servers = [server for server in self.reachable(agent) if _may_offer_resources(server)]
        if servers:
            from pith.bundled.mcp.resources import resource_tools

            exposures = [server.definition.entry.exposure_of(None) for server in servers]
            for tool in resource_tools(servers, min(exposures, key=EXPOSURES.index)):
                agent.tools.add(tool)


def _load_validator(tool: Tool) -> None:
    """The first check of any arguments imports a library, which the call should not wait for."""
    with suppress(ValueError):
        tool.validate({})


def _withdraw(agent: Agent, namespace: str) -> None:
    for name in [name for name, tool in agent.tools.all.items() if tool.namespace == namespace]:
        agent.tools.remove(name)


def _may_offer_resources(server: Server) -> bool:
    exposure = server.definition.entry.exposure
    return exposure != "hidden" and (server.listing.resources if server.listing else exposure != "direct")


def _is_reachable(agent: Agent, server: Server) -> bool:
    entry = server.definition.entry
    admitted = agent.tools.selection.admits_some(f"{server.namespace}__")
    inherited = not agent.parent or _is_reachable(agent.parent, server)
    return entry.enabled and entry.exposures != {"hidden"} and admitted and inherited


def _summary(instructions: str) -> str:
    line = instructions.strip().partition("\n")[0].strip("# \r")
    start = line.encode()[:_SUMMARY_BYTES].decode(errors="ignore")
    return line if start == line else start.rsplit(" ", 1)[0] + "…"
