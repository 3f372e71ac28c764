"""Questions that take the editor's place until they are answered."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pith.modes.terminal.look import Look
from pith.term.editor import Editor
from pith.term.keys import Key
from pith.term.text import CURSOR, clean, fit, indent, one_line, truncate, wrap

T = TypeVar("T")


class Question(Generic[T]):
    acting = False  # one of its keys is at work, and may ask a question of its own

    def __init__(self, title: str = "") -> None:
        self.answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._title = clean(title)

    def finish(self, value: T | None) -> None:
        if not self.answer.done():
            self.answer.set_result(value)

    def render(self, look: Look, width: int, height: int) -> list[str]:
        raise NotImplementedError

    def handle(self, key: Key, look: Look) -> None:
        raise NotImplementedError

    def _heading(self, look: Look, width: int) -> list[str]:
        return indent([look.theme.bold(line) for line in wrap(self._title, width - 2)], "  ")

    def _hints(self, look: Look, width: int, *hints: tuple[str, str]) -> list[str]:
        parts = [look.hint(key, one_line(label)) for key, label in (*hints, ("tui.select.cancel", "cancel"))]
        return [f"  {look.theme.fg('dim', line)}" for line in fit(parts, width - 2)]


class Entry(Question[str]):
    """A line of text, a secret, or with `external` (which opens the user's editor) several lines."""

    def __init__(
        self,
        title: str,
        *,
        text: str = "",
        placeholder: str = "",
        secret: bool = False,
        external: Callable[[Editor], object] | None = None,
    ) -> None:
        super().__init__(title)
        self._editor = Editor(text)
        self._placeholder = one_line(placeholder)
        self._secret = secret
        self._external = external

    def render(self, look: Look, width: int, height: int) -> list[str]:
        text = self._editor.text
        if text and self._secret:
            lines = [truncate("•" * len(text), width - 4) + CURSOR]
        else:
            lines = self._editor.render(look.theme, width - 2, max(1, height // 2))
            lines[0] += look.theme.fg("dim", "" if text else self._placeholder)
        keys = [("tui.input.submit", "done")]
        if self._external:
            keys += [("tui.input.newLine", "new line"), ("app.editor.external", "editor")]
        field = [*indent(lines, look.theme.fg("accent", "❯ ")), look.rule("border", width)]
        return self._heading(look, width) + field + self._hints(look, width, *keys)

    def handle(self, key: Key, look: Look) -> None:
        matches = look.bindings.matches
        if matches(key, "tui.select.cancel"):
            self.finish(None)
        elif matches(key, "tui.input.submit"):
            self.finish(self._editor.text)
        elif self._external and matches(key, "app.editor.external"):
            self._external(self._editor)
        elif key.name == "paste" and not self._external:
            self._editor.buffer.insert(key.text.strip("\n").replace("\n", " "))
        elif self._external or not matches(key, "tui.input.newLine"):
            self._editor.handle(key, look.bindings)


class Component(Question[Any]):
    """An extension's own component. Ctrl+C always leaves it, and a failure is raised in the caller."""

    def __init__(self, build: Callable[[Callable[[Any], None]], Any]) -> None:
        super().__init__()
        self._component = build(self.finish)

    def render(self, look: Look, width: int, height: int) -> list[str]:
        return look.guarded(self._component.render, width, width=width)

    def handle(self, key: Key, look: Look) -> None:
        if self.answer.done():
            return
        try:
            self._component.handle(key)
        except Exception as error:
            self.answer.set_exception(error)
        if key.name == "ctrl+c":
            self.finish(None)
