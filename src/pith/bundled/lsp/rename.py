"""Rename: the server's changes become calls of the `edit` tool, one for each file."""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec import Struct

from pith.api import Agent, PithError, ToolCall, ToolError
from pith.bundled.lsp import pool_of
from pith.bundled.lsp.server import Server
from pith.bundled.lsp.source import Source, at_most, is_within, path_of, read_source, shown
from pith.bundled.lsp.symbols import declaration, locate, open_mentions, words

Change = tuple[int, int, str]  # the text between two offsets becomes this


class Renaming(Struct, frozen=True):
    old: str
    new: str
    edits: dict[str, list[dict[str, str]]]  # by path
    mentions: list[str]


async def plan(server: Server, source: Source, symbol: str, line: int | None, new: str) -> Renaming:
    """Everything that can be known to fail does so here, before any file is changed."""
    old, offset = words(symbol)[-1], await locate(server, source, symbol, line)
    mentions = await open_mentions(server, old)
    # Asked anywhere else, TypeScript renames only the import.
    source, offset = await declaration(server, source, offset, old)
    by_path = _by_path(await server.ask("rename", source, offset, newName=new))
    if unopened := by_path.keys() - server.open.keys():
        # Its columns in a file that it read itself may count a BOM, or assume another encoding.
        await server.load(unopened)
        by_path = _by_path(await server.ask("rename", source, offset, newName=new))
    edits = {}
    for path, found in sorted(by_path.items()):
        if not is_within(path, server.place.top) or path not in server.open:
            raise ToolError(f"Nothing was renamed: {path} is outside the project or cannot be read")
        file = server.open[path]
        changes = {
            (file.offset(e["range"]["start"]), file.offset(e["range"]["end"]), e["newText"]) for e in found
        }
        if effective := sorted(change for change in changes if file.text[change[0] : change[1]] != change[2]):
            edits[path] = unique_edits(file, effective)
    if not edits:
        raise ToolError(f"{server.name} cannot rename {old} to {new} here")
    return Renaming(old, new, edits, mentions)


def _by_path(answer: dict[str, Any] | None) -> dict[str, list[dict[str, Any]]]:
    if not (answer and answer.get("documentChanges")):
        return {path_of(uri): edits for uri, edits in ((answer or {}).get("changes") or {}).items()}
    found: dict[str, list[dict[str, Any]]] = {}
    for change in answer["documentChanges"]:
        if "kind" in change:
            raise ToolError("Nothing was renamed: this would move or create files, which rename does not do")
        found.setdefault(path_of(change["textDocument"]["uri"]), []).extend(change["edits"])
    return found


def unique_edits(source: Source, changes: list[Change]) -> list[dict[str, str]]:
    """Sorted changes as `edit` takes them: runs of whole lines that occur once, and do not overlap."""
    text, last_line = source.text, len(source.lines) - 1
    hunks: list[tuple[int, int, list[Change]]] = []
    for change in changes:
        first, last, margin = source.line_at(change[0]), source.line_at(change[1]), 0
        while True:
            start = source.starts[max(first - margin, 0)]
            end = source.starts[min(last + margin, last_line) + 1] - 1
            if text.find(text[start:end]) == text.rfind(text[start:end]):
                break
            margin = 2 * margin or 1
        held = [change]
        while hunks and hunks[-1][1] >= start:
            before = hunks.pop()
            start, end, held = min(start, before[0]), max(end, before[1]), before[2] + held
        hunks.append((start, end, held))
    edits = []
    for start, end, held in hunks:
        pieces, done = [], start
        for begin, finish, new in held:
            pieces += [text[done:begin], new]
            done = finish
        edits.append({"oldText": text[start:end], "newText": "".join(pieces) + text[done:end]})
    return edits


async def carry_out(agent: Agent, call: ToolCall, renaming: Renaming) -> list[str]:
    workspace, renames = agent.workspace, pool_of(agent).renames
    names = [shown(workspace, path) for path in renaming.edits]
    done = 0

    def progress() -> str:
        changed, rest = ", ".join(names[:done]), ", ".join(names[done:])
        half = f"The rename is HALF DONE. Now {renaming.new}: {changed}. Still {renaming.old}: {rest}."
        return half if done else "Nothing was renamed."

    renames.add(call.id)  # each file is broken until the last is changed
    try:
        for path, edits in renaming.edits.items():
            result = await agent.tools.call("edit", {"path": path, "edits": edits}, call)
            if result.is_error:
                raise ToolError(f"{progress()}\n{names[done]}: {result.text}")
            done += 1
    except asyncio.CancelledError:
        agent.ui.notify(progress(), "warning")
        raise
    finally:
        renames.discard(call.id)
    left = []
    for path in renaming.mentions:
        with suppress(OSError, PithError):
            source = await read_source(workspace, path)
            lines = dict.fromkeys(map(source.line_at, source.occurrences(renaming.old)))
            left += [f"{shown(workspace, path)}:{line + 1}" for line in lines]
    report = [f"Renamed {renaming.old} to {renaming.new} in {', '.join(names)}."]
    if left:
        report.append(f"The word {renaming.old} is still at {', '.join(at_most(20, left))}.")
    return report
