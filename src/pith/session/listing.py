"""A stored session in brief, read without opening it as a tree."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from pith.session.entries import UNREADABLE, Header, decoder
from pith.types.json import Record, decode

_HEAD = 200  # a line's type and role lie within this many bytes


class _Block(Record, frozen=True):
    text: str = ""


class _Message(Record, frozen=True):
    role: str = ""
    content: str | list[_Block] = ""


class _Line(Record, frozen=True):
    type: str = ""
    name: str | None = None
    message: _Message = _Message()


class SessionInfo:
    """`modified` is in seconds since the epoch. A file that cannot be read looks empty."""

    def __init__(self, path: str, header: Header, modified: float) -> None:
        self.path = path
        self.id = header.id
        self.cwd = header.cwd
        self.parent_session = header.parent_session
        self.modified = modified
        self.name: str | None = None
        self.first_message = ""
        self.message_count = 0
        said = []
        for line in _lines(path):
            if line.find(b'"role":"toolResult"', 0, _HEAD) >= 0:  # most of a file, and not searched
                self.message_count += 1
                continue
            entry = _parse(line)
            role, content = entry.message.role, entry.message.content
            self.message_count += entry.type == "message" and role != "system"
            if role in ("user", "assistant"):
                text = content if isinstance(content, str) else " ".join([block.text for block in content])
                said.append(text.casefold())
                if not self.first_message and role == "user":
                    self.first_message = " ".join(text[:1000].split())[:200]
            elif entry.type == "session_info":
                self.name = (entry.name or "").strip() or None
        # As bytes, since one emoji would make a string of it four times the size.
        self._words = "\n".join([f"{self.name or ''} {self.id} {self.cwd}".casefold(), *said]).encode(
            errors="replace"
        )

    def matches(self, query: str) -> bool:
        """Whether each word or "quoted phrase" is in the name, id, folder, or what user or model said."""
        return all(term in self._words for term in _terms(query))


@lru_cache(maxsize=1)
def _terms(query: str) -> list[bytes]:
    found = re.findall(r'"([^"]*)"?|(\S+)', query.casefold())
    return [(phrase or word).encode(errors="replace") for phrase, word in found]


def _lines(path: str) -> Iterator[bytes]:
    with suppress(OSError), open(path, "rb", 1 << 16) as file:
        yield from file


def _parse(line: bytes) -> _Line:
    try:
        parsed: _Line = decode(line, decoder(_Line))
    except UNREADABLE:
        return _Line()
    return parsed
