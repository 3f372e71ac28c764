"""Everything that decides how things are drawn: the theme, the keys, and what is folded."""

import math
import os
from collections.abc import Mapping
from typing import Any

from pith import term
from pith.agent.extension import Renderer
from pith.api import PithError, explain
from pith.config import Config, read_json
from pith.term.bindings import Bindings
from pith.term.capabilities import Capabilities
from pith.term.text import clean, wrap
from pith.term.theme import BUILT_IN, Theme, activate, theme_pair
from pith.workspace import home_relative


class Look:
    def __init__(self, config: Config, flags: Mapping[str, Any], capabilities: Capabilities) -> None:
        self.config = config
        self.settings = config.settings
        self.theme = Theme({}, capabilities)
        self.bindings = Bindings()
        self.renderers: Mapping[str, Renderer] = {}
        self.expanded = False
        self.hide_thinking = config.settings.hide_thinking_block
        self.theme_path: str | None = None
        self._flags = flags
        self._chosen_theme: str | None = flags.get("use_theme")
        self._capabilities = capabilities
        self._dark_and_background: object = None

    @property
    def outdated(self) -> bool:
        """Whether the settings or the terminal's colours have changed since `load`."""
        colors = (self._capabilities.dark, self._capabilities.background)
        return self.settings is not self.config.settings or colors != self._dark_and_background

    def load(self) -> list[str]:
        """Take up the settings, the keybindings and the theme. Returns what is wrong with them."""
        before, self.settings = self.settings, self.config.settings
        if before.hide_thinking_block != self.settings.hide_thinking_block:
            self.hide_thinking = self.settings.hide_thinking_block
        if before.theme != self.settings.theme:
            self._chosen_theme = None
        self._dark_and_background = (self._capabilities.dark, self._capabilities.background)
        self._override_capabilities()
        return self._load_bindings() + self._load_theme()

    def hint(self, action: str, purpose: str) -> str:
        return f"{self.bindings.label(action)} {purpose}"

    def rule(self, role: str, width: int, note: str = "") -> str:
        """It goes below the cursor, where a terminal that rewraps it cannot shift what is above."""
        note = f" {note} ─" if note else ""
        return self.theme.fg(role, "─" * (width - len(note)) + note)

    def bar(self, share: float, width: int) -> str:
        filled = math.ceil(min(1, max(0, share)) * width)
        return self.theme.fg("accent", "━" * filled) + self.theme.fg("dim", "─" * (width - filled))

    def short_path(self, path: str) -> str:
        """Relative to the project, or else to the home folder."""
        inside = path.removeprefix(self.config.cwd.rstrip("/") + "/")
        return inside if inside != path else home_relative(path)

    def custom(self, name: str, item: Any, width: int) -> list[str] | None:
        """What an extension's renderer draws, if there is one."""
        renderer = self.renderers.get(name)
        return self.guarded(renderer, item, width, self.expanded, width=width) if renderer else None

    def guarded(self, draw: Any, *arguments: Any, width: int) -> list[str]:
        """An extension's lines, or in their place why it failed to make them."""
        try:
            lines = draw(*arguments) if callable(draw) else draw
            return "\n".join([lines] if isinstance(lines, str) else lines).split("\n") if lines else []
        except Exception as error:
            from pith.agent.hooks import blame

            return wrap(self.theme.fg("error", clean(blame(draw, error))), width)

    def _override_capabilities(self) -> None:
        wanted, capabilities = self.settings.terminal, self._capabilities
        if wanted.hyperlinks != "auto":
            capabilities.hyperlinks = wanted.hyperlinks
        if wanted.true_color != "auto":
            capabilities.true_color = wanted.true_color
        if wanted.images is not True and wanted.images != "auto":
            capabilities.images = wanted.images or None

    def _load_bindings(self) -> list[str]:
        path = os.path.join(self.config.agent_dir, "keybindings.json")
        try:
            self.bindings = Bindings(read_json(path, dict[str, str | list[str]]))
        except PithError as error:
            return [explain(error)]
        return [f"{path}: {warning}" for warning in self.bindings.warnings]

    def _load_theme(self) -> list[str]:
        light, dark = theme_pair(self._chosen_theme or self.settings.theme)
        name = dark if self._capabilities.dark else light
        self.theme = Theme.built_in(name if name in BUILT_IN else "system", self._capabilities)
        self.theme_path, problems, known = None, [], list(BUILT_IN)
        for resource in self.config.themes(self._flags):
            try:
                file = read_json(resource.path, term.ThemeFile)
                if file and file.name == name and not self.theme_path:
                    self.theme_path = resource.path
                    self.theme = Theme(file.resolve(), self._capabilities)
                known += [file.name] if file else []
            except PithError as error:
                problems.append(str(error) if resource.path in str(error) else f"{resource.path}: {error}")
        if name not in known and not self.theme_path:
            problems.append(f"There is no theme {name!r}. The themes are: {', '.join(known)}")
        self.theme.code_indent = clean(self.settings.markdown.code_block_indent)
        self.theme.show_urls = self.settings.markdown.show_link_urls
        activate(self.theme)
        return problems
