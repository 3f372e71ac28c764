"""Private, expiring files for output that is too long for the model."""

import os
import time
from contextlib import suppress
from typing import BinaryIO

from pith.workspace.folders import make_private_folder

LOG_LIMIT = 16 << 20
_FOLDER_LIMIT = 512 << 20
_LIFETIME = 3 * 24 * 3600


def create_log(data_dir: str, suffix: str = ".log") -> BinaryIO:
    """A new file in `data_dir`/logs, whose `name` is its path. Older ones expire to make room."""
    folder = os.path.join(data_dir, "logs")
    make_private_folder(folder)
    _expire(folder)
    path = os.path.join(folder, os.urandom(6).hex() + suffix)
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))


def save_output(data_dir: str, data: bytes, suffix: str = ".log") -> str:
    """Keep `data` among the logs, and give its path."""
    with create_log(data_dir, suffix) as file:
        file.write(data)
    return file.name


def _expire(folder: str) -> None:
    kept = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:  # another process got there first
        for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime):
            kept += entry.stat().st_size
            if kept > _FOLDER_LIMIT or entry.stat().st_mtime < time.time() - _LIFETIME:
                os.unlink(entry.path)
