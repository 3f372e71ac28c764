"""What a model or a script gets of a command's output: both ends, and the path of a log."""

from contextlib import suppress
from typing import Any, BinaryIO

from pith.api import explain
from pith.api.workspace import create_log
from pith.bundled.tools.limits import MAX_BYTES, MAX_LINES, count_lines, format_size, size_of, truncation
from pith.bundled.tools.recording import Recording

_FOR_MODELS, _FOR_SCRIPTS = 2 * MAX_BYTES, 512 * 1024  # bytes that are held of each end
_NOTE_ROOM = 500  # bytes, and a few lines, are left for the notes


class Excerpt:
    def __init__(self, recording: Recording, data_dir: str, *, for_script: bool = False) -> None:
        self._held = _FOR_SCRIPTS if for_script else _FOR_MODELS
        self.log_path: str | None = None
        self._log_error: str | None = None
        self._log: BinaryIO | None = None
        self._data_dir = data_dir
        self._lost = recording.lost
        # In UTF-8, since one emoji makes a `str` four times as large. The tail ends what follows the head.
        self._head, self._tail = bytearray(), bytearray()
        self._bytes = self._newlines = 0
        for text in recording.texts():
            self._add(text.encode())
        if self._log:
            with suppress(OSError):
                self._log.close()

    @property
    def truncated(self) -> bool:
        return self._bytes > MAX_BYTES or self._lines > MAX_LINES

    @property
    def _lines(self) -> int:
        return self._newlines + (bytes((self._tail or self._head)[-1:]) not in (b"", b"\n"))

    def for_model(self) -> tuple[str, dict[str, Any] | None]:
        """The text, and the result's details."""
        if not self.truncated:
            return self._head.decode(), None
        head = _first_lines(self._head, MAX_LINES // 5, MAX_BYTES // 5)
        ending = (self._head + self._tail)[-_FOR_MODELS:].decode(errors="ignore")
        tail = last_lines(ending, MAX_LINES - count_lines(head) - 8, MAX_BYTES - size_of(head) - _NOTE_ROOM)
        total = self._bytes + self._lost
        lines = None if self._lost else self._lines
        omitted = format_size(total - size_of(head + tail))
        if lines and (count := lines - count_lines(head) - count_lines(tail)) > 0:
            omitted = f"{count} lines, {omitted}"
        if self._log_error:
            place = f"The full output could not be saved: {self._log_error}"
        else:
            place = f"{'Full output' if lines else 'Log of its start and end'}: {self.log_path}"
        head = head.removesuffix("\n")
        text = f"{head}\n[… {omitted} omitted. {place} …]\n{tail}"
        details = {"truncation": truncation(text, lines, total, by_lines=self._bytes <= MAX_BYTES)}
        saved = {"fullOutputPath": self.log_path} if self.log_path else {"fullOutputError": self._log_error}
        return text, details | saved

    def for_scripts(self) -> dict[str, Any]:
        if self._bytes <= 2 * self._held and not self._lost:
            return {"output": (self._head + self._tail).decode(), "truncated": False}
        saved = (
            {"full_output_path": self.log_path} if self.log_path else {"full_output_error": self._log_error}
        )
        output = b"\n[... omitted ...]\n".join((self._head, self._tail)).decode(errors="ignore")
        return {"output": output, "truncated": True, **saved}

    def _add(self, data: bytes) -> None:
        self._bytes += len(data)
        self._newlines += data.count(b"\n")
        earlier, room = len(self._head), self._held - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._held]
        if self._log_error or not self.truncated:
            return
        try:
            if self._log is None:
                self._log = create_log(self._data_dir)
                self._log.write(self._head[:earlier])
            self._log.write(data)
            self._log.flush()
            self.log_path = self._log.name
        except OSError as error:
            self.log_path, self._log_error = None, explain(error)


def _first_lines(data: bytearray, lines: int, size: int) -> str:
    *whole, rest = data[:size].decode(errors="ignore").split("\n", lines)
    return "\n".join(whole) + "\n" if whole else rest


def last_lines(text: str, lines: int = MAX_LINES, size: int = MAX_BYTES) -> str:
    """Whole lines, unless that would waste most of the room."""
    data = text[-size - 1 :].encode()
    if len(data) > size:
        data = data[-size:]
        data = data[data.find(b"\n", 0, size // 2) + 1 :]
    pieces = data.rsplit(b"\n", lines + data.endswith(b"\n"))
    if len(pieces) > lines + data.endswith(b"\n"):
        data = data[len(pieces[0]) + 1 :]
    return data.decode(errors="ignore")
