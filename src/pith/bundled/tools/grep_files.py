"""The `grep` tool: ripgrep where there is one, else Python's `re`."""

import asyncio
import os
import re
import signal
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from pith.api import Agent, PithError, ToolError, ToolResult
from pith.api.workspace import Mask, Workspace, decode_text, hide, list_files, ripgrep
from pith.bundled.tools.globs import glob_matcher
from pith.bundled.tools.limits import MAX_BYTES, clip, listing
from pith.bundled.tools.paths import existing

_LINE_LENGTH = 500
_LARGEST_WITHOUT_RG = 64 << 20
_SECONDS_FOR_A_FILE = 5


class Query(Struct, frozen=True):
    pattern: str
    glob: str | None
    ignore_case: bool
    literal: bool
    context: int
    limit: int


class Line(NamedTuple):
    path: str
    number: int
    matches: bool  # or is context
    text: str


async def search(agent: Agent, path: str, query: Query) -> ToolResult:
    full, found = await existing(agent, path)
    if found.kind == "other":
        raise ToolError(f"{path} is not a regular file or a directory")
    folder, name = (full, None) if found.kind == "directory" else os.path.split(full)
    source = _with_rg if await agent.workspace.which("rg") else _with_re
    mask = agent.state(Mask)
    secrets = mask.secrets()
    withheld = cache(lambda file: not name and mask.withholds(os.path.join(folder, file)))
    kept: list[Line] = []
    count = size = 0
    async with aclosing(source(agent.workspace, folder, name, query)) as lines:
        async for line in lines:
            if withheld(line.path):
                continue
            count += line.matches
            if count > query.limit or size > MAX_BYTES:
                break
            kept.append(line._replace(text=clip(hide(line.text, secrets), _LINE_LENGTH)))
            size += len(line.path) + len(kept[-1].text) + 4
    if count > query.limit:  # drop the context that led up to the match beyond the limit
        last = next(line for line in reversed(kept) if line.matches)
        while kept[-1].path != last.path or kept[-1].number > last.number + query.context:
            kept.pop()
    shown = []
    for file, number, matches, text in sorted(kept):
        shown.append(f"{file}:{number}: {text}" if matches else f"{file}-{number}- {text}")
    details = {"linesTruncated": True} if any(len(line.text) > _LINE_LENGTH for line in kept) else {}
    reached = "matchLimitReached" if count > query.limit else None
    return listing(shown, "No matches found", query.limit, reached, **details)


def _file_filter(glob: str | None) -> Callable[[str], object]:
    if glob and glob.startswith("!"):
        excluded = glob_matcher(glob[1:])
        return lambda path: not excluded(path)
    return glob_matcher(glob or "*")


async def _with_rg(
    workspace: Workspace, folder: str, name: str | None, query: Query
) -> AsyncGenerator[Line, None]:
    argv = await ripgrep(workspace, folder)
    argv += ["--null", "--line-number", "--with-filename", "--crlf", f"--context={query.context}"]
    argv += ["--max-columns=20000", "--max-columns-preview", "--no-messages"]
    argv += ["--ignore-case"] * query.ignore_case + ["--fixed-strings"] * query.literal
    argv += ["--multiline"] * ("\n" in query.pattern)
    # Not --glob, which would override .gitignore. A type narrows by name, and `wanted` checks the rest.
    if query.glob and not re.search(r"^!|:|\{[^}]*/|/$", query.glob):
        argv += [f"--type-add=wanted:{query.glob.rpartition('/')[2]}", "--type=wanted"]
    wanted = _file_filter(None if name else query.glob)
    argv += ["--regexp", query.pattern, "--", f"./{name or ''}"]
    async with workspace.spawn(argv, cwd=folder, merge_stderr=False) as process:
        rest, record = b"", re.compile(rb"\./([^\0]+)\0(\d+)([:-])(.*)\n")
        async for chunk in process:
            data, done = rest + chunk, 0
            for match in record.finditer(data):
                done = match.end()
                # A warning about a binary file may precede the record.
                if wanted(path := os.fsdecode(match[1].rpartition(b"\n./")[2])):
                    text = match[4].decode(errors="replace").removesuffix("\r")
                    yield Line(path, int(match[2]), match[3] == b":", text)
            rest = data[done:]
        if b"binary file matches" in rest:
            raise ToolError(f"{name} matches, but is a binary file")
        if await process.wait() and (error := process.stderr().decode(errors="replace").strip()):
            raise ToolError(error)


async def _with_re(
    workspace: Workspace, folder: str, name: str | None, query: Query
) -> AsyncGenerator[Line, None]:
    flags = re.MULTILINE | (re.IGNORECASE if query.ignore_case else 0)
    try:
        pattern = re.compile(re.escape(query.pattern) if query.literal else query.pattern, flags)
    except re.error as error:
        raise ToolError(f"The pattern is not a valid regex: {error}") from None
    for path in (
        [name] if name else sorted(filter(_file_filter(query.glob), await list_files(workspace, folder)))
    ):
        await asyncio.sleep(0)
        data = b""
        with suppress(OSError, PithError):
            data = await workspace.read(os.path.join(folder, path), 0, _LARGEST_WITHOUT_RG)
        if not data or (b"\0" in data[:8000] and not data.startswith((b"\xff\xfe", b"\xfe\xff"))):
            continue
        text = decode_text(data) or ""
        with _time_limit(path):
            lines = text.removesuffix("\n").split("\n") if pattern.search(text) else []
            hits = {index for index, line in enumerate(lines) if pattern.search(line)}
        done = 0
        for hit in sorted(hits):
            for index in range(max(hit - query.context, done), min(hit + query.context + 1, len(lines))):
                yield Line(path, index + 1, index in hits, lines[index])
                done = index + 1


@contextmanager
def _time_limit(path: str) -> Iterator[None]:
    """`re` can backtrack for ever, and only a signal interrupts it."""

    def expire(*_: object) -> None:
        raise ToolError(f"The pattern is too slow on {path}: simplify it, or install ripgrep")

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS_FOR_A_FILE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
