"""The plain question-and-answer interface of `pith SUBCOMMAND`."""

import asyncio
import os
import select
import sys
from contextlib import nullcontext

from pith.api import UI, Menu, printable
from pith.term.echo import no_echo

_BAR_CELLS = 24


class ConsoleUI(UI):
    mode = "console"

    def __init__(self) -> None:
        self.can_ask = os.isatty(0)

    async def choose(self, menu: Menu) -> str | None:
        if not self.can_ask:
            return None
        numbered = dict(enumerate(menu.choices, 1))
        rows = [
            f"{n:>3}. {choice.label or choice.value}  {choice.detail}".rstrip()
            for n, choice in numbered.items()
        ]
        self.notify("\n".join(menu.paragraphs + rows))
        while answer := await self.input("Number (Enter cancels)"):
            if answer.isdecimal() and int(answer) in numbered:
                return numbered[int(answer)].value
        return None

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False) -> str | None:
        """Reads a line from a pipe too, so that a script can supply a key."""
        if not self.can_ask:
            return await _read_line()
        with no_echo() if secret else nullcontext():
            print(printable(title).rstrip(": ") + ": ", end="", file=sys.stderr, flush=True)
            return await _read_line()

    def progress(self, key: str, label: str | None, fraction: float | None = None) -> None:
        if not os.isatty(2):
            return
        filled = round((fraction or 0) * _BAR_CELLS)
        bar = "" if fraction is None else f"{'█' * filled}{'░' * (_BAR_CELLS - filled)} {fraction:4.0%} "
        line = bar + " ".join(printable(label).split()) if label else ""
        print(
            f"\r\x1b[K{line[: os.get_terminal_size(2).columns - 1 or None]}",
            end="",
            file=sys.stderr,
            flush=True,
        )


async def _read_line() -> str | None:
    """Cancellable, unlike `input`: a login stops asking once the browser has answered."""
    line = b""
    while not line.endswith(b"\n") and (byte := await _read_byte()):
        line += byte
    return line.decode(errors="replace").strip() if line else None


async def _read_byte() -> bytes:
    """Waits without making the descriptor non-blocking, since other programs share it."""
    if not select.select([0], [], [], 0)[0]:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(0, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(0)
    return os.read(0, 1)
