"""Wording diagnostics, and adding to the result of an edit the errors that it brought in."""

import asyncio
import os
from collections import Counter
from contextlib import suppress

from pith.api import Agent, PithError, Proceed, Text, ToolCall, ToolResult, explain, replace
from pith.api.results import fit_text
from pith.bundled.lsp import pool_of
from pith.bundled.lsp.pool import Pool, Unavailable
from pith.bundled.lsp.server import Diagnostic
from pith.bundled.lsp.source import Source, at_most, read_source, shown, whole_word

Renamed = tuple[str, str] | None  # an old error may now have the new name in its message

_SEVERITIES = {1: "error", 2: "warning"}
_LISTED = 20


def line_of(diagnostic: Diagnostic) -> int:
    return int(diagnostic["range"]["start"]["line"])


def describe(path: str, diagnostics: list[Diagnostic]) -> list[str]:
    """Errors, then warnings. Hints are left out."""
    return [
        f"{path}:{line_of(found) + 1}: {word}: {' '.join(found['message'].split())}"
        for severity, word in _SEVERITIES.items()
        for found in sorted(diagnostics, key=line_of)
        if found.get("severity", 1) == severity
    ]


async def with_new_errors(agent: Agent, call: ToolCall, proceed: Proceed[ToolCall, ToolResult]) -> ToolResult:
    pool, given = pool_of(agent), str(call.arguments.get("path"))
    if not pool.candidates(given) or "\0" in given or call.parent_id in pool.renames:
        return await proceed(call)
    path, before = os.path.realpath(agent.workspace.resolve(given)), None
    with suppress(OSError, PithError):
        before = await read_source(agent.workspace, path)
    result = await proceed(call)
    if not result.is_error and (note := await new_errors(agent, path, before)):
        return replace(result, content=[*result.content, Text(fit_text(agent, note, 8000))])
    return result


async def new_errors(agent: Agent, path: str, before: Source | None, renamed: Renamed = None) -> str:
    """A check that is late goes on, so that the server gets ready, but no further edit waits behind it."""
    pool = pool_of(agent)
    language = next(iter(pool.candidates(path)), "")
    if language not in pool.late.values():
        check = asyncio.create_task(_check(pool, agent, path, before, renamed))
        try:
            await asyncio.wait([check], timeout=pool.settings.wait)
        finally:
            pool.late[check] = language
            check.add_done_callback(pool.late.pop)
        if check.done():
            return check.result()
    return "Not checked for errors: the language server is not ready."


async def _check(pool: Pool, agent: Agent, path: str, before: Source | None, renamed: Renamed) -> str:
    try:
        async with pool.use(path) as server:
            await server.rescan(but=path)
            old = await server.diagnose(before) if before else []
            if renamed:
                word, name = whole_word(renamed[0]), renamed[1]
                reworded = [found | {"message": word.sub(name, found["message"])} for found in old]
                old = old + [found for found in reworded if found not in old]
            after = await read_source(agent.workspace, path)
            new = await server.diagnose(after)
            new = _added(before, old, after, new) if before else new
            lines = describe(shown(agent.workspace, path), [d for d in new if d.get("severity", 1) == 1])
    except Unavailable:
        return ""
    except (PithError, OSError) as error:
        return f"Not checked for errors: {explain(error)}"
    return "\n".join([f"New errors, from {server.name}:", *at_most(_LISTED, lines)]) if lines else ""


def _added(before: Source, old: list[Diagnostic], after: Source, new: list[Diagnostic]) -> list[Diagnostic]:
    """Lines move, so messages are counted. Of equal ones, those on lines that stayed are the old ones."""
    known = Counter(found["message"] for found in old)
    stayed = {before.line(line_of(found)) for found in old}
    added = []
    for found in sorted(new, key=lambda found: after.line(line_of(found)) not in stayed):
        known[found["message"]] -= 1
        if known[found["message"]] < 0:
            added.append(found)
    return added
