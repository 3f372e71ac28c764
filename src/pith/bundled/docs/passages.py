"""Cutting a document into passages that a small embedding model can take in whole. No I/O."""

import html
import re
import textwrap
from collections.abc import Iterator

from msgspec import Struct

_ENOUGH = 400  # characters, after which a passage ends with its paragraph
_MOST = 1000  # about the 256 tokens on which such models are trained


class Passage(Struct, frozen=True):
    start: int  # lines, from 1
    end: int
    heading: str
    text: str


def without_markup(page: str) -> str:
    """An HTML page's text, each word still on its line, and headings marked as in Markdown."""
    page = re.sub(r"(?i)<h[1-6]\b[^<>\n]*>", "# ", page)
    hidden = r"(?is)<(script|style|nav)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|</?[a-z!][^<>]*>"
    page = re.sub(hidden, lambda match: "\n" * match[0].count("\n") or " ", page)
    return "\n".join(" ".join(html.unescape(line).split()) for line in page.split("\n"))


def split(text: str) -> Iterator[Passage]:
    held: list[tuple[int, str]] = []
    heading, size = "", 0
    for number, line, title in _lines(text):
        if held and (title or size + len(line) > _MOST or (size > _ENOUGH and not line)):
            yield from _passage(held, heading)
            held, size = [], 0
        heading = title or heading
        if held or line:
            held.append((number, line))
            size += len(line) + 1
    yield from _passage(held, heading)


def _passage(held: list[tuple[int, str]], heading: str) -> Iterator[Passage]:
    text = "\n".join(line for _, line in held).rstrip()
    if any(map(str.isalnum, text)):
        yield Passage(held[0][0], max(number for number, line in held if line), heading, text)


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its text (in pieces, if it is long) and, if it is a heading, the title."""
    lines = [line.replace("\r", " ").rstrip() for line in text.split("\n")]
    fenced = False
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        fenced ^= line.lstrip().startswith("```")
        heading = not fenced and (
            re.match(r"#{1,6} |={1,6} ", line) or re.fullmatch(r"([=~^-])\1{2,}", below)
        )
        title = line.strip("#= ")[:100] if heading else ""
        if len(line) <= _MOST:
            yield number, line, title
        else:
            yield from ((number, piece, "") for piece in textwrap.wrap(line, _MOST * 2 // 3))
