"""The `find` and `ls` tools."""

import re
from contextlib import aclosing

from pith.api import Agent, ToolResult
from pith.api.workspace import find_paths
from pith.bundled.tools.globs import glob_matcher
from pith.bundled.tools.limits import listing
from pith.bundled.tools.paths import existing_folder


async def find(agent: Agent, pattern: str, path: str, limit: int) -> ToolResult:
    folder = await existing_folder(agent, path)
    if pattern.startswith(folder.rstrip("/") + "/"):
        pattern = pattern[len(folder.rstrip("/")) :]
    matches = glob_matcher(pattern or "*", ignore_case=pattern == pattern.lower())

    def wanted(path: str) -> object:
        return matches(path[:-1]) if path.endswith("/") else not pattern.endswith("/") and matches(path)

    found: list[str] = []
    hints = _in_every_name(pattern), _in_every_path(pattern)
    async with aclosing(find_paths(agent.workspace, folder, wanted, *hints)) as paths:
        async for match in paths:
            found.append(match)
            if len(found) > limit:
                break
    reached = "resultLimitReached" if len(found) > limit else None
    return listing(sorted(found)[:limit], "No files found", limit, reached)


def _in_every_name(pattern: str) -> str:
    """Plain text that the name of any match contains."""
    name = re.split(r"/|\*\*|\{.*\}|\[.*\]", pattern.rstrip("/"))[-1]
    return max(re.split(r"[*?\\]", name), key=len)


def _in_every_path(pattern: str) -> str:
    """The longest of the pattern's folder names that has no wildcard, with its slash."""
    folders = re.sub(r"\{.*\}|\[.*\]", "*", pattern).rstrip("/").split("/")[:-1]
    return max(
        (f"{name}/" for name in folders if re.fullmatch(r"\w[-.\w]*", name, re.ASCII)), key=len, default=""
    )


async def ls(agent: Agent, path: str, limit: int) -> ToolResult:
    names = sorted(await agent.workspace.entries(await existing_folder(agent, path)), key=_alphabetical)
    return listing(names[:limit], "(empty directory)", limit, "entryLimitReached" if names[limit:] else None)


def _alphabetical(name: str) -> tuple[str, str]:
    return name.rstrip("/").casefold(), name
