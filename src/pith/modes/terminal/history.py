"""Earlier prompts, kept across sessions as one JSON string to a line."""

import os
from contextlib import suppress

import msgspec

from pith.api import encode
from pith.workspace import make_private_folder

_LONGEST = 100_000  # characters in an entry that is worth keeping
_FILE_BYTES = 1 << 20  # when the file is full it becomes the older one, and the oldest goes


class History:
    def __init__(self, folder: str, save: bool) -> None:
        self._path = os.path.join(folder, "history.v1.jsonl")
        self._save = save
        self._added: list[str] = []
        self._entries: list[str] | None = None

    def entries(self) -> list[str]:
        """Newest first, each once."""
        if self._entries is None:
            texts = [*_read(f"{self._path}.old"), *_read(self._path), *self._added]
            self._entries = list(dict.fromkeys(reversed(texts)))
        return self._entries

    def add(self, text: str) -> None:
        self._added.append(text)
        self._entries = None
        if self._save and len(text) <= _LONGEST:
            with suppress(OSError):  # a convenience, which must not stand in the way of the prompt
                make_private_folder(os.path.dirname(self._path))
                with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    file.write(encode(text) + b"\n")
                    if file.tell() > _FILE_BYTES:
                        os.replace(self._path, f"{self._path}.old")


def _read(path: str) -> list[str]:
    texts = []
    with suppress(OSError), open(path, "rb") as file:
        for line in file:
            with suppress(ValueError, msgspec.DecodeError):
                texts.append(msgspec.json.decode(line, type=str))
    return texts
