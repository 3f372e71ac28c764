"""Refuse `write` and `edit` on secrets and on git's own files. Commands are not checked."""

import os
from fnmatch import fnmatch

from pith.api import Agent, Denied, Extension, Proceed, ToolCall, ToolResult

ext = Extension()

PROTECTED = (".env", ".env.*", ".git", "node_modules")


@ext.around(ToolCall)
async def protect(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    if call.name in ("write", "edit"):
        named = agent.workspace.resolve(call.arguments["path"])
        for path in (named, os.path.realpath(named)):  # Either end of a link may be the protected one.
            parts = os.path.relpath(path, agent.workspace.cwd).split(os.sep)
            if any(fnmatch(part, pattern) for part in parts for pattern in PROTECTED):
                raise Denied(f"{path} is protected")
    return await proceed(call)
