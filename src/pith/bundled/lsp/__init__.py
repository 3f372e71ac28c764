"""Language servers. This module is imported whenever a command is looked up, so it only declares."""

from typing import TYPE_CHECKING, Annotated, Literal

from pith.api import Agent, Extension, Proceed, Shutdown, ToolCall, ToolResult

if TYPE_CHECKING:
    from pith.bundled.lsp.pool import Pool

ext = Extension()

Action = Literal["definition", "references", "hover", "symbols", "diagnostics", "rename"]


def pool_of(agent: Agent) -> "Pool":
    from pith.bundled.lsp.pool import Pool

    return agent.root.state(Pool, agent.root)


@ext.setup
def check_settings(agent: Agent) -> None:
    if agent.tools.is_on("lsp"):
        pool_of(agent)


@ext.on(Shutdown)
async def stop_servers(agent: Agent, event: Shutdown) -> None:
    if agent.tools.is_on("lsp") and not agent.parent:
        await pool_of(agent).close()


# Only rename changes anything, and it does so through `edit`, which meets the guards itself.
@ext.tool(effect="read", concurrent=False, default=False)
async def lsp(
    agent: Agent,
    call: ToolCall,
    action: Action,
    path: str,
    symbol: Annotated[str, "A name in that file, like run or Job.run"] = "",
    line: Annotated[int | None, "Only if the name is ambiguous"] = None,
    newName: str = "",
) -> str:
    """Ask a language server. symbols outlines the file or, given a symbol, searches the project."""
    from pith.bundled.lsp.actions import perform

    return await perform(agent, call, action, path, symbol, line, newName)


@ext.around(ToolCall, order=-50)
async def report_errors(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    if call.name not in ("edit", "write") or not agent.tools.is_on("lsp"):
        return await proceed(call)
    from pith.bundled.lsp.errors import with_new_errors

    return await with_new_errors(agent, call, proceed)


@ext.command(name="lsp")
async def command(agent: Agent, action: Literal["doctor", "restart"] = "doctor") -> object:
    """Show which language servers run, and how to install the others"""
    from pith.bundled.lsp.doctor import examine

    if action == "restart":
        await pool_of(agent).close()
    return await examine(agent)
