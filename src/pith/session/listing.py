"""A stored session in brief, read without opening it as a tree."""

import os

from pith.session.entries import UNREADABLE, Header, decoder
from pith.types.json import Record, decode

_HEAD = 200  # a line's type and role lie within this many bytes


class SessionInfo(Record, frozen=True):
    """`modified` is in seconds since the epoch."""

    path: str
    id: str
    cwd: str
    name: str | None
    first_message: str
    message_count: int
    modified: float
    parent_session: str | None = None


class _Block(Record, frozen=True):
    text: str = ""


class _Message(Record, frozen=True):
    role: str = ""
    content: str | list[_Block] = ""

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else " ".join(b.text for b in self.content)


class _Line(Record, frozen=True):
    type: str = ""
    name: str | None = None
    message: _Message = _Message()


def describe(path: str, header: Header, query: str) -> SessionInfo | None:
    """None unless each word of the query is in the name, id, folder, or what user or model said."""
    name, first, count = None, "", 0
    missing = _not_in(f"{header.id} {header.cwd}", query.casefold().split())
    try:
        with open(path, "rb", 1 << 16) as file:
            modified = os.fstat(file.fileno()).st_mtime
            for line in file:
                head = line[:_HEAD]
                if b'"message"' in head:
                    count += 1
                    if (missing or not first) and b'"toolResult"' not in head:
                        message = _parse(line).message
                        if message.role in ("user", "assistant"):
                            missing = _not_in(message.text, missing)
                        if message.role == "user" and not first:
                            first = " ".join(message.text[:1000].split())[:200]
                elif b'"session_info"' in head and (entry := _parse(line)).type == "session_info":
                    name = (entry.name or "").strip() or None
    except OSError:
        return None
    if _not_in(name or "", missing):
        return None
    return SessionInfo(path, header.id, header.cwd, name, first, count, modified, header.parent_session)


def _not_in(text: str, words: list[str]) -> list[str]:
    folded = text.casefold() if words else ""
    return [word for word in words if word not in folded]


def _parse(line: bytes) -> _Line:
    try:
        parsed: _Line = decode(line, decoder(_Line))
    except UNREADABLE:
        return _Line()
    return parsed
