"""Writing a file so that a full disk or a signal leaves the original whole."""

import errno
import os
import signal
import stat
from contextlib import suppress

from pith.types.errors import PithError
from pith.workspace.local import require_regular

# Another's file, a read-only folder, or a file that is a mount point: writable, but not replaceable.
_IRREPLACEABLE = (errno.EPERM, errno.EACCES, errno.EROFS, errno.EBUSY, errno.EINVAL)


def write_whole(path: str, data: bytes) -> None:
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
        if (old and old.st_nlink > 1) or not _replace(target, data, old):
            _overwrite(target, data)
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; nothing was changed", path) from error
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _replace(target: str, data: bytes, old: os.stat_result | None) -> bool:
    """Rename a finished copy into place. False if that could not keep the file what it is."""
    draft = os.path.join(os.path.dirname(target), f".pith-{os.urandom(6).hex()}.tmp")
    try:
        with open(
            os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666), "wb"
        ) as file:
            file.write(data)
        if old:
            os.chown(draft, old.st_uid, old.st_gid)
            _copy_attributes(target, draft)
            os.chmod(draft, stat.S_IMODE(old.st_mode))
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if old and isinstance(error, OSError) and error.errno in _IRREPLACEABLE:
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
