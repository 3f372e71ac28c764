"""The `find` and `ls` tools."""

import re
from contextlib import aclosing

from pith.api import Agent, ToolResult
from pith.api.workspace import file_batches
from pith.bundled.tools.globs import glob_matcher
from pith.bundled.tools.limits import listing
from pith.bundled.tools.paths import existing_folder


async def find(agent: Agent, pattern: str, path: str, limit: int) -> ToolResult:
    folder = await existing_folder(agent, path)
    if pattern.startswith(folder.rstrip("/") + "/"):
        pattern = pattern[len(folder.rstrip("/")) :]
    matches = glob_matcher(pattern or "*", ignore_case=pattern == pattern.lower())
    plain = max(re.split(r"\{.*\}|\[.*\]|^\./|[*?\\/]", pattern), key=len).lower()  # any match contains it
    found: list[str] = []
    folders = {""}
    async with aclosing(file_batches(agent.workspace, folder)) as batches:
        async for files in batches:
            if plain not in "\n".join(files).lower():
                continue
            if not pattern.endswith("/"):
                found += filter(matches, files)
            for parent in {file.rpartition("/")[0] for file in files}:
                while parent not in folders:
                    folders.add(parent)
                    found += [parent + "/"] if matches(parent) else []
                    parent = parent.rpartition("/")[0]
            if len(found) > limit:
                break
    reached = "resultLimitReached" if len(found) > limit else None
    return listing(sorted(found)[:limit], "No files found", limit, reached)


async def ls(agent: Agent, path: str, limit: int) -> ToolResult:
    names = sorted(await agent.workspace.entries(await existing_folder(agent, path)), key=_alphabetical)
    return listing(names[:limit], "(empty directory)", limit, "entryLimitReached" if names[limit:] else None)


def _alphabetical(name: str) -> tuple[str, str]:
    return name.rstrip("/").casefold(), name
