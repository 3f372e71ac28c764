"""Putting the parts of the screen together, and deciding when to paint."""

import asyncio
import io
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from pith.agent.ui import Lines
from pith.api import explain
from pith.config import Config
from pith.modes.terminal.activity import Activity
from pith.modes.terminal.blocks import Notice
from pith.modes.terminal.composer import Composer
from pith.modes.terminal.dialogs import Question, T
from pith.modes.terminal.footer import Footer
from pith.modes.terminal.look import Look
from pith.modes.terminal.transcript import Block, Fold, Transcript
from pith.term.keys import Key
from pith.term.terminal import Terminal

FRAME_SECONDS = 0.05
_LONGEST_SEARCH = 3  # seconds that keys wait for completions
_TYPING_PAUSE = 0.7
_TICK_SECONDS = 0.1  # for spinners and timers
_PAINTING_SHARE = 0.04  # of the processor's time: costly frames come less often


class Display:
    def __init__(self, config: Config, flags: Mapping[str, Any]) -> None:
        self.terminal = Terminal(self._take_keys, self.request, self.close)
        self.look = Look(config, flags, self.terminal.capabilities)
        self.look.load()  # problems are told once trust is settled, and so which themes there are
        self.transcript = Transcript()
        self.activity = Activity()
        self.composer = Composer(config, flags, self.request)
        self.footer = Footer()
        self._dialogs: list[Question[Any]] = []  # the last has the keys, and the others wait
        self.above: dict[str, Lines] = {}
        self.below: dict[str, Lines] = {}
        self._loop = asyncio.get_running_loop()
        self._closed = self._loop.create_future()
        self._handle: Callable[[Key], None] = lambda key: None
        self._keys: deque[Key] = deque()
        self._hold: tuple[asyncio.Task[None], asyncio.TimerHandle] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._requested = False
        self._next_frame = 0.0
        self._problems: list[str] = []

    @contextmanager
    def showing(self, handle: Callable[[Key], None]) -> Iterator[None]:
        """Take over the terminal. What the process prints meanwhile joins the transcript."""
        self._handle = handle
        self._loop.set_exception_handler(self._report)
        stray = _LineWriter(lambda text: self._loop.call_soon_threadsafe(self.add, Notice(text)))
        with self.terminal, redirect_stdout(stray), redirect_stderr(stray):
            try:
                yield
            finally:
                self.paint()

    async def until_closed(self, work: "asyncio.Task[None]") -> None:
        """Wait for the user to leave, or for `work` to fail."""
        await asyncio.wait([work, self._closed], return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            work.result()
        await self._closed

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)

    def add(self, block: Block) -> None:
        """Show something now, even if a tool is still at work."""
        self.transcript.add(block, urgent=True)
        self.request()

    def flash(self, text: str) -> None:
        self.footer.flash = text
        self.request()

    def hold_keys(self, work: "asyncio.Task[None]", seconds: float) -> None:
        """Keep keys back until `work` ends or asks a question, so that they do what slower ones would."""

        def give_up() -> None:
            self.composer.dismiss()
            self._release_keys(work)

        self._hold = work, self._loop.call_later(seconds, give_up)
        work.add_done_callback(self._release_keys)

    async def ask(self, question: Question[T]) -> T | None:
        asker = asyncio.current_task()
        # Keys that were meant for something else must not answer a question that springs up under them.
        while self._typing_elsewhere(asker):
            await asyncio.sleep(0.1)
        nested = self._dialogs and self._dialogs[-1].acting
        self._dialogs.insert(len(self._dialogs) if nested else 0, question)
        self._release_keys(asker)
        self.paint()
        try:
            return await question.answer
        finally:
            self._dialogs.remove(question)
            self.request()

    def request(self) -> None:
        """Paint soon. However many requests come in, frames keep their pace."""
        if not self._requested:
            self._requested = True
            self._paint_at(self._next_frame)

    def paint(self) -> None:
        self._requested = False
        if self._timer:
            self._timer.cancel()
        if not self.terminal.active:
            return
        started = time.thread_time()
        self.terminal.measure()
        if self.look.outdated:
            self.restyle(tell=False)
        self.terminal.screen.paint(*self._compose())
        now = self._loop.time()
        pause = (time.thread_time() - started) / _PAINTING_SHARE
        self._next_frame = now + min(0.25, max(FRAME_SECONDS, pause))
        if self.activity.moving and not self._dialogs:
            self._paint_at(max(self._next_frame, now + _TICK_SECONDS))

    def restyle(self, tell: bool = True) -> None:
        """Load the look again. Without `tell`, only problems that are new are shown."""
        problems = self.look.load()
        for problem in problems if tell or self.footer.agent else ():
            if tell or problem not in self._problems:
                self.transcript.add(Notice(problem, "warning"))
        self._problems = problems
        self.transcript.redraw(self.terminal.screen)
        self.request()

    async def follow_theme_file(self) -> None:
        """Apply each change to the active theme's file."""
        seen: dict[str, int] = {}
        path = None
        while True:
            with suppress(OSError):
                if path := self.look.theme_path or path:  # a file that no longer parses may be mended
                    modified = os.stat(path).st_mtime_ns
                    if seen.setdefault(path, modified) != modified:
                        seen[path] = modified
                        self.restyle(tell=False)
            await asyncio.sleep(1)

    def toggle(self, fold: Fold) -> None:
        """Fold or unfold what is on screen. Scrollback cannot change, so what it lacks is printed below."""
        look = self.look
        if fold == "output":
            opened = look.expanded = not look.expanded
        else:
            opened, look.hide_thinking = look.hide_thinking, not look.hide_thinking
        self.transcript.redraw(self.terminal.screen)
        if opened and (earlier := self.transcript.folded_out_of_reach(fold)):
            for block in (Notice("From above, in full:"), *earlier):
                self.add(block)
        subject = "Output" if fold == "output" else "Thinking"
        self.flash(f"{subject} is shown in full" if opened else f"{subject} is folded")

    def _compose(self) -> tuple[list[str], list[str]]:
        look, screen = self.look, self.terminal.screen
        width, height = max(screen.columns, 12), screen.rows
        finished, live = self.transcript.render(look, width)
        if self._dialogs:
            return finished, [*live, "", *self._dialogs[-1].render(look, width, height - 2)]
        live += self.activity.render(look, width)
        if above := self._widgets(self.above, width):
            live += ["", *above]
        under = self.composer.menu(look, width, height // 2) or (
            self._widgets(self.below, width)[: height // 3] + self.footer.render(look, width)
        )
        return finished, [*live, "", *self.composer.render(look, width, max(3, height * 2 // 5)), *under]

    def _widgets(self, widgets: dict[str, Lines], width: int) -> list[str]:
        return [line for lines in widgets.values() for line in self.look.guarded(lines, width, width=width)]

    def _take_keys(self, keys: list[Key]) -> None:
        if keys:
            self.footer.flash = ""
        self._keys += keys
        while self._keys and not self._hold and not self._closed.done():
            if self._dialogs:
                self._to_dialog(self._keys.popleft())
            elif search := self.composer.awaited_by(self._keys[0], self.look):
                self.hold_keys(search, _LONGEST_SEARCH)
            else:
                self._handle(self._keys.popleft())
        self._paint_or_fail()

    def _to_dialog(self, key: Key) -> None:
        if self.look.bindings.matches(key, "app.suspend"):
            self.terminal.suspend()
        else:
            self._dialogs[-1].handle(key, self.look)

    def _typing_elsewhere(self, asker: object) -> bool:
        if self._hold:
            return self._hold[0] is not asker
        return time.monotonic() < self.composer.typed_at + _TYPING_PAUSE

    def _release_keys(self, work: object) -> None:
        if self._hold and self._hold[0] is work:
            self._hold[1].cancel()
            self._hold = None
            self._take_keys([])

    def _paint_at(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(when, self._paint_or_fail)

    def _paint_or_fail(self) -> None:
        try:
            self.paint()
        except Exception as error:  # there is no showing it, so leave in good order
            if not self._closed.done():
                self._closed.set_exception(error)

    def _report(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        self.add(Notice(explain(error) if error else context["message"], "error"))


class _LineWriter(io.StringIO):
    def __init__(self, deliver: Callable[[str], object]) -> None:
        super().__init__()
        self._deliver = deliver
        self._partial = ""

    def write(self, text: str) -> int:
        lines, _, self._partial = (self._partial + text).rpartition("\n")
        if lines.strip():
            self._deliver(lines)
        return len(text)
