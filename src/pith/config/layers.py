"""One settings file."""

import os
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from pith.config.files import convert, read_json
from pith.config.settings import Settings, modernize

Scope = Literal["user", "project", "temporary"]


class Layer(msgspec.Struct, frozen=True):
    scope: Scope
    folder: str
    raw: dict[str, Any] = {}
    settings: Settings = Settings()

    @classmethod
    def read(cls, scope: Scope, folder: str) -> "Layer":
        layer = cls(scope, folder)
        raw = modernize(read_json(layer.path, dict[str, Any]) or {})
        return cls(scope, folder, raw, convert(raw, Settings, layer.path)) if raw else layer

    @property
    def path(self) -> str:
        return os.path.join(self.folder, "settings.json")


def unknown_keys(raw: Any, typed: Any, prefix: str = "") -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Keys of `raw` that typing it dropped, each as (prefix, key, the keys that are valid there)."""
    if isinstance(raw, list) and isinstance(typed, list | tuple):
        for index, pair in enumerate(zip(raw, typed, strict=True)):
            yield from unknown_keys(*pair, f"{prefix[:-1]}[{index}].")
    elif isinstance(raw, dict) and isinstance(typed, dict):
        for key, value in typed.items():
            if isinstance(value, msgspec.Struct | list):
                yield from unknown_keys(raw.get(key), value, f"{prefix}{key}.")
    elif isinstance(raw, dict) and isinstance(typed, msgspec.Struct):
        fields = dict(zip(typed.__struct_encode_fields__, typed.__struct_fields__, strict=True))
        for key, value in raw.items():
            if key in fields:
                yield from unknown_keys(value, getattr(typed, fields[key]), f"{prefix}{key}.")
            else:
                yield prefix, key, typed.__struct_encode_fields__
