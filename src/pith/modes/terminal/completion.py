"""What could come next in the editor: commands, their arguments, files by `@`, and paths."""

import asyncio
import os
import re
import time

from msgspec import Struct

from pith.api import Agent, Choice, replace
from pith.modes.terminal.composer import mention_in
from pith.term.fuzzy import Finder
from pith.workspace import list_files

_MOST = 100
_INDEX_SECONDS = 10  # after which the files are listed again, while the old list goes on answering


class Offer(Struct, frozen=True):
    """A choice's value replaces the `length` characters before the cursor."""

    choices: list[Choice]
    length: int
    confident: bool = True  # Enter takes the first, unasked
    sends: bool = False  # and then sends the line
    by_prefix: bool = False


class Index(Struct, frozen=True):
    cwd: str
    paths: list[str]  # shortest first, which is how equal matches rank
    finder: Finder


class Completer:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._index: Index | None = None
        self._listing: asyncio.Task[Index] | None = None
        self._listed_at = 0.0

    async def offer(self, before: str, paths: bool) -> Offer | None:
        if command := re.fullmatch(r"/([^\s/]*)", before):
            offer = self._commands(command[1])
            if offer.choices:
                return offer
        if mention := mention_in(before):
            return Offer(await self._files(mention[1:].lstrip('"')), len(mention))
        call = re.fullmatch(r"/([^\s/]+) +(.*)", before)
        if call and (found := await self._arguments(*call.groups())):
            return found
        if not paths:
            return None
        word = re.findall(r'(?:^|[\s=(`\'!])("[^"]*|[^\s=(`\'!"]*)$', before[-500:]) or [""]
        choices = [Choice(_written(path), _name(path)) for path in await self._entries(word[0].lstrip('"'))]
        return Offer(choices, len(word[0]), by_prefix=True)

    def _commands(self, typed: str) -> Offer:
        commands = self._agent.commands.all()
        names = sorted(commands, key=lambda name: (len(name) if typed else 0, name))
        names = [names[index] for index in Finder(names).find(typed)]
        choices = [Choice(f"/{n} ", f"/{n} {commands[n].hint}".rstrip(), commands[n].help) for n in names]
        # A loose match is never run unasked: it may be a typing mistake for something else.
        confident = bool(typed and names and names[0].startswith(typed))
        return Offer(choices, len(typed) + 1, confident, sends=True)

    async def _arguments(self, name: str, line: str) -> Offer | None:
        command = self._agent.commands.all().get(name)
        options = await command.complete(self._agent, line) if command else []
        word = line.rpartition(" ")[2]
        finder = Finder(f"{choice.value} {choice.label} {choice.keywords}" for choice in options)
        choices = [replace(options[at], current=False) for at in finder.find(word, _MOST)]
        return Offer(choices, len(word), confident=False, sends=True) if choices else None

    async def _files(self, query: str) -> list[Choice]:
        outside = query.startswith(("/", "~", "./", "../"))
        paths = await self._entries(query) if outside or not query or query.endswith("/") else []
        if query and not paths:
            index = await self._current_index()
            paths = [index.paths[at] for at in index.finder.find(query, _MOST)]
        # The search goes on inside a folder, so that keeps its @.
        return [Choice("@" * path.endswith("/") + _written(path), path) for path in paths]

    async def _entries(self, typed: str) -> list[str]:
        """The paths that start with this, folders first."""
        start = typed.rpartition("/")[2]
        folder = typed.removesuffix(start)
        try:
            names = await self._agent.workspace.entries(folder or ".")
        except OSError:
            return []
        names = [name for name in names if name.startswith(start) and name != ".git/"]
        names.sort(key=lambda name: (name[0] == ".", name[-1] != "/", name))
        return [folder + name for name in names]

    async def _current_index(self) -> Index:
        if self._index and self._index.cwd != self._agent.config.cwd:
            self._index = self._listing = None
        stale = time.monotonic() > self._listed_at + _INDEX_SECONDS
        if not self._listing or (stale and self._listing.done()):
            self._listing = asyncio.create_task(self._list())
        return self._index or await asyncio.shield(self._listing)

    async def _list(self) -> Index:
        workspace = self._agent.workspace
        files = await list_files(workspace)
        for folder in self._agent.extra_dirs:
            files += [os.path.join(folder, file) for file in await list_files(workspace, folder)]
        self._index = await asyncio.to_thread(_index, self._agent.config.cwd, files)
        self._listed_at = time.monotonic()
        return self._index


def _index(cwd: str, files: list[str]) -> Index:
    folders: set[str] = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    paths = sorted([*files, *(f"{folder}/" for folder in folders)], key=len)
    return Index(cwd, paths, Finder(paths))


def _written(path: str) -> str:
    """As it goes into the prompt: quoted if it has spaces, and left open if it is a folder."""
    quote = '"' if " " in path else ""
    return quote + path if path.endswith("/") else f"{quote}{path}{quote} "


def _name(path: str) -> str:
    return path[path.rfind("/", 0, -1) + 1 :]
