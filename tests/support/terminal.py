"""The real `pith` on a pseudo-terminal, with an emulated screen and its scrollback."""

import contextlib
import fcntl
import os
import re
import select
import struct
import termios
import time

import pyte

from support.home import PITH

KEYS = {
    "enter": "\r",
    "tab": "\t",
    "escape": "\x1b[27u",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "left": "\x1b[D",
    "shift+enter": "\x1b[13;2u",
    "shift+tab": "\x1b[Z",
    "alt+enter": "\x1b\r",
    "alt+up": "\x1b[1;3A",
    **{f"ctrl+{letter}": chr(ord(letter) - 96) for letter in "abcdefghijklmnopqrstuvwxyz"},
}
# Keyboard modes and image data, which a real terminal takes in silence and pyte would misread.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>][0-9;]*[a-z]|\x1b_G[^\x1b]*\x1b\\")
_UNFINISHED = re.compile(rb"\x1b(\[[<>]?[0-9;]*|_[^\x1b]*\x1b?)?\Z")


class Screen(pyte.Screen):
    """Keeps the rows that scroll off its top. Faint text, which pyte lacks, is recorded as `blink`."""

    def __init__(self, columns, lines):
        super().__init__(columns, lines)
        self.scrollback = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.cells(0))
        super().index()

    def erase_in_display(self, how=0, *arguments, **options):
        if how == 3:
            self.scrollback.clear()
        super().erase_in_display(how, *arguments, **options)

    def select_graphic_rendition(self, *codes, **options):
        super().select_graphic_rendition(*{(2,): (5,), (22,): (22, 25)}.get(codes, codes))

    def cells(self, row):
        return [self.buffer[row][column] for column in range(self.columns)]


class Terminal:
    def __init__(self, home, *arguments, columns=80, rows=24, env=None, typed="", command=PITH, cwd=None):
        self.screen = Screen(columns, rows)
        self.raw = b""
        self._held = b""
        self._stream = pyte.ByteStream(self.screen)
        self._master, self._device = os.openpty()
        self._set_size(columns, rows)
        self._modes = termios.tcgetattr(self._device)
        self.type(typed)
        self.process = home.start(
            *arguments,
            command=command,
            cwd=cwd or home.project,
            env=home.env | {"TERM": "xterm-256color"} | (env or {}),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._device),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    @property
    def rows(self):
        """The cells of the scrollback and then of the screen."""
        return self.screen.scrollback + [self.screen.cells(row) for row in range(self.screen.lines)]

    @property
    def lines(self):
        return ["".join(cell.data for cell in row).rstrip() for row in self.rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def visible(self):
        return "\n".join(self.lines[-self.screen.lines :])

    @property
    def cursor_line(self):
        return self.lines[len(self.screen.scrollback) + self.screen.cursor.y]

    @property
    def restored(self):
        """Whether the terminal's modes are as they were found."""
        switched_off = all(
            self.raw.rfind(off) > self.raw.rfind(on)
            for on, off in ((b"[?2004h", b"[?2004l"), (b"[>5u", b"[<u"), (b"[?25l", b"[?25h"))
        )
        return switched_off and termios.tcgetattr(self._master) == self._modes

    def cell_at(self, text):
        """The first cell of the last place that shows `text`."""
        row, line = [pair for pair in zip(self.rows, self.lines, strict=True) if text in pair[1]][-1]
        return row[line.index(text)]

    def type(self, text):
        data = text.encode()
        while data:
            data = data[os.write(self._master, data[:1024]) :]

    def press(self, *names):
        self.type("".join(KEYS[name] for name in names))

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def submit(self, text):
        self.type(text + "\r")

    def resize(self, columns, rows):
        while self.screen.lines > rows and self.screen.cursor.y >= rows:
            row, self.screen.cursor.y = self.screen.cursor.y, self.screen.lines - 1
            self.screen.index()
            self.screen.cursor.y = row - 1
        self.screen.lines = rows
        self.screen.resize(rows, columns)
        self._set_size(columns, rows)

    def until(self, condition, seconds=30):
        """Read whole frames until `condition()` holds."""
        deadline = time.monotonic() + seconds
        while self.raw.rfind(b"[?2026h") > self.raw.rfind(b"[?2026l") or not condition():
            assert time.monotonic() < deadline, f"waited in vain; the terminal shows:\n{self.text}"
            self._read(0.02)
        return self

    def see(self, text):
        return self.until(lambda: text in self.text)

    def gone(self, text):
        return self.until(lambda: text not in self.text)

    def editing(self, text):
        """Wait until the editor's line shows exactly this."""
        return self.until(lambda: self.cursor_line == f"❯ {text}".rstrip())

    def answered(self, text):
        """Wait until `text` shows and the run is over."""
        return self.see(text).gone("to stop")

    def finish(self):
        """Wait for the process to end, and give its status."""
        self.until(lambda: self.process.poll() is not None)
        while self._read(0):
            pass
        assert "Traceback" not in self.text
        return self.process.returncode

    def close(self):
        for descriptor in (self._master, self._device):
            with contextlib.suppress(OSError):
                os.close(descriptor)
        self._master = self._device = -1

    def _read(self, seconds):
        if not select.select([self._master], [], [], seconds)[0]:
            return False
        data = os.read(self._master, 1 << 16)
        self.raw += data
        data = _UNKNOWN_TO_PYTE.sub(b"", self._held + data)
        cut = unfinished.start() if (unfinished := _UNFINISHED.search(data)) else len(data)
        self._stream.feed(data[:cut])
        self._held = data[cut:]
        return bool(data)

    def _set_size(self, columns, rows):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
