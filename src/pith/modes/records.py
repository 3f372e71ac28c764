"""Standard input and output as streams of JSON lines."""

import asyncio
import os
import signal
import stat
import sys
from collections.abc import Callable
from typing import Any

from pith.types.events import Event, LocalEvent
from pith.types.json import encode
from pith.types.output import write_all

MAX_LINE_BYTES = 128 << 20
Line = bytes | None  # None stands for one that was too long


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


class _Splitter:
    """Splits on LF alone, and leaves out blank lines. An empty chunk ends the input."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[Line]:
        *ends, start = (chunk or b"\n").split(b"\n")
        lines = []
        for end in ends:
            lines.append(b"".join([*self._pieces, end]) if self._size <= MAX_LINE_BYTES else None)
            self._pieces, self._size = [], 0
        self._size += len(start)
        if start and self._size <= MAX_LINE_BYTES:
            self._pieces.append(start)
        return [line for line in lines if line is None or line.strip()]


async def read_lines(take: Callable[[list[Line]], object]) -> None:
    """Hand over standard input's lines in the very step of the event loop in which they come, to its end."""
    loop, splitter, ended = asyncio.get_running_loop(), _Splitter(), asyncio.Event()

    def read() -> None:
        try:
            chunk = os.read(0, 1 << 16)
        except BlockingIOError:
            return
        except OSError:  # a terminal that has closed
            chunk = b""
        if not chunk:
            ended.set()
        take(splitter.feed(chunk))

    kind = stat.S_IFMT(os.fstat(0).st_mode)
    if kind in (stat.S_IFIFO, stat.S_IFSOCK) or os.isatty(0):
        loop.add_reader(0, read)
        try:
            await ended.wait()
        finally:
            loop.remove_reader(0)
    while not ended.is_set():  # A file is always ready, and cannot be waited for.
        read()
        await asyncio.sleep(0)
