"""A server's tools, as pith's tools."""

from __future__ import annotations

import binascii
from collections.abc import Container
from itertools import pairwise
from typing import TYPE_CHECKING

from pith.api import Agent, Text, Tool, ToolCall, ToolResult
from pith.bundled.mcp.errors import ServerError
from pith.bundled.mcp.results import present

if TYPE_CHECKING:
    from pith.bundled.mcp.config import Json
    from pith.bundled.mcp.connection import Connection
    from pith.bundled.mcp.listing import ListedTool
    from pith.bundled.mcp.server import Server

_MAX_NAME = 64  # the shortest limit among model APIs
_NOT_REPEATED = "The call may have taken effect, and was not repeated. The next one reconnects."


def qualified_names(namespace: str, names: list[str], taken: Container[str] = ()) -> list[str]:
    """`mcp__server__name`, with a hash at the end of any that would be too long or the same as another."""
    plain = [f"{namespace}__{_safe(name)}" for name in names]
    repeated = {one for one, following in pairwise(sorted(plain)) if one == following}
    return [
        f"{full[: _MAX_NAME - 9]}_{binascii.crc32(f'{namespace} {name}'.encode()):08x}"
        if full in repeated or len(full) > _MAX_NAME or full in taken
        else full
        for full, name in zip(plain, names, strict=True)
    ]


def server_tools(server: Server, taken: Container[str]) -> list[Tool]:
    listed = server.listing.tools if server.listing else []
    names = qualified_names(server.namespace, [tool.name for tool in listed], taken)
    return [_tool(server, tool, name) for tool, name in zip(listed, names, strict=True)]


def _tool(server: Server, listed: ListedTool, name: str) -> Tool:
    async def run(agent: Agent, call: ToolCall) -> ToolResult:
        def report(done: float, total: float | None, message: str | None) -> None:
            count = f"{done:g}/{total:g}" if total else f"{done:g}"
            call.report(ToolResult([Text(f"{count} {message or ''}".strip())]))

        async def send(connection: Connection) -> Json:
            if name not in agent.tools.all:  # connecting has just checked the cached list
                raise ServerError(f"no longer has the tool {listed.name}", fatal=False)
            try:
                return await connection.call_tool(listed.name, call.arguments, report)
            except ServerError as error:
                if type(error) is ServerError and error.fatal:
                    error.add_note(_NOT_REPEATED)
                raise

        result = await server.use(send)
        content = await present(agent, call, server.name, result["content"], result.get("structuredContent"))
        details = {"server": server.name, "tool": listed.name}
        return ToolResult(content, details, result.get("isError", False), structured_content=result)

    exposure = server.definition.entry.exposure_of(listed.name)
    if exposure in ("direct", "deferred") and not _can_be_declared(listed):
        exposure = "codemode"
    return Tool(
        name,
        listed.description,
        listed.input_schema,
        run,
        # No guard takes the hint on trust: some tools that claim it write files.
        concurrent=listed.annotations.read_only_hint,
        exposure=exposure,
        namespace=server.namespace,
        output_schema=listed.output_schema,
    )


def _can_be_declared(tool: ListedTool) -> bool:
    """Some providers fail every request that declares a parameter such as `$vectorSearch`."""
    names = tool.input_schema["properties"]
    return all(_safe(name) == name.replace("-", "_").replace(".", "_") for name in names)


def _safe(name: str) -> str:
    name = name.replace("-", "_")
    if name.isascii() and name.isidentifier():
        return name
    return "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in name)
