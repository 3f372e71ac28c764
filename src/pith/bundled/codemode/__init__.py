"""The `codemode` tool: JavaScript that calls other tools, and of which the model sees only the output."""

from pith.api import Agent, Extension, ToolCall, ToolResult
from pith.api.search import undeclared_namespaces

ext = Extension()


# The script can change nothing by itself: guards judge each call that it makes.
@ext.tool(effect="read", concurrent=False, default=False)
async def codemode(agent: Agent, call: ToolCall, code: str) -> ToolResult:
    """Run JavaScript that can `await tools.NAME(args)`; you see what it returns. Help: `return api()`"""
    from pith.bundled.codemode.script import run_script

    return await run_script(agent, call, code)


@ext.section("codemode")
def reachable(agent: Agent) -> str | None:
    """One line for each namespace. The rest waits behind `api()`, so that it costs no tokens until used."""
    toolbox, settings = agent.tools, agent.config.settings.codemode
    toolbox.concealed.clear()
    if not toolbox.is_on("codemode"):
        return None
    lines = [
        f'api("{namespace.name.removeprefix("mcp__")}"): {namespace.description or "MCP tools"}'
        for namespace in undeclared_namespaces(toolbox)
    ]
    if settings.mode == "only":
        toolbox.concealed.update(tool.name for tool in toolbox.enabled() if tool.exposure == "direct")
        toolbox.concealed.discard("codemode")
    if toolbox.concealed or settings.inline_budget:
        from pith.bundled.codemode.lookup import inline_signatures

        lines += inline_signatures(toolbox, settings.inline_budget)
    return "\n".join(["For codemode:", *lines]) if lines else None
