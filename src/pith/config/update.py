"""Saving to JSON files that people edit and Pi shares."""

import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pith.config import jsonc
from pith.config.files import parse_json, read_bytes
from pith.config.lock import FileLock
from pith.types.errors import PithError

Keys = Sequence[str | int]


def update_json(path: str, keys: Keys, value: Any, *, private: bool = False) -> None:
    """Set one value under Pi's lock; None removes it. `private` keeps the file to its owner."""
    with FileLock(path, private=private):
        edit_json(path, keys, value, private=private)


def update_list(path: str, key: str, items: Sequence[str]) -> None:
    with FileLock(path):
        old = (parse_json(read_bytes(path) or b"", dict[str, Any], path) or {}).get(key)
        if not isinstance(old, list):
            edit_json(path, [key], list(items))
            return
        for item in items:
            if item not in old:
                edit_json(path, [key, sys.maxsize], item)
        for index in reversed(range(len(old))):
            if old[index] not in items:
                edit_json(path, [key, index], None)


def edit_json(path: str, keys: Keys, value: Any, *, private: bool = False) -> None:
    """`update_json` for a caller that holds the `FileLock`."""
    data = read_bytes(path) or b""
    if not data and value is None:
        return
    parse_json(data, dict[str, Any], path)  # A broken file is reported, never overwritten.
    text, encoding = jsonc.decode_text(data, path)
    changed = jsonc.edit(text, [keys] if isinstance(keys, str) else keys, value)
    if changed != text:
        try:
            _replace(os.path.realpath(path), changed.encode(encoding), private)
        except OSError as error:
            raise PithError(f"Cannot save {path}: {error.strerror}") from None


def _replace(path: str, data: bytes, private: bool) -> None:
    old = os.stat(path) if os.path.exists(path) else None
    if old and not old.st_mode & 0o222:
        raise PermissionError(0, "the file is read-only")
    draft = f"{path}.{os.getpid()}.tmp"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private or old else 0o666)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if old and old.st_nlink > 1:
            # Renaming would cut the other hard links off. The draft has shown that there is room.
            with open(path, "r+b") as file:
                file.write(data)
                file.truncate()
            if private:
                os.chmod(path, 0o600)
            return
        if old:
            with suppress(PermissionError):
                os.chown(draft, old.st_uid, old.st_gid)
            os.chmod(draft, 0o600 if private else stat.S_IMODE(old.st_mode))
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
