"""Writes into the session what each call changed. What changes between calls is someone else's doing."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from pith.api import Agent, PithError, ToolCall, explain
from pith.bundled.undo.attribution import made_since, moved_in, only_looks
from pith.bundled.undo.copies import Copies
from pith.bundled.undo.history import CHANGES, FORMAT, Changes, Step, shown
from pith.bundled.undo.snapshots import Snapshots
from pith.bundled.undo.versions import UNKNOWN, Change, Version

_PATIENCE_SECONDS = 0.03  # after this, a scan goes on while the model thinks
_NOTICE_SECONDS = 2
_CLOCK_TICK_SECONDS = 0.02  # file times lag the clock
_MAX_NAMED = 20
_KILLED = "pith was killed during a command, so this change may be yours"
_MOVED_IN = "it seems to have been moved here from a place that undo does not cover"


class Recorder:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        config = agent.config
        self.project = _real(config.cwd)
        self._directory = os.path.join(config.data_dir, "undo")
        own = config.agent_dir, config.data_dir, agent.store.directory(config.cwd)
        self._excluded = set(map(_real, own))
        self.snapshots = Snapshots(self.project, self._directory, self._excluded)
        self.copies = Copies(self.project, self._directory)  # for single files, which wait for no snapshot
        self._turn = asyncio.Lock()  # keeps scans, and so their entries, in order
        self._chores: set[asyncio.Task[None]] = set()
        self._recordings: set[asyncio.Task[None]] = set()
        self._commands = 0  # those that have started and whose changes are not yet in the session
        self._since = 0.0  # when they began
        self._scanned_first = False  # whether a scan came right before them
        self._failure: str | None = None  # why there is no snapshot to compare with
        self._ready = False  # whether this prompt has had its first scan
        self._written: dict[bytes, Version] = {}  # by write and edit, since the last scan
        self._told: set[str] = set()

    def covers(self, path: bytes) -> bool:
        """Whether a path lies in the project or in an added folder."""
        target = os.path.normpath(os.path.join(self.project, path))
        roots = [self.project, *map(_real, self._agent.extra_dirs)]
        return any(os.path.commonpath([root, target]) == root for root in roots)

    def new_prompt(self) -> None:
        self._ready = False
        self._told.clear()

    def get_ready(self) -> None:
        if self._agent.workspace.local:
            self._start(self._catch_up_in_turn(), self._chores)

    async def settle(self) -> None:
        """Wait until every finished call is in the session."""
        if self._recordings:
            await asyncio.wait(self._recordings)

    async def complete(self) -> None:
        """Settle, and record what a command had changed when pith was killed."""
        await self.settle()
        if not self._commands and os.path.exists(self._marker):
            await self._catch_up_in_turn()

    async def close(self) -> None:
        await self.settle()
        self.snapshots.stop.set()
        if self._chores:
            await asyncio.wait(self._chores)
        await self.snapshots.shut_down()
        await self.copies.shut_down()

    def covering(self, call: ToolCall) -> AbstractAsyncContextManager[None]:
        if not self._agent.workspace.local:
            self._note("changes to a workspace that is not on this machine")
            return nullcontext()
        if call.name in ("write", "edit") and isinstance(path := call.arguments.get("path"), str):
            return self._covering_file(self._agent.workspace.resolve(path))
        if not self._ready and call.name == "bash" and only_looks(str(call.arguments.get("command"))):
            return nullcontext()
        return self._covering_command(call)

    @asynccontextmanager
    async def _covering_file(self, target: str) -> AsyncIterator[None]:
        real = _real(target)
        paths = [os.path.relpath(real, self.project)]
        if not self.covers(real):
            yield
            self._note(f"{shown(real)} (outside the project)")
            return
        while not os.path.lexists(real := os.path.dirname(real)):
            paths.append(os.path.relpath(real, self.project))

        async def record(before: list[Version]) -> None:
            after = await self._capture(paths)
            self._written.update(zip(paths, after, strict=True))
            changes = [c for c in map(Change, paths, before, after) if c.before != c.after or UNKNOWN in c]
            self._add(changes, {}, in_place=True)

        await self.complete()  # or this change could be taken for that of the command before
        before = await self._capture(paths)
        try:
            yield
        finally:
            await asyncio.wait([self._start(record(before), self._recordings)])

    async def _capture(self, paths: list[bytes]) -> list[Version]:
        try:
            return await self.copies.call(lambda: list(map(self.copies.capture, paths)))
        except (PithError, OSError) as error:
            self._note(f"files that could not be copied: {explain(error)}")
            return [UNKNOWN] * len(paths)

    @asynccontextmanager
    async def _covering_command(self, call: ToolCall) -> AsyncIterator[None]:
        async with self._turn:
            if not self._commands:
                self._scanned_first = not (self._ready and self.snapshots.slow)
                if self._scanned_first:
                    await self._catch_up()
                self._since = time.time() - _CLOCK_TICK_SECONDS
                self._mark()
            self._commands += 1
        try:
            yield
        finally:
            if not (self._failure or self._turn.locked()) and self.snapshots.up_to_date:
                self._end_command()
            else:
                recording = self._start(self._record_command(call), self._recordings)
                await asyncio.wait([recording], timeout=_PATIENCE_SECONDS)

    async def _catch_up_in_turn(self) -> None:
        async with self._turn:
            await self._catch_up()

    async def _catch_up(self) -> None:
        """Take in what others have changed, so that it is not put down to the next command."""
        if self._commands:
            return
        if os.path.exists(self._marker):
            changes = await self._scan(report=True)
            self._add(changes, dict.fromkeys((change.path for change in changes), _KILLED))
            self._note("possibly some of what a command had changed when pith was killed")
            self._unmark()
        elif self._failure or self._written or not self.snapshots.up_to_date:
            await self._scan(report=False)
        self._ready = True

    async def _record_command(self, call: ToolCall) -> None:
        async with self._turn:
            try:
                # Without a snapshot from before the command, a comparison would be with stale files.
                changes = [] if self._failure else await self._scan(report=True)
                if self._failure:
                    self._note(f"what commands changed: {self._failure}")
                if not self._scanned_first:
                    changes = made_since(self.project, changes, self._since)
                moved = moved_in(self.project, changes, self._since, str(call.arguments))
                self._add(changes, dict.fromkeys(moved, _MOVED_IN))
            finally:
                self._end_command()

    def _end_command(self) -> None:
        self._commands -= 1
        if not self._commands:
            self._unmark()

    async def _scan(self, *, report: bool) -> list[Change]:
        if self._agent.session.path:
            self._excluded.add(_real(self._agent.session.path))
        written, self._written = self._written, {}
        self._failure = "a snapshot was interrupted"
        status = partial(self._agent.ui.set_status, "undo")
        notice = asyncio.get_running_loop().call_later(_NOTICE_SECONDS, status, "copying files for /undo")
        try:
            found = await self.snapshots.call(partial(self.snapshots.scan, report=report))
        except (PithError, OSError) as error:
            self._failure = explain(error)
            return []
        finally:
            if notice.when() <= asyncio.get_running_loop().time():
                status(None)
            notice.cancel()
        self._failure = None
        return [
            Change(path, written.get(path, old), new) for path, old, new in found if written.get(path) != new
        ]

    def _add(self, changes: list[Change], doubts: dict[bytes, str], *, in_place: bool = False) -> None:
        steps = [Step.of(c, doubts.get(c.path, ""), in_place=in_place) for c in changes if UNKNOWN not in c]
        missed = [f"{shown(c.path)} (ignored, too large or unreadable)" for c in changes if UNKNOWN in c]
        if len(missed) > _MAX_NAMED:
            missed[_MAX_NAMED:] = [f"{len(missed) - _MAX_NAMED:,} more such files"]
        self._write(steps, missed)

    def _note(self, uncovered: str) -> None:
        self._write([], [uncovered])

    def _write(self, steps: list[Step], uncovered: list[str]) -> None:
        uncovered = [note for note in uncovered if note not in self._told]
        self._told.update(uncovered)
        if steps or uncovered:
            self._agent.session.add_custom(CHANGES, Changes(FORMAT, steps, uncovered))

    @property
    def _marker(self) -> str:
        """A file that exists from the start of a command until its changes are in the session."""
        return os.path.join(self._directory, self._agent.session.id.replace("/", "") + ".running")

    def _mark(self) -> None:
        if not self._failure:
            with suppress(OSError):
                os.close(os.open(self._marker, os.O_CREAT | os.O_WRONLY, 0o600))

    def _unmark(self) -> None:
        with suppress(OSError):
            os.unlink(self._marker)

    @staticmethod
    def _start(work: Coroutine[Any, Any, None], group: set[asyncio.Task[None]]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        group.add(task)
        task.add_done_callback(group.discard)
        return task


def _real(path: str) -> bytes:
    return os.path.realpath(os.fsencode(path))
