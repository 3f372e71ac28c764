"""Colours by role, under the role names of Pi's theme files."""

from collections.abc import Mapping
from functools import cache

from pith.term.capabilities import Capabilities, Rgb

Color = Rgb | int | None  # true colour, a palette index, or the terminal's default

# The built-in themes give each of these tones a colour, and so to every role that it lists.
_TONES = {
    "plain": "text userMessageText customMessageText toolTitle mdCodeBlock syntaxVariable syntaxOperator "
    "syntaxPunctuation",
    "soft": "muted thinkingText toolOutput mdQuote toolDiffContext",
    "faint": "dim border borderMuted mdLinkUrl mdCodeBlockBorder mdQuoteBorder mdHr syntaxComment "
    "thinkingOff thinkingMinimal",
    "red": "error toolDiffRemoved thinkingMax",
    "green": "success toolDiffAdded syntaxString bashMode",
    "yellow": "warning syntaxNumber syntaxType",
    "blue": "mdLink syntaxFunction thinkingLow",
    "magenta": "customMessageLabel syntaxKeyword thinkingHigh thinkingXhigh",
    "cyan": "accent borderAccent mdHeading mdCode mdListBullet thinkingMedium",
    "panel": "selectedBg userMessageBg customMessageBg toolPendingBg toolSuccessBg toolErrorBg",
}
ROLES = " ".join(_TONES.values()).split()
_PALETTES = {
    "dark": "dde1e6 a3abb5 737c88 f0787e 8fce8a e5c07b 78b0f5 c79bf0 62c8cf 2b303a",
    "light": "22272e 545d68 7b838d c0313a 25793a 946200 1f62c4 8440c0 0b7580 e9ecf0",
}
BUILT_IN = ("system", *_PALETTES)


def theme_pair(setting: str | None) -> tuple[str, str]:
    """The names of the themes for a light background and for a dark one."""
    light, _, dark = (setting or "system").partition("/")
    return light.strip(), (dark or light).strip()


class Theme:
    """Styles nest: `theme.fg("muted", f"a {theme.fg('accent', 'b')} c")` leaves "c" muted."""

    def __init__(self, colors: Mapping[str, Color], capabilities: Capabilities, faint: str = "") -> None:
        """`faint` lists roles that are drawn in the terminal's faint style instead of a colour."""
        self.capabilities = capabilities
        self.code_indent = "  "
        self.show_urls = False  # also after links that can be clicked
        self._colors = colors if capabilities.color else {}
        self._faint = faint.split()

    @classmethod
    def built_in(cls, name: str, capabilities: Capabilities) -> "Theme":
        """ "system" uses the terminal's own palette, and so suits a light one as well as a dark one."""
        tones: list[Color]
        if name == "system":
            tones = [None, None, None, 1, 2, 3, 4, 5, 6, _panel(capabilities)]
        else:
            tones = [(r, g, b) for r, g, b in map(bytes.fromhex, _PALETTES[name].split())]
        colors = {
            role: tone for tone, names in zip(tones, _TONES.values(), strict=True) for role in names.split()
        }
        return cls(colors, capabilities, f"{_TONES['soft']} {_TONES['faint']}" if name == "system" else "")

    def fg(self, role: str, text: str) -> str:
        if role in self._faint:
            return _styled("\x1b[2m", text, "\x1b[22m")
        return _styled(self._open(role, 30), text, "\x1b[39m")

    def bg(self, role: str, text: str) -> str:
        return _styled(self._open(role, 40), text, "\x1b[49m")

    def bold(self, text: str) -> str:
        return _styled("\x1b[1m", text, "\x1b[22m")

    def italic(self, text: str) -> str:
        return _styled("\x1b[3m", text, "\x1b[23m")

    def underline(self, text: str) -> str:
        return _styled("\x1b[4m", text, "\x1b[24m")

    def inverse(self, text: str) -> str:
        return _styled("\x1b[7m", text, "\x1b[27m")

    def strike(self, text: str) -> str:
        return _styled("\x1b[9m", text, "\x1b[29m")

    def _open(self, role: str, layer: int) -> str:
        return _sequence(self._colors.get(role), layer, self.capabilities.true_color)


def _styled(opening: str, text: str, closing: str) -> str:
    if not opening or not text:
        return text
    if "\x1b" in text:
        text = text.replace(closing, closing + opening).replace("\x1b[0m", f"\x1b[0m{opening}")
    return f"{opening}{text}{closing}"


def _panel(capabilities: Capabilities) -> Color:
    """A shade that just stands out from the background, if the terminal has told us what that is."""
    if not capabilities.background:
        return None
    towards, share = (255, 0.1) if capabilities.dark else (0, 0.07)
    red, green, blue = (round(value + (towards - value) * share) for value in capabilities.background)
    return red, green, blue


@cache
def _sequence(color: Color, layer: int, true_color: bool) -> str:
    if color is None:
        return ""
    if isinstance(color, tuple):
        if true_color:
            return f"\x1b[{layer + 8};2;{color[0]};{color[1]};{color[2]}m"
        color = _nearest_index(color)
    return f"\x1b[{layer + color}m" if color < 8 else f"\x1b[{layer + 8};5;{color}m"


def _nearest_index(color: Rgb) -> int:
    """The closest of the 256-colour palette's cube and greys."""
    levels = (0, 95, 135, 175, 215, 255)
    red, green, blue = (min(range(6), key=lambda step: abs(levels[step] - value)) for value in color)
    grey = min(23, max(0, round((sum(color) / 3 - 8) / 10)))
    candidates = {
        16 + 36 * red + 6 * green + blue: (levels[red], levels[green], levels[blue]),
        232 + grey: (8 + 10 * grey,) * 3,
    }
    return min(candidates, key=lambda i: sum((a - b) ** 2 for a, b in zip(candidates[i], color, strict=True)))


_active = [Theme({}, Capabilities())]


def active_theme() -> Theme:
    """The theme of the terminal that this process draws on. Ask each time you draw: it can change."""
    return _active[0]


def activate(theme: Theme) -> None:
    _active[0] = theme
