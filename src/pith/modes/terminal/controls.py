"""What each key does while the editor has the focus."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from pith.agent.operations import Delivery
from pith.api import Choice, Image, Input, PithError, UserMessage, text_of
from pith.modes.terminal.display import Display
from pith.modes.terminal.link import Link
from pith.modes.terminal.ui import TerminalUI
from pith.term.keys import Key
from pith.term.text import one_line, pattern

_TWICE_SECONDS = 0.6
_COMMAND_SECONDS = 0.5  # how long keys wait for a command to finish or to ask
_COMMANDS = {
    "app.model.select": "model",
    "app.message.copy": "copy",
    "app.session.new": "new",
    "app.session.tree": "tree",
    "app.session.fork": "fork",
    "app.session.resume": "resume",
}
_IMAGE_PATH = r"(?is)\s*['\"]?(?:/|~/|file://).{,4000}\.(?:png|jpe?g|gif|webp|bmp|tiff?)['\"]?\s*"


class Controls:
    def __init__(self, display: Display, ui: TerminalUI) -> None:
        self.display = display
        self.ui = ui
        self.link = Link(display, ui)
        self.life: asyncio.Task[None] | None = None  # opens the agent and sends the first prompts
        self._editor = display.composer.editor
        self._armed = ("", 0.0)  # a key that does more if pressed again, and when it was
        self._actions: dict[str, Callable[[], object]] = {
            "tui.input.submit": partial(self._submit, "steer"),
            "app.message.followUp": partial(self._submit, "followUp"),
            "app.message.dequeue": self._take_back,
            "app.interrupt": self._interrupt,
            "app.clear": self._clear,
            "app.suspend": display.terminal.suspend,
            "app.tools.expand": partial(display.toggle, "output"),
            "app.thinking.toggle": partial(display.toggle, "thinking"),
            "app.thinking.cycle": lambda: ui.spawn(self._cycle_thinking()),
            "app.model.cycleForward": lambda: ui.spawn(self._cycle_model(1)),
            "app.model.cycleBackward": lambda: ui.spawn(self._cycle_model(-1)),
            "app.editor.external": partial(ui.edit_externally, self._editor),
            "app.clipboard.pasteImage": self._paste_clipboard,
            "app.history.search": lambda: self._lead(self._search_history()),
            **{action: partial(self._command, name) for action, name in _COMMANDS.items()},
        }

    def handle(self, key: Key) -> None:
        look, composer, agent = self.display.look, self.display.composer, self.link.agent
        matches = partial(look.bindings.matches, key)
        if composer.handle_menu(key, look):
            return
        shortcuts = agent.extensions.shortcuts if agent else {}
        if agent and (name := next(filter(matches, shortcuts), None)) and not self._is_vital(key):
            self.ui.spawn(shortcuts[name](agent))
        elif matches("app.exit") and not self._editor.buffer.text:
            self.display.close()
        elif any(map(matches, ("tui.editor.historyPrevious", "tui.editor.historyNext", "tui.input.newLine"))):
            composer.edit(key, look)
        elif action := next(filter(matches, self._actions), None):
            composer.dismiss()
            self._actions[action]()
        elif not (key.name == "paste" and self._drop(key.text)):
            composer.edit(key, look)

    async def close(self) -> None:
        tasks = [*self.ui.tasks, *filter(None, [self.life])]
        self.display.composer.dismiss()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.link.close()

    def _is_vital(self, key: Key) -> bool:
        vital = ("tui.input.submit", "app.interrupt", "app.clear", "app.exit")
        return any(self.display.look.bindings.matches(key, action) for action in vital)

    def _command(self, name: str) -> None:
        self._lead(self.link.submit(Input(f"/{name}")))

    def _lead(self, work: Coroutine[Any, Any, None]) -> None:
        """Start something that the next keys may be meant for, such as a picker."""
        self.display.hold_keys(self.ui.spawn(work), _COMMAND_SECONDS)

    def _submit(self, delivery: Delivery) -> None:
        editor, buffer = self._editor, self._editor.buffer
        if buffer.text[: buffer.cursor].endswith("\\"):  # for terminals that cannot tell Shift+Enter
            buffer.replace(buffer.cursor - 1, buffer.cursor, "\n")
            return
        text, draft = editor.text.strip(), buffer.text
        if not text.strip("!"):
            return
        images = [image for image in editor.attachments if isinstance(image, Image)]
        self.display.composer.history.add(text)
        editor.text = ""
        if shell := pattern(r"(?s)(!!|!|/bash\s)\s*(.+)").match(text):
            self.ui.spawn(self.link.shell(shell[2], private=shell[1] == "!!"))
        else:
            start = self._lead if text.startswith("/") else self.ui.spawn
            start(self._send(Input(text, images, delivery), draft))

    async def _send(self, given: Input, draft: str) -> None:
        try:
            await self.link.submit(given)
        except PithError:
            if not given.text.startswith("/") and not self._editor.buffer.text:
                self._editor.buffer.insert(draft)
            raise

    def _take_back(self) -> None:
        """Put the queued messages in the editor, ahead of what is there."""
        if not (agent := self.link.agent):
            return
        queued = [m for queue in agent.queues.waiting.values() for m in queue if isinstance(m, UserMessage)]
        agent.queues.clear()
        editor, buffer = self._editor, self._editor.buffer
        buffer.move(0)
        for message in queued:
            editor.paste(text_of(message.content))
            for image in (part for part in message.content if isinstance(part, Image)):
                editor.attach("[attached]", image, "")
            if message is not queued[-1] or buffer.cursor < len(buffer.text):
                buffer.insert("\n\n")
        buffer.move(len(buffer.text))

    def _stop(self) -> bool:
        """Stop whatever is going on, and say if there was anything."""
        agent, tasks = self.link.agent, list(self.ui.tasks)
        for task in tasks:
            task.cancel()
        if agent and agent.busy:
            self._take_back()
            self.ui.spawn(agent.abort())
        return bool(tasks or (agent and agent.busy))

    def _interrupt(self) -> None:
        action = self.display.look.settings.double_escape_action
        if not self._stop() and not self._editor.buffer.text and action != "none" and self._twice("escape"):
            self._command(action)

    def _clear(self) -> None:
        if self._twice("clear"):
            self.display.close()
            return
        if self._editor.buffer.text:
            self._editor.text = ""
        else:
            self._stop()
        self.display.flash(self.display.look.hint("app.clear", "again to quit"))

    def _twice(self, name: str) -> bool:
        (armed, at), now = self._armed, time.monotonic()
        again = armed == name and now - at < _TWICE_SECONDS
        self._armed = ("", 0.0) if again else (name, now)
        return again

    async def _cycle_model(self, step: int) -> None:
        if not (await self.link.ready()).cycle_model(step):
            self.display.flash("There is no other model")

    async def _cycle_thinking(self) -> None:
        if not (await self.link.ready()).cycle_thinking():
            self.display.flash("This model has no thinking levels")

    async def _search_history(self) -> None:
        entries = self.display.composer.history.entries()
        choices = [Choice(text, one_line(text[:300]), keywords=text[300:2000]) for text in entries]
        if text := await self.ui.select("Earlier prompts", choices):
            self._editor.text = text

    def _paste_clipboard(self) -> None:
        from pith.modes.terminal.external import paste_clipboard

        self.ui.spawn(paste_clipboard(self._editor, self.display.look.settings.images.auto_resize))

    def _drop(self, pasted: str) -> bool:
        if self._editor.buffer.text.startswith(("!", "/")) or not pattern(_IMAGE_PATH).fullmatch(pasted):
            return False
        from pith.modes.terminal.external import drop_images

        try:
            return drop_images(self._editor, pasted, self.display.look.settings.images.auto_resize)
        except PithError as error:
            self.ui.notify(str(error), "warning")
            return False
