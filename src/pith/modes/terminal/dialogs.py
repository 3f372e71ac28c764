"""Questions that take the editor's place until they are answered."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from pith.agent.ui import as_choices
from pith.api import Action, Cancelled, Choice, Choices, explain
from pith.modes.terminal.composer import rule
from pith.modes.terminal.look import Look
from pith.term.editor import Editor
from pith.term.keys import Key
from pith.term.picker import Picker
from pith.term.text import CURSOR, clean, fit, indent, one_line, truncate, wrap

_ROWS = 12
_DETAIL_ROWS = 3  # under the list, for a detail that did not fit beside its label
_TOO_FEW_TO_SEARCH = 5
_PAINT_PAUSE = 0.02  # lets the first choices show before the rest are loaded
_SEARCH_PAUSE = 0.05  # lets a burst of typing become one search

Preface = Callable[[Look, int], list[str]]


class Question:
    acting = False  # one of its keys is at work, and may ask a question of its own

    def __init__(self, title: str, changed: Callable[[], None]) -> None:
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._title = clean(title)
        self._changed = changed

    def finish(self, value: Any) -> None:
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


class Select(Question):
    def __init__(
        self,
        title: str,
        choices: Choices,
        changed: Callable[[], None],
        preface: Preface = lambda look, width: [],
        actions: Sequence[Action] = (),
        search: Callable[[str], Awaitable[Choices]] | None = None,
    ) -> None:
        super().__init__(title, changed)
        self._picker = Picker(as_choices(choices))
        self._query = Editor()
        self._preface = preface
        self._actions = actions
        self._search = search
        self._work: asyncio.Task[None] | None = None
        self._loading: asyncio.Task[None] | None = None
        self._problem = ""
        self.answer.add_done_callback(lambda _: self._work and self._work.cancel())
        self.answer.add_done_callback(lambda _: self._stop_loading())

    def load(self, everything: Callable[[], Awaitable[Choices]]) -> None:
        """Replace the choices once all are there, unless a search or an action has replaced them by then."""

        async def work() -> None:
            await asyncio.sleep(_PAINT_PAUSE)
            self._picker.show(as_choices(await everything()))

        self._loading = asyncio.create_task(self._guarded(work))

    def _stop_loading(self) -> None:
        if self._loading:
            self._loading.cancel()

    def render(self, look: Look, width: int, height: int) -> list[str]:
        theme, picker = look.theme, self._picker
        top = self._heading(look, width) + indent(self._preface(look, width - 2), "  ")
        if self._query.text or self._search or len(picker.items) > _TOO_FEW_TO_SEARCH:
            query = self._query.render(theme, width - 2, 1)[0]
            top.append(
                theme.fg("accent", "❯ ") + query + theme.fg("dim", "" if self._query.text else "Search")
            )
        bottom = indent(wrap(theme.fg("error", self._problem), width - 2), "  ")
        bottom += self._hints(look, width, *self._keys())
        room = max(3, min(max(_ROWS, height // 3), height - len(top) - len(bottom) - _DETAIL_ROWS - 1))
        rows = picker.render(theme, width, room) or [theme.fg("muted", "  Nothing matches")]
        if picker.cut_short and picker.highlighted and not self._problem:
            detail = wrap(one_line(picker.highlighted.detail), width - 2)[:_DETAIL_ROWS]
            bottom[:1] = ["", *(f"  {theme.fg('muted', line)}" for line in detail)]
        return [*top, rule(look, "border", width, picker.count()), *rows, *bottom]

    def handle(self, key: Key, look: Look) -> None:
        matches = look.bindings.matches
        action = next((action for action in self._actions if matches(key, action.key)), None)
        self._problem = ""
        if matches(key, "tui.select.cancel") and not action:
            self.finish(None)
        elif self.acting:
            return
        elif action:
            self.acting = True
            self._begin(partial(self._act, action))
        elif matches(key, "tui.select.confirm"):
            self._confirm()
        elif not self._picker.handle(key, look.bindings):
            before = self._query.text
            self._query.handle(
                Key("paste", one_line(key.text)) if key.name == "paste" else key, look.bindings
            )
            if self._query.text != before and self._search:
                self._begin(partial(self._find, self._search))
            elif self._query.text != before:
                self._picker.filter(self._query.text)

    def _keys(self) -> list[tuple[str, str]]:
        return [("tui.select.confirm", "choose"), *((a.key, a.label) for a in self._actions if a.label)]

    def _confirm(self) -> None:
        # Enter is meant for what the search is about to find.
        tasks = (self._work, self._loading if self._query.text or not self._picker.matches else None)
        if pending := next((task for task in tasks if task and not task.done()), None):
            pending.add_done_callback(lambda work: None if work.cancelled() else self._confirm())
        elif item := self._picker.highlighted:
            self.finish(item.value)

    def _begin(self, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            await self._guarded(work)
            self.acting = False

        if self._work:
            self._work.cancel()
        self._work = asyncio.create_task(run())

    async def _guarded(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Cancelled:
            pass
        except Exception as error:
            self._problem = one_line(explain(error))
        self._changed()

    async def _act(self, action: Action) -> None:
        value = self._picker.highlighted.value if self._picker.highlighted else ""
        if action.picks and not value:
            return
        choices = await action.run(value)
        if action.picks:
            self.finish(value)
        elif choices is not None:
            self._stop_loading()
            query = self._query.text
            self._picker.show(as_choices(await self._search(query) if self._search and query else choices))

    async def _find(self, search: Callable[[str], Awaitable[Choices]]) -> None:
        self._stop_loading()
        await asyncio.sleep(_SEARCH_PAUSE)
        self._picker = Picker(as_choices(await search(self._query.text)))


class SelectMany(Select):
    def __init__(self, title: str, choices: Choices, changed: Callable[[], None]) -> None:
        super().__init__(title, (), changed)
        self._choices: list[Choice] = as_choices(choices)
        self._ticked = {choice.value for choice in self._choices if choice.current}
        self._picker = Picker(self._choices, self._ticked)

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
            group = {choice.value for choice in self._choices if choice.value.partition("/")[0] == family}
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
        self.finish([choice.value for choice in self._choices if choice.value in self._ticked])

    def _matching(self) -> set[str]:
        return {self._choices[index].value for index in self._picker.find(None)}

    def _move(self, step: int) -> None:
        picker, choices = self._picker, self._choices
        if picker.highlighted and 0 <= picker.position + step < len(picker.matches):
            here, there = picker.matches[picker.position], picker.matches[picker.position + step]
            picker.position += step
            choices[here], choices[there] = choices[there], choices[here]
            picker.show(choices)


class Entry(Question):
    """A line of text, a secret, or with `external` (which opens the user's editor) several lines."""

    def __init__(
        self,
        title: str,
        changed: Callable[[], None],
        *,
        text: str = "",
        placeholder: str = "",
        secret: bool = False,
        external: Callable[[Editor], object] | None = None,
    ) -> None:
        super().__init__(title, changed)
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
        field = [*indent(lines, look.theme.fg("accent", "❯ ")), rule(look, "border", width)]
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


class Component(Question):
    """An extension's own component. Ctrl+C always leaves it, and a failure is raised in the caller."""

    def __init__(self, build: Callable[[Callable[[Any], None]], Any], changed: Callable[[], None]) -> None:
        super().__init__("", changed)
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
