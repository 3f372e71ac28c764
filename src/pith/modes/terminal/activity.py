"""The lines between the transcript and the editor: what is going on, and what waits its turn."""

import math
import time

from pith import api
from pith.modes.terminal.look import Look
from pith.modes.terminal.units import duration
from pith.term.text import one_line, truncate

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_BAR = 20
_QUEUED_SHOWN = 5


class Activity:
    def __init__(self) -> None:
        self.progress: dict[str, tuple[str, float | None]] = {}
        self.commands: list[tuple[str, float]] = []  # the user's that are running, and since when
        self.run_started: float | None = None
        self._compaction_started: float | None = None
        self._retry: tuple[float, api.AutoRetryStart | api.SummarizationRetryScheduled] | None = None
        self._queue = api.QueueUpdate([], [])

    @property
    def moving(self) -> bool:
        return bool(self.run_started or self._compaction_started or self.commands or self.progress)

    def tell(self, event: api.Event) -> None:
        now = time.monotonic()
        match event:
            case api.AgentStart():
                self.run_started = self.run_started or now
            case api.AgentSettled():
                self.run_started = self._retry = None
            case api.CompactionStart():
                self._compaction_started = now
            case api.CompactionEnd():
                self._compaction_started = self._retry = None
            case api.AutoRetryStart() | api.SummarizationRetryScheduled():
                self._retry = (now + event.delay_ms / 1000, event)
            case api.AutoRetryEnd() | api.SummarizationRetryFinished():
                self._retry = None
            case api.QueueUpdate():
                self._queue = event

    def render(self, look: Look, width: int) -> list[str]:
        lines = [*self._work(look), *self._bars(look), *self._queued(look)]
        return ["", *(truncate(line, width) for line in lines)] if lines else []

    def _work(self, look: Look) -> list[str]:
        theme, now = look.theme, time.monotonic()
        spinner, stop = _SPINNER[int(now * 10) % len(_SPINNER)], look.hint("app.interrupt", "to stop")
        if self._retry and now < self._retry[0]:
            until, retry = self._retry
            wait = f"Retrying in {duration(math.ceil(until - now))} ({retry.attempt}/{retry.max_attempts})"
            return [
                theme.fg("warning", f"{spinner} {wait}") + theme.fg("dim", f" · {stop}"),
                theme.fg("muted", f"  {one_line(retry.error_message)}"),
            ]
        slow = [command for command in self.commands if now - command[1] > 0.3]
        for label, since in (("Compacting", self._compaction_started), ("Working", self.run_started), *slow):
            if since:
                note = theme.fg("dim", f" · {duration(now - since)} · {stop}")
                return [f"{theme.fg('accent', spinner)} {theme.fg('muted', label)}{note}"]
        return []

    def _bars(self, look: Look) -> list[str]:
        lines = []
        for label, fraction in self.progress.values():
            bar = "" if fraction is None else f"{look.bar(fraction, _BAR)} {fraction:4.0%} "
            lines.append(f"  {bar}{look.theme.fg('muted', one_line(label))}")
        return lines

    def _queued(self, look: Look) -> list[str]:
        queued = [("Steering", text) for text in self._queue.steering]
        queued += [("Follow-up", text) for text in self._queue.follow_up]
        lines = [look.theme.fg("muted", f"  {kind}: {one_line(text[:300])}") for kind, text in queued]
        rest = f"{len(lines) - _QUEUED_SHOWN} more · " if len(lines) > _QUEUED_SHOWN else ""
        hint = look.theme.fg("dim", f"  {rest}{look.hint('app.message.dequeue', 'to take back')}")
        return [*lines[:_QUEUED_SHOWN], hint] if lines else []
