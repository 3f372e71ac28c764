"""Where passages are kept. An index blocks, so it is called in a thread."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any, Protocol

from pith.api.config import Config
from pith.api.workspace import make_private_folder
from pith.bundled.docs.settings import Settings

Payload = dict[str, Any]
Vector = Any  # a numpy array, at an eighth of a list's size
Point = tuple[Vector, Payload]

BATCH = 256  # points in one write
PAGE = 5000  # points in one read
SUMMARY = ["path", "digest", "passages", "source"]
_FORMAT = 2


class Index(Protocol):
    """A path stands for every file at or under it, and an empty one for all files."""

    location: str

    def summaries(self, path: str) -> list[Payload]:
        """The SUMMARY fields of each passage."""

    def search(self, vector: Vector, path: str, limit: int) -> list[tuple[float, Payload]]: ...

    def replace(self, paths: list[str], points: Sequence[Point] = ()) -> None:
        """Drop all that is held of these paths, then store the points."""


def open_index(config: Config, settings: Settings) -> Index:
    # Vectors of different models cannot be compared, so each has a collection of its own.
    name = f"{settings.collection}-v{_FORMAT}-{digest_of(settings.model)[:8]}"
    if settings.url:
        from pith.bundled.docs.remote import RemoteIndex

        return RemoteIndex(settings.url, name)
    from pith.bundled.docs.embedded import EmbeddedIndex

    make_private_folder(folder := os.path.join(config.data_dir, "docs"))
    return EmbeddedIndex(os.path.join(folder, name))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
