"""Showing a model why its edit did not match, so that the next try does."""

from rapidfuzz import fuzz, process

from pith.api.workspace import Mask
from pith.bundled.tools.limits import clip
from pith.bundled.tools.matching import LISTED, Mismatch

_SHOWN_LINES = 40
_ANCHORS = 3
_CANDIDATES = 20
_LINE_LENGTH = 300


def explain_mismatch(path: str, text: str, mismatch: Mismatch, mask: Mask) -> str:
    newline = "\n" if "\n" in text else "\r"
    lines = text.split(newline)

    def numbered(indexes: list[int]) -> str:
        shown = mask.text("\n".join(lines[index].rstrip("\r") for index in indexes)).split("\n")
        return "\n".join(
            f"{i + 1}: {clip(line, _LINE_LENGTH)}" for i, line in zip(indexes, shown, strict=False)
        )

    if starts := mismatch.starts:
        indent = len(mismatch.old) - len(mismatch.old.lstrip("\r\n")) if mismatch.old.strip() else 0
        count = f"more than {LISTED}" if len(starts) > LISTED else len(starts)
        places = [text.count(newline, 0, start + 2 * bool(indent)) for start in starts[:LISTED]]
        return (
            f"{mismatch.label} has {count} matches in {path}; nothing was changed. "
            f"Add the lines around the one that you mean. They start at these lines:\n{numbered(places)}"
        )
    message = f"{mismatch.label} was not found in {path}; nothing was changed."
    wanted = mismatch.old.strip("\r\n").split("\n")
    first = _nearest(lines, wanted)
    if first is None:
        return f"{message} Nothing in the file is like it: read the file."
    shown = list(range(first, min(first + min(len(wanted), _SHOWN_LINES), len(lines))))
    return f"{message} The nearest text is at line {first + 1}:\n{numbered(shown)}"


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """Lines like the longest wanted ones give the candidates, which are then compared as blocks."""
    wanted = [line.strip()[:_LINE_LENGTH] for line in wanted[:_SHOWN_LINES]]
    stripped = [line.strip()[:_LINE_LENGTH] for line in lines]
    candidates: set[int] = set()
    for offset in sorted(range(len(wanted)), key=lambda index: -len(wanted[index]))[:_ANCHORS]:
        alike = process.extract(
            wanted[offset], stripped, scorer=fuzz.ratio, limit=_CANDIDATES, score_cutoff=20
        )
        candidates.update(max(index - offset, 0) for _, _, index in alike)
    block = "\n".join(wanted)

    def likeness(first: int) -> float:
        found = "\n".join(stripped[first : first + len(wanted)])
        part = fuzz.partial_ratio(block, found) if len(block) < min(len(found), _LINE_LENGTH) else 0
        return max(fuzz.ratio(block, found), 0.95 * part)

    return max(sorted(candidates), key=likeness, default=None)
