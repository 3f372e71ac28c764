"""Text being edited: a cursor, Emacs's motions, a kill ring and undo."""

from collections import deque

from pith.term.text import graphemes

_LONGEST_GRAPHEME = 64


class Buffer:
    def __init__(self) -> None:
        self.text = ""
        self.cursor = 0
        self._undo: deque[tuple[str, int]] = deque(maxlen=500)
        self._kills: deque[str] = deque(maxlen=30)
        self._last = ""  # the kind of the last edit: typing, cutting and yanking continue their own kind

    def move(self, position: int) -> None:
        self.cursor, self._last = position, ""

    def replace(self, start: int, end: int, text: str, kind: str = "") -> None:
        if start == end and not text:
            return
        if kind != "type" or self._last != "type" or text.isspace():
            self._undo.append((self.text, self.cursor))
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor, self._last = start + len(text), kind

    def insert(self, text: str, kind: str = "") -> None:
        self.replace(self.cursor, self.cursor, text, kind)

    def delete_to(self, position: int) -> None:
        self.replace(min(position, self.cursor), max(position, self.cursor), "")

    def kill_to(self, position: int) -> None:
        start, end = sorted((position, self.cursor))
        if start == end:
            return
        earlier = self._kills.pop() if self._last == "kill" else ""
        cut = self.text[start:end]
        self._kills.append(cut + earlier if position < self.cursor else earlier + cut)
        self.replace(start, end, "", "kill")

    def yank(self) -> None:
        if self._kills:
            self.insert(self._kills[-1], "yank")

    def yank_earlier(self) -> None:
        if self._last == "yank":
            start = self.cursor - len(self._kills[-1])
            self._kills.rotate()
            self.replace(start, self.cursor, self._kills[-1], "yank")

    def undo(self) -> None:
        if self._undo:
            self.text, self.cursor = self._undo.pop()
            self._last = ""

    def left(self) -> int:
        before = list(graphemes(self.text[max(0, self.cursor - _LONGEST_GRAPHEME) : self.cursor]))
        return self.cursor - len(before[-1]) if before else 0

    def right(self) -> int:
        after = graphemes(self.text[self.cursor : self.cursor + _LONGEST_GRAPHEME])
        return self.cursor + len(next(after, ""))

    def line_start(self) -> int:
        return self.text.rfind("\n", 0, self.cursor) + 1

    def line_end(self) -> int:
        end = self.text.find("\n", self.cursor)
        return len(self.text) if end < 0 else end

    def word_left(self) -> int:
        before = list(graphemes(self.text[self.line_start() : self.cursor]))
        return self.cursor - _word_length(before[::-1]) if before else self.left()

    def word_right(self) -> int:
        after = list(graphemes(self.text[self.cursor : self.line_end()]))
        return self.cursor + _word_length(after) if after else self.right()


def _word_length(cells: list[str]) -> int:
    """The length of any leading spaces, and of the run of letters or of symbols after them."""
    length, kind = 0, None
    for cell in cells:
        this = None if cell.isspace() else cell[0].isalnum() or cell == "_"
        if kind is not None and this != kind:
            break
        length, kind = length + len(cell), this
    return length
