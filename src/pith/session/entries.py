"""The lines of a session file, in Pi's format, version 3."""

import time
from functools import cache
from typing import Any

import msgspec

from pith.types.json import Record, decode
from pith.types.messages import Block, Content, Image, Message, SystemMessage, now_ms
from pith.types.usage import Usage

VERSION = 3


def timestamp() -> str:
    seconds, milliseconds = divmod(now_ms(), 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{milliseconds:03}Z"


class Header(Record, frozen=True, tag="session", kw_only=True):
    version: int = 1
    id: str
    timestamp: str = ""
    cwd: str = ""
    parent_session: str | None = None


class Entry(Record, frozen=True):
    """A node of the tree. These three fields lead every line, which is what makes a file quick to index."""

    id: str
    parent_id: str | None
    timestamp: str


class MessageEntry(Entry, frozen=True, tag="message"):
    message: Message


class ModelChange(Entry, frozen=True, tag="model_change"):
    provider: str
    model_id: str


class ThinkingLevelChange(Entry, frozen=True, tag="thinking_level_change"):
    thinking_level: str


class UsageEntry(Entry, frozen=True, tag="usage"):
    kind: str
    provider: str
    model: str
    usage: Usage


class Compaction(Entry, frozen=True, tag="compaction"):
    summary: str
    first_kept_entry_id: str = msgspec.field(default_factory=str)
    tokens_before: int = msgspec.field(default_factory=int)
    system_message: SystemMessage | None = None
    details: Any = None
    usage: Usage | None = None


class Replacement(Record, frozen=True):
    content: str | list[Block | Image]


class ContextEdit(Entry, frozen=True, tag="context_edit"):
    target_id: str
    replacement: Replacement | None


class BranchSummary(Entry, frozen=True, tag="branch_summary"):
    summary: str
    from_id: str | None = None
    details: Any = None
    usage: Usage | None = None


class CustomEntry(Entry, frozen=True, tag="custom"):
    custom_type: str
    data: Any = None


class CustomMessageEntry(Entry, frozen=True, tag="custom_message"):
    custom_type: str
    content: str | list[Content]
    display: bool = msgspec.field(default_factory=bool)
    details: Any = None


class Label(Entry, frozen=True, tag="label"):
    target_id: str
    label: str | None = None


class NameChange(Entry, frozen=True, tag="session_info"):
    name: str | None = None


class OtherEntry(Entry, frozen=True):
    """An entry of a type or role that pith does not know. It keeps its place in the tree and on disk."""

    type: str


KnownEntry = (
    MessageEntry
    | ModelChange
    | ThinkingLevelChange
    | UsageEntry
    | Compaction
    | ContextEdit
    | BranchSummary
    | CustomEntry
    | CustomMessageEntry
    | Label
    | NameChange
)

# What decoding a line of any bytes at all can raise.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


@cache
def decoder(shape: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(shape)


def parse_entry(line: bytes) -> Entry:
    """Raises one of UNREADABLE if the line is no entry at all."""
    try:
        entry: Entry = decode(line, decoder(KnownEntry))
    except msgspec.ValidationError:
        from pith.session.foreign import salvage

        return salvage(line)
    return entry


def parse_header(line: bytes) -> Header | None:
    line = line.removeprefix(b"\xef\xbb\xbf")
    try:
        fields = decode(line, decoder(dict))
        return msgspec.convert(fields, Header) if fields.get("type") == "session" else None
    except UNREADABLE:
        return None
