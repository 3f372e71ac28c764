"""The servers of an agent and its children: started on need, and again after a crash or a hang."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pith.api import Agent, PithError, explain
from pith.bundled.lsp.catalogue import Settings, Spec, specs
from pith.bundled.lsp.launch import Launcher, Place, place_of
from pith.bundled.lsp.server import LOADING, Server

_LIVES = 3  # failures in a row after which a server is left alone
_MOST_SERVERS = 8

Key = tuple[str, Place]


class Unavailable(PithError):
    """No server for the file can run, and that is no news."""


class Pool:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self.settings = agent.config.section("lsp", Settings)
        self.specs = specs(self.settings)
        self.servers: dict[Key, Server] = {}  # the one used last comes last
        self.failures: dict[Key, list[str]] = {}
        self.renames: set[str | None] = set()  # the ids of calls under way
        self.late: dict[asyncio.Task[str], str] = {}  # checks that an edit stopped waiting for
        self._search_path: list[str] = []
        self._starting = asyncio.Lock()

    def candidates(self, path: str) -> dict[str, Spec]:
        return {name: spec for name, spec in self.specs.items() if path.endswith(tuple(spec.extensions))}

    async def prepare(self, name: str, place: Place) -> Spec:
        if not self._search_path:
            found = await self._agent.workspace.run(["/bin/sh", "-c", 'printf %s "$PATH"'])
            self._search_path = os.fsdecode(found.stdout).split(os.pathsep)
        return await Launcher(self._agent, place, self._search_path).prepare(name, self.specs[name])

    @asynccontextmanager
    async def use(self, path: str) -> AsyncIterator[Server]:
        """The server for a file, for this task alone."""
        async with self._starting:
            server = await self._find(path)
        async with server.lock, self._watching(server):
            await server.until(lambda: LOADING not in server.working, None)
            yield server
        self.failures.pop((server.name, server.place), None)

    @asynccontextmanager
    async def _watching(self, server: Server) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.settings.timeout):
                yield
        except TimeoutError:
            name, seconds = server.name, self.settings.timeout
            if server.working:
                raise PithError(f"{name} is still busy: {', '.join(server.working.values())}") from None
            await server.rpc.close(f"{name} did not answer in {seconds:g} s and was stopped")
            raise PithError(server.rpc.ended) from None
        except (LookupError, TypeError, AttributeError) as error:
            raise PithError(f"{server.name} gave an answer that pith cannot read ({error!r})") from None

    async def _find(self, path: str) -> Server:
        reasons, news = [], False
        for name, spec in self.candidates(path).items():
            key = name, await place_of(self._agent, spec, os.path.dirname(path))
            if server := self.servers.pop(key, None):
                if not server.rpc.ended:
                    return self.servers.setdefault(key, server)
                self.failures.setdefault(key, []).append(server.rpc.ended)
                await server.rpc.close("")
            if len(self.failures.get(key, ())) < _LIVES:
                try:
                    spec = await self.prepare(*key)
                except PithError as error:
                    reasons.append(str(error))
                    continue
                try:
                    return await self._start(key, spec)
                except (PithError, OSError) as error:
                    self.failures[key], news = [explain(error)] * _LIVES, True
            reasons.insert(0, f"{self.failures[key][-1]} (/lsp restart tries again)")
        reasons = reasons or ["Add one in the setting pith.lsp.servers."]
        problem = "\n".join([f"No language server is running for {os.path.basename(path)}.", *reasons])
        raise PithError(problem) if news else Unavailable(problem)

    async def _start(self, key: Key, spec: Spec) -> Server:
        (name, place), workspace = key, self._agent.workspace
        idle = [other for other, server in self.servers.items() if not server.lock.locked()]
        if idle and len(self.servers) >= _MOST_SERVERS:
            await self.servers.pop(idle[0]).rpc.close("stopped")
        # Interpreters and version managers take code and orders from the folder that they start in.
        cwd = place.root if place.trusted else "/"
        child = await workspace.start(spec.command, cwd=cwd, env=spec.env, stderr=asyncio.subprocess.PIPE)
        server = Server(name, spec, place, workspace, child)
        try:
            async with self._watching(server):
                await server.initialize()
        except BaseException:
            await server.rpc.close("stopped")
            raise
        return self.servers.setdefault(key, server)

    async def close(self) -> None:
        servers, self.servers, self.failures = self.servers.values(), {}, {}
        for task in self.late:
            task.cancel()
        stops = [server.rpc.close(f"{server.name} was stopped") for server in servers]
        await asyncio.gather(*self.late, *stops, return_exceptions=True)
