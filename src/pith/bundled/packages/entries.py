"""Changing a package's entry in a settings file, and nothing around it."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from pith.api import PithError
from pith.api.config import KINDS, FileLock, Layer, Manifest, Source, edit_json, parse_source, read_json

Entry = dict[str, Any]


def spelling(text: str, source: Source, layer: Layer) -> str:
    """How a source is stored. A relative path becomes relative to the settings file."""
    if source.kind != "local":
        return text.strip()
    return text if text.startswith(("/", "~")) else os.path.relpath(source.name, layer.folder)


def change_entry(layer: Layer, source: Source, change: Callable[[Entry | None], Entry | None]) -> None:
    """`change` gets the entry as an object, or None if there is none, and returns it or None to remove it."""
    with FileLock(layer.path):
        document = read_json(layer.path, dict[str, Any]) or {}
        lists = {
            ("packages",): document.get("packages", []),
            ("pith", "packages"): document.get("pith", {}).get("packages", []),
        }
        matches = [
            ((*keys, index), item)
            for keys, items in lists.items()
            for index, item in enumerate(items)
            if _names(item, source, layer)
        ]
        for place, item in reversed(matches):
            _store(layer, place, item, change({"source": item} if isinstance(item, str) else item))
        if not matches:
            # Pi would try to run a Python file as TypeScript, and does not know pypi:.
            python = source.kind == "pypi" or (source.kind == "local" and _is_python(source.name))
            keys = ("pith", "packages") if python else ("packages",)
            _store(layer, (*keys, len(lists[keys])), None, change(None))


def _is_python(path: str) -> bool:
    if os.path.isfile(path):
        return path.endswith(".py")
    # Pi takes any other folder for one extension of its own.
    return not (Manifest.read(path).pi or {*KINDS, "index.ts", "index.js"} & set(os.listdir(path)))


def _names(item: Any, source: Source, layer: Layer) -> bool:
    try:
        text = item if isinstance(item, str) else item["source"]
        return parse_source(text, layer.folder).identity == source.identity
    except PithError:
        return False


def _store(layer: Layer, place: Sequence[str | int], old: Any, new: Entry | None) -> None:
    if isinstance(old, dict) and new:
        for key in old | new:
            if old.get(key) != new.get(key):
                edit_json(layer.path, [*place, key], new.get(key))
    elif old or new:
        edit_json(layer.path, place, new["source"] if new and len(new) == 1 else new)
