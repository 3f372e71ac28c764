"""The lock that Pi takes on a shared file: a folder named `<file>.lock`, stale once its time stops moving."""

import asyncio
import os
import threading
import time
from contextlib import suppress

from pith.types.errors import PithError, explain

_POLL = 0.02
_HEARTBEAT = 2.0


class FileLock:
    """Use with `with` or `async with`. Not re-entrant: under it, change the file with `edit_json`."""

    def __init__(self, path: str, *, private: bool = False) -> None:
        self._folder = path + ".lock"
        self._mode = 0o700 if private else 0o777
        # Credentials stay locked across a token refresh, so their holder is given longer.
        self._stale = 30.0 if private else 10.0
        self._released = threading.Event()

    def __enter__(self) -> None:
        started = time.monotonic()
        while not self._acquire(started):
            time.sleep(_POLL)

    def __exit__(self, *_: object) -> None:
        self._released.set()
        with suppress(OSError):
            os.rmdir(self._folder)

    async def __aenter__(self) -> None:
        started = time.monotonic()
        while not self._acquire(started):
            await asyncio.sleep(_POLL)

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def _acquire(self, started: float) -> bool:
        try:
            os.makedirs(os.path.dirname(self._folder) or ".", self._mode, exist_ok=True)
            os.mkdir(self._folder)
        except FileExistsError:
            with suppress(OSError):
                if time.time() - os.stat(self._folder).st_mtime > self._stale:
                    os.rmdir(self._folder)
            if time.monotonic() - started > self._stale + 2:
                raise PithError(f"Another program holds {self._folder}; try again") from None
            return False
        except OSError as error:
            raise PithError(f"Cannot lock {explain(error)}") from None
        self._released = threading.Event()
        threading.Thread(target=self._keep_fresh, args=(self._released,), daemon=True).start()
        return True

    def _keep_fresh(self, released: threading.Event) -> None:
        while not released.wait(_HEARTBEAT):
            with suppress(OSError):
                os.utime(self._folder)
