"""The prompt being written, and the menu of completions under it."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from pith import term
from pith.api import Agent, PithError
from pith.config import Config
from pith.modes.terminal.history import History
from pith.modes.terminal.look import Look
from pith.term.editor import Editor
from pith.term.keys import Key
from pith.term.text import indent, pattern

if TYPE_CHECKING:
    from pith.modes.terminal.completion import Completer, Offer


def mention_in(before: str) -> str:
    """The `@path` that this text ends in, if any."""
    found = pattern(r'(?:^|\s)(@(?:"[^"]*|\S*))$').search(before[-500:])
    return found[1] if found else ""


class Composer:
    def __init__(self, config: Config, flags: Mapping[str, Any], changed: Callable[[], None]) -> None:
        self.history = History(config.data_dir, save=not flags.get("no_session"))
        self.editor = Editor(history=self.history.entries)
        self.agent: Agent | None = None
        self.typed_at = 0.0  # when the last key was pressed, if it typed something
        self._changed = changed
        self._completer: Completer | None = None
        self._search: asyncio.Task[None] | None = None
        self._menu: tuple[Offer, term.Picker] | None = None
        self._insisting = False
        self._tabbed = False  # Tab asked for paths, so they are offered until the word ends

    def render(self, look: Look, width: int, height: int) -> list[str]:
        level = self.agent.thinking if self.agent else "off"
        shell = self.editor.buffer.text.startswith("!")
        role = "bashMode" if shell else f"thinking{level.capitalize()}"
        lines = self.editor.render(look.theme, width - 2, height)
        hidden = zip("↑↓", self.editor.hidden_rows, strict=True)
        notes = [f"{arrow} {count} more" for arrow, count in hidden if count]
        notes.append(self._menu[1].count() if self._menu else "shell" if shell else "")
        mark = look.theme.fg("bashMode" if shell else "accent", "❯ ")
        return [*indent(lines, mark), look.rule(role, width, " ".join(notes).strip())]

    def menu(self, look: Look, width: int, height: int) -> list[str]:
        height = min(height, max(3, look.settings.autocomplete_max_visible))
        return self._menu[1].render(look.theme, width, height) if self._menu else []

    def awaited_by(self, key: Key, look: Look) -> "asyncio.Task[None] | None":
        """The search for completions, if it is under way and bears on what this key does."""
        actions = ("tui.input.tab", "tui.select.confirm", "tui.select.up", "tui.select.down")
        bears = self._insisting or any(look.bindings.matches(key, action) for action in actions)
        return self._search if bears and self._search and not self._search.done() else None

    def handle_menu(self, key: Key, look: Look) -> bool:
        """Give the menu first claim on a key. Enter on a command completes it, and still goes on to send."""
        self.typed_at = time.monotonic() if key.text else 0
        matches = look.bindings.matches
        if matches(key, "tui.input.tab"):
            if not self._accept():
                self._tabbed = True
                self.suggest(insist=True)
            return True
        if not self._menu:
            return False
        if matches(key, "tui.select.cancel") and not matches(key, "app.clear"):
            self.dismiss()
            return True
        if matches(key, "tui.select.confirm"):
            offer, picker = self._menu
            return bool(picker.highlighted and self._accept() and not offer.sends)
        return self._menu[1].handle(key, look.bindings)

    def edit(self, key: Key, look: Look) -> None:
        if self.editor.handle(key, look.bindings):
            self._tabbed &= key.name != "space"
            self.suggest()

    def dismiss(self) -> None:
        if self._search:
            self._search.cancel()
        self._menu, self._search, self._tabbed = None, None, False

    def suggest(self, insist: bool = False) -> None:
        """Look for completions of the text before the cursor. To `insist` is to fill in what is certain."""
        before, self._insisting = self.editor.buffer.text[: self.editor.buffer.cursor], insist
        wanted = self._tabbed or before.startswith("/") or mention_in(before)
        if not (self.agent and wanted) or self.editor.browsing:
            self.dismiss()
            return
        if self._search:
            self._search.cancel()
        self._search = asyncio.create_task(self._find(self.agent, before, insist))

    async def _find(self, agent: Agent, before: str, insist: bool) -> None:
        from pith.modes.terminal.completion import Completer

        self._completer = self._completer or Completer(agent)
        try:
            offer = await self._completer.offer(before, paths=self._tabbed)
        except (PithError, OSError):
            offer = None
        self._menu = (offer, term.Picker(offer.choices)) if offer and offer.choices else None
        if self._menu and offer:
            self._menu[1].position = 0 if offer.confident else -1
            shared = os.path.commonprefix([choice.value for choice in offer.choices])  # noqa: RUF071
            if insist and (len(offer.choices) == 1 or not offer.by_prefix):
                self._accept()
            elif insist and len(shared) > offer.length:
                self.editor.buffer.replace(len(before) - offer.length, len(before), shared)
                self.suggest()
        self._changed()

    def _accept(self) -> bool:
        if not self._menu:
            return False
        offer, picker = self._menu
        buffer, value = self.editor.buffer, offer.choices[max(0, picker.position)].value
        buffer.replace(buffer.cursor - offer.length, buffer.cursor, value)
        self._menu, self._tabbed = None, False
        self.suggest()
        return True
