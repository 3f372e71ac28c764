"""A session's file: private, locked while open, and grown by whole lines only."""

import fcntl
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pith.types.errors import PithError
from pith.workspace.folders import make_private_folder

_BUFFER = 1 << 17
_LOCK_TRIES = 25


class SessionBusy(PithError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} is open in another pith. Close it there, or work on a copy: pith --fork {path}"
        )
        self.path = path


class SessionFile:
    """The lock is the kernel's, so it ends with the process however that ends. Pi takes none."""

    def __init__(self, path: str, flags: int) -> None:
        self.path = path
        self.writable = bool(flags & os.O_RDWR)
        self._fd = os.open(path, flags | os.O_NONBLOCK, 0o600)
        try:
            if not stat.S_ISREG(self.status().st_mode):
                raise PithError(f"{path} is not a session file")
            if self.writable:
                self._lock()
        except PithError:
            self.close()
            raise

    @classmethod
    def open(cls, path: str, *, writable: bool) -> "SessionFile":
        return cls(path, os.O_RDWR | os.O_APPEND if writable else os.O_RDONLY)

    @classmethod
    def write(cls, path: str, lines: Iterable[bytes]) -> "SessionFile":
        """Make or replace a file. It appears whole and already locked, or not at all."""
        make_private_folder(os.path.dirname(path))
        draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
        file = cls(draft, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_EXCL)
        try:
            with open(file._fd, "ab", _BUFFER, closefd=False) as out:
                out.writelines(lines)
            if os.path.exists(path):
                os.fsync(file._fd)
            os.replace(draft, path)
        except BaseException:
            file.close()
            os.unlink(draft)
            raise
        file.path = path
        return file

    def _lock(self) -> None:
        # A command that a killed pith was just starting shares the lock until it has started.
        for _ in range(_LOCK_TRIES):
            try:
                return fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.02)
            except OSError:
                return None  # Some network file systems have no locks; appends are still merged.
        raise SessionBusy(self.path)

    def status(self) -> os.stat_result:
        return os.fstat(self._fd)

    def is_gone(self) -> bool:
        """Whether the file was deleted or replaced. Some file systems count no links, so the path decides."""
        status = self.status()
        return not status.st_nlink and not (
            os.path.exists(self.path) and os.path.samestat(status, os.stat(self.path))
        )

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._fd, size, offset)

    def lines(self, offset: int = 0) -> Iterator[bytes]:
        """Split at LF alone. Valid until the next append, or the next call."""
        os.lseek(self._fd, offset, os.SEEK_SET)
        return open(self._fd, "rb", _BUFFER, closefd=False)

    def append(self, line: bytes) -> int:
        """Return the line's offset. On failure the file is left as it was."""
        before = self.status()
        if before.st_mode & 0o077:
            with suppress(OSError):
                os.fchmod(self._fd, 0o600)
        torn = before.st_size and self.read(before.st_size - 1, 1) != b"\n"
        data = b"\n" + line if torn else line
        written = 0
        try:
            while written < len(data):
                written += os.write(self._fd, data[written:])
        except OSError:
            if written and self.status().st_size == before.st_size + written:
                os.ftruncate(self._fd, before.st_size)
            raise
        return os.lseek(self._fd, 0, os.SEEK_CUR) - len(line)

    def close(self) -> None:
        fd, self._fd, self.writable = self._fd, -1, False
        if fd >= 0:
            os.close(fd)
