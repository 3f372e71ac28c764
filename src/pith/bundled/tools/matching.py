"""Finding the one place in a file that an edit means. No I/O."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from unicodedata import normalize

from msgspec import Struct

from pith.api import ToolError
from pith.bundled.tools import Edit

_NEWLINE = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
_SPACES = " \xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_LOOKALIKES = ("'‘’‚‛", '"“”„‟', "-‐‑‒–—―−", _SPACES)
LISTED = 50  # matches, when there are several


class Change(Struct, frozen=True):
    """`text[start:end]` becomes `new`."""

    start: int
    end: int
    new: str
    loose: bool = False


class Mismatch(ToolError):
    """An edit matches nowhere (`starts` is empty) or in several places."""

    def __init__(self, label: str, old: str, starts: list[int]) -> None:
        super().__init__(f"{label} has {len(starts)} matches")
        self.label, self.old, self.starts = label, old, starts


def find_changes(text: str, edits: Sequence[Edit]) -> list[Change]:
    """One change for each edit, in the order of the text."""
    if not edits:
        raise ToolError("edits is empty")
    labels = ["oldText"] if len(edits) == 1 else [f"edits[{index}].oldText" for index in range(len(edits))]
    found = [(_find(text, edit, label), label) for edit, label in zip(edits, labels, strict=True)]
    found.sort(key=lambda pair: pair[0].start)
    for (one, label), (other, other_label) in pairwise(found):
        if other.start < one.end or other.start == one.start:
            raise ToolError(f"{label} and {other_label} overlap. Merge them into one edit.")
    return [change for change, _ in found]


def apply(text: str, changes: Sequence[Change], start: int = 0, end: int | None = None) -> str:
    """The changed text, or a span of it that holds all the changes."""
    pieces: list[str] = []
    done = start
    for change in changes:
        pieces += (text[done : change.start], change.new)
        done = change.end
    return "".join([*pieces, text[done:end]])


def _find(text: str, edit: Edit, label: str) -> Change:
    old, new = edit.old_text, edit.new_text
    if old.startswith("\ufeff") and old not in text:
        old, new = old[1:], new.removeprefix("\ufeff")
    if not old and text:
        raise ToolError(f"{label} is empty. Give the text next to which the new text goes.")
    spans, loose = list(islice(_exact(text, old), LISTED + 1)), False
    if len(spans) != 1 and ("\r" in old or ("\n" in old and "\r" in text) or not spans):
        lines = re.split(r"\r\n|\n|\r", old)
        if len(lines) > 1:
            spans = _search(text, _NEWLINE.join(map(re.escape, lines))) or spans
        if not spans:
            spans, loose = _search(text, _loose_pattern(lines)), True
    if len(spans) != 1:
        raise Mismatch(label, old, [start for start, _ in spans])
    start, end = spans[0]
    if old.endswith("\n") and text[end - 1] not in "\r\n":  # the file has no final newline
        new = new.removesuffix("\n").removesuffix("\r")
        loose = old.rstrip("\r\n").replace("\r\n", "\n") != text[start:end].replace("\r\n", "\n")
    return Change(start, end, _with_line_ends(new, text, start, end), loose)


def _exact(text: str, old: str) -> Iterator[tuple[int, int]]:
    """Overlapping occurrences count. A span never parts a CR from its LF."""
    start = text.find(old)
    while start >= 0:
        end = start + len(old)
        if not text.startswith("\r\n", end - 1):
            yield start - (start > 0 and text.startswith("\r\n", start - 1)), end
        start = text.find(old, start + 1)


def _search(text: str, pattern: str) -> list[tuple[int, int]]:
    compiled = re.compile(pattern)
    spans: list[tuple[int, int]] = []
    match = compiled.search(text)
    while match and match[0] and len(spans) <= LISTED:
        spans.append(match.span())
        match = compiled.search(text, match.start() + 1)
    return spans


def _loose_pattern(lines: list[str]) -> str:
    """Blind to the kind of quotes, dashes, spaces and accents, and to spaces at the ends of lines."""
    if not "".join(lines).strip():
        return ""
    *ended, last = lines
    parts = [_lookalike_pattern(line.rstrip(" \t")) + r"[ \t]*+" + _NEWLINE for line in ended]
    if ended and not ended[0].strip(" \t"):
        parts[0] = r"(?<![ \t])" + parts[0] if ended[0] else _NEWLINE
    if not last:
        parts[-1] = parts[-1].removesuffix(_NEWLINE) + rf"(?:{_NEWLINE}|\Z)"
        return "".join(parts)
    body = last.rstrip(" \t")
    parts.append(_lookalike_pattern(body))
    if spaces := last[len(body) :]:
        parts.append(rf"(?:[ \t]*+(?![^\r\n])|{_lookalike_pattern(spaces)})")
    return "".join(parts)


def _lookalike_pattern(line: str) -> str:
    parts = []
    for character in line:
        group = next((group for group in _LOOKALIKES if character in group), None)
        parts.append(f"[{group}]" if group else re.escape(character))
    pattern = "".join(parts)
    other_forms = {normalize(form, line) for form in ("NFC", "NFD")} - {line}
    return f"(?:{'|'.join([pattern, *map(re.escape, other_forms)])})" if other_forms else pattern


def _with_line_ends(new: str, text: str, start: int, end: int) -> str:
    """`new` with the line ends of the span that it replaces, or else of the line that it is in."""
    if "\r" not in text and "\n" in text:
        return new.replace("\r\n", "\n")
    if "\n" not in new or not ("\r" in text or "\n" in text):
        return new
    newline = r"(\r\n|\n)" if "\n" in text else r"(\r)"
    old_parts = re.split(newline, text[start:end])
    old_lines, old_ends = old_parts[::2], old_parts[1::2]
    lines = new.replace("\r\n", "\n").split("\n")
    if not old_ends:
        position = max(text.find("\n", end), 0) or text.rfind("\n")
        ending = "\r" if position < 0 else "\r\n" if text[position - 1 : position] == "\r" else "\n"
        return ending.join(lines)
    # With mixed line ends, a line that stays keeps its own, and a new one takes its neighbour's.
    own: dict[str, list[str]] = {}
    for line, ending in zip(old_lines, old_ends, strict=False):
        own.setdefault(line, []).append(ending)
    pieces: list[str] = []
    for index, line in enumerate(lines[:-1]):
        pieces += (line, own[line].pop(0) if own.get(line) else old_ends[min(index, len(old_ends) - 1)])
    return "".join([*pieces, lines[-1]])
