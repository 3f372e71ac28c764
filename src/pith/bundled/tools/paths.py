"""From the path that a model typed to the thing that it means."""

import os

from pith.api import Agent, ToolError
from pith.api.workspace import Stat


async def locate(agent: Agent, path: str) -> tuple[str, Stat | None]:
    """The absolute path, and what is there. A leading `@` or `file://` goes, unless it is in the name."""
    if "\0" in path:
        raise ToolError("A path cannot contain a NUL character")
    workspace = agent.workspace
    full = workspace.resolve(path)
    found = await workspace.stat(full)
    if found is None and path.startswith("file://"):
        from urllib.parse import unquote

        return await locate(agent, unquote(path.removeprefix("file://")))
    if found is None and path.startswith("@") and not await workspace.stat(path.partition("/")[0]):
        return await locate(agent, path[1:])
    return full, found


async def existing(agent: Agent, path: str) -> tuple[str, Stat]:
    full, found = await locate(agent, path)
    if found:
        return full, found
    folder, name = os.path.split(full)
    try:
        neighbours = await agent.workspace.entries(folder)
    except OSError:
        neighbours = []
    # Such as a macOS screenshot, whose name has a narrow space that nobody can type.
    twins = [os.path.join(folder, other) for other in neighbours if _as_typed(other) == _as_typed(name)]
    if len(twins) == 1 and (found := await agent.workspace.stat(twins[0])):
        return twins[0], found
    raise ToolError(f"No such file or directory: {path}")


async def existing_file(agent: Agent, path: str) -> tuple[str, Stat]:
    full, found = await existing(agent, path)
    if found.kind == "directory":
        raise ToolError(f"{path} is a directory, not a file")
    if found.kind != "file":
        raise ToolError(f"{path} is not a regular file: it is a FIFO, socket or device")
    return full, found


async def existing_folder(agent: Agent, path: str) -> str:
    full, found = await existing(agent, path)
    if found.kind != "directory":
        raise ToolError(f"{path} is not a directory")
    return full


def _as_typed(name: str) -> str:
    from unicodedata import normalize

    return normalize("NFKC", name.rstrip("/")).replace("’", "'")
