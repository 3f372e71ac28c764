"""What the `lsp` tool does."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pith.api import Agent, PithError, ToolCall, ToolError
from pith.api.results import fit_text
from pith.api.workspace import Mask
from pith.bundled.lsp import Action, pool_of
from pith.bundled.lsp.errors import describe, new_errors
from pith.bundled.lsp.rename import carry_out, plan
from pith.bundled.lsp.server import Server
from pith.bundled.lsp.source import Source, at_most, path_of, read_source, shown
from pith.bundled.lsp.symbols import Location, definitions, flatten, locate, open_mentions, places, words

_LISTED = 200


async def perform(
    agent: Agent, call: ToolCall, action: Action, path: str, symbol: str, line: int | None, new_name: str
) -> str:
    if action not in ("symbols", "diagnostics") and not words(symbol):
        raise ToolError(f"{action} needs a symbol")
    if action == "rename" and not new_name.lstrip("#").replace("$", "_").isidentifier():
        raise ToolError("rename needs a newName that is an identifier")
    pool = pool_of(agent)
    path = os.path.realpath(agent.workspace.resolve(path))
    if (found := await agent.workspace.stat(path)) and found.kind == "directory":
        raise ToolError("path must be a file. To search the project, name any file in the language wanted")
    source = await read_source(agent.workspace, path)
    async with pool.use(source.path) as server:
        await server.rescan()
        server.show(source)
        if action == "rename":
            renaming, busy = await server.when_idle(
                partial(plan, server, source, symbol, line, new_name), None
            )
        else:
            query = partial(_query, agent, server, action, source, symbol, line)
            lines, busy = await server.when_idle(query, pool.settings.wait)
    if action == "rename":
        lines = await carry_out(agent, call, renaming)  # not under the time limit: the user may be asked
        lines += (await new_errors(agent, source.path, source, (renaming.old, new_name))).splitlines()
    lines = at_most(_LISTED, lines)
    if busy:
        lines.append(f"This may be incomplete. {server.name} is busy: {', '.join(busy)}")
    return fit_text(agent, "\n".join(lines) or "Nothing found.", 40_000)


async def _query(
    agent: Agent, server: Server, action: Action, source: Source, symbol: str, line: int | None
) -> list[str]:
    withheld = agent.state(Mask).withholds
    if action == "diagnostics":
        found = describe(shown(agent.workspace, source.path), await server.diagnose(source))
        return found or ["No errors or warnings."]
    name = "".join(words(symbol)[-1:])
    if action == "symbols":
        return await (_search(server, name, withheld) if name else _outline(server, source))
    offset = await locate(server, source, symbol, line)
    if action == "hover":
        defined = await definitions(server, source, offset)
        if any(path != source.path and withheld(path) for path, *_ in defined):
            raise ToolError(f"{symbol} is defined in a file that the user's permissions guard")
        return _markup((await server.ask("hover", source, offset) or {}).get("contents", "")).splitlines()
    if action == "definition":
        return await _quote(agent, await definitions(server, source, offset))
    await open_mentions(server, name)
    uses = await server.ask("references", source, offset, context={"includeDeclaration": True})
    return await _quote(agent, places(uses))


async def _outline(server: Server, source: Source) -> list[str]:
    symbols = sorted(flatten(await server.ask("documentSymbol", source)), key=lambda each: each[2]["line"])
    functions = {(*names,) for names, kind, _ in symbols if kind in ("function", "method", "constructor")}
    return [
        f"{start['line'] + 1}: {kind} {'.'.join(names)}"
        for names, kind, start in symbols
        if not any(tuple(names[:depth]) in functions for depth in range(len(names)))  # local variables
    ]


async def _search(server: Server, name: str, withheld: Callable[[str], bool]) -> list[str]:
    await open_mentions(server, name)
    return [
        f"{shown(server.workspace, path)}:{start['line'] + 1}: {kind} {'.'.join(names)}"
        for symbol in await server.rpc.request("workspace/symbol", {"query": name}) or ()
        for names, kind, start in flatten([symbol])
        if name.lower() in symbol["name"].lower()  # servers match very loosely
        and not withheld(path := path_of(symbol["location"]["uri"]))
    ]


def _markup(contents: Any) -> str:
    if isinstance(contents, list):
        return "\n".join(map(_markup, contents))
    return str(contents["value"] if isinstance(contents, dict) else contents).strip()


async def _quote(agent: Agent, locations: list[Location]) -> list[str]:
    lines, source, mask = list[str](), Source("", ""), agent.state(Mask)
    for path, line in dict.fromkeys((path, line) for path, line, _ in locations):
        if path != source.path and len(lines) < _LISTED:
            source = Source(path, "")
            with suppress(OSError, PithError):
                source = source if mask.withholds(path) else await read_source(agent.workspace, path)
        text = mask.text(source.line(line)).strip()[:200]
        lines.append(f"{shown(agent.workspace, path)}:{line + 1}: {text}")
    return lines
