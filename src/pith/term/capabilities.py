"""What the terminal can do, judged from its environment so that nothing waits for an answer."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

ImageProtocol = Literal["kitty", "iterm2"]
Rgb = tuple[int, int, int]

_KITTY_IMAGES = ("kitty", "ghostty", "wezterm")
_MODERN = (*_KITTY_IMAGES, "iterm", "vscode", "alacritty", "foot", "zed")
_MODERN_VARIABLES = ("VTE_VERSION", "WT_SESSION", "KONSOLE_VERSION")


class Capabilities(Struct):
    color: bool = True
    true_color: bool = False
    hyperlinks: bool = False
    images: ImageProtocol | None = None
    reflows: bool = False  # rewraps its lines when the window narrows
    dark: bool = True
    background: Rgb | None = None


def detect(env: Mapping[str, str]) -> Capabilities:
    term = env.get("TERM", "")
    names = " ".join((term, env.get("TERM_PROGRAM", ""), env.get("LC_TERMINAL", ""))).lower()
    multiplexed = "TMUX" in env or term.startswith(("tmux", "screen"))
    modern = any(name in names for name in _MODERN) or not env.keys().isdisjoint(_MODERN_VARIABLES)
    direct = modern and not multiplexed
    true_color = direct or (env.get("COLORTERM") in ("truecolor", "24bit") and not term.startswith("screen"))
    images: ImageProtocol | None = None
    if direct:
        images = "kitty" if any(n in names for n in _KITTY_IMAGES) else "iterm2" if "iterm" in names else None
    protocols: dict[str, ImageProtocol | None] = {"kitty": "kitty", "iterm2": "iterm2", "none": None}
    switch = {"1": True, "0": False}
    return Capabilities(
        color=not env.get("NO_COLOR") and term != "dumb",
        true_color=switch.get(env.get("PI_TRUE_COLOR", ""), true_color),
        hyperlinks=switch.get(env.get("PI_HYPERLINKS", ""), direct),
        images=protocols.get(env.get("PI_IMAGE_PROTOCOL", ""), images),
        reflows=modern or multiplexed or "TERM_PROGRAM" in env,
        dark=env.get("COLORFGBG", "").rpartition(";")[2] not in ("7", "15"),
    )


def is_dark(color: Rgb) -> bool:
    red, green, blue = color
    return 0.3 * red + 0.59 * green + 0.11 * blue < 128


def parse_background(reply: str) -> Rgb | None:
    """Read a colour as terminals report it: "1e1e/1e1e/2e2e"."""
    try:
        red, green, blue = (int(part, 16) * 255 // (16 ** len(part) - 1) for part in reply.split("/"))
    except ValueError:
        return None
    return red, green, blue
