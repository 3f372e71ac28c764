"""Questions that are answered from a list."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pith.agent.ui import as_choices
from pith.api import Action, Cancelled, Choices, Menu, explain
from pith.modes.terminal.dialogs import Question
from pith.modes.terminal.look import Look
from pith.term.editor import Editor
from pith.term.keys import Key
from pith.term.picker import Picker
from pith.term.text import indent, one_line, wrap

_ROWS = 12
_DETAIL_ROWS = 3  # under the list, for a detail that did not fit beside its label
_TOO_FEW_TO_SEARCH = 5


class Select(Question[Any]):
    def __init__(self, menu: Menu, changed: Callable[[], None]) -> None:
        super().__init__(menu.title)
        self.preface: Callable[[Look, int], list[str]] = lambda look, width: []
        self._menu = menu
        self._changed = changed
        self._picker = Picker(menu.choices)
        self._query = Editor()
        self._work: asyncio.Task[None] | None = None  # a search or an action
        self._loading: asyncio.Task[None] | None = None
        self._problem = ""

    def load(self, everything: Callable[[], Awaitable[Choices]]) -> None:
        """Replace the choices once all are there, unless a search or an action has replaced them by then."""

        async def work() -> None:
            self._picker.show(as_choices(await everything()))

        self._loading = self._start(work)

    def render(self, look: Look, width: int, height: int) -> list[str]:
        theme, picker = look.theme, self._picker
        top = self._heading(look, width) + indent(self.preface(look, width - 2), "  ")
        if self._query.text or self._menu.search or len(picker.items) > _TOO_FEW_TO_SEARCH:
            hint = "" if self._query.text else theme.fg("dim", "Search")
            top.append(theme.fg("accent", "❯ ") + self._query.render(theme, width - 2, 1)[0] + hint)
        bottom = indent(wrap(theme.fg("error", self._problem), width - 2), "  ")
        bottom += self._hints(look, width, *self._keys())
        room = max(3, min(max(_ROWS, height // 3), height - len(top) - len(bottom) - _DETAIL_ROWS - 1))
        rows = picker.render(theme, width, room) or [theme.fg("muted", "  Nothing matches")]
        if picker.cut_short and picker.highlighted and not self._problem:
            detail = wrap(one_line(picker.highlighted.detail), width - 2)[:_DETAIL_ROWS]
            bottom[:1] = ["", *(f"  {theme.fg('muted', line)}" for line in detail)]
        return [*top, look.rule("border", width, picker.count()), *rows, *bottom]

    def handle(self, key: Key, look: Look) -> None:
        matches = look.bindings.matches
        action = next((action for action in self._menu.actions if matches(key, action.key)), None)
        self._problem = ""
        if matches(key, "tui.select.cancel") and not action:
            self.finish(None)
        elif self.acting:
            return
        elif action:
            self.acting = True
            _cancel(self._work)
            self._work = self._start(partial(self._act, action))
        elif matches(key, "tui.select.confirm"):
            self._confirm()
        elif not self._picker.handle(key, look.bindings):
            self._type(Key("paste", one_line(key.text)) if key.name == "paste" else key, look)

    def _type(self, key: Key, look: Look) -> None:
        before = self._query.text
        self._query.handle(key, look.bindings)
        if self._query.text == before:
            return
        if self._menu.search:
            _cancel(self._work)
            self._work = self._start(partial(self._find, self._menu.search))
        else:
            self._picker.filter(self._query.text)

    def _keys(self) -> list[tuple[str, str]]:
        return [("tui.select.confirm", "choose"), *((a.key, a.label) for a in self._menu.actions if a.label)]

    def _confirm(self) -> None:
        # Enter is meant for what the search is about to find.
        tasks = (self._work, self._loading if self._query.text or not self._picker.matches else None)
        if pending := next((task for task in tasks if task and not task.done()), None):
            pending.add_done_callback(lambda work: None if work.cancelled() else self._confirm())
        elif item := self._picker.highlighted:
            self.finish(item.value)

    def _start(self, work: Callable[[], Awaitable[None]]) -> "asyncio.Task[None]":
        """It lasts no longer than the question, under which its failure is shown."""

        async def guarded() -> None:
            try:
                await work()
            except Cancelled:
                pass
            except Exception as error:
                self._problem = one_line(explain(error))
            self._changed()

        task = asyncio.create_task(guarded())
        self.answer.add_done_callback(lambda _: task.cancel())
        return task

    async def _act(self, action: Action) -> None:
        value = self._picker.highlighted.value if self._picker.highlighted else ""
        try:
            choices = await action.run(value) if value or not action.picks else None
        finally:
            self.acting = False
        if action.picks and value:
            self.finish(value)
        elif choices is not None:
            _cancel(self._loading)
            search, query = self._menu.search, self._query.text
            self._picker.show(as_choices(await search(query) if search and query else choices))

    async def _find(self, search: Callable[[str], Awaitable[Choices]]) -> None:
        _cancel(self._loading)
        self._picker = Picker(as_choices(await search(self._query.text)))


class SelectMany(Select):
    def __init__(self, menu: Menu, changed: Callable[[], None]) -> None:
        super().__init__(menu, changed)
        self._ticked = {choice.value for choice in self._menu.choices if choice.current}
        self._picker = Picker(menu.choices, self._ticked)

    def handle(self, key: Key, look: Look) -> None:
        matches, item = look.bindings.matches, self._picker.highlighted
        if key.name in ("space", "tab"):
            self._ticked ^= {item.value} if item else set()
        elif matches(key, "app.models.enableAll"):
            self._ticked |= self._matching()
        elif matches(key, "app.models.clearAll"):
            self._ticked -= self._matching()
        elif matches(key, "app.models.toggleProvider") and item:
            family = item.value.partition("/")[0]
            group = {
                choice.value for choice in self._menu.choices if choice.value.partition("/")[0] == family
            }
            (self._ticked.difference_update if group <= self._ticked else self._ticked.update)(group)
        elif matches(key, "app.models.reorderUp") or matches(key, "app.models.reorderDown"):
            self._move(-1 if matches(key, "app.models.reorderUp") else 1)
        elif matches(key, "app.models.save"):
            self._confirm()
        else:
            super().handle(key, look)

    def _keys(self) -> list[tuple[str, str]]:
        bulk = [("app.models.enableAll", "all"), ("app.models.clearAll", "none")]
        return [("space", "tick"), *bulk, ("app.models.reorderUp", "move up"), ("tui.select.confirm", "done")]

    def _confirm(self) -> None:
        self.finish([choice.value for choice in self._menu.choices if choice.value in self._ticked])

    def _matching(self) -> set[str]:
        return {self._menu.choices[index].value for index in self._picker.find(None)}

    def _move(self, step: int) -> None:
        picker, choices = self._picker, self._menu.choices
        if picker.highlighted and 0 <= picker.position + step < len(picker.matches):
            here, there = picker.matches[picker.position], picker.matches[picker.position + step]
            picker.position += step
            choices[here], choices[there] = choices[there], choices[here]
            picker.show(choices)


def _cancel(task: "asyncio.Task[None] | None") -> None:
    if task:
        task.cancel()
