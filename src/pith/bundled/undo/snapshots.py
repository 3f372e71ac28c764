"""Scans of a whole project, started afresh after a failure. Blocking."""

import os
import time
from collections.abc import Container

from pith.api import PithError
from pith.bundled.undo.copies import Copies
from pith.bundled.undo.scanner import Scanner
from pith.bundled.undo.survey import Stop, TooLarge
from pith.bundled.undo.versions import Change

_SLOW_SECONDS = 0.025


class Snapshots(Copies):
    def __init__(self, project: bytes, directory: str, excluded: Container[bytes]) -> None:
        super().__init__(project, directory)
        self.stop = Stop()
        self.slow = False  # whether a scan costs too much to make every command wait for one
        self._excluded = excluded
        self._scanner: Scanner | None = None
        self._refusal = ""
        home = os.path.realpath(os.path.expanduser(b"~"))
        if os.path.commonpath([home, project]) == project:
            self._refusal = "pith does not copy a home directory"

    @property
    def up_to_date(self) -> bool:
        scanner, store = self._scanner, self._store
        return bool(scanner and store and scanner.watcher.quiet() and not store.is_gone)

    def scan(self, *, report: bool) -> list[Change]:
        """What changed since the last scan, or since the last that any process made."""
        if self._refusal:
            raise PithError(self._refusal)
        started = time.thread_time()
        with self._using_store() as store:
            first = self._scanner is None
            if first and report and not store.has_listings():
                raise PithError("the snapshot from before the command is gone")
            scanner = self._scanner = self._scanner or Scanner(self.project, store, self._excluded, self.stop)
            try:
                changes = scanner.scan(report=report)
            except BaseException as error:
                self._drop_scanner()
                if isinstance(error, RecursionError):
                    raise PithError("the project's folders are nested too deeply") from None
                self._refusal = str(error) if isinstance(error, TooLarge) else ""
                raise
        walked = not (first or scanner.watcher.working)
        self.slow = walked and time.thread_time() - started > _SLOW_SECONDS
        if not os.path.isdir(self.project):  # No watch would tell of its return.
            self._drop_scanner()
        return changes

    def _drop_scanner(self) -> None:
        if self._scanner:
            self._scanner.watcher.close()
        self._scanner, self.slow = None, False

    def close(self) -> None:
        self._drop_scanner()
        super().close()
