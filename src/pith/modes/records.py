"""Standard input and output as streams of JSON lines."""

import asyncio
import os
import select
import signal
import sys
from collections.abc import AsyncIterator
from typing import Any

from pith.types.events import Event, LocalEvent
from pith.types.json import encode
from pith.types.output import write_all

MAX_LINE_BYTES = 128 << 20


def claim_stdout() -> int:
    """Keep standard output for ourselves: what extensions and children print goes to stderr instead."""
    sys.stdout.flush()
    descriptor = os.dup(1)
    os.dup2(2, 1)
    return descriptor


class RecordWriter:
    """Records made in one step of the event loop leave in one write."""

    def __init__(self) -> None:
        self._descriptor: int | None = claim_stdout()
        self._lines: list[bytes] = []

    def write(self, record: Any) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_soon(self.flush)
        self._lines.append(encode(record))
        if len(self._lines) > 1000:
            self.flush()

    def write_event(self, event: Event) -> None:
        if not isinstance(event, LocalEvent):
            self.write(event)

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if not lines or self._descriptor is None:
            return
        try:
            write_all(self._descriptor, b"\n".join([*lines, b""]))
        except OSError:
            # Nobody is reading any more, which is the same as a hang-up.
            self._descriptor = None
            signal.raise_signal(signal.SIGHUP)


async def read_available(descriptor: int, size: int) -> bytes:
    """Wait for input from a pipe, terminal or file, without making a shared descriptor non-blocking."""
    if not select.select([descriptor], [], [], 0)[0]:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(descriptor)
    return os.read(descriptor, size)


async def read_lines() -> AsyncIterator[bytes | None]:
    """Split on LF alone. None stands for a line that was too long."""
    pieces: list[bytes] = []
    size = 0
    while chunk := await read_available(0, 1 << 18):
        *ends, start = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pieces, end]) if size <= MAX_LINE_BYTES else None
            pieces, size = [], 0
        size += len(start)
        if size <= MAX_LINE_BYTES:
            pieces.append(start)
        await asyncio.sleep(0)
    yield b"".join(pieces) if size <= MAX_LINE_BYTES else None
