"""The multi-line editor."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from pith.term.bindings import Bindings
from pith.term.buffer import Buffer
from pith.term.keys import Key
from pith.term.text import CURSOR, clean, graphemes, width_of
from pith.term.theme import Theme

_FOLD_LINES, _FOLD_CHARACTERS = 10, 1000
# A fold is one private-use character in the buffer, so no motion, cut or undo can split or orphan it.
_FIRST_FOLD = 0x10C000

_EDITS: dict[str, Callable[[Buffer], None]] = {
    "tui.input.newLine": lambda b: b.insert("\n"),
    "tui.editor.cursorLeft": lambda b: b.move(b.left()),
    "tui.editor.cursorRight": lambda b: b.move(b.right()),
    "tui.editor.cursorWordLeft": lambda b: b.move(b.word_left()),
    "tui.editor.cursorWordRight": lambda b: b.move(b.word_right()),
    "tui.editor.cursorLineStart": lambda b: b.move(b.line_start()),
    "tui.editor.cursorLineEnd": lambda b: b.move(b.line_end()),
    "tui.editor.deleteCharBackward": lambda b: b.delete_to(b.left()),
    "tui.editor.deleteCharForward": lambda b: b.delete_to(b.right()),
    "tui.editor.deleteWordBackward": lambda b: b.kill_to(b.word_left()),
    "tui.editor.deleteWordForward": lambda b: b.kill_to(b.word_right()),
    "tui.editor.deleteToLineStart": lambda b: b.kill_to(min(b.line_start(), b.left())),
    "tui.editor.deleteToLineEnd": lambda b: b.kill_to(max(b.line_end(), b.right())),
    "tui.editor.yank": Buffer.yank,
    "tui.editor.yankPop": Buffer.yank_earlier,
    "tui.editor.undo": Buffer.undo,
}


class Editor:
    def __init__(self, text: str = "", history: Callable[[], Sequence[str]] = tuple) -> None:
        """`history` gives earlier texts, newest first."""
        self.buffer = Buffer()
        self.buffer.insert(text)
        self._history = history
        self._recalled = -1
        self._draft = ""
        self._labels: dict[int, str] = {}
        self._folded: dict[int, str] = {}
        self._attached: dict[str, object] = {}
        self._jump = 0  # the direction in which the next character typed is looked for
        self._goal: int | None = None  # the column that moving up and down aims for
        self._width = 80
        self._height = 10
        self._top = 0

    @property
    def text(self) -> str:
        """What was typed, with folded pastes in full."""
        return self.buffer.text.translate(self._folded) if self._folded else self.buffer.text

    @text.setter
    def text(self, text: str) -> None:
        self._recalled = -1
        self._show(text)

    @property
    def attachments(self) -> list[object]:
        return [self._attached[mark] for mark in dict.fromkeys(self.buffer.text) if mark in self._attached]

    @property
    def browsing(self) -> bool:
        """Whether the text is an earlier one, untouched."""
        return self._recalled >= 0

    def paste(self, text: str) -> None:
        lines = text.rstrip("\n").count("\n") + 1
        if lines > _FOLD_LINES or len(text) > _FOLD_CHARACTERS:
            size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
            text = self._fold(f"[pasted {size}]", text)
        self.buffer.insert(text)

    def attach(self, label: str, attachment: object, text: str) -> None:
        """Insert a label that carries an attachment until it is deleted, and reads as `text`."""
        mark = self._fold(label, text)
        self._attached[mark] = attachment
        self.buffer.insert(mark)

    def handle(self, key: Key, bindings: Bindings) -> bool:
        """Act on a key, and say whether it was one of the editor's."""
        jump, self._jump = self._jump, 0
        goal, self._goal = self._goal, None
        before = self.buffer.text
        if key.name == "paste":
            self.paste(key.text)
        elif jump and key.text:
            self._jump_to(key.text, jump)
        elif edit := next((edit for action, edit in _EDITS.items() if bindings.matches(key, action)), None):
            edit(self.buffer)
        elif self._navigate(key, bindings, goal):
            return True
        elif key.text:
            self.buffer.insert(key.text, "type")
        else:
            return False
        if self.buffer.text != before:
            self._recalled = -1
        return True

    def render(self, theme: Theme, width: int, height: int) -> list[str]:
        """At most `height` rows around the cursor."""
        self._width, self._height = max(2, width - 1), max(1, height)  # one column is for the cursor
        rows, text, cursor = self._rows(), self.buffer.text, self.buffer.cursor
        current = _row_of(rows, cursor)
        self._top = max(0, min(self._top, current, len(rows) - self._height), current - self._height + 1)
        styled = {mark: theme.fg("accent", label) for mark, label in self._labels.items()}
        lines = []
        for index, (start, end) in enumerate(rows[self._top : self._top + self._height], self._top):
            parts = (text[start:cursor], text[cursor:end]) if index == current else (text[start:end],)
            lines.append(CURSOR.join(_visible(part).translate(styled) for part in parts))
        return lines

    @property
    def hidden_rows(self) -> tuple[int, int]:
        """How many rows the last `render` left out, above and below."""
        return self._top, max(0, len(self._rows()) - self._top - self._height)

    def _show(self, text: str) -> None:
        if len(text) > 20 * _FOLD_CHARACTERS:
            text = self._fold(f"[{len(text):,} characters]", text)
        self.buffer.replace(0, len(self.buffer.text), text)

    def _fold(self, label: str, text: str) -> str:
        mark = _FIRST_FOLD + len(self._labels)
        self._labels[mark], self._folded[mark] = clean(label), text
        return chr(mark)

    def _navigate(self, key: Key, bindings: Bindings, goal: int | None) -> bool:
        for step, line, page, recall, jump in (
            (-1, "cursorUp", "pageUp", "historyPrevious", "jumpBackward"),
            (1, "cursorDown", "pageDown", "historyNext", "jumpForward"),
        ):
            if bindings.matches(key, f"tui.editor.{recall}"):
                self._recall(-step)
            elif bindings.matches(key, f"tui.editor.{line}"):
                if not self._move_rows(step, goal):
                    self._recall(-step)
            elif bindings.matches(key, f"tui.editor.{page}"):
                self._move_rows(step * self._height, goal)
            elif bindings.matches(key, f"tui.editor.{jump}"):
                self._jump = step
            else:
                continue
            return True
        return False

    def _recall(self, step: int) -> None:
        history, index = self._history(), self._recalled + step
        if -1 <= index < len(history):
            if self._recalled < 0:
                self._draft = self.buffer.text
            self._show(history[index] if index >= 0 else self._draft)
            self._recalled = index
            if step > 0 and len(self._rows()) > 1:
                self.buffer.move(0)  # so that the next Up goes on through history

    def _jump_to(self, character: str, step: int) -> None:
        text, cursor = self.buffer.text, self.buffer.cursor
        found = text.find(character, cursor + 1) if step > 0 else text.rfind(character, 0, cursor)
        if found >= 0:
            self.buffer.move(found)

    def _move_rows(self, step: int, goal: int | None) -> bool:
        rows, text, cursor = self._rows(), self.buffer.text, self.buffer.cursor
        current = _row_of(rows, cursor)
        target = min(max(current + step, 0), len(rows) - 1)
        if target == current:
            return False
        room = self._goal = self._measure(text[rows[current][0] : cursor]) if goal is None else goal
        position, end = rows[target]
        for cell in graphemes(text[position:end]):
            room -= self._measure(cell)
            if room < 0 or _row_of(rows, position + len(cell)) != target:
                break
            position += len(cell)
        self.buffer.move(position)
        return True

    def _measure(self, text: str) -> int:
        return width_of(_visible(text).translate(self._labels))

    def _rows(self) -> list[tuple[int, int]]:
        """The span of the text that each row on screen shows."""
        rows, at, labels = [], 0, tuple(self._labels.items())
        for line in self.buffer.text.split("\n"):
            rows += [(at + start, at + end) for start, end in _break(line, self._width, labels)]
            at += len(line) + 1
        return rows


def _visible(text: str) -> str:
    return clean(text.replace("\x1b", "␛"))


def _row_of(rows: list[tuple[int, int]], position: int) -> int:
    return next(index for index in reversed(range(len(rows))) if rows[index][0] <= position)


@lru_cache(maxsize=1024)
def _break(line: str, width: int, labels: tuple[tuple[int, str], ...]) -> list[tuple[int, int]]:
    """Wrap one line after spaces, or anywhere if a word is longer than a row."""
    spans, table = [], dict(labels)
    start = at = used = after_space = used_at_space = 0
    for cell in graphemes(line):
        size = 1 if " " <= cell <= "~" else width_of(_visible(cell).translate(table))
        while used + size > width and at > start:
            end, spent = (after_space, used_at_space) if after_space > start else (at, used)
            spans.append((start, end))
            start, used = end, used - spent
        at, used = at + len(cell), used + size
        if cell == " ":
            after_space, used_at_space = at, used
    return [*spans, (start, at)]
