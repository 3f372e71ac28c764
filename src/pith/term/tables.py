"""Tables that fit the width."""

from collections.abc import Sequence
from itertools import zip_longest

from pith.term.text import width_of, wrap
from pith.term.theme import Theme

_GAP = "  "
_NARROWEST = 8


def table(rows: list[list[str]], alignments: Sequence[str], theme: Theme, width: int) -> list[str]:
    """The first row is the heading. An alignment is "Right", "Center" or anything else for left."""
    rows = [[theme.bold(cell) for cell in rows[0]], *rows[1:]]
    natural = [max(1, *map(width_of, "\n".join(column).split("\n"))) for column in zip(*rows, strict=True)]
    widths = _share(natural, width - len(_GAP) * (len(natural) - 1))
    if any(size < min(wanted, _NARROWEST) for size, wanted in zip(widths, natural, strict=True)):
        return _records(rows, width)
    rule = theme.fg("mdHr", _GAP.join("─" * size for size in widths))
    has_tall_rows = widths != natural or any("\n" in cell for row in rows for cell in row)
    lines: list[str] = []
    for index, row in enumerate(rows):
        if index == 1 or (index and has_tall_rows):
            lines.append(rule)
        for cells in zip_longest(*map(wrap, row, widths), fillvalue=""):
            lines.append(_GAP.join(map(_align, cells, widths, alignments)).rstrip())
    return lines


def _share(wanted: list[int], room: int) -> list[int]:
    """Narrow columns get what they want, and wide ones share the rest."""
    widths = list(wanted)
    for served, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[column] = min(wanted[column], room // (len(wanted) - served))
        room -= widths[column]
    return widths


def _align(cell: str, width: int, alignment: str) -> str:
    spare = width - width_of(cell)
    before = {"Right": spare, "Center": spare // 2}.get(alignment, 0)
    return " " * before + cell + " " * (spare - before)


def _records(rows: list[list[str]], width: int) -> list[str]:
    """For when the columns cannot stand side by side."""
    records = ["\n".join(map("{}: {}".format, rows[0], row)) for row in rows[1:]]
    return wrap("\n\n".join(records or rows[0]), width)
