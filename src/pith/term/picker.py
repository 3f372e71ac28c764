"""A searchable list. Only the rows in view are ever drawn."""

from collections.abc import Sequence
from itertools import compress
from typing import Protocol

from pith.term.bindings import Bindings
from pith.term.fuzzy import Finder
from pith.term.keys import Key
from pith.term.text import clean, pad, truncate, width_of
from pith.term.theme import Theme

MOST_MATCHES = 1000
_LABEL = 40  # columns that labels get before details get any
_DETAIL = 12  # a detail that is cut shorter than this says nothing


class Item(Protocol):
    @property
    def value(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def detail(self) -> str: ...
    @property
    def current(self) -> bool: ...
    @property
    def keywords(self) -> str: ...


class Picker:
    """With `ticked`, each row has a box that shows whether its value is in that set."""

    def __init__(self, items: Sequence[Item], ticked: set[str] | None = None) -> None:
        self.ticked = ticked
        self.items: Sequence[Item] = ()
        self.matches: Sequence[int] = ()
        self.position = 0  # among the matches; -1 highlights none
        self._query = ""
        self._finder: Finder | None = None
        self._top = 0
        self._height = 10
        self._has_current = False
        self.cut_short = False  # whether the highlighted row's detail, as last drawn, lacked room
        self.show(items)

    @property
    def highlighted(self) -> Item | None:
        return self.items[self.matches[self.position]] if 0 <= self.position < len(self.matches) else None

    def show(self, items: Sequence[Item]) -> None:
        """Replace the items. The highlight stays on its value, or else goes to the current item."""
        before, position = self.highlighted, self.position
        self.items, self._finder = items, None
        self._has_current = self.ticked is None and any(item.current for item in items)
        self.filter(self._query)
        found = None
        if before:
            found = next((at for at, i in enumerate(self.matches) if items[i].value == before.value), None)
        if found is None and self._has_current:
            found = next((at for at, i in enumerate(self.matches) if items[i].current), None)
        self.position = max(0, min(position, len(self.matches) - 1)) if found is None else found
        self._top = self.position - self._height // 2

    def filter(self, query: str) -> None:
        self._query, self.position = query, 0
        self.matches = self.find(MOST_MATCHES)

    def find(self, limit: int | None) -> Sequence[int]:
        if not self._query.strip():
            return range(len(self.items))
        self._finder = self._finder or Finder(
            f"{item.label or item.value} {item.detail} {item.keywords}" for item in self.items
        )
        return self._finder.find(self._query, limit)

    def handle(self, key: Key, bindings: Bindings) -> bool:
        """Move the highlight, and say whether the key was for that."""
        count = len(self.matches) or 1
        if bindings.matches(key, "tui.select.up"):
            self.position = (max(self.position, 0) - 1) % count
        elif bindings.matches(key, "tui.select.down"):
            self.position = (self.position + 1) % count
        elif bindings.matches(key, "tui.select.pageUp"):
            self.position = max(0, self.position - self._height)
        elif bindings.matches(key, "tui.select.pageDown"):
            self.position = min(count - 1, self.position + self._height)
        else:
            return False
        return True

    def count(self) -> str:
        """Such as "3/120", or nothing if all the matches are in view."""
        if len(self.matches) <= self._height:
            return ""
        more = "+" if self._query.strip() and len(self.matches) == MOST_MATCHES else ""
        return f"{max(1, self.position + 1):,}/{len(self.matches):,}{more}"

    def render(self, theme: Theme, width: int, height: int) -> list[str]:
        self._height = height = max(1, height)
        top = min(self._top, self.position, len(self.matches) - height)
        self._top = top = max(0, top, self.position - height + 1)
        items = [self.items[index] for index in self.matches[top : top + height]]
        labels = [self._mark(item, theme) + _flat(item.label or item.value, width) for item in items]
        details = [_flat(item.detail, width) for item in items]
        detail_width = max(map(width_of, details), default=0)
        widest = max(map(width_of, compress(labels, details)), default=0)
        column = min(widest, max(width * 3 // 5, min(width - 2, _LABEL), width - 4 - detail_width))
        lines, self.cut_short = [], False
        for row, (label, detail) in enumerate(zip(labels, details, strict=True), top):
            if detail:
                label = pad(truncate(label, column), column)
            label = theme.fg("accent", theme.bold(f"› {label}")) if row == self.position else f"  {label}"
            room = width - width_of(label) - 2
            self.cut_short |= row == self.position and bool(detail) and width_of(detail) > room
            if detail and room >= min(_DETAIL, width_of(detail)):
                label += f"  {theme.fg('muted', truncate(detail, room))}"
            lines.append(truncate(label, width))
        return lines

    def _mark(self, item: Item, theme: Theme) -> str:
        if self.ticked is not None:
            return theme.fg("success", "[x] ") if item.value in self.ticked else "[ ] "
        if item.current:
            return theme.fg("success", "● ")
        return "  " if self._has_current else ""


def _flat(text: str, width: int) -> str:
    return clean(text[: 4 * width]).replace("\n", " ")
