"""Diffs, with the words that changed picked out."""

import re
from difflib import SequenceMatcher
from itertools import groupby

from pith.term.text import chop, clean, indent
from pith.term.theme import Theme

_ROLES = {"+": "toolDiffAdded", "-": "toolDiffRemoved"}
_FILE = "file"  # in place of a sign, for the heading of one file among several
_HUNK = r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))?"
_MOST_WORDS = 300  # comparing is quadratic


def diff_lines(diff: str, theme: Theme, width: int) -> list[str]:
    """Draw a unified diff, or one whose lines are a sign, a line number, a space and the text."""
    rows = diff_rows(diff)
    runs = [(sign, list(run)) for sign, run in groupby(rows, lambda row: row[0])]
    texts = [[text for _, _, text in run] for _, run in runs]
    for index in range(1, len(runs)):
        if (runs[index - 1][0], runs[index][0]) == ("-", "+"):
            old, new = texts[index - 1], texts[index]
            for line in range(min(len(old), len(new))):
                old[line], new[line] = _mark_words(old[line], new[line], theme)
    lines: list[str] = []
    for (sign, run), marked in zip(runs, texts, strict=True):
        if sign == _FILE:
            headings = [row for name in marked for row in chop(theme.bold(name), width)]
            lines += ["", *headings] if lines else headings
            continue
        role = _ROLES.get(sign, "toolDiffContext")
        for (_, number, _), text in zip(run, marked, strict=True):
            gutter = theme.fg("dim", number) + theme.fg(role, f"{sign or ' '} ")
            lines += indent(chop(theme.fg(role, text), width - len(number) - 2), gutter)
    return lines


def diff_rows(diff: str) -> list[tuple[str, str, str]]:
    """The sign, the padded number and the text of each line."""
    lines = clean(diff).removesuffix("\n").split("\n")
    if not any(line.startswith("@@ ") for line in lines):
        return [re.findall(r"^([-+ ]?)( {0,9}\d{1,9} |)(.*)", line)[0] for line in lines]
    rows: list[tuple[str, str, str]] = []
    old = new = left = 0
    for line in lines:
        if hunk := re.match(_HUNK, line):
            old, new, left = int(hunk[1]), int(hunk[3]), int(hunk[2] or 1) + int(hunk[4] or 1)
            if rows and rows[-1][1]:  # an earlier hunk of the same file
                rows.append((" ", "     ", "…"))
        elif left > 0 and line[:1] in " +-":
            in_old, in_new = line[:1] != "+", line[:1] != "-"
            rows.append((line[:1], f"{new if in_new else old:4} ", line[1:]))
            old, new, left = old + in_old, new + in_new, left - in_old - in_new
        elif line.startswith("diff "):
            rows.append((_FILE, "", line.removeprefix("diff ")))
        elif not line.startswith(("--- ", "+++ ", "\\")):
            rows.append((" ", "", line))
    return rows


def _mark_words(old: str, new: str, theme: Theme) -> tuple[str, str]:
    before, after = (re.findall(r"\w+|\s+|.", line) for line in (old, new))
    if max(len(before), len(after)) > _MOST_WORDS:
        return old, new
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    kept = sum(len("".join(before[at : at + size]).strip()) for at, _, size in matcher.get_matching_blocks())
    if kept < 0.3 * max(len(old.strip()), len(new.strip())):  # a rewrite: marks would be noise
        return old, new
    old = new = ""
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        mark = str if operation == "equal" else theme.inverse
        old += mark("".join(before[old_start:old_end]))
        new += mark("".join(after[new_start:new_end]))
    return old, new
