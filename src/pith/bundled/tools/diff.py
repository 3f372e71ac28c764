"""Diffs for display. They start from the known changes, so their cost follows the edit and not the file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pith.bundled.tools.limits import clip, count_lines
from pith.bundled.tools.matching import Change, apply

Hide = Callable[[str], str]  # masks credentials in a line that is about to be clipped

_CONTEXT = 4
_MAX_CHARACTERS = 24_000
_LINE_LENGTH = 1000
_DIFFLIB_LINES = 400  # beyond this it is slower than importing rapidfuzz
_ALIGNED_LINES = 100_000


class Row(NamedTuple):
    sign: str
    old: int  # the line's number on each side, or where it would be
    new: int
    text: str  # with its line end


class Diff:
    def __init__(self, path: str, text: str, changes: Sequence[Change], limit: int = _MAX_CHARACTERS) -> None:
        self._path = path
        self._hunks: list[list[Row]] = []
        self._capped = False
        if "\n" not in text and "\r" in text:
            text = text.replace("\r", "\n")
            changes = [Change(c.start, c.end, c.new.replace("\r", "\n")) for c in changes]
        previous = None
        for row in _rows(text, changes):
            limit -= min(len(row.text), _LINE_LENGTH) + 8
            if limit < 0:
                self._capped = True
                break
            if not previous or row.old > previous.old + (previous.sign != "+"):
                self._hunks.append([])
            self._hunks[-1].append(previous := row)

    def details(self, hide: Hide) -> dict[str, Any]:
        """Pi's `diff`, `patch` and `firstChangedLine`."""
        changed = next((row.new for hunk in self._hunks for row in hunk if row.sign != " "), 1)
        return {"diff": self._numbered(hide), "patch": self.unified(hide), "firstChangedLine": changed}

    def unified(self, hide: Hide) -> str:
        lines = [f"--- {self._path}", f"+++ {self._path}"]
        for hunk in self._hunks:
            old, new = (sum(row.sign != sign for row in hunk) for sign in "+-")
            lines.append(f"@@ -{hunk[0].old - (not old)},{old} +{hunk[0].new - (not new)},{new} @@")
            for row in hunk:
                lines.append(row.sign + _shown(row.text.removesuffix("\n"), hide))
                if not row.text.endswith("\n"):
                    lines.append("\\ No newline at end of file")
        return "\n".join(lines + ["... (diff truncated)"] * self._capped) + "\n"

    def _numbered(self, hide: Hide) -> str:
        width = len(str(max((max(hunk[-1].old, hunk[-1].new) for hunk in self._hunks), default=1)))
        gap = " " * (width + 2) + "..."
        lines: list[str] = []
        for hunk in self._hunks:
            if lines or hunk[0].old > 1:
                lines.append(gap)
            for sign, old, new, text in hunk:
                shown = _shown(text.rstrip("\r\n"), hide)
                lines.append(f"{sign}{new if sign == '+' else old:>{width}} {shown}")
        return "\n".join(lines + [gap + " (diff truncated)"] * self._capped)


def _shown(line: str, hide: Hide) -> str:
    return clip(hide(line), _LINE_LENGTH) if len(line) > _LINE_LENGTH else line


def _rows(text: str, changes: Sequence[Change]) -> Iterator[Row]:
    counted = line = grown = 0
    for start, end, inside in _regions(text, changes):
        line += text.count("\n", counted, start)
        counted = start
        old, new = text[start:end], apply(text, inside, start, end)
        yield from _compare(_lines(old), _lines(new), line + 1, line + grown + 1)
        grown += count_lines(new) - count_lines(old)


def _regions(text: str, changes: Sequence[Change]) -> list[tuple[int, int, list[Change]]]:
    """The changes, grouped in spans of whole lines that have room for context."""
    regions: list[tuple[int, int, list[Change]]] = []
    for change in changes:
        start, end = change.start + 1, change.end
        for _ in range(_CONTEXT + 1):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            end = text.find("\n", end) + 1 or len(text)
        inside: list[Change] = []
        if regions and start <= regions[-1][1]:
            start, _, inside = regions.pop()
        inside.append(change)
        regions.append((start, end, inside))
    return regions


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + [last] * bool(last)


def _compare(old: list[str], new: list[str], old_line: int, new_line: int) -> Iterator[Row]:
    i = j = 0
    for at_old, at_new, size in _common_blocks(old, new):
        yield from (Row("-", old_line + k, new_line + j, old[k]) for k in range(i, at_old))
        yield from (Row("+", old_line + at_old, new_line + k, new[k]) for k in range(j, at_new))
        after = min(size, _CONTEXT) if (at_old, at_new) != (i, j) else 0
        i, j = at_old + size, at_new + size
        before = size if (i, j) == (len(old), len(new)) else max(size - _CONTEXT, after)
        for k in (*range(after), *range(before, size)):
            yield Row(" ", old_line + at_old + k, new_line + at_new + k, old[at_old + k])


def _common_blocks(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """Runs of equal lines as (index in old, index in new, length). The last reaches both ends."""
    shorter = min(len(old), len(new))
    head = next((k for k in range(shorter) if old[k] != new[k]), shorter)
    tail = next((k for k in range(shorter - head) if old[-1 - k] != new[-1 - k]), shorter - head)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    middle: list[tuple[int, int, int]] = []
    if len(a) + len(b) <= _ALIGNED_LINES and not set(a).isdisjoint(b):
        if len(a) + len(b) <= _DIFFLIB_LINES:
            from difflib import SequenceMatcher

            middle = list(SequenceMatcher(None, a, b).get_matching_blocks())
        else:
            from rapidfuzz.distance import Levenshtein

            middle = [(m.a, m.b, m.size) for m in Levenshtein.editops(a, b).as_matching_blocks()]
    shifted = [(head + i, head + j, size) for i, j, size in middle if size]
    return [(0, 0, head), *shifted, (len(old) - tail, len(new) - tail, tail)]
