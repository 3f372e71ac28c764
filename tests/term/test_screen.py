import random

import pyte
import pytest
from support.terminal import Screen as Emulator

from pith.term import CURSOR, Screen


def emulated(columns, rows):
    emulator, written = Emulator(columns, rows), []
    stream = pyte.Stream(emulator)

    def write(text):
        written.append(text)
        stream.feed(text)

    def shown():
        cells = emulator.scrollback + [emulator.cells(row) for row in range(rows)]
        return "\n".join("".join(cell.data for cell in row).rstrip() for row in cells).rstrip("\n")

    return Screen(write, columns, rows), shown, written


@pytest.mark.parametrize("seed", range(20))
def test_the_terminal_always_holds_the_finished_lines_and_then_the_tail(seed):
    rng = random.Random(seed)
    screen, shown, _ = emulated(10, 6)
    finished = []

    def lines(most):
        return [
            rng.choice(["", "a", "日本", "0123456789", str(rng.random())[:7]])
            for _ in range(rng.randint(0, most))
        ]

    for _ in range(100):
        if rng.random() < 0.2:
            rows = rng.randint(0, screen.within_reach)
            screen.rewind(rows)
            del finished[len(finished) - rows :]
        fresh, live = lines(rng.choice([0, 2, 9])), lines(8)
        marked = list(live)
        if live:
            marked[rng.randrange(len(live))] += CURSOR
        screen.paint(fresh, marked)
        finished += fresh
        assert shown() == "\n".join(finished + live[-6:]).rstrip("\n")


def test_only_the_changed_line_is_written_and_in_one_synchronized_piece():
    screen, _, written = emulated(20, 6)
    screen.paint([], ["first", "second", "third"])
    screen.paint([], ["first", "changed", "third"])
    screen.paint([], ["first", "changed", "third"])
    _, update = written
    assert "changed" in update and "first" not in update and "third" not in update
    assert update.startswith("\x1b[?2026h") and update.endswith("\x1b[?2026l")


def test_a_terminal_that_measures_emoji_differently_keeps_no_residue_and_the_right_cursor():
    emulator = Emulator(10, 2)
    screen = Screen(pyte.Stream(emulator).feed, 10, 2)
    screen.paint([], ["0123456789"])
    screen.paint([], [f"abcdefgh❤️{CURSOR}"])  # two columns to us, one to pyte
    assert emulator.buffer[0][9].data == " "
    assert emulator.cursor.x == 9
