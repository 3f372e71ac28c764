"""How much of anything a model is given at once."""

from typing import Any

from pith.api import Text, ToolResult

MAX_LINES = 2000
MAX_BYTES = 50 * 1024


def size_of(text: str) -> int:
    return len(text.encode(errors="replace"))


def count_lines(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))


def format_size(size: int) -> str:
    return f"{size / (1 << 20):.1f} MB" if size >= 1 << 20 else f"{size / 1024:.1f} KB"


def clip(line: str, length: int) -> str:
    return line if len(line) <= length else line[:length] + "… [line clipped]"


def truncation(shown: str, total_lines: int | None, total_bytes: int, *, by_lines: bool) -> dict[str, Any]:
    """Pi's `details.truncation`, without its second copy of the text. A huge input's lines go uncounted."""
    counted = {} if total_lines is None else {"totalLines": total_lines}
    return {
        "truncated": True,
        "truncatedBy": "lines" if by_lines else "bytes",
        **counted,
        "totalBytes": total_bytes,
        "outputLines": count_lines(shown),
        "outputBytes": size_of(shown),
        "lastLinePartial": False,
        "firstLineExceedsLimit": False,
        "maxLines": MAX_LINES,
        "maxBytes": MAX_BYTES,
    }


def listing(lines: list[str], empty: str, limit: int, reached: str | None, **details: Any) -> ToolResult:
    """Search results within the size limit. `reached` is Pi's key for having stopped at `limit`."""
    text, notes = "\n".join(lines), []
    if reached:
        details[reached] = limit
        notes.append(f"Stopped at the limit of {limit}.")
    if (size := size_of(text)) > MAX_BYTES:
        text = text.encode(errors="replace")[:MAX_BYTES].rpartition(b"\n")[0].decode()
        details["truncation"] = truncation(text, len(lines), size, by_lines=False)
        notes.append("Cut at 50 KB: narrow the search.")
    elif reached:
        notes.append(f"For more, use limit={2 * limit}.")
    return ToolResult([Text(f"{text}\n\n[{' '.join(notes)}]" if notes else text or empty)], details or None)
