"""Text and Markdown as HTML in which the author's words can be neither markup nor a request."""

import html
import re
from itertools import groupby

from pygments import highlight
from pygments.formatters.html import HtmlFormatter

from pith.api.term import MarkdownNode, clean, find_lexer, parse_markdown

_HIGHLIGHT_BUDGET = 150_000  # characters a page; colouring is a hundred times slower than all the rest
_TAGS = {
    "Paragraph": "p",
    "HtmlBlock": "p",
    "BlockQuote": "blockquote",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}


def escape(text: str) -> str:
    """For an element's content, not for an attribute."""
    text = clean(text.replace("\r\n", "\n").replace("\r", "\n"), tab="\t")
    return text.replace("&", "&amp;").replace("<", "&lt;")


class Markdown:
    def __init__(self) -> None:
        self._budget = _HIGHLIGHT_BUDGET
        self._formatter: HtmlFormatter[str] = HtmlFormatter(nowrap=True)

    def render(self, text: str) -> str:
        return self._all(parse_markdown(clean(text, tab="\t").encode(errors="replace")))

    def _all(self, nodes: list[MarkdownNode]) -> str:
        parts = []
        for tag, run in groupby(nodes, _list_tag):
            inner = "".join(map(self._one, run))
            parts.append(f"<{tag}>{inner}</{tag}>" if tag else inner)
        return "".join(parts)

    def _one(self, node: MarkdownNode) -> str:
        match node.kind:
            case "Text" | "Html" | "InlineHtml":
                return escape(node.data)
            case "SoftBreak" | "HardBreak":
                return "\n"
            case "Code":
                return f"<code>{escape(node.data)}</code>"
            case "CodeBlock":
                code = "".join(child.data for child in node.children)
                return f"<pre><code>{self._code(code, node.language)}</code></pre>"
            case "Link" | "Image":
                return _link(escape(node.text), node.data["dest_url"], image=node.kind == "Image")
            case "Item":
                number = "" if node.data is None else f' value="{node.data}"'
                return f"<li{number}>{self._all(node.children)}</li>"
            case "TaskListMarker":
                return f'<input type="checkbox" disabled{" checked" * node.data}> '
            case "Table":
                return f"<table>{''.join(self._row(row, node.data) for row in node.children)}</table>"
            case "Rule":
                return "<hr>"
            case "Definition":
                return f'<p class="definition">{escape(node.data)}</p>'
        tag = node.data["level"].lower() if node.kind == "Heading" else _TAGS.get(node.kind)
        return f"<{tag}>{self._all(node.children)}</{tag}>" if tag else self._all(node.children)

    def _row(self, row: MarkdownNode, alignments: list[str]) -> str:
        tag = "th" if row.kind == "TableHead" else "td"
        cells = (
            f'<{tag} class="{alignment.lower()}">{self._all(cell.children)}</{tag}>'
            for cell, alignment in zip(row.children, alignments, strict=False)
        )
        return f"<tr>{''.join(cells)}</tr>"

    def _code(self, code: str, language: str) -> str:
        if not language or len(code) > self._budget or not (lexer := find_lexer(language)):
            return escape(code)
        self._budget -= len(code)
        return highlight(code, lexer, self._formatter)


def _list_tag(node: MarkdownNode) -> str:
    return "" if node.kind != "Item" else "ul" if node.data is None else "ol"


def _link(label: str, url: str, image: bool = False) -> str:
    """An address that must not be followed is shown instead."""
    label = f"[image: {label}]" if image else label or escape(url)
    if re.match("(?i)https?://|mailto:", url):
        return f'<a target="_blank" rel="noreferrer" href="{html.escape(url)}">{label}</a>'
    return label if label == escape(url) else f"{label} ({escape(url)})"
