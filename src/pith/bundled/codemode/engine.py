"""QuickJS in a process of its own, which is killed to stop a script."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.machinery import PathFinder
from typing import Any

import msgspec

from pith.api import ToolError, decode, encode
from pith.api.workspace import LARGE_HEAP_ENV, Child, LocalWorkspace


class Request(msgspec.Struct):
    id: int
    name: str
    args: list[Any]


class Call(Request, tag="call"): ...


class Question(Request, tag="lookup"): ...


class TextItem(msgspec.Struct, tag="text"):
    text: str


class ConsoleLine(msgspec.Struct, tag="console"):
    text: str


class ImageItem(msgspec.Struct, tag="image"):
    data: str


class StoreChange(msgspec.Struct):
    """The data of a `codemode-store` entry."""

    set: dict[str, Any] = {}
    delete: list[str] = []


class End(msgspec.Struct, tag="end"):
    error: str | None = None
    store: StoreChange | None = None


Report = Call | Question | TextItem | ConsoleLine | ImageItem | End
_decoder: msgspec.json.Decoder[Report] = msgspec.json.Decoder(Report)


class Engine:
    def __init__(self, child: Child, cpu_seconds: float) -> None:
        self._child = child
        self._cpu_seconds = cpu_seconds

    async def send(self, message: dict[str, Any]) -> None:
        """Waits while the script is too busy to read, so that answers do not pile up here."""
        if not self._child.stdin.is_closing():
            self._child.stdin.write(encode(message) + b"\n")
            with suppress(ConnectionError):  # `receive` says why it died
                await self._child.stdin.drain()

    async def receive(self) -> Report:
        try:
            line = await self._child.stdout.readline()
            return decode(line, _decoder) if line.endswith(b"\n") else End(await self._cause_of_death())
        except (ValueError, RecursionError) as error:
            return End(f"The script passed on a value that is too large or too deep: {error}")

    async def _cause_of_death(self) -> str:
        assert self._child.stderr
        last_words = (await self._child.stderr.read()).decode(errors="replace").strip().rpartition("\n")[2]
        status = await self._child.wait()
        if status == -signal.SIGPROF:
            return f"Stopped after {self._cpu_seconds:g} s of computing. The option timeout_ms allows longer."
        return last_words or f"The JavaScript engine died with status {status}"


@asynccontextmanager
async def start_engine(cpu_seconds: float) -> AsyncIterator[Engine]:
    found = PathFinder.find_spec("_quickjs")
    if not (found and found.origin):
        raise ToolError("codemode needs the quickjs-ng package, which is not installed")
    worker = os.path.join(os.path.dirname(__file__), "worker.py")
    argv = [sys.executable, "-I", "-S", worker, os.path.dirname(found.origin), str(cpu_seconds)]
    child = await LocalWorkspace("/").start(argv, env=LARGE_HEAP_ENV, stderr=asyncio.subprocess.PIPE)
    try:
        yield Engine(child, cpu_seconds)
    finally:
        await child.stop(grace=0)
