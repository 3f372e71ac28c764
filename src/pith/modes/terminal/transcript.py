"""The conversation as a queue of blocks. Only the first may print, so they reach scrollback in order."""

from collections import deque
from typing import Literal

from pith.api import explain
from pith.modes.terminal.look import Look
from pith.term.screen import Screen
from pith.term.text import one_line

Fold = Literal["output", "thinking"]


class Block:
    done = True
    opens_turn = False
    fold: Fold | None = None  # the toggle that would change it, as last drawn
    printed_in_full = False  # so unfolding has nothing to add
    stacks = False  # one-line blocks of this sort need no blank line between them
    gives_way = False  # until it is done, later blocks go before it
    _drawn: tuple[int, list[str]] | None = None

    def draw(self, look: Look, width: int) -> list[str]:
        raise NotImplementedError

    def advance(self, look: Look, width: int) -> tuple[list[str], list[str]]:
        """All the lines that are finished so far, and those that may yet change."""
        if not self.done:
            return [], self.draw(look, width)
        if not self._drawn or self._drawn[0] != width:
            self._drawn = width, self.draw(look, width)
        return self._drawn[1], []

    def restart(self) -> None:
        """Forget how it was drawn."""
        self._drawn = None


class Transcript:
    def __init__(self) -> None:
        self._waiting: deque[Block] = deque()
        self._printed: deque[tuple[Block, int]] = deque(maxlen=300)  # with the rows that each took
        self._lines_out = 0  # of the first waiting block
        self._rows_out = 0

    def add(self, block: Block, *, urgent: bool = False) -> None:
        """An urgent block goes before any unfinished one that has not begun to print."""
        passable = (
            place
            for place, other in enumerate(self._waiting)
            if not other.done and (urgent or other.gives_way) and (place or not self._rows_out)
        )
        self._waiting.insert(next(passable, len(self._waiting)), block)

    def discard(self, block: Block) -> None:
        """Drop a block that has printed nothing."""
        if block in self._waiting:
            self._waiting.remove(block)

    def render(self, look: Look, width: int) -> tuple[list[str], list[str]]:
        """The lines to print now, and the live ones."""
        finished: list[str] = []
        live: list[str] = []
        stacking = bool(self._printed) and self._printed[-1][0].stacks
        for block in list(self._waiting):
            try:
                settled, changing = block.advance(look, width)
            except Exception as error:  # one block that cannot be drawn must not end the session
                line = look.theme.fg("error", one_line(f"✗ This cannot be shown: {explain(error)}"))
                settled, changing = ([*[""] * self._lines_out, line], []) if block.done else ([], [line])
            gap = [] if (stacking and block.stacks) or not (settled or changing) else [""]
            stacking = block.stacks if settled or changing else stacking
            if block is not self._waiting[0]:
                live += gap + settled + changing
                continue
            if fresh := settled[self._lines_out :]:
                fresh = fresh if self._rows_out else gap + fresh
                finished += fresh
                self._lines_out, self._rows_out = len(settled), self._rows_out + len(fresh)
            live += changing if self._rows_out else gap + changing
            if block.done:
                self._printed.append((self._waiting.popleft(), self._rows_out))
                block.printed_in_full = not look.hide_thinking if block.fold == "thinking" else look.expanded
                self._lines_out = self._rows_out = 0
                block.restart()
        return finished, live

    def redraw(self, screen: Screen) -> None:
        """Take back the blocks that are wholly on screen, to print them as things now look."""
        rows = self._rows_out
        if rows > screen.within_reach:
            return
        self._lines_out = self._rows_out = 0
        while self._printed and rows + self._printed[-1][1] <= screen.within_reach:
            block, height = self._printed.pop()
            self._waiting.appendleft(block)
            rows += height
        for block in self._waiting:
            block.restart()
        screen.rewind(rows)

    def folded_out_of_reach(self, fold: Fold) -> list[Block]:
        """After `redraw`: the blocks that scrolled away folded, in the latest turn that has this fold."""
        turn: list[Block] = []
        for block in reversed([*(block for block, _ in self._printed), *self._waiting]):
            if block.fold == fold and block not in turn:
                turn.insert(0, block)
            if block.opens_turn and turn:
                break
        return [block for block in turn if not block.printed_in_full and block not in self._waiting]
