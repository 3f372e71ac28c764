"""`/lsp doctor`."""

import os

from pith.api import Agent, PithError, Record
from pith.bundled.lsp import pool_of
from pith.bundled.lsp.launch import place_of


class Report(Record, frozen=True):
    tool_on: bool
    trusted: bool
    servers: dict[str, list[str]]  # by the file extensions that they serve

    def __str__(self) -> str:
        lines = []
        if not self.tool_on:
            lines.append("The lsp tool is off. Turn it on with --tools +lsp, or defaultTools.")
        if not self.trusted:
            lines.append("This project is not trusted: its own servers, Python and TypeScript are not run.")
        for extensions, states in self.servers.items():
            lines += [extensions, *(f"  {state}" for state in states)]
        return "\n".join(lines)


async def examine(agent: Agent) -> Report:
    pool, servers = pool_of(agent), dict[str, list[str]]()
    for name, spec in pool.specs.items():
        states = [
            server.rpc.ended or f"{name} is running in {server.place.root} (pid {server.pid})"
            for server in pool.servers.values()
            if server.name == name
        ]
        failures = {place.root: why[-1] for (one, place), why in pool.failures.items() if one == name}
        states += [f"{name} failed in {root}: {why}" for root, why in failures.items()]
        try:
            place = await place_of(agent, spec, os.path.realpath(agent.workspace.cwd))
            states = states or [f"{name} is installed: {(await pool.prepare(name, place)).command[0]}"]
        except PithError as error:
            states = [str(error)]
        servers.setdefault(" ".join(spec.extensions), []).extend(states)
    return Report(agent.tools.is_on("lsp"), agent.config.trusted, servers)
