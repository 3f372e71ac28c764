"""Markdown as it streams in. Lines are let go as soon as they cannot change, so that few are ever live.

A window that shrinks pushes live lines into scrollback, where they can no longer be replaced.
"""

import os
import re
from itertools import pairwise

from wcwidth import clip

from pith.term.markdown_blocks import Painter
from pith.term.markdown_tree import MarkdownNode, parse_markdown
from pith.term.syntax import highlight_start
from pith.term.text import clean, unstyled, width_of
from pith.term.theme import Theme

_HUGE = 12_000  # characters in one block
_LONGEST_HOLD = 60  # lines of code that may wait for the end of their string or comment
_LONGEST_HIGHLIGHTED = 4000  # bytes of a block that is still drawn anew on every frame
_LONG_LINE = 60  # bytes
_OPEN_MARK = r"[`\[|]|[*~<](?!\s)|(?<!\w)_"  # what later text could turn into markup
_OPEN_END = r"([*_~`]|\n[ >]*[-=]+ *)\Z"  # what may be only the start of other markup
_FILLER = " │"  # how much of these there is depends on the width


def markdown(text: str, theme: Theme, width: int) -> list[str]:
    """The lines of a whole document."""
    stream = MarkdownStream()
    stream.feed(text)
    return stream.render(theme, width, final=True)[0]


class MarkdownStream:
    def __init__(self) -> None:
        self._arrived: list[str] = []
        self._source = ""  # from the start of the first block that can still change
        self._live: list[str] = []
        self._previous: MarkdownNode | None = None
        self._begun = False  # some lines of the source's first block are already out
        self._prose_out = ""  # what those say, if it is prose. Code is cut from the source instead.

    def feed(self, text: str) -> None:
        self._arrived.append(text)

    def render(self, theme: Theme, width: int, final: bool = False) -> tuple[list[str], list[str]]:
        """The lines finished since the last call, and those that may yet change."""
        arrived = "".join(self._arrived)
        # A huge block is drawn again only when it has grown by a share, which keeps the total cost linear.
        if not final and len(self._source) > _HUGE and len(arrived) < len(self._source) // 8:
            return [], self._live
        self._arrived.clear()
        finished, self._live = self._draw(self._source + clean(arrived), theme, width, final)
        return finished, self._live

    def _draw(self, text: str, theme: Theme, width: int, final: bool) -> tuple[list[str], list[str]]:
        source = text.encode(errors="replace")
        painter, blocks = Painter(theme), parse_markdown(source)
        # Until its first line is whole or long, a block may turn out to be more of the one before it.
        known = max(source.rfind(b"\n"), len(source) - _LONG_LINE)
        certain = sum(block.start <= known for block in blocks)
        settled = len(blocks) if final else max(0, certain - 1)
        finished: list[str] = []
        for block in blocks[:settled]:
            finished += self._rest(block, painter, width)[0]
            self._previous, self._begun, self._prose_out = block, False, ""
        if settled:
            source = source[blocks[settled].start :] if blocks[settled:] else b""
        self._source = source.decode()
        if not (unsettled := blocks[settled:]):
            return finished, []
        if len(unsettled) == 1 and (code := self._open_code(unsettled[0], painter, width)):
            return finished + code[0], code[1]
        painter.highlights = len(source) < _LONGEST_HIGHLIGHTED
        live, lines = self._rest(unsettled[0], painter, width)
        # The last row is still growing, and the word that starts it may yet fit on the row before.
        if _letters(live[-3:-2]) and not re.search(_OPEN_END, text) and _is_plain_prose(unsettled[0]):
            finished, live = finished + live[:-2], live[-2:]
            self._begun, self._prose_out = True, _letters(lines[:-2])
        for previous, block in pairwise(unsettled):
            live += _gap(previous, block) + painter.block(block, width)
        return finished, live

    def _rest(self, block: MarkdownNode, painter: Painter, width: int) -> tuple[list[str], list[str]]:
        """The lines of the source's first block: those that are not out yet, and all."""
        gap, lines = _gap(self._previous, block), painter.block(block, width)
        return _after(self._prose_out, lines) if self._begun else gap + lines, lines

    def _open_code(
        self, block: MarkdownNode, painter: Painter, width: int
    ) -> tuple[list[str], list[str]] | None:
        """Let an unclosed fence's lines go as they come, and keep only its opening and the rest."""
        opening, _, code = self._source.lstrip("\n").partition("\n")
        fence = re.match(r"`{3,}|~{3,}", opening)
        if block.kind != "CodeBlock" or not fence or not code or re.search(f"(?m)^ {{0,3}}{fence[0]}", code):
            return None
        lines, count = highlight_start(code, block.language, painter.theme)
        if len(lines) - count > _LONGEST_HOLD:
            count = len(lines) - 1
        finished = [] if self._begun else _gap(self._previous, block)
        self._source, self._begun = opening + "\n" + code.split("\n", count)[-1], True
        finished += painter.code(lines[:count], width)
        if not code.rpartition("\n")[2].strip("`~"):
            lines.pop()  # nothing yet, or the start of the closing fence
        return finished, painter.code(lines[count:], width)


def _gap(previous: MarkdownNode | None, block: MarkdownNode) -> list[str]:
    """The blank line before a block, if any. An item also gets its number from the one before."""
    if not previous:
        return []
    if previous.kind == block.kind == "Item":
        if previous.data is not None and block.data is not None:
            block.data = previous.data + 1
        return [""] if previous.spaced else []
    return [] if previous.kind == block.kind == "Definition" else [""]


def _is_plain_prose(node: MarkdownNode) -> bool:
    """Whether more text can only add to it."""
    if node.kind == "Text":
        return not re.search(_OPEN_MARK, node.data)
    return node.kind not in ("CodeBlock", "Table", "Definition") and all(map(_is_plain_prose, node.children))


def _letters(lines: list[str]) -> str:
    return unstyled("".join(lines)).translate(str.maketrans("", "", _FILLER))


def _after(said: str, lines: list[str]) -> list[str]:
    """Leave out the start that has been said, even if it was wrapped to another width."""
    count = len(os.path.commonprefix([said, _letters(lines)]))  # noqa: RUF071
    for at, line in enumerate(lines):
        if not count:
            return lines[at:]
        if count < (size := len(_letters([line]))):
            plain = unstyled(line)
            margin = plain.removesuffix(plain.lstrip(_FILLER))
            start = [place for place, letter in enumerate(plain) if letter not in _FILLER][count]
            return [margin + clip(line, width_of(plain[:start]), width_of(line)), *lines[at + 1 :]]
        count -= size
    return []
