"""A project's store and scanner, opened on demand and started afresh after a failure. Blocking."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pith.api import PithError
from pith.bundled.undo.scanner import Scanner, TooLarge
from pith.bundled.undo.store import Store, delete, is_damage
from pith.bundled.undo.versions import UNKNOWN, Change, Version, inspect

_SLOW_SECONDS = 0.025


class Snapshots:
    def __init__(self, project: bytes, directory: str, excluded: list[bytes]) -> None:
        self.project = project
        self.stop = threading.Event()
        self.slow = False  # whether a scan costs too much to make every command wait for one
        self._directory, self._excluded = directory, excluded
        self._store: Store | None = None
        self._scanner: Scanner | None = None
        self._refusal = ""
        home = os.path.realpath(os.path.expanduser(b"~"))
        if os.path.commonpath([home, project]) == project:
            self._refusal = "pith does not copy a home directory"

    @property
    def up_to_date(self) -> bool:
        return bool(self._scanner and self._scanner.watcher.quiet() and not self._store_is_gone())

    def _store_is_gone(self) -> bool:
        return self._store is not None and not os.path.exists(self._store.path)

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
                self._refusal = str(error) if isinstance(error, TooLarge) else ""
                raise
        self.slow = not (first or scanner.watcher.working) and time.thread_time() - started > _SLOW_SECONDS
        return changes

    def capture(self, path: bytes) -> Version:
        """Keep a copy of one file, ignored or not."""
        held, content = inspect(os.path.join(self.project, path))
        if content is not None:
            with self._using_store() as store:
                if len(content) > store.room():
                    return UNKNOWN
                with store.transaction():
                    store.keep(path, held, content, current=False)
        return held

    def content(self, path: bytes, held: Version) -> bytes | None:
        with self._using_store() as store:
            return store.content(path, held)

    @contextmanager
    def _using_store(self) -> Iterator[Store]:
        try:
            if self._store_is_gone():
                self.close()
            self._store = self._store or Store(self._directory, self.project)
            yield self._store
        except sqlite3.Error as error:
            if self._store and is_damage(error):
                damaged = self._store.path
                self.close()
                delete(damaged)
            raise PithError(f"the snapshot store failed: {error}") from None
        except RecursionError:
            raise PithError("the project's folders are nested too deeply") from None

    def _drop_scanner(self) -> None:
        if self._scanner:
            self._scanner.watcher.close()
        self._scanner, self.slow = None, False

    def close(self) -> None:
        self._drop_scanner()
        if self._store:
            self._store.close()
        self._store = None
