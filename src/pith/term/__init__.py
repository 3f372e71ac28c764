"""A toolkit for interfaces that live in the terminal's own scrollback. It knows nothing of agents."""

from typing import TYPE_CHECKING

from pith.types.lazy import exports

if TYPE_CHECKING:
    from pith.term.bindings import Bindings
    from pith.term.capabilities import is_dark
    from pith.term.diff import diff_lines
    from pith.term.editor import Editor
    from pith.term.keys import Key
    from pith.term.markdown_stream import MarkdownStream, markdown
    from pith.term.markdown_tree import MarkdownNode, parse_markdown
    from pith.term.picker import Picker
    from pith.term.screen import Screen
    from pith.term.syntax import find_lexer, highlight
    from pith.term.tables import table
    from pith.term.terminal import Terminal
    from pith.term.text import CURSOR, chop, clean, indent, link, pad, spread, truncate, width_of, wrap
    from pith.term.theme import Theme, active_theme, theme_pair
    from pith.term.theme_file import ThemeFile
else:
    __getattr__ = exports(
        __name__,
        {
            "pith.term.bindings": "Bindings",
            "pith.term.capabilities": "is_dark",
            "pith.term.diff": "diff_lines",
            "pith.term.editor": "Editor",
            "pith.term.keys": "Key",
            "pith.term.markdown_stream": "MarkdownStream markdown",
            "pith.term.markdown_tree": "MarkdownNode parse_markdown",
            "pith.term.picker": "Picker",
            "pith.term.screen": "Screen",
            "pith.term.syntax": "find_lexer highlight",
            "pith.term.tables": "table",
            "pith.term.terminal": "Terminal",
            "pith.term.text": "CURSOR chop clean indent link pad spread truncate width_of wrap",
            "pith.term.theme": "Theme active_theme theme_pair",
            "pith.term.theme_file": "ThemeFile",
        },
    )
