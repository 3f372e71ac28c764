"""Drawing in the terminal, for renderers, widgets and custom components.

A component has `render(width)`, which returns lines, and `handle(key)`. Pass outside text through `clean`.
"""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

__all__ = [
    "CURSOR",
    "Bindings",
    "Editor",
    "Key",
    "Picker",
    "Theme",
    "ThemeFile",
    "active_theme",
    "chop",
    "clean",
    "diff_lines",
    "highlight",
    "indent",
    "link",
    "markdown",
    "pad",
    "spread",
    "table",
    "truncate",
    "width_of",
    "wrap",
]

if TYPE_CHECKING:
    from pith.term import (
        CURSOR,
        Bindings,
        Editor,
        Key,
        Picker,
        Theme,
        ThemeFile,
        active_theme,
        chop,
        clean,
        diff_lines,
        highlight,
        indent,
        link,
        markdown,
        pad,
        spread,
        table,
        truncate,
        width_of,
        wrap,
    )
else:
    __getattr__ = exports(__name__, {"pith.term": " ".join(__all__)})
