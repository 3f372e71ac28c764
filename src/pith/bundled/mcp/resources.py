"""The three tools that reach servers' resources."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from pith.api import Agent, Exposure, PithError, Tool, ToolCall, ToolError, ToolResult, function_tool
from pith.bundled.mcp.config import Json, namespace_of
from pith.bundled.mcp.results import present

if TYPE_CHECKING:
    from pith.bundled.mcp.server import Server


def resource_tools(offering: list[Server], exposure: Exposure) -> list[Tool]:
    def find(name: str) -> Server:
        for server in offering:
            if namespace_of(name.removeprefix("mcp__")) == server.namespace:
                return server
        names = ", ".join(server.name for server in offering)
        raise ToolError(f'No server "{name}" offers resources. These do: {names}')

    async def listed(
        agent: Agent, call: ToolCall, key: str, name: str | None, cursor: str | None
    ) -> ToolResult:
        if name:
            data = {"server": name} | await _list(find(name), key, cursor, whole=False)
        else:
            data = await _list_all(offering, key)
        return ToolResult(await present(agent, call, name or "", [], data), structured_content=data)

    async def list_mcp_resources(
        agent: Agent, call: ToolCall, server: str | None = None, cursor: str | None = None
    ) -> ToolResult:
        """List the resources of every MCP server, or one page of one server's."""
        return await listed(agent, call, "resources", server, cursor)

    async def list_mcp_resource_templates(
        agent: Agent, call: ToolCall, server: str | None = None, cursor: str | None = None
    ) -> ToolResult:
        """List URI templates of MCP resources that are not listed one by one."""
        return await listed(agent, call, "resourceTemplates", server, cursor)

    async def read_mcp_resource(agent: Agent, call: ToolCall, server: str, uri: str) -> ToolResult:
        """Read an MCP server's resource."""
        found = find(server)
        result = await found.use(lambda connection: connection.read_resource(uri), repeatable=True)
        blocks = [{"type": "resource", "resource": item} for item in result["contents"]]
        data = {"server": found.name, "uri": uri, "contents": result["contents"]}
        return ToolResult(await present(agent, call, found.name, blocks), structured_content=data)

    functions = (list_mcp_resources, list_mcp_resource_templates, read_mcp_resource)
    return [function_tool(found, effect="read", exposure=exposure, namespace="mcp") for found in functions]


async def _list_all(servers: list[Server], key: str) -> Json:
    errors = []

    async def items_of(server: Server) -> Any:
        try:
            return (await _list(server, key, None, whole=True))[key]
        except PithError as error:
            errors.append(str(error))
            return []

    found = [item for items in await asyncio.gather(*map(items_of, servers)) for item in items]
    return {key: found} | ({"errors": errors} if errors else {})


async def _list(server: Server, key: str, cursor: str | None, *, whole: bool) -> Json:
    if not server.listing:
        await server.load()
    if not (server.listing and server.listing.resources):
        return {key: []}
    page = await server.use(
        lambda connection: connection.all_pages(key) if whole else connection.page(key, cursor),
        repeatable=True,
    )
    items = [
        {"server": server.name}
        | {field: value for field, value in item.items() if field not in ("icons", "_meta")}
        for item in page[key]
        if not _is_app(item)
    ]
    return page | {key: items}


def _is_app(item: Json) -> bool:
    """MCP Apps are web pages for a host to draw."""
    address = item.get("uri") or item.get("uriTemplate", "")
    return bool(address.startswith("ui://") or "profile=mcp-app" in item.get("mimeType", ""))
