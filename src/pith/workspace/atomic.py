"""Writing a file so that a full disk or a signal leaves the original whole."""

import errno
import os
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pith.types.errors import PithError
from pith.workspace.local import require_regular

# Another's file, a read-only folder, or a file that is a mount point: writable, but not replaceable.
_IRREPLACEABLE = (errno.EPERM, errno.EACCES, errno.EROFS, errno.EBUSY, errno.EINVAL)


def write_whole(path: str, data: bytes, *, private: bool = False, durable: bool = False) -> None:
    """Links, owner and mode are kept. `private` leaves it to its owner; `durable` waits for the disk."""
    target = os.path.realpath(path)
    try:
        old = os.stat(target)
    except FileNotFoundError:
        old = None
        os.makedirs(os.path.dirname(target), exist_ok=True)
    if old:
        require_regular(path, old)
        # The mode is asked too, since root has access to everything.
        if not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise PithError(f"{path} is read-only")
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        if (old and old.st_nlink > 1) or not _replace(target, data, old, private, durable):
            if private:
                os.chmod(target, 0o600)
            _overwrite(target, data)
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; nothing was changed", path) from error
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


@contextmanager
def replacing(target: str, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A new file that takes the place of `target` once the block has ended well."""
    draft = os.path.join(os.path.dirname(target), f".pith-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        os.replace(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def _replace(target: str, data: bytes, old: os.stat_result | None, private: bool, durable: bool) -> bool:
    """False if a new file could not be what the old one is."""
    try:
        with replacing(target, 0o600 if old or private else 0o666) as file:
            file.write(data)
            file.flush()
            if old:
                os.chown(file.name, old.st_uid, old.st_gid)
                _copy_attributes(target, file.name)
                os.chmod(file.name, 0o600 if private else stat.S_IMODE(old.st_mode))
            if durable:
                os.fsync(file.fileno())
    except OSError as error:
        if old and error.errno in _IRREPLACEABLE:
            return False
        raise
    return True


def _copy_attributes(source: str, target: str) -> None:
    """ACLs and security labels are extended attributes."""
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(source):
                os.setxattr(target, name, os.getxattr(source, name))


def _overwrite(target: str, data: bytes) -> None:
    """Write in place, which keeps hard links. Growth goes first: a full disk fails before a byte is lost."""
    with open(target, "r+b", buffering=0) as file:
        original, fd = file.readall(), file.fileno()
        try:
            _write_at(fd, data[len(original) :], len(original))
            _write_at(fd, data[: len(original)], 0)
            file.truncate(len(data))
        except BaseException:  # a signal that another thread took still raises here
            file.truncate(len(original))
            _write_at(fd, original, 0)
            raise


def _write_at(fd: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(fd, memoryview(data)[done:], offset + done)
