"""A command's output, however long, in bounded memory and a bounded log."""

from collections import deque
from contextlib import suppress
from typing import Any, BinaryIO

from pith.api import explain
from pith.api.workspace import LOG_LIMIT, Scrubber, create_log
from pith.bundled.tools.limits import MAX_BYTES, MAX_LINES, count_lines, format_size, size_of, truncation

_KEPT = 512 * 1024  # of each end, for scripts
_NOTE_ROOM = 500  # bytes, and a few lines, are left for the notes


class _Tail:
    """The last pieces of a stream: at least `_KEPT` in length, if there was that much."""

    def __init__(self) -> None:
        self.pieces: deque[Any] = deque()
        self.size = 0
        self.dropped = 0

    def add(self, piece: str | bytes) -> None:
        self.pieces.append(piece)
        self.size += len(piece)
        while self.size - len(self.pieces[0]) >= _KEPT:
            gone = len(self.pieces.popleft())
            self.size -= gone
            self.dropped += gone


class Capture:
    """Output is scrubbed and logged up to the log's limit. Of the rest only the end is even looked at."""

    def __init__(self, data_dir: str, secrets: list[str]) -> None:
        self.scrubber = Scrubber(secrets)
        self.log_path: str | None = None
        self.log_error: str | None = None
        self._data_dir = data_dir
        self._secrets = secrets
        self._log: BinaryIO | None = None
        self._received = 0
        self._bytes = self._newlines = 0  # of the scrubbed text
        self._head = ""
        self._tail = _Tail()  # what follows the head
        self._overflow = _Tail()  # raw

    def add(self, chunk: bytes) -> str:
        """Returns the text that became final."""
        self._received += len(chunk)
        if self._received > LOG_LIMIT - 2 * _KEPT:
            self._overflow.add(chunk)
            return ""
        return self._keep(self.scrubber.feed(chunk))

    def finish(self) -> str:
        """Returns the last of the text."""
        if self._overflow.dropped:
            gap = f"\n[… {format_size(self._overflow.dropped)} not kept …]\n"
            text = self._keep(self.scrubber.preview() + gap + self._overflow_text(_KEPT, final=True))
        else:
            text = self._keep(self.scrubber.feed(b"".join(self._overflow.pieces)) + self.scrubber.finish())
        if self._log:
            with suppress(OSError):
                self._log.close()
        return text

    @property
    def truncated(self) -> bool:
        return self._bytes > MAX_BYTES or self._lines > MAX_LINES

    @property
    def _lines(self) -> int:
        last = self._tail.pieces[-1] if self._tail.pieces else self._head
        return self._newlines + (last[-1:] not in ("", "\n"))

    def latest(self) -> str:
        """The end of the output so far."""
        if self._overflow.size > MAX_BYTES:
            return _last(self._overflow_text(2 * MAX_BYTES, final=False), MAX_LINES, MAX_BYTES)
        return _last(self._ending() + self.scrubber.preview(), MAX_LINES, MAX_BYTES)

    def for_model(self) -> tuple[str, dict[str, Any] | None]:
        """The head and tail, and the result's details."""
        if not self.truncated:
            return self._head, None
        head = _first(self._head, MAX_LINES // 5, MAX_BYTES // 5)
        tail = _last(
            self._ending(), MAX_LINES - count_lines(head) - 8, MAX_BYTES - size_of(head) - _NOTE_ROOM
        )
        total = self._bytes + self._overflow.dropped
        lines = None if self._overflow.dropped else self._lines
        omitted = format_size(total - size_of(head + tail))
        if lines and (count := lines - count_lines(head) - count_lines(tail)) > 0:
            omitted = f"{count} lines, {omitted}"
        if self.log_error:
            place = f"The full output could not be saved: {self.log_error}"
        else:
            place = f"{'Full output' if lines else 'Log of its start and end'}: {self.log_path}"
        head = head.removesuffix("\n")
        text = f"{head}\n[… {omitted} omitted. {place} …]\n{tail}"
        details = {"truncation": truncation(text, lines, total, by_lines=self._bytes <= MAX_BYTES)}
        saved = {"fullOutputError": self.log_error} if self.log_error else {"fullOutputPath": self.log_path}
        return text, details | saved

    def for_scripts(self) -> dict[str, Any]:
        tail = "".join(self._tail.pieces)
        if not self._tail.dropped and not self._overflow.dropped and len(tail) <= _KEPT:
            return {"output": self._head + tail, "truncated": False}
        saved = (
            {"full_output_error": self.log_error} if self.log_error else {"full_output_path": self.log_path}
        )
        return {"output": f"{self._head}\n[… omitted …]\n{tail[-_KEPT:]}", "truncated": True, **saved}

    def _ending(self) -> str:
        tail = "".join(self._tail.pieces)[-2 * MAX_BYTES :]
        return tail if self._tail.dropped else self._head[-2 * MAX_BYTES :] + tail

    def _overflow_text(self, size: int, *, final: bool) -> str:
        scrubber = Scrubber(self._secrets)
        text = scrubber.feed(b"".join(self._overflow.pieces)[-size:])
        text += scrubber.finish() if final else scrubber.preview()
        # It begins anywhere: perhaps inside a character, an escape or a secret.
        skip = max(map(len, self._secrets), default=0)
        return text[text.find("\n", skip, skip + 4096) + 1 or skip + 32 :]

    def _keep(self, text: str) -> str:
        if not text:
            return text
        data = text.encode()
        self._bytes += len(data)
        self._newlines += data.count(b"\n")
        room = _KEPT - len(self._head)
        earlier, self._head = self._head, self._head + text[:room]
        if len(text) > room:
            self._tail.add(text[room:])
        if self.truncated and not self.log_error:
            self._write(earlier, data)
        return text

    def _write(self, earlier: str, data: bytes) -> None:
        try:
            if self._log is None:
                self._log = create_log(self._data_dir)
                self._log.write(earlier.encode())
            self._log.write(data)
            self._log.flush()
            self.log_path = self._log.name
        except OSError as error:
            self.log_path, self.log_error = None, explain(error)


def _first(text: str, lines: int, size: int) -> str:
    text = text[:size].encode()[:size].decode(errors="ignore")
    *whole, rest = text.split("\n", lines)
    return "\n".join(whole) + "\n" if whole else rest


def _last(text: str, lines: int, size: int) -> str:
    """Whole lines, unless that would waste most of the room."""
    data = text[-size - 1 :].encode()
    if len(data) > size:
        data = data[-size:]
        data = data[data.find(b"\n", 0, size // 2) + 1 :]
    pieces = data.rsplit(b"\n", lines + data.endswith(b"\n"))
    if len(pieces) > lines + data.endswith(b"\n"):
        data = data[len(pieces[0]) + 1 :]
    return data.decode(errors="ignore")
