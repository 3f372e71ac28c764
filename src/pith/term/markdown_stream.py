"""Markdown as it streams in. A block is drawn for the last time once the next has begun."""

import re

from pith.term.markdown_blocks import Painter
from pith.term.markdown_tree import MarkdownNode, parse_markdown
from pith.term.syntax import highlight_start
from pith.term.text import clean
from pith.term.theme import Theme

_HUGE = 12_000  # characters in one block
_LONGEST_HOLD = 60  # lines of code that may wait for the end of their string or comment
_LONGEST_HIGHLIGHTED = 4000  # bytes of a block that is still drawn anew on every frame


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
        self._mid_code = False  # the source is an open fence, whose earlier lines are already out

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
        # Until a block's first line is whole, it may turn out to be more of the block before it.
        last_newline = source.rfind(b"\n")
        begun = sum(block.start <= last_newline for block in blocks)
        settled = len(blocks) if final else max(0, begun - 1)
        finished: list[str] = []
        for block in blocks[:settled]:
            finished += self._gap(self._previous, block, self._mid_code) + painter.block(block, width)
            self._previous, self._mid_code = block, False
        if settled:
            source = source[blocks[settled].start :] if blocks[settled:] else b""
        self._source = source.decode()
        unsettled, live, previous = blocks[settled:], [], self._previous
        if len(unsettled) == 1 and (code := self._open_code(unsettled[0], painter, width)):
            return finished + code[0], code[1]
        painter.highlights = len(source) < _LONGEST_HIGHLIGHTED
        for index, block in enumerate(unsettled):
            live += self._gap(previous, block, self._mid_code and not index) + painter.block(block, width)
            previous = block
        return finished, live

    def _gap(self, previous: MarkdownNode | None, block: MarkdownNode, mid_code: bool) -> list[str]:
        """The blank line before a block, if any. An item also gets its number from the one before."""
        if not previous or mid_code:
            return []
        if previous.kind == block.kind == "Item":
            if previous.data is not None and block.data is not None:
                block.data = previous.data + 1
            return [""] if previous.spaced else []
        return [] if previous.kind == block.kind == "Definition" else [""]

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
        finished, live = self._gap(self._previous, block, self._mid_code), []
        self._source, self._mid_code = opening + "\n" + code.split("\n", count)[-1], True
        finished += painter.code(lines[:count], width)
        if not code.rpartition("\n")[2].strip("`~"):
            lines.pop()  # nothing yet, or the start of the closing fence
        live += painter.code(lines[count:], width)
        return finished, live
