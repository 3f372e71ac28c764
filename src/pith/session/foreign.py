"""Lines that older and newer programs wrote: read what we can of them, and keep the rest as it is."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from pith.session.entries import UNREADABLE, VERSION, Entry, KnownEntry, OtherEntry, decoder
from pith.types.json import decode, encode

_BLOCKS = {"assistant": ("text", "thinking", "toolCall")}
_ESSENTIAL = ("role", "content", "toolCallId", "toolName", "isError", "provider", "model", "api")


def salvage(line: bytes) -> Entry:
    """An entry without the blocks and values that do not fit our types, or else an opaque one."""
    fields = {"parentId": None, "timestamp": "", **decode(line, decoder(dict))}
    fields["timestamp"] = str(fields["timestamp"])
    attempts = [fields]
    if isinstance(fields.get("message"), dict):
        message = _familiar(fields["message"])
        bare = {key: message[key] for key in _ESSENTIAL if key in message}
        attempts = [{**fields, "message": message}, {**fields, "message": bare}]
    elif "content" in fields:
        attempts = [{**fields, **_familiar(fields)}]
    elif "summary" in fields:
        plain = {**fields, "usage": None, "tokensBefore": 0}
        attempts = [fields, plain, {**plain, "systemMessage": None}]
    for attempt in attempts:
        try:
            entry: Entry = msgspec.convert(attempt, KnownEntry, strict=False)
        except msgspec.ValidationError:
            continue
        return entry
    return msgspec.convert(fields, OtherEntry)


def _familiar(message: dict[str, Any]) -> dict[str, Any]:
    role, content = str(message.get("role")), message.get("content") or []
    if isinstance(content, str) and role in ("assistant", "toolResult"):
        content = [{"type": "text", "text": content}]
    if isinstance(content, list):
        known = _BLOCKS.get(role, ("text", "image"))
        content = [block for block in content if isinstance(block, dict) and block.get("type") in known]
    present = {key: value for key, value in message.items() if value is not None}
    return {**present, "content": content}


def upgrade(lines: Iterable[bytes], version: int) -> Iterator[bytes]:
    """The lines of a version 1 or 2 file as version 3. Those that cannot be read pass through."""
    ids: list[object] = [None]  # version 1 refers to entries by position, the header being 0
    for line in lines:
        try:
            fields = decode(line.removeprefix(b"\xef\xbb\xbf"), decoder(dict))
        except UNREADABLE:
            yield line.rstrip(b"\n") + b"\n"
            continue
        if fields.get("type") == "session":
            fields["version"] = VERSION
        elif version < 2:
            fields = {"type": fields.get("type"), "id": f"{len(ids):08x}", "parentId": ids[-1], **fields}
            ids.append(fields["id"])
            if (kept := fields.pop("firstKeptEntryIndex", None)) in range(1, len(ids)):
                fields["firstKeptEntryId"] = ids[int(kept)]
        message = fields.get("message")
        if isinstance(message, dict) and message.get("role") == "hookMessage":
            message["role"] = "custom"
        yield encode(fields) + b"\n"
