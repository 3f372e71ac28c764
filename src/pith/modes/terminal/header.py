"""What is printed at the start."""

import os
from collections.abc import Mapping
from typing import Any

from pith.api import VERSION, Agent
from pith.config import Config
from pith.modes.terminal.look import Look
from pith.modes.terminal.transcript import Block
from pith.term.text import fit, indent, one_line, wrap

_NAMED = 8


def quiet_startup(config: Config, flags: Mapping[str, Any]) -> bool | str:
    """True hides the heading and what was loaded; "header" keeps the heading."""
    return not flags.get("verbose") and config.settings.quiet_startup


class Heading(Block):
    stacks = True

    def draw(self, look: Look, width: int) -> list[str]:
        theme = look.theme
        hints = ["/ commands", "@ files", "! shell", "/hotkeys", look.hint("app.exit", "quits")]
        title = f"{theme.bold(theme.fg('accent', 'pith'))} {theme.fg('dim', VERSION)}"
        return indent([title, *(theme.fg("dim", line) for line in fit(hints, width - 2))], "  ")


class Inventory(Block):
    """What was loaded."""

    def __init__(self, agent: Agent) -> None:
        own = [each.name for each in agent.extensions.loaded if not each.error]
        self._kinds = agent.inventory | {
            "Extensions": [os.path.basename(name) for name in own if not name.startswith("builtin:")],
            "Models": [model.id for model, _ in agent.scoped_models],
        }

    def draw(self, look: Look, width: int) -> list[str]:
        kinds = {kind: names for kind, names in self._kinds.items() if names}
        column, lines = max(map(len, kinds), default=0) + 4, []
        for kind, names in kinds.items():
            shown = names if look.expanded else names[:_NAMED]
            text = ", ".join(one_line(look.short_path(name)) for name in shown)
            if len(names) > _NAMED:
                self.fold = "output"
                text += "" if look.expanded else f" and {len(names) - _NAMED} more"
            rows = [look.theme.fg("muted", row) for row in wrap(text, width - column)]
            lines += indent(rows, look.theme.fg("dim", f"  {kind}".ljust(column)))
        return lines
