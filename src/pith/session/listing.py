"""A stored session in brief, read without opening it as a tree."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from pith.session.entries import UNREADABLE, Header, decoder
from pith.types.json import Record, decode

_HEAD = 200  # a line's type and role lie within this many bytes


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
        for line in _lines(path):
            head = line[:_HEAD]
            if _is_message(head):
                self.message_count += 1
                if not self.first_message and (message := _parse(line).message).role == "user":
                    self.first_message = " ".join(message.text[:1000].split())[:200]
            elif b'"session_info"' in head and (entry := _parse(line)).type == "session_info":
                self.name = (entry.name or "").strip() or None

    def matches(self, query: str) -> bool:
        """Whether each word or "quoted phrase" is in the name, id, folder, or what user or model said."""
        about = f"{self.name or ''} {self.id} {self.cwd}".casefold()
        terms = (phrase or word for phrase, word in re.findall(r'"([^"]*)"?|(\S+)', query.casefold()))
        return all(term in about or term.encode(errors="replace") in self._said for term in terms)

    @cached_property
    def _said(self) -> bytes:
        messages = (_parse(line).message for line in _lines(self.path) if b'"toolResult"' not in line[:_HEAD])
        texts = (message.text for message in messages if message.role in ("user", "assistant"))
        return "\n".join(texts).casefold().encode()


def _is_message(head: bytes) -> bool:
    return head.find(b'"message"') >= 0 and head.find(b'"role":"system"') < 0


def _lines(path: str) -> Iterator[bytes]:
    with suppress(OSError), open(path, "rb", 1 << 16) as file:
        yield from file


def _parse(line: bytes) -> _Line:
    try:
        parsed: _Line = decode(line, decoder(_Line))
    except UNREADABLE:
        return _Line()
    return parsed
