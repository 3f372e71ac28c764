"""The user's theme, as rules that go after the page's own."""

from contextlib import suppress

from pith.api import Agent, PithError
from pith.api.config import read_json
from pith.api.term import ThemeFile, is_dark, theme_pair

_ROLES = {
    "paper": "pageBg",
    "panel": "cardBg",
    "tint": "userMessageBg",
    "line": "selectedBg",
    "ink": "text",
    "dim": "muted",
    "accent": "accent",
    "good": "success",
    "bad": "error",
    "blue": "syntaxFunction",
    "violet": "syntaxKeyword",
}


def theme_rules(agent: Agent) -> str:
    light, dark = theme_pair(agent.flags.get("use_theme") or agent.config.settings.theme)
    if light == dark:
        return _rule(agent, light)
    return "".join(
        f"@media (prefers-color-scheme: {scheme}) {{ {_rule(agent, name)} }}\n"
        for scheme, name in (("light", light), ("dark", dark))
    )


def _rule(agent: Agent, name: str) -> str:
    for resource in agent.config.themes(agent.flags):
        with suppress(PithError):  # The terminal and `pith doctor` report it.
            if (theme := read_json(resource.path, ThemeFile)) and theme.name == name:
                return f":root {{ {_declarations(theme)} }}"
    return f":root {{ color-scheme: {name}; }}" if name in ("light", "dark") else ""


def _declarations(theme: ThemeFile) -> str:
    """A colour that the theme leaves to the terminal's palette stays the page's own."""
    rgb = {role: color for role, color in theme.resolve().items() if isinstance(color, tuple)}
    declared = [f"--{name}: #{bytes(rgb[role]).hex()};" for name, role in _ROLES.items() if role in rgb]
    scheme = theme.appearance
    if scheme not in ("light", "dark"):
        ground = rgb.get("pageBg") or rgb.get("userMessageBg")
        scheme = "light dark" if not ground else "dark" if is_dark(ground) else "light"
    return " ".join([f"color-scheme: {scheme};", *declared])
