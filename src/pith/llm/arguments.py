"""Tool arguments, from the JSON text that a model wrote."""

import re
from typing import Any

from pith.types.json import ANY, encode

_MAX_DEPTH = 100  # well short of what could no longer be stored and sent back


def parse_arguments(text: str) -> dict[str, Any] | None:
    """The arguments in a finished call, or None if the text is not a whole JSON object."""
    try:
        value = _parse(text) if text.strip() else None
        if isinstance(value, str):  # encoded twice
            value = _parse(value)
    except (ValueError, RecursionError):
        return None
    if value is None:
        return {}
    return value if isinstance(value, dict) and not _nests_deeper(value, _MAX_DEPTH) else None


def parse_partial(text: str) -> dict[str, Any]:
    """As much of half-streamed arguments as can be read, an unfinished string included. For display."""
    import jiter

    try:
        value = jiter.from_json(text.encode(errors="replace"), partial_mode="trailing-strings")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)


def _parse(text: str) -> Any:
    try:
        return ANY.decode(text)
    except ValueError:
        import json

        # Models leave raw line breaks in strings, and write \d for \\d. Each has only one reading.
        text = re.sub(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\', lambda match: match[1] or "\\\\", text)
        return ANY.decode(encode(json.loads(text, strict=False)))
