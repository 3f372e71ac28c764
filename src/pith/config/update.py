"""Saving to JSON files that people edit and Pi shares."""

import sys
from collections.abc import Sequence
from typing import Any

from pith.config import jsonc
from pith.config.files import parse_json, read_bytes
from pith.config.lock import FileLock
from pith.types.errors import PithError
from pith.workspace.atomic import write_whole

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
            write_whole(path, changed.encode(encoding), private=private, durable=True)
        except OSError as error:
            raise PithError(f"Cannot save {path}: {error.strerror}") from None
