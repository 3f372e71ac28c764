"""From a name to the one place in a file that it means."""

import os
import re
from collections.abc import Iterator
from typing import Any

from pith.api import PithError, ToolError
from pith.bundled.lsp.server import Server
from pith.bundled.lsp.source import Position, Source, path_of, read_source

Location = tuple[str, int, int]  # path, line and column

_KIND_NAMES = (
    "symbol file module namespace package class method property field constructor enum interface function "
    "variable constant string number boolean array object key null member struct event operator type"
)
_KINDS = dict(enumerate(_KIND_NAMES.split()))
_TRIED = 50
_OPENED = 300


def flatten(symbols: list[dict[str, Any]] | None, *above: str) -> Iterator[tuple[list[str], str, Position]]:
    """Each symbol's name after those of its containers, its kind, and where it is declared."""
    for symbol in symbols or ():
        names = [*above, *filter(None, [symbol.get("containerName")]), symbol["name"]]
        span = symbol.get("selectionRange") or symbol["location"]["range"]
        yield names, _KINDS.get(symbol["kind"], "symbol"), span["start"]
        yield from flatten(symbol.get("children"), *names)


def places(answer: Any) -> list[Location]:
    """From a location, a list of them, or nothing."""
    found = [answer] if isinstance(answer, dict) else answer or []
    starts = ((each["uri"], each["range"]["start"]) for each in found)
    return sorted({(path_of(uri), start["line"], start["character"]) for uri, start in starts})


def words(name: str) -> list[str]:
    """`Job.run`, `Job::run` and Go's `(*Job).run` are the same."""
    return re.findall(r"[^\s.:()*]+", name)


async def locate(server: Server, source: Source, symbol: str, line: int | None) -> int:
    """The offset of a declaration of the name, else of a use. Several meanings are an error."""
    wanted = words(symbol)
    offsets = source.occurrences(wanted[-1])
    if not offsets:
        raise ToolError(f"{wanted[-1]} does not occur in {os.path.basename(source.path)}")
    if line:
        everywhere, offsets = offsets, [offset for offset in offsets if source.line_at(offset) == line - 1]
        if not offsets:
            raise ToolError(f"{symbol} is not on line {line}. It is on {_lines(source, everywhere)}.")
    qualified = [
        o for o in offsets if words(source.text[max(o - 200, 0) : o] + wanted[-1])[-len(wanted) :] == wanted
    ]
    declared = []
    if not line and server.capabilities.get("documentSymbolProvider"):
        for names, _, start in flatten(await server.ask("documentSymbol", source)):
            if words(".".join(names))[-len(wanted) :] == wanted:
                begin = source.offset(start)
                declared += [offset for offset in offsets if offset >= begin][:1]
    offsets = declared or qualified or (offsets if line else [])
    if not offsets:
        raise ToolError(f"{symbol} is not declared or used in this file. Give {wanted[-1]} and its line.")
    meanings: dict[object, int] = {}
    for offset in offsets[:_TRIED] if len(offsets) > 1 else ():
        # Words in comments and strings have no definition.
        if defined := await definitions(server, source, offset):
            meanings.setdefault(tuple(defined), offset)
    if len(meanings) > 1:
        where = _lines(source, list(meanings.values()))
        raise ToolError(
            f"{symbol} names different things, on {where}. Give a line with only the one you mean."
        )
    return next(iter(meanings.values()), offsets[0])


async def definitions(server: Server, source: Source, offset: int) -> list[Location]:
    """Where a server stops at an import in the same file, it is asked again from there."""
    found = await _definitions(server, source, offset)
    if len(found) == 1 and found[0][0] == source.path and (there := _offset(source, found[0])) != offset:
        return await _definitions(server, source, there) or found
    return found


async def _definitions(server: Server, source: Source, offset: int) -> list[Location]:
    try:
        return places(await server.ask("definition", source, offset))
    except PithError:  # some servers call it an error to point at a comment
        if server.rpc.ended:
            raise
        return []


async def declaration(server: Server, source: Source, offset: int, name: str) -> tuple[Source, int]:
    """Where the project declares the name, else the place given."""
    match await definitions(server, source, offset):
        case [(path, _, _) as place] if path in (server.files or ()):
            server.show(file := await read_source(server.workspace, path))
            if (there := _offset(file, place)) in file.occurrences(name):
                return file, there
    return source, offset


def _offset(source: Source, place: Location) -> int:
    return source.offset({"line": place[1], "character": place[2]})


def _lines(source: Source, offsets: list[int]) -> str:
    numbers = sorted({source.line_at(offset) + 1 for offset in offsets})
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_TRIED]))}"


async def open_mentions(server: Server, name: str) -> list[str]:
    """The files that contain a word. They are opened, as a server may know only of those that it has met."""
    paths = b"\0".join(os.fsencode(path) for path in server.files or () if server.handles(path))
    found = await server.workspace.run(["xargs", "-0", "grep", "-lwF", "-e", name, "/dev/null"], input=paths)
    mentions = sorted(os.fsdecode(found.stdout).splitlines())
    await server.load(mentions[:_OPENED])
    return mentions
