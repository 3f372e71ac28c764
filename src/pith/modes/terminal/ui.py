"""The core's `UI`, as the terminal gives it to commands and extensions."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import lru_cache
from typing import Any

from pith import term
from pith.agent.ui import Level, Lines, as_choices
from pith.api import UI, Action, Cancelled, Choices, Menu, explain
from pith.config import TerminalSection
from pith.modes.terminal.blocks import Drawn, Notice
from pith.modes.terminal.dialogs import Component, Entry, Question, T
from pith.modes.terminal.display import Display
from pith.modes.terminal.look import Look
from pith.term.editor import Editor
from pith.term.text import clean, only_styles, wrap


class TerminalUI(UI):
    mode = "terminal"
    can_ask = True

    def __init__(self, display: Display) -> None:
        self.tasks: set[asyncio.Task[None]] = set()
        self._display = display

    async def choose(self, menu: Menu) -> str | None:
        from pith.modes.terminal.selects import Select

        @lru_cache(maxsize=1)
        def preface(look: Look, width: int) -> list[str]:
            lines = wrap(clean(menu.message), width) if menu.message else []
            return lines + term.diff_lines(menu.diff, look.theme, width) if menu.diff else lines

        display, screen = self._display, self._display.terminal.screen
        question = Select(menu, display.request)
        if len(preface(display.look, screen.columns - 2)) > max(0, screen.rows - 12):
            # Nobody should agree to what they cannot see, so it goes where they can scroll to it.
            display.add(Drawn(preface))
        else:
            question.preface = preface
        return await self._ask(question)

    async def browse(
        self,
        title: str,
        first: Choices,
        everything: Callable[[], Awaitable[Choices]],
        *,
        actions: Sequence[Action] = (),
        search: Callable[[str], Awaitable[Choices]] | None = None,
    ) -> str | None:
        from pith.modes.terminal.selects import Select

        menu = Menu(title, as_choices(first), actions=actions, search=search)
        question = Select(menu, self._display.request)
        question.load(everything)
        return await self._ask(question)

    async def select_many(self, title: str, choices: Choices) -> list[str] | None:
        from pith.modes.terminal.selects import SelectMany

        return await self._ask(SelectMany(Menu(title, as_choices(choices)), self._display.request))

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False) -> str | None:
        return await self._ask(Entry(title, placeholder=placeholder, secret=secret))

    async def edit(self, title: str, prefill: str = "") -> str | None:
        return await self._ask(Entry(title, text=prefill, external=self.edit_externally))

    async def custom(self, build: Callable[[Callable[[Any], None]], Any]) -> Any:
        return await self._ask(Component(build))

    def notify(self, message: str, level: Level = "info") -> None:
        self._display.add(Notice(str(message), level))

    def progress(self, key: str, label: str | None, fraction: float | None = None) -> None:
        self._set(self._display.activity.progress, key, None if label is None else (label, fraction))

    def set_status(self, key: str, text: str | None) -> None:
        self._display.footer.invalidate()
        self._set(self._display.footer.statuses, key, only_styles(text.replace("\n", " ")) if text else None)

    def set_widget(self, key: str, lines: Lines | None, *, below: bool = False) -> None:
        self._set(self._display.above, key, None if below else lines)
        self._set(self._display.below, key, lines if below else None)

    def set_footer(self, lines: Lines | None) -> None:
        self._display.footer.replacement = lines
        self._display.request()

    def set_title(self, title: str) -> None:
        self._display.terminal.set_title(title)

    def set_editor_text(self, text: str) -> None:
        self._display.composer.dismiss()
        self._display.composer.editor.text = text
        self._display.request()

    def spawn(self, work: Coroutine[Any, Any, object]) -> "asyncio.Task[None]":
        """Do something for the user in the background. Escape stops it, and its failure is shown."""
        task = asyncio.create_task(self.reporting(work))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        task.add_done_callback(lambda _: work.close())  # in case it never began
        return task

    async def reporting(self, work: Awaitable[object]) -> None:
        try:
            await work
        except Cancelled:
            pass
        except Exception as error:
            self.notify(explain(error), "error")
        finally:
            self._display.footer.invalidate()
            self._display.request()

    def edit_externally(self, editor: Editor) -> None:
        from pith.modes.terminal.external import edit

        self.spawn(edit(editor, self._display.terminal, self._display.look.settings.external_editor))

    def call_back(self, message: str) -> None:
        """Get the attention of a user who has probably turned away from a long run."""
        terminal, started = self._display.terminal, self._display.activity.run_started
        after = self._display.look.config.section("terminal", TerminalSection).notify_after_seconds
        if started and after is not None and time.monotonic() - started >= after and not terminal.focused:
            terminal.notify(f"pith: {message}")

    async def _ask(self, question: Question[T]) -> T | None:
        self.call_back("waiting for your answer")
        return await self._display.ask(question)

    def _set(self, table: dict[str, Any], key: str, value: object) -> None:
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
        self._display.request()
