"""Painting in the terminal's own scrollback: finished lines once, the live tail by differences."""

from collections.abc import Callable, Sequence

from pith.term.text import CURSOR, RESET, only_styles, truncate, width_of

# Synchronized output, and no wrapping: a line that the terminal measures wider than we do stays one row.
_BEGIN = "\x1b[?2026h\x1b[?25l\x1b[?7l"
_SHOW_CURSOR = "\x1b[?25h"
_END_LINK = "\x1b]8;;\x1b\\"
_END = "\x1b[?7h\x1b[?2026l"
# From the second column, because tmux copies the screen to its history when asked to clear from the corner.
_ERASE_DOWN = "\r\x1b[C\x1b[J\r\x1b[K"


class Raw(str):
    """A finished line that goes to the terminal as it is, and may take several rows: an image, a long URL."""


class Screen:
    """Rows are counted from the top of the live tail, and the cursor only ever moves relative to it."""

    def __init__(self, write: Callable[[str], None], columns: int, rows: int) -> None:
        self.columns = columns
        self.rows = rows
        self.within_reach = 0  # finished rows that are still on screen, and can be printed anew
        self._write = write
        self._live: list[str] = []
        self._row = 0
        self._column = 0
        self._height = 1  # rows known to exist from the top of the tail
        self._prelude = ""

    def paint(self, finished: Sequence[str], live: Sequence[str]) -> None:
        """Print `finished` for good, and show `live` below it. What outgrows the screen loses its top."""
        tail = list(live[-self.rows :]) or [""]
        cursor = _take_cursor(tail)
        row, before = cursor or (len(tail) - 1, "")
        column = width_of(before)
        if not finished and tail == self._live and (row, column) == (self._row, self._column):
            return
        if has_raw := any(isinstance(line, Raw) for line in finished):
            self.rewind(0)
        out = [_BEGIN, self._prelude]
        lines = [*finished, *map(str, tail)]
        for index, line in enumerate(lines):
            if index >= len(self._live) or line != self._live[index]:
                out += self._go(index), self._draw(line)
        if len(lines) < len(self._live):
            out += self._go(len(lines)), _ERASE_DOWN
        out += self._go(len(finished) + row), _past(before, column), _SHOW_CURSOR if cursor else ""
        self._write("".join(out) + _END)
        self._live, self._row, self._column, self._prelude = tail, row, column, ""
        self._height = min(self._height - len(finished), self.rows)
        self.within_reach = min(self.within_reach + len(finished), self.rows - self._height)
        if has_raw:
            self.within_reach = 0

    def rewind(self, rows: int) -> None:
        """Take back the last finished rows, which must be `within_reach`. The next paint replaces them."""
        self.within_reach -= rows
        self._erase_from(self._row + rows)

    def resize(self, columns: int, rows: int, reflows: bool) -> None:
        """Find the top of the tail again. If in doubt, leave a stale row rather than erase a finished one."""
        above = self._row
        if reflows and columns < self.columns:
            widths = (min(width_of(line), self.columns) for line in self._live[: self._row])
            above += sum(max(0, width - 1) // columns for width in widths) + self._column // columns
        self.columns, self.rows, self.within_reach = columns, rows, 0
        self._erase_from(above)

    def release(self) -> None:
        """Erase the tail and leave the cursor in its place, for another program to use."""
        self.rewind(0)
        self._write(f"{self._prelude}{_SHOW_CURSOR}")
        self._prelude, self.within_reach = "", 0

    def _erase_from(self, rows_up: int) -> None:
        self._prelude += f"\x1b[{rows_up}A{_ERASE_DOWN}" if rows_up else _ERASE_DOWN
        self._live, self._row, self._column, self._height = [], 0, 0, 1

    def _go(self, row: int) -> str:
        """Move to the start of a row. Going down by line feeds scrolls when it has to."""
        step, self._row = row - self._row, row
        self._height = max(self._height, row + 1)
        return f"\r\x1b[{-step}A" if step < 0 else "\r" + "\n" * step

    def _draw(self, line: str) -> str:
        if isinstance(line, Raw):
            return f"\x1b[?7h{line}\x1b[?7l"
        line = truncate(only_styles(line), self.columns, "")
        if "\x1b]8" in line:
            line += _END_LINK
        return f"\x1b[K{line}{RESET}" if "\x1b" in line else f"\x1b[K{line}"


def _take_cursor(lines: list[str]) -> tuple[int, str] | None:
    """Remove the marker, and give its row and the text before it."""
    for row, line in enumerate(lines):
        before, marker, after = line.partition(CURSOR)
        if marker:
            lines[row] = before + after
            return row, before
    return None


def _past(text: str, width: int) -> str:
    """Move over text that is on screen. Terminals differ on how wide emoji are, so they are rewritten."""
    if max(text, default="") > "\u2fff":
        return only_styles(text) + RESET
    return f"\x1b[{width}C" if width else ""
