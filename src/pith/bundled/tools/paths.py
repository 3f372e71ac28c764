"""From the path that a model typed to the thing that it means."""

import os

from pith.api import Agent, ToolError
from pith.api.workspace import Stat, Workspace


async def intended(workspace: Workspace, path: str, *, creating: bool) -> str:
    """`path` as it is if that exists, and else without a leading `@` or `file://`, or spelt as on disk."""
    if "\0" in path:
        raise ToolError("A path cannot contain a NUL character")
    if await workspace.stat(path):
        return path
    if path.startswith("file://"):
        from urllib.parse import unquote

        return await intended(workspace, unquote(path.removeprefix("file://")), creating=creating)
    if path.startswith("@") and not await workspace.stat(path.partition("/")[0]):
        return await intended(workspace, path[1:], creating=creating)
    folder, name = os.path.split(path)
    try:
        neighbours = [] if creating else await workspace.entries(folder)
    except OSError:
        return path
    # Such as a macOS screenshot, whose name has a narrow space that nobody can type.
    twins = [other for other in neighbours if _as_typed(other) == _as_typed(name)]
    return os.path.join(folder, twins[0]) if len(twins) == 1 else path


async def existing(agent: Agent, path: str) -> tuple[str, Stat]:
    """The absolute path, and what is there."""
    full = agent.workspace.resolve(path)
    if found := await agent.workspace.stat(full):
        return full, found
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
