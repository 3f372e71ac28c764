"""The `tool_search` tool, which declares tools to the model once it asks for them."""

from pith.api import Agent, Extension, Text, ToolResult
from pith.api.search import first_sentence, list_namespaces, rank, undeclared_namespaces

ext = Extension()

_MAX_LOADED = 25


@ext.tool(effect="read", default=False)
async def tool_search(agent: Agent, query: str, limit: int = 8) -> ToolResult:
    """Find more tools by keywords, and make them callable."""
    toolbox = agent.tools
    problems = await list_namespaces(toolbox.namespaces.values())
    unseen = [tool for tool in toolbox.enabled() if not toolbox.is_declared(tool.name)]
    found = rank(toolbox, query, [tool for tool in unseen if tool.name not in toolbox.concealed])
    found = found[: min(max(limit, 1), _MAX_LOADED)]
    names = [tool.name for tool in found]
    toolbox.reveal(names)
    lines = [f"- {tool.name}: {first_sentence(tool.description, 120)}" for tool in found]
    heading = "You can now call:" if found else f"No further tool matches {query!r}."
    return ToolResult([Text("\n".join([heading, *lines, *problems]))], details={"loaded": names})


@ext.section("mcp_servers")
def searchable(agent: Agent) -> str | None:
    if not agent.tools.is_on("tool_search"):
        return None
    lines = [
        f"- {namespace.name}: {namespace.description}".removesuffix(": ")
        for namespace in undeclared_namespaces(agent.tools)
    ]
    return "\n".join(["tool_search finds the tools of:", *lines]) if lines else None
