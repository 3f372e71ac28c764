"""A command's output as it comes, in bounded memory. Cleaning waits until it is known what will be kept."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from pith.api.workspace import LOG_LIMIT, Scrubber, create_log
from pith.bundled.tools.limits import format_size

_END = 512 * 1024  # of each end stays in memory
_START_OF_A_FLOOD = 1 << 20
_PIECE = 1 << 15


class Recording:
    """All of an output up to the size of a log. Of a longer one, the start and the end."""

    def __init__(self, data_dir: str, secrets: list[str]) -> None:
        self.size = 0
        self._data_dir = data_dir
        self._secrets = secrets
        self._start = b""
        self._middle: BinaryIO | None = None  # a file without a name, since it may hold credentials
        self._middle_size = 0
        self._middle_is_whole = True
        self._end: deque[bytes] = deque()
        self._end_size = 0

    @property
    def lost(self) -> int:
        return self.size - len(self._start) - self._middle_size - self._end_size

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._end.append(chunk)
        self._end_size += len(chunk)
        while self._end_size - len(self._end[0]) >= _END:
            oldest = self._end.popleft()
            self._end_size -= len(oldest)
            if len(self._start) < _END:
                self._start += oldest
            elif self._middle_is_whole:
                self._set_aside(oldest)

    def _set_aside(self, chunk: bytes) -> None:
        self._middle_is_whole = False
        if self.size > LOG_LIMIT:
            self._middle_size = min(self._middle_size, _START_OF_A_FLOOD - len(self._start))
            return
        with suppress(OSError):
            if self._middle is None:
                self._middle = create_log(self._data_dir)
                os.unlink(self._middle.name)
            self._middle.write(chunk)
            self._middle.flush()
            self._middle_size += len(chunk)
            self._middle_is_whole = True

    def ending(self, size: int, *, final: bool = False) -> str:
        """The text of the last `size` bytes."""
        return "".join(self._ending(size, final))

    def _ending(self, size: int, final: bool) -> Iterator[str]:
        def scrubbed() -> Iterator[str]:
            scrubber = Scrubber(self._secrets)
            yield from map(scrubber.feed, _pieces(b"".join(self._end), max(self._end_size - size, 0)))
            yield scrubber.finish() if final else scrubber.preview()

        texts = scrubbed()
        if min(size, self._end_size) < self.size:
            # It begins anywhere: perhaps inside a character, an escape or a secret.
            skip, text = max(map(len, self._secrets), default=0), ""
            while len(text) < skip + 4096 and (more := next(texts, None)) is not None:
                text += more
            yield text[text.find("\n", skip, skip + 4096) + 1 or skip + 32 :]
        yield from texts

    def texts(self) -> Iterator[str]:
        """The text of all that was kept, a piece at a time."""
        scrubber = Scrubber(self._secrets)
        yield from map(scrubber.feed, _pieces(self._start))
        if self._middle:
            for offset in range(0, self._middle_size, _PIECE):
                size = min(_PIECE, self._middle_size - offset)
                yield scrubber.feed(os.pread(self._middle.fileno(), size, offset))
        if self.lost:
            yield scrubber.preview() + f"\n[... {format_size(self.lost)} not kept ...]\n"
            yield from self._ending(_END, final=True)
        else:
            yield from map(scrubber.feed, _pieces(b"".join(self._end)))
            yield scrubber.finish()

    def close(self) -> None:
        self._start = b""
        self._end.clear()
        if self._middle:
            with suppress(OSError):
                self._middle.close()


def _pieces(data: bytes, start: int = 0) -> Iterator[bytes]:
    """Cleaning takes many times the memory of what is cleaned."""
    return (data[offset : offset + _PIECE] for offset in range(start, len(data), _PIECE))
