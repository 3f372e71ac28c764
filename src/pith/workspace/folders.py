"""Folders on this machine."""

import os
from collections.abc import Iterator
from contextlib import suppress


def ancestors(folder: str) -> Iterator[str]:
    """The folder itself, then each one above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def make_private_folder(path: str) -> None:
    """Unlike `os.makedirs`, this gives the mode to every folder that it makes."""
    if path and not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def home_relative(path: str) -> str:
    """As people write it, with ~ for their home folder."""
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if home and f"{path}/".startswith(f"{home}/") else path
