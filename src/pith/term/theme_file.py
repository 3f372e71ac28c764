"""Pi's theme files."""

from msgspec import Struct

from pith.term.colors import parse_color
from pith.term.theme import BUILT_IN, ROLES, Color
from pith.types.errors import PithError


class ThemeFile(Struct):
    name: str
    colors: dict[str, str | int]
    vars: dict[str, str | int] = {}
    export: dict[str, str | int] = {}
    appearance: str = ""

    def resolve(self) -> dict[str, Color]:
        """The colour of each role. A fault raises a `PithError` that names it."""
        if "/" in self.name or self.name == BUILT_IN[0]:
            raise PithError(f"a theme cannot be named {self.name!r}")
        colors = {
            role: self._color(f"{section}.{role}", value)
            for section, values in (("export", self.export), ("colors", self.colors))
            for role, value in values.items()
        }
        colors.setdefault("thinkingMax", colors.get("thinkingXhigh"))
        if missing := [role for role in ROLES if role not in colors]:
            raise PithError(f"colors lacks {', '.join(missing)}")
        return colors

    def _color(self, key: str, value: str | int) -> Color:
        seen = set()
        while isinstance(value, str) and value in self.vars:
            if value in seen:
                raise PithError(f"{key}: the variable {value!r} refers to itself")
            seen.add(value)
            value = self.vars[value]
        try:
            return parse_color(value)
        except (ValueError, ArithmeticError):
            raise PithError(f"{key}: {value!r} is neither a colour nor a variable") from None
