"""The core's `UI`, as the terminal gives it to commands and extensions."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from pith.agent.ui import Level, Lines
from pith.api import UI, Action, Cancelled, Choices, Menu, explain
from pith.config import TerminalSection
from pith.modes.terminal.blocks import Drawn, Notice
from pith.modes.terminal.display import Display
from pith.modes.terminal.look import Look
from pith.term.editor import Editor
from pith.term.text import clean, only_styles, wrap

if TYPE_CHECKING:
    from pith.modes.terminal.dialogs import Question


class TerminalUI(UI):
    mode = "terminal"
    can_ask = True

    def __init__(self, display: Display) -> None:
        self.tasks: set[asyncio.Task[None]] = set()
        self._display = display

    async def choose(self, menu: Menu) -> str | None:
        from pith.modes.terminal.dialogs import Select

        title, choices, message, diff, actions, search = astuple(menu)

        @lru_cache(maxsize=1)
        def preface(look: Look, width: int) -> list[str]:
            from pith.term.diff import diff_lines

            lines = wrap(clean(message), width) if message else []
            return lines + diff_lines(diff, look.theme, width) if diff else lines

        display, screen = self._display, self._display.terminal.screen
        question = Select(title, choices, display.request, preface, actions, search)
        if (message or diff) and len(preface(display.look, screen.columns - 2)) > screen.rows - 12:
            # Nobody should agree to what they cannot see, so it goes where they can scroll to it.
            display.add(Drawn(preface))
            question = Select(title, choices, display.request, actions=actions, search=search)
        answer: str | None = await self._ask(question)
        return answer

    async def browse(
        self,
        title: str,
        first: Choices,
        everything: Callable[[], Awaitable[Choices]],
        *,
        actions: Sequence[Action] = (),
        search: Callable[[str], Awaitable[Choices]] | None = None,
    ) -> str | None:
        from pith.modes.terminal.dialogs import Select

        question = Select(title, first, self._display.request, actions=actions, search=search)
        question.load(everything)
        answer: str | None = await self._ask(question)
        return answer

    async def select_many(self, title: str, choices: Choices) -> list[str] | None:
        from pith.modes.terminal.dialogs import SelectMany

        answer: list[str] | None = await self._ask(SelectMany(title, choices, self._display.request))
        return answer

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False) -> str | None:
        return await self._enter(title, placeholder=placeholder, secret=secret)

    async def edit(self, title: str, prefill: str = "") -> str | None:
        return await self._enter(title, text=prefill, external=self.edit_externally)

    async def custom(self, build: Callable[[Callable[[Any], None]], Any]) -> Any:
        from pith.modes.terminal.dialogs import Component

        return await self._ask(Component(build, self._display.request))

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
        display = self._display
        started = display.activity.run_started
        after = display.look.config.section("terminal", TerminalSection).notify_after_seconds
        if (
            started
            and after is not None
            and time.monotonic() - started >= after
            and not display.terminal.focused
        ):
            display.terminal.notify(f"pith: {message}")

    async def _enter(self, title: str, **options: Any) -> str | None:
        from pith.modes.terminal.dialogs import Entry

        answer: str | None = await self._ask(Entry(title, self._display.request, **options))
        return answer

    async def _ask(self, question: "Question") -> Any:
        self.call_back("waiting for your answer")
        return await self._display.ask(question)

    def _set(self, table: dict[str, Any], key: str, value: object) -> None:
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
        self._display.request()
