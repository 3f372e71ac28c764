"""What /undo, /redo and /diff show."""

import difflib
import stat
from collections.abc import Iterable, Sequence

import msgspec

from pith.api import Record, term
from pith.bundled.undo.copies import Copies
from pith.bundled.undo.history import shown
from pith.bundled.undo.versions import Change, Version, digest_of, is_folder, mode_of

_NO_CHANGES = "No changes to files were recorded."
_MAX_LISTED = 30
_MAX_COMPARED_BYTES = 1 << 20
_MAX_DIFF_CHARACTERS = 500_000


class Report(Record, frozen=True):
    summary: str
    restored: list[str] = []
    removed: list[str] = []
    conflicts: list[str] = []
    failed: list[str] = []
    uncovered: list[str] = []

    def __str__(self) -> str:
        return "\n".join(
            [
                self.summary,
                *listed("Restored", self.restored),
                *listed("Removed", self.removed),
                *listed("Left as it is", self.conflicts),
                *listed("Could not be put back", self.failed),
                *listed("Not covered", self.uncovered),
            ]
        )


class Diff(Record, frozen=True):
    files: list[str]
    diff: str
    uncovered: list[str] = []

    def __str__(self) -> str:
        text = self.diff.rstrip("\n") or _NO_CHANGES
        return "\n".join([text, *listed("Not covered", self.uncovered)])


def listed(label: str, items: Sequence[str]) -> list[str]:
    lines = [f"{label}: {item}" for item in items[:_MAX_LISTED]]
    return lines + [f"{label}: {len(items) - _MAX_LISTED:,} more"] * (len(items) > _MAX_LISTED)


def names(changes: Iterable[Change]) -> list[str]:
    return [shown(path) + "/" * is_folder(after or before) for path, before, after in sorted(changes)]


def unified(copies: Copies, changes: Sequence[Change]) -> str:
    """Blocking."""
    parts: list[str] = []
    size = 0
    for number, change in enumerate(changes):
        if size > _MAX_DIFF_CHARACTERS:
            return "".join(parts) + f"… and {len(changes) - number:,} more files\n"
        parts.append(_one(copies, change))
        size += len(parts[-1])
    return "".join(parts)


def _one(copies: Copies, change: Change) -> str:
    name, (path, before, after) = shown(change.path), change
    if not (digest_of(before) or digest_of(after)):
        return ""

    def content(held: Version) -> bytes | None:
        return copies.content(path, held) if digest_of(held) else b""

    head = f"--- {f'a/{name}' if before else '/dev/null'}\n+++ {f'b/{name}' if after else '/dev/null'}\n"
    if before and after and mode_of(before) != mode_of(after):
        head = f"{name}: {stat.filemode(mode_of(before))} became {stat.filemode(mode_of(after))}\n{head}"
    head = f"diff {name}\n{head}"
    old, new = content(before), content(after)
    if old is None or new is None:
        return head + "(the copies are no longer stored)\n"
    if b"\0" in old or b"\0" in new or max(len(old), len(new)) > _MAX_COMPARED_BYTES:
        return head + f"(binary or large: {len(old):,} bytes became {len(new):,})\n"
    sides = [[line.decode(errors="replace") for line in side.splitlines(True)] for side in (old, new)]
    lines = list(difflib.unified_diff(sides[0], sides[1]))[2:]
    return head + "".join(
        line if line[-1] == "\n" else line + "\n\\ No newline at end of file\n" for line in lines
    )


def draw(data: object, width: int) -> list[str]:
    """A `Diff`, given as plain data, in the terminal."""
    result = msgspec.convert(data, Diff)
    lines = term.diff_lines(result.diff, term.active_theme(), width) if result.diff else []
    notes = [_NO_CHANGES] * (not lines) + listed("Not covered", result.uncovered)
    return lines + [line for note in notes for line in term.wrap(term.clean(note), width)]
