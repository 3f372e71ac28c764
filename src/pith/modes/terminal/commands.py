"""The commands that only make sense in a terminal, and richer forms of others' results."""

import math
from collections.abc import Callable

from pith.api import Agent, AssistantMessage, Command, CommandResult, PithError
from pith.modes.terminal.blocks import Drawn
from pith.modes.terminal.display import Display
from pith.modes.terminal.look import Look
from pith.modes.terminal.units import tokens
from pith.term.bindings import ACTIONS
from pith.term.text import chop, clean, indent, one_line, pad, truncate, width_of, wrap

_BAR = 24
_KIND_ROLES = {"prompt": "mdLink", "context file": "success", "skill": "success", "tool": "warning"}


def own_commands(display: Display) -> list[Command]:
    async def copy(agent: Agent) -> None:
        """Copy the last answer"""
        from pith.term import clipboard

        replies = (
            m.text for m in reversed(agent.session.context.messages) if isinstance(m, AssistantMessage)
        )
        if not (text := next(filter(None, replies), "")):
            raise PithError("There is no answer to copy yet")
        clipboard.copy(text, display.terminal.write)
        display.flash("Copied the last answer")

    def hotkeys(agent: Agent) -> None:
        """List the keys"""
        keys = display.look.bindings.keys
        rows = {", ".join(keys(action)): purpose for action, (_, purpose) in ACTIONS.items() if purpose}
        for key, shortcut in agent.extensions.shortcuts.items():
            rows[key] = (shortcut.__doc__ or shortcut.__name__).strip().partition("\n")[0]
        rows.pop("", None)
        display.add(Drawn(lambda look, width: _columns(rows, look, width)))

    def quit() -> None:
        """Leave pith"""
        display.close()

    return [Command(function, source="builtin") for function in (copy, hotkeys, quit)]


def _columns(rows: dict[str, str], look: Look, width: int) -> list[str]:
    column, lines = min(max(map(width_of, rows)) + 2, width * 2 // 5), []
    for term, meaning in rows.items():
        name, text = look.theme.fg("accent", one_line(term)), wrap(one_line(meaning), width - column)
        if width_of(name) + 2 > column:
            lines += wrap(name, width)
            name = ""
        lines += indent(text, pad(name, column))
    return lines


def _help(result: CommandResult, look: Look, width: int) -> list[str]:
    match result.data:
        case {"commands": dict(commands)}:
            return _columns(commands, look, width)
    return wrap(clean(result.text), width)


def _context(result: CommandResult, look: Look, width: int) -> list[str]:
    """A bar for the whole window, then one for each part, to the scale of the largest."""
    if not isinstance(report := result.data, dict) or "parts" not in report:
        return chop(clean(result.text), width)
    theme, size = look.theme, min(_BAR, width // 4)
    share, rate = report["tokens"] / (report["window"] or 1), report.get("cacheHitRate")
    heading = theme.bold(f"{tokens(report['tokens'])} of {tokens(report['window'])} tokens")
    heading += theme.fg("muted", f" · {share:.0%} full" + (f" · {rate:.0%} cached" if rate else ""))
    whole = min(width, 2 * _BAR)
    filled = min(whole, math.ceil(share * whole))
    lines = [
        *wrap(heading, width),
        theme.fg("accent", "━" * filled) + theme.fg("dim", "─" * (whole - filled)),
    ]
    largest = max((part["tokens"] for part in report["parts"]), default=0) or 1
    for part in report["parts"]:
        bar = "■" * round(size * part["tokens"] / largest) or "▏"
        bar = theme.fg(_KIND_ROLES.get(part["kind"], "accent"), pad(bar, size))
        handle = f" [{part['id']}]" if part["kind"] in ("result", "message") else ""
        label = f"{theme.fg('muted', part['kind'] + handle)} {one_line(look.short_path(part['name']))}"
        lines.append(truncate(f"{tokens(part['tokens']):>5} {bar} {label}", width))
    return lines


RENDERERS: dict[str, Callable[[CommandResult, Look, int], list[str]]] = {"help": _help, "context": _context}
