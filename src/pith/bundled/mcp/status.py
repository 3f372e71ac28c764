"""How servers stand, for `/mcp` and `pith mcp list`."""

from msgspec import Struct

from pith.api import printable
from pith.bundled.mcp.server import Server, State

_WORDS = {"needs-auth": "needs sign-in", "idle": "starts when needed"}


class Status(Struct, frozen=True, rename="camel", omit_defaults=True):
    name: str
    scope: str
    source: str
    enabled: bool
    exposure: str
    transport: str
    state: State
    tools: list[str]
    tool_exposure: dict[str, str] = {}  # where it differs from the server's
    prompts: list[str] = []
    resources: bool = False
    error: str | None = None

    @property
    def summary(self) -> str:
        count = f", {len(self.tools)} tool{'s' * (len(self.tools) != 1)}" if self.tools else ""
        return f"{_WORDS.get(self.state, self.state)}{count} ({self.exposure}, {self.scope})"

    @property
    def details(self) -> list[str]:
        tools = [
            f"{name} [{self.tool_exposure[name]}]" if name in self.tool_exposure else name
            for name in self.tools
        ]
        lines = [
            self.transport,
            f"tools: {', '.join(tools)}" if tools else "",
            f"prompts: {', '.join(self.prompts)}" if self.prompts else "",
            "offers resources" if self.resources else "",
            *(self.error or "").splitlines(),
        ]
        return [printable(line) for line in lines if line]

    def __str__(self) -> str:
        return "\n  ".join([f"{self.name}: {self.summary}", *self.details])


class Report(Struct, frozen=True):
    servers: list[Status]
    errors: list[str]

    def __str__(self) -> str:
        lines = [*map(str, self.servers), *map(printable, self.errors)]
        return "\n".join(lines) or "No MCP servers are configured. Add one with `pith mcp add`."


def status_of(server: Server) -> Status:
    definition, entry = server.definition, server.definition.entry
    listing = server.listing if server.state in ("idle", "connecting", "connected") else None
    exposure = entry.exposure_of(None)
    exposures = {tool.name: entry.exposure_of(tool.name) for tool in listing.tools} if listing else {}
    return Status(
        definition.name,
        definition.scope,
        definition.source,
        entry.enabled,
        exposure,
        entry.url or " ".join([entry.command, *entry.args]),
        server.state,
        list(exposures),
        {name: own for name, own in exposures.items() if own != exposure},
        [prompt.name for prompt in listing.prompts] if listing else [],
        bool(listing and listing.resources),
        f"It {server.failure}" if server.failure else None,
    )
