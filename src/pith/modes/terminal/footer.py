"""The lines under the editor: where you are, with which model, and at what cost."""

import os
from contextlib import suppress

from pith.agent.ui import Lines
from pith.api import Agent
from pith.modes.terminal.look import Look
from pith.modes.terminal.units import tokens
from pith.term.text import one_line, spread, truncate, width_of
from pith.workspace import ancestors, home_relative


class Footer:
    def __init__(self) -> None:
        self.agent: Agent | None = None
        self.totals_known = False  # adding up a long session takes a while
        self.statuses: dict[str, str] = {}
        self.replacement: Lines | None = None
        self.flash = ""  # stands in for the folder until the next key
        self._drawn: tuple[object, list[str]] | None = None

    def invalidate(self) -> None:
        self._drawn = None

    def render(self, look: Look, width: int) -> list[str]:
        if self.replacement is not None:
            lines = look.guarded(self.replacement, width, width=width)
            return [*lines, self.flash] if self.flash else lines
        state = (width, look.theme, self.flash)
        if not self._drawn or self._drawn[0] != state:
            self._drawn = state, [f"  {line}" for line in self._draw(look, width - 2)]
        return self._drawn[1]

    def _draw(self, look: Look, width: int) -> list[str]:
        theme, agent = look.theme, self.agent
        model = usage = context = ""
        if agent:
            model = one_line(agent.model.id) if agent.model else "no model: /login"
            if agent.model and agent.model.reasoning:
                model += f" · {theme.fg(f'thinking{agent.thinking.capitalize()}', agent.thinking)}"
            context = self._context(agent, look)
            usage = self._usage(agent, width - width_of(context) - 2)
        place = self._place(look.config.cwd, width - width_of(model) - 2)
        first = spread(theme.fg("muted", place), model, width)
        lines = [theme.fg("accent", self.flash) if self.flash else first]
        lines.append(spread(theme.fg("dim", usage), context, width))
        if self.statuses:
            lines.append(truncate(theme.fg("muted", " · ".join(self.statuses.values())), width))
        return lines

    def _place(self, cwd: str, room: int) -> str:
        branch, name = _branch(cwd), self.agent and self.agent.session.name
        rest = one_line((f"({branch})" if branch else "") + (f" · {name}" if name else ""))
        folder = one_line(home_relative(cwd))
        if width_of(f"{folder} {rest}") > room:
            folder = os.path.basename(folder)
        return f"{folder} {rest}".rstrip()

    def _context(self, agent: Agent, look: Look) -> str:
        if not agent.model or not agent.model.context_window:
            return ""
        share = agent.context_tokens() / agent.model.context_window
        role = "error" if share > 0.9 else "warning" if share > 0.7 else "dim"
        return look.theme.fg(role, f"{share:.0%} of {tokens(agent.model.context_window)}")

    def _usage(self, agent: Agent, room: int) -> str:
        usage = agent.session.stats().usage if self.totals_known else None
        if not usage or not (usage.prompt_tokens or usage.output):
            return ""
        parts = [f"↑{tokens(usage.prompt_tokens)} ↓{tokens(usage.output)}"]
        if usage.cost.total:
            parts.append(f"${usage.cost.total:.{2 if usage.cost.total >= 1 else 3}f}")
        cached = f"{usage.cache_read / (usage.prompt_tokens or 1):.0%} cached"
        if usage.cache_read and len(" · ".join([*parts, cached])) <= room:
            parts.insert(1, cached)
        return " · ".join(parts)


def _branch(folder: str) -> str:
    """Read from the repository's files, since running git would cost more than a frame."""
    if not (root := next((up for up in ancestors(folder) if os.path.exists(f"{up}/.git")), None)):
        return ""
    git = os.path.join(root, ".git")
    if os.path.isfile(git):  # a worktree or a submodule
        git = os.path.join(root, _first_line(git).removeprefix("gitdir: "))
    head = _first_line(os.path.join(git, "HEAD"))
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:7]


def _first_line(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            return file.readline(4096).strip()
    return ""
