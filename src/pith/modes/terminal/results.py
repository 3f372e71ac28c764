"""How the result of a slash command is shown."""

from functools import partial
from typing import Any

from pith.api import CommandResult
from pith.modes.terminal.blocks import Drawn, Notice
from pith.modes.terminal.look import Look
from pith.modes.terminal.transcript import Block
from pith.modes.terminal.units import tokens
from pith.term.text import chop, clean, indent, one_line, pad, truncate, width_of, wrap

_BAR = 24
_KIND_ROLES = {"prompt": "mdLink", "context file": "success", "skill": "success", "tool": "warning"}


def result_block(result: CommandResult, look: Look) -> Block:
    name = f"/{result.command}"
    if name in look.renderers:
        return Drawn(lambda look, width: look.custom(name, result.data, width) or [])
    match result.command, result.data:
        case "help", {"commands": dict(commands)}:
            return Drawn(partial(columns, commands))
        case "context", {"parts": _}:
            return Drawn(partial(_context, result.data))
        case "context", _:
            lines = clean(result.text).split("\n")
            return Drawn(lambda look, width: [row for line in lines for row in chop(line, width)])
    return Notice(result.text, None, heading=name) if "\n" in result.text.strip() else Notice(result.text)


def columns(rows: dict[str, str], look: Look, width: int) -> list[str]:
    column, lines = min(max(map(width_of, rows)) + 2, width * 2 // 5), []
    for term, meaning in rows.items():
        name, text = look.theme.fg("accent", one_line(term)), wrap(one_line(meaning), width - column)
        if width_of(name) + 2 > column:
            lines += wrap(name, width)
            name = ""
        lines += indent(text, pad(name, column))
    return lines


def _context(report: dict[str, Any], look: Look, width: int) -> list[str]:
    """A bar for the whole window, then one for each part, to the scale of the largest."""
    theme, size = look.theme, min(_BAR, width // 4)
    share, rate = report["tokens"] / (report["window"] or 1), report.get("cacheHitRate")
    heading = theme.bold(f"{tokens(report['tokens'])} of {tokens(report['window'])} tokens")
    heading += theme.fg("muted", f" · {share:.0%} full" + (f" · {rate:.0%} cached" if rate else ""))
    lines = [*wrap(heading, width), look.bar(share, min(width, 2 * _BAR))]
    largest = max((part["tokens"] for part in report["parts"]), default=0) or 1
    for part in report["parts"]:
        bar = "■" * round(size * part["tokens"] / largest) or "▏"
        bar = theme.fg(_KIND_ROLES.get(part["kind"], "accent"), pad(bar, size))
        handle = f" [{part['id']}]" if part["kind"] in ("result", "message") else ""
        label = f"{theme.fg('muted', part['kind'] + handle)} {one_line(look.short_path(part['name']))}"
        lines.append(truncate(f"{tokens(part['tokens']):>5} {bar} {label}", width))
    return lines
