"""The interface behind which every file and process of a tool sits."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from pith.workspace.process import Child, Process

Env = Mapping[str, str | None]  # changes to the workspace's own environment; None unsets
CHUNK = 1 << 20


class Stat(Struct, frozen=True):
    kind: Literal["file", "directory", "other"]
    size: int
    mtime_ns: int
    mode: int = 0o644


class Launch(Struct, frozen=True):
    """A process to start on this machine. `env` is its whole environment."""

    argv: list[str]
    cwd: str
    env: dict[str, str]


class Completed(Struct, frozen=True):
    code: int
    stdout: bytes
    stderr: bytes


class Workspace(ABC):
    """Six primitives, and what is built on them. Paths may be relative to `cwd`.

    Failures are `OSError`s or `PithError`s.
    """

    local = False  # whether its paths are those of this machine's disk

    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self._running: set[int] = set()
        self._programs: dict[str, str | None] = {}

    @abstractmethod
    async def stat(self, path: str) -> Stat | None:
        """Follows symbolic links. None if nothing is there."""

    @abstractmethod
    async def read(self, path: str, start: int = 0, size: int | None = None) -> bytes:
        """A regular file's bytes. Fewer than `size` come back only at its end."""

    @abstractmethod
    async def write(self, path: str, data: bytes) -> None:
        """Write all of `data` or change nothing. Creates missing folders; keeps links and mode."""

    @abstractmethod
    async def remove(self, path: str) -> None:
        """Delete a file, a link or an empty folder."""

    @abstractmethod
    async def entries(self, path: str) -> list[str]:
        """A folder's names in any order, those of folders ending in `/`."""

    @abstractmethod
    def launch(self, argv: Sequence[str], cwd: str, env: Env) -> Launch:
        """The local process that runs `argv` in the workspace: itself, or `ssh` or a sandbox around it."""

    def resolve(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, os.path.expanduser(path)))

    async def chunks(self, path: str, start: int = 0) -> AsyncIterator[bytes]:
        """A file of any size, a piece at a time."""
        while chunk := await self.read(path, start, CHUNK):
            yield chunk
            if len(chunk) < CHUNK:
                return
            start += CHUNK
            await asyncio.sleep(0)

    def spawn(
        self,
        argv: Sequence[str],
        *,
        cwd: str = ".",
        env: Env | None = None,
        input: bytes | None = None,
        merge_stderr: bool = True,
    ) -> "Process":
        """Start a program whose output is read as it comes. Use the result in `async with`."""
        from pith.workspace.process import Process

        return Process(self.launch(argv, self.resolve(cwd), env or {}), self._running, input, merge_stderr)

    async def run(
        self, argv: Sequence[str], *, cwd: str = ".", env: Env | None = None, input: bytes | None = None
    ) -> Completed:
        """Run a program to its end and collect its output. Cancelling kills it."""
        async with self.spawn(argv, cwd=cwd, env=env, input=input, merge_stderr=False) as process:
            stdout = b"".join([chunk async for chunk in process])
            return Completed(await process.wait(), stdout, process.stderr())

    async def start(
        self, argv: Sequence[str], *, cwd: str = ".", env: Env | None = None, stderr: int | None = None
    ) -> "Child":
        """Start a server that talks over its stdin and stdout, and lives until `stop` or `close`.

        `stderr` is a file descriptor or `asyncio.subprocess.PIPE`; by default it is discarded.
        """
        from pith.workspace.process import Child

        return await Child.start(self.launch(argv, self.resolve(cwd), env or {}), self._running, stderr)

    async def which(self, program: str) -> str | None:
        if program not in self._programs:
            found = await self.run(["/bin/sh", "-c", 'command -v "$0"', program])
            self._programs[program] = None if found.code else os.fsdecode(found.stdout.strip())
        return self._programs[program]

    async def close(self) -> None:
        """Kill what still runs. Jobs that a finished command left in the background live on."""
        while self._running:
            from pith.workspace.process import kill_tree

            kill_tree(self._running.pop())


class WorkspaceWrapper(Workspace):
    """Passes everything on to `inner`. Override `check` to guard paths, and `launch` to confine processes."""

    def __init__(self, inner: Workspace) -> None:
        super().__init__(inner.cwd)
        self.inner = inner
        self.local = inner.local
        self._running = inner._running

    def check(self, path: str, *, writing: bool) -> None:
        """Raise to refuse. `path` is absolute, with its symbolic links still unresolved."""

    def _checked(self, path: str, *, writing: bool = False) -> str:
        path = self.resolve(path)
        self.check(path, writing=writing)
        return path

    def resolve(self, path: str) -> str:
        return self.inner.resolve(path)

    async def stat(self, path: str) -> Stat | None:
        return await self.inner.stat(self._checked(path))

    async def read(self, path: str, start: int = 0, size: int | None = None) -> bytes:
        return await self.inner.read(self._checked(path), start, size)

    async def write(self, path: str, data: bytes) -> None:
        await self.inner.write(self._checked(path, writing=True), data)

    async def remove(self, path: str) -> None:
        await self.inner.remove(self._checked(path, writing=True))

    async def entries(self, path: str) -> list[str]:
        return await self.inner.entries(self._checked(path))

    def launch(self, argv: Sequence[str], cwd: str, env: Env) -> Launch:
        return self.inner.launch(argv, cwd, env)

    async def close(self) -> None:
        await self.inner.close()
