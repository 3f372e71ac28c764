"""What a path holds at one moment, in a few characters: its type and mode, and a digest of its bytes."""

import errno
import hashlib
import os
import stat
from typing import NamedTuple

# "100644:<digest>" for a file, "120777:<digest>" for a link, "40755:" for a folder.
Version = str
ABSENT: Version = ""
UNKNOWN: Version = "?"  # something is there, but no copy of it was taken

MAX_FILE_BYTES = 100 << 20


class Change(NamedTuple):
    path: bytes  # relative to the project
    before: Version
    after: Version


def version(mode: int, content: bytes | None = None) -> Version:
    return f"{mode:o}:{'' if content is None else digest(content)}"


def digest(content: bytes) -> str:
    """The name that git gives these bytes."""
    name = hashlib.sha1(b"blob %d\0" % len(content))
    name.update(content)
    return name.hexdigest()


def mode_of(held: Version) -> int:
    return int(held.partition(":")[0], 8)


def digest_of(held: Version) -> str:
    return held.partition(":")[2]


def is_folder(held: Version) -> bool:
    return held.endswith(":")


def inspect(path: bytes, max_bytes: int = MAX_FILE_BYTES) -> tuple[Version, bytes | None]:
    """The version at `path`, with a file's bytes or a link's target. Links are never followed."""
    try:
        status = os.lstat(path)
        content = None
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(status.st_mode) and status.st_size <= max_bytes:
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
                content = file.readall()
        elif not stat.S_ISDIR(status.st_mode):
            return UNKNOWN, None
    except OSError as error:
        return ABSENT if error.errno in (errno.ENOENT, errno.ENOTDIR) else UNKNOWN, None
    return version(status.st_mode, content), content
