"""The built-in tools. This module is on the start path, so it only declares them."""

from collections.abc import Awaitable
from typing import Annotated, Any

from pith.api import (
    Agent,
    AssistantMessage,
    BashExecutionMessage,
    Extension,
    ModelRequest,
    Proceed,
    Record,
    ToolCall,
    ToolResult,
    replace,
)

ext = Extension()


class Edit(Record, frozen=True):
    old_text: str
    new_text: str


def _prepare(arguments: dict[str, Any]) -> dict[str, Any]:
    from pith.bundled.tools.arguments import mend

    return mend(arguments)


def _preview(agent: Agent, call: ToolCall) -> Awaitable[str]:
    from pith.bundled.tools.changing import preview

    return preview(agent, call)


def _fields(**types: str) -> dict[str, Any]:
    return {"type": "object", "properties": {name: {"type": kind} for name, kind in types.items()}}


_IMAGE = _fields(type="string", data="string", mimeType="string", note="string")
_COMMAND = _fields(
    output="string",
    truncated="boolean",
    full_output_path="string",
    full_output_error="string",
    exit_code="number",
    wall_time_seconds="number",
) | {"required": ["output", "truncated", "exit_code", "wall_time_seconds"]}


@ext.tool(effect="read", prepare=_prepare, output_schema={"anyOf": [{"type": "string"}, _IMAGE]})
async def read(
    agent: Agent,
    path: str,
    offset: Annotated[int, "First line, from 1"] = 1,
    limit: Annotated[int | None, "Number of lines"] = None,
) -> ToolResult:
    """Read a text file or an image. Gives at most 2000 lines or 50KB at a time."""
    from pith.bundled.tools import reading

    return await reading.read(agent, path, offset, limit)


@ext.tool(effect="execute", output_schema=_COMMAND)
async def bash(
    agent: Agent, call: ToolCall, command: str, timeout: Annotated[float | None, "Seconds"] = None
) -> ToolResult:
    """Run a command in a new shell, in the working folder, without stdin. Start servers with a trailing &."""
    from pith.bundled.tools import shell

    return await shell.run_for_model(agent, call, command, timeout)


@ext.tool(effect="write", prepare=_prepare, preview=_preview)
async def edit(agent: Agent, path: str, edits: list[Edit]) -> ToolResult:
    """Replace text in a file. Each oldText must occur once in the file as it is now, and none may overlap."""
    from pith.bundled.tools import changing

    return await changing.edit(agent, path, edits)


@ext.tool(effect="write", prepare=_prepare, preview=_preview)
async def write(agent: Agent, path: str, content: str) -> ToolResult:
    """Create a file and its folders, or replace all of one."""
    from pith.bundled.tools import changing

    return await changing.write(agent, path, content)


@ext.tool(effect="read", default=False)
async def grep(
    agent: Agent,
    pattern: Annotated[str, "Regular expression"],
    path: str = ".",
    glob: Annotated[str | None, "Only files like *.py or src/**/*.py"] = None,
    ignoreCase: bool = False,
    literal: Annotated[bool, "The pattern is plain text"] = False,
    context: Annotated[int, "Lines around each match"] = 0,
    limit: Annotated[int, "Matches, default 100"] = 100,
) -> ToolResult:
    """Search inside files, skipping those in .gitignore. Gives path:line: text."""
    from pith.bundled.tools.grep_files import Query, search

    return await search(
        agent, path, Query(pattern, glob, ignoreCase, literal, max(context, 0), max(limit, 1))
    )


@ext.tool(effect="read", default=False)
async def find(
    agent: Agent,
    pattern: Annotated[str, "Glob like *.py (any depth) or src/**/*.py"],
    path: str = ".",
    limit: Annotated[int, "Default 1000"] = 1000,
) -> ToolResult:
    """Find files and folders by name, skipping those in .gitignore."""
    from pith.bundled.tools import names

    return await names.find(agent, pattern, path, max(limit, 1))


@ext.tool(effect="read", default=False)
async def ls(agent: Agent, path: str = ".", limit: Annotated[int, "Default 500"] = 500) -> ToolResult:
    """List a folder, hidden files included."""
    from pith.bundled.tools import names

    return await names.ls(agent, path, max(limit, 1))


@ext.command(name="bash", raw=True, hint="<command>")
async def user_bash(
    agent: Agent, command: str, exclude_from_context: bool = False, id: str | None = None
) -> BashExecutionMessage:
    """Run a shell command and show the model its output"""
    from pith.bundled.tools import shell

    return await shell.run_for_user(agent, command, exclude_from_context, id)


@ext.around(ToolCall, order=-95)
async def settle_path(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    """Outside the guards, so that they judge the very file that will be touched."""
    path = call.arguments.get("path")
    if isinstance(path, str) and any(agent.tools.all[call.name].run is tool.run for tool in ext.tools):
        from pith.bundled.tools.paths import intended

        path = await intended(agent.workspace, path, creating=call.name == "write")
        call = replace(call, arguments=call.arguments | {"path": path})
    return await proceed(call)


@ext.around(ModelRequest, order=50)
async def block_images(
    agent: Agent, request: ModelRequest, proceed: Proceed[ModelRequest, AssistantMessage]
) -> AssistantMessage:
    if agent.config.settings.images.block_images:
        from pith.bundled.tools.pictures import without_images

        request = without_images(request)
    return await proceed(request)
