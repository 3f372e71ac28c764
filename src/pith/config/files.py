"""Reading configuration files as people save them."""

import os
import stat
import time
from typing import Any, TypeVar

import msgspec

from pith.types.errors import PithError

T = TypeVar("T")

MAX_BYTES = 32 * 1024 * 1024


def absolute(path: str, base: str) -> str:
    return os.path.normpath(os.path.join(base, os.path.expanduser(path)))


def read_bytes(path: str) -> bytes | None:
    """A file's content, or None if nothing is there. What is there but unreadable is an error."""
    try:
        info = os.stat(path)
        if not stat.S_ISREG(info.st_mode):
            raise PithError(f"{path}: not a regular file")
        if info.st_size > MAX_BYTES:
            raise PithError(f"{path}: larger than {MAX_BYTES >> 20} MB")
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        if os.path.islink(path):
            raise PithError(f"{path}: links to {os.readlink(path)}, which does not exist") from None
        return None
    except OSError as error:
        raise PithError(f"{path}: {error.strerror}") from None


def read_json(path: str, type: type[T]) -> T | None:
    """Read JSON with any BOM, comments and trailing commas. None if the file is absent or empty."""
    data = read_bytes(path)
    for _ in range(25):
        # Pi empties a file before it writes it, while holding the lock.
        if data != b"" or not os.path.isdir(path + ".lock"):
            break
        time.sleep(0.02)
        data = read_bytes(path)
    return parse_json(data, type, path) if data else None


def parse_json(data: bytes, type: type[T], path: str) -> T | None:
    try:
        try:
            return msgspec.json.decode(data, type=type)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            from pith.config.jsonc import to_plain_json

            plain = to_plain_json(data, path)
            return None if plain is None else msgspec.json.decode(plain, type=type)
    except msgspec.ValidationError as error:
        from pith.config.mistakes import wrong_value

        raise wrong_value(error, type, path, msgspec.json.decode(plain or b"")) from None


def convert(value: Any, type: type[T], path: str, prefix: str = "") -> T:
    """Type part of a file, which `prefix` names in the error."""
    try:
        return msgspec.convert(value, type)
    except msgspec.ValidationError as error:
        from pith.config.mistakes import wrong_value

        raise wrong_value(error, type, path, value, prefix) from None
