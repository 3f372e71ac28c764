"""The copies of a project's files. Blocking: each `Copies` has a thread and a connection of its own."""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from pith.api import PithError
from pith.bundled.undo.store import Store, delete, is_damage
from pith.bundled.undo.versions import UNKNOWN, Version, inspect

T = TypeVar("T")


class Copies:
    """Opens the store on demand, and afresh once it has been damaged or deleted."""

    def __init__(self, project: bytes, directory: str) -> None:
        self.project = project
        self._directory = directory
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, "undo")

    async def call(self, function: Callable[[], T]) -> T:
        """Run something on the one thread that may use this object."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, function)

    def capture(self, path: bytes) -> Version:
        """Keep a copy of one file, ignored or not."""
        held, content = inspect(os.path.join(self.project, path))
        if content is not None:
            with self._using_store() as store:
                if store.renew(path, held):
                    return held
                if len(content) > store.room():
                    return UNKNOWN
                store.keep([(path, held, content)], current=False)
        return held

    def content(self, path: bytes, held: Version) -> bytes | None:
        with self._using_store() as store:
            return store.content(path, held)

    @contextmanager
    def _using_store(self) -> Iterator[Store]:
        try:
            if self._store and self._store.is_gone:
                self.close()
            self._store = self._store or Store(self._directory, self.project)
            yield self._store
            self._store.prune_if_grown()
        except sqlite3.Error as error:
            if self._store and is_damage(error):
                damaged = self._store.path
                self.close()
                delete(damaged)
            raise PithError(f"the snapshot store failed: {error}") from None

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    async def shut_down(self) -> None:
        if self._store:
            await self.call(self.close)
        self._thread.shutdown(wait=False)
