"""Measuring, cutting and cleaning lines. A styled line holds text, colours and links, and nothing else."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

CURSOR = "\x1b_cursor\x1b\\"  # a component puts this where the cursor belongs
RESET = "\x1b[0m"

_STYLE = r"\x1b\[[0-9;:]*m|\x1b\]8;[ -~]*\x1b\\"
_ESCAPE = r"\x1b(?:[78]|\([0B]|\[[0-?]*[ -/]*[@-~]|[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\))"
# C0 and C1 controls but tab and newline, and the marks that reorder text on screen.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
# Known to be one column wide, which spares the first paint the import of wcwidth.
_NARROW = "[ -~─│·…❯›●✓✗↑↓]*"
_EAST_ASIAN = "[\u2e80-\u9fff]"


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, not at import."""
    return re.compile(source)


def clean(text: str, tab: str = "    ") -> str:
    """Make outside text safe to show: escape sequences and controls go, and tabs become `tab`."""
    if not text.replace("\n", " ").isprintable():
        text = pattern(f"{_ESCAPE}|{_CONTROL}").sub("", text).replace("\t", tab)
    return text


def one_line(text: str) -> str:
    """`clean`, with each run of white space as one space."""
    return " ".join(clean(text).split())


def only_styles(line: str) -> str:
    """Drop whatever could move the cursor or command the terminal, keeping colours and links."""
    if line.isprintable():
        return line
    return pattern(f"({_STYLE})|{_ESCAPE}|{_CONTROL}|[\t\n]").sub(r"\1", line)


def unstyled(line: str) -> str:
    return pattern(_ESCAPE).sub("", line) if "\x1b" in line else line


def width_of(line: str) -> int:
    """The columns that a styled line takes."""
    line = unstyled(line)
    if line.isascii() or pattern(_NARROW).fullmatch(line):
        return len(line)
    import wcwidth

    return wcwidth.width(line)


def truncate(line: str, width: int, ellipsis: str = "…") -> str:
    if width_of(line) <= width:
        return line
    import wcwidth

    kept = wcwidth.clip(line, 0, max(0, width - len(ellipsis)))
    mark = ellipsis[: max(0, width)]
    return kept.removesuffix(RESET) + mark + RESET if kept.endswith(RESET) else kept + mark


def pad(line: str, width: int) -> str:
    return line + " " * (width - width_of(line))


def spread(left: str, right: str, width: int) -> str:
    """One line with `left` and `right` at its ends. The left gives way first."""
    room = width - width_of(right) - 2
    return pad(truncate(left, room), room + 2) + right if room > 0 else truncate(right, width)


def fit(parts: list[str], width: int) -> list[str]:
    """Join short plain phrases into as few lines as hold them."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1]) + len(part) + 3 <= width:
            lines[-1] += f" · {part}"
        else:
            lines.append(part)
    return lines


def wrap(text: str, width: int) -> list[str]:
    """Break styled prose between words."""
    width = max(2, width)
    lines = text.split("\n")
    if len(lines) > 1 and "\x1b" in text:
        import wcwidth

        lines = wcwidth.propagate_sgr(lines)
    return [row for line in lines for row in _wrap_line(line, width)]


def _wrap_line(line: str, width: int) -> list[str]:
    if width_of(line) <= width:
        return [line]
    if len(line) > 10_000:  # data, not prose
        return chop(line, width)
    import wcwidth

    # Paths, flags and addresses stay whole, to be copied. East Asian text has no spaces to break at.
    rules: Literal["ascii", "unicode"] = "unicode" if pattern(_EAST_ASIAN).search(line) else "ascii"
    return wcwidth.wrap(line, width, line_break=rules, break_on_hyphens=False) or [""]


def chop(line: str, width: int) -> list[str]:
    """Break a styled line at the margin, keeping every space: for code and output."""
    if width_of(line) <= width:
        return [line]
    width = max(2, width)
    if line.isascii() and "\x1b" not in line:
        return [line[start : start + width] for start in range(0, len(line), width)]
    import wcwidth

    rows: list[list[str]] = [[]]
    used = 0
    for piece, is_style in wcwidth.iter_sequences(line):
        for cell in [piece] if is_style else graphemes(piece):
            size = 0 if is_style else width_of(cell)
            if used + size > width:
                rows.append([])
                used = 0
            rows[-1].append(cell)
            used += size
    return wcwidth.propagate_sgr(["".join(row) for row in rows])


def indent(lines: list[str], first: str, rest: str | None = None) -> list[str]:
    """Prefix the lines. Those after the first get `rest`, or as many spaces as `first` is wide."""
    rest = " " * width_of(first) if rest is None else rest
    return [(rest if index else first) + line for index, line in enumerate(lines)]


def graphemes(text: str) -> Iterator[str]:
    """What a reader takes for characters: a letter with its accents, a flag, a joined emoji."""
    if text.isascii():
        return iter(text)
    import wcwidth

    return wcwidth.iter_graphemes(text)


def link(text: str, url: str) -> str:
    """Make `text` clickable."""
    from urllib.parse import quote

    target = quote(url, safe="%/:?#[]@!$&'()*+,;=", errors="replace")
    return f"\x1b]8;;{target}\x1b\\{text}\x1b]8;;\x1b\\"
