"""The base of every stored struct, and JSON that survives half a surrogate pair."""

import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_encoder = msgspec.json.Encoder()
_ESCAPE = rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."


class Record(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """Camel-cased in JSON. A plain default is left out; one from a `default_factory` is written."""


def encode(value: object) -> bytes:
    """Encode as JSON. Lone surrogates, which undecodable file names carry, become U+FFFD."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        import json

        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def decode(data: bytes, decoder: "msgspec.json.Decoder[T]") -> T:
    """Decode JSON. The lone surrogates that JavaScript programs write become U+FFFD."""
    try:
        return decoder.decode(data)
    except msgspec.DecodeError:
        return decoder.decode(re.sub(_ESCAPE, lambda match: match[1] or rb"\ufffd", data))


def merge(base: Any, *layers: Any) -> Any:
    """Objects combine key by key, at any depth; anything else is replaced."""
    for over in layers:
        if isinstance(base, dict) and isinstance(over, dict):
            over = base | {key: merge(base.get(key), value) for key, value in over.items()}
        base = over
    return base


ANY: "msgspec.json.Decoder[Any]" = msgspec.json.Decoder()
