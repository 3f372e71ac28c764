"""The terminal device: its modes, its input, and handing it back in the state it was found."""

import asyncio
import os
import select
import signal
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pith.term.capabilities import detect, is_dark, parse_background
from pith.term.keys import Key, KeyDecoder, Reply
from pith.term.screen import Screen
from pith.term.text import one_line
from pith.types.output import write_all

# Bracketed paste, reports of focus and of light or dark, and modified keys as xterm and kitty send them.
_MODES_ON = "\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[>4;2m\x1b[>5u\x1b[0m"
_MODES_OFF = "\x1b[<u\x1b[>4;0m\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[0m\r\x1b[K"
_ASK_BACKGROUND = "\x1b]11;?\x1b\\"
_ASK_VERSION = "\x1b[>q"
_PUSH_TITLE, _POP_TITLE = "\x1b[22;0t", "\x1b[23;0t"


class Terminal:
    """Use it as a context manager inside a running event loop."""

    def __init__(
        self,
        on_keys: Callable[[list[Key]], None],
        on_change: Callable[[], None],
        on_hangup: Callable[[], None],
    ) -> None:
        """`on_change` is called when the size or the colours have changed, or the screen needs painting."""
        self.capabilities = detect(os.environ)
        self.focused: bool | None = None  # None until the terminal says
        self.active = False
        self._on_keys = on_keys
        self._on_change = on_change
        self._on_hangup = on_hangup
        self._title = ""
        self._output = os.dup(1)
        self._cooked = termios.tcgetattr(0)
        self._decoder = KeyDecoder()
        self._escape_timer: asyncio.TimerHandle | None = None
        # A lone Escape is told from the start of a sequence by the silence after it.
        self._escape_wait = 0.1 if "SSH_CONNECTION" in os.environ else 0.02
        self._loop = asyncio.get_running_loop()
        self.screen = Screen(self.write, *self._size())

    def __enter__(self) -> "Terminal":
        self._acquire()
        self.write(_ASK_BACKGROUND + _ASK_VERSION)
        self._loop.add_signal_handler(signal.SIGWINCH, self._on_change)
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.remove_signal_handler(signal.SIGWINCH)
        self._release()

    def write(self, text: str) -> None:
        with suppress(OSError):  # the terminal is gone, which reading will find too
            write_all(self._output, text.encode(errors="replace"))

    def measure(self) -> None:
        """Catch up with the window's size. Call it before laying out a frame."""
        size = self._size()
        if size != (self.screen.columns, self.screen.rows):
            self.screen.resize(*size, self.capabilities.reflows)

    def set_title(self, title: str) -> None:
        self._title = f"\x1b]0;{one_line(title)}\a"
        self.write(self._title)

    def notify(self, message: str) -> None:
        """A desktop notification where the terminal has them, and its bell."""
        self.write(f"\x1b]9;{one_line(message)}\x1b\\\a")

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let another program have the terminal."""
        self._release()
        try:
            yield
        finally:
            self._acquire()
            self._on_change()

    def suspend(self) -> None:
        with self.lent():
            os.kill(0, signal.SIGTSTP)

    def _size(self) -> tuple[int, int]:
        try:
            columns, rows = os.get_terminal_size(self._output)
        except OSError:
            columns = rows = 0
        return columns or 80, rows or 24

    def _acquire(self) -> None:
        input_flags, output_flags, control_flags, local_flags, *speeds, characters = self._cooked
        input_flags &= ~(termios.ICRNL | termios.INLCR | termios.IXON | termios.ISTRIP)
        local_flags &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
        characters = list(characters)
        characters[termios.VMIN], characters[termios.VTIME] = 1, 0
        raw = [input_flags, output_flags, control_flags, local_flags, *speeds, characters]
        termios.tcsetattr(0, termios.TCSANOW, raw)
        self.active = True
        if select.select([0], [], [], 0)[0]:
            # Typed while the terminal still turned Enter into a line feed.
            self._loop.call_soon(self._decode, os.read(0, 65536).replace(b"\n", b"\r"))
        self.write(_PUSH_TITLE + self._title + _MODES_ON)
        self._loop.add_reader(0, self._read)

    def _release(self) -> None:
        self._loop.remove_reader(0)
        self.measure()
        self.screen.release()
        self.write(_POP_TITLE + _MODES_OFF)
        self.active = False
        with suppress(termios.error):
            termios.tcflush(0, termios.TCIFLUSH)  # unread replies would be typed into the shell
            termios.tcsetattr(0, termios.TCSANOW, self._cooked)

    def _read(self) -> None:
        try:
            data = os.read(0, 65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._decode(data)
        else:
            self._loop.remove_reader(0)
            self._on_hangup()

    def _decode(self, data: bytes) -> None:
        if self._escape_timer:
            self._escape_timer.cancel()
        found = self._decoder.feed(data)
        if self._decoder.undecided:
            wait = 0.5 if self._decoder.mid_sequence else self._escape_wait
            self._escape_timer = self._loop.call_later(wait, lambda: self._deliver(self._decoder.flush()))
        self._deliver(found)

    def _deliver(self, found: list[Key | Reply]) -> None:
        for reply in found:
            if isinstance(reply, Reply):
                self._learn(reply)
        if keys := [key for key in found if isinstance(key, Key)]:
            self._on_keys(keys)

    def _learn(self, reply: Reply) -> None:
        capabilities = self.capabilities
        if reply.topic == "focus":
            self.focused = reply.value == "in"
        elif reply.topic == "version":
            capabilities.reflows = not reply.value.startswith("XTerm")
        elif reply.topic == "appearance":
            capabilities.dark = reply.value == "1"
            self.write(_ASK_BACKGROUND)
            self._on_change()
        elif background := parse_background(reply.value):
            capabilities.background, capabilities.dark = background, is_dark(background)
            self._on_change()
