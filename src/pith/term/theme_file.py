"""Pi's theme files."""

from msgspec import Struct

from pith.term.colors import parse_color
from pith.term.theme import BUILT_IN, ROLES, Color
from pith.types.errors import PithError


class ThemeFile(Struct):
    name: str
    colors: dict[str, str | int]
    vars: dict[str, str | int] = {}

    def resolve(self) -> dict[str, Color]:
        """The colour of each role. A fault raises a `PithError` that names it."""
        if "/" in self.name or self.name == BUILT_IN[0]:
            raise PithError(f"a theme cannot be named {self.name!r}")
        colors = {role: self._color(role, value) for role, value in self.colors.items()}
        colors.setdefault("thinkingMax", colors.get("thinkingXhigh"))
        if missing := [role for role in ROLES if role not in colors]:
            raise PithError(f"colors lacks {', '.join(missing)}")
        return colors

    def _color(self, role: str, value: str | int) -> Color:
        seen = set()
        while isinstance(value, str) and value in self.vars:
            if value in seen:
                raise PithError(f"colors.{role}: the variable {value!r} refers to itself")
            seen.add(value)
            value = self.vars[value]
        try:
            return parse_color(value)
        except (ValueError, ArithmeticError):
            raise PithError(f"colors.{role}: {value!r} is neither a colour nor a variable") from None
