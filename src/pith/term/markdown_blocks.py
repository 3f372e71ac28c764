"""How each kind of Markdown element looks."""

from itertools import groupby

from pith.term.markdown_tree import MarkdownNode
from pith.term.syntax import highlight
from pith.term.tables import table
from pith.term.text import chop, clean, indent, link, width_of, wrap
from pith.term.theme import Theme

_BLOCKS = {"Paragraph", "Heading", "CodeBlock", "HtmlBlock", "BlockQuote", "List", "Item", "Table", "Rule"}


class Painter:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self.highlights = True

    def block(self, node: MarkdownNode, width: int) -> list[str]:
        theme = self.theme
        match node.kind:
            case "Heading":
                text = theme.bold(theme.fg("mdHeading", self._inline(node.children)))
                return wrap(theme.underline(text) if node.data["level"] == "H1" else text, width)
            case "CodeBlock":
                code, language = node.text, node.language if self.highlights else ""
                return self.code(highlight(code.removesuffix("\n"), language, theme), width) if code else []
            case "BlockQuote":
                bar = theme.fg("mdQuoteBorder", "│ ")
                return [bar + theme.fg("mdQuote", line) for line in self._blocks(node.children, width - 2)]
            case "List":
                return [line for item in node.children for line in self.block(item, width)]
            case "Item":
                marker = "• " if node.data is None else f"{node.data}. "
                lines = self._blocks(node.children, width - len(marker))
                return indent(lines or [""], theme.fg("mdListBullet", marker))
            case "Table":
                rows = [[self._inline(cell.children) for cell in row.children] for row in node.children]
                return table(rows, node.data, theme, width)
            case "Rule":
                return [theme.fg("mdHr", "─" * min(width, 40))]
            case "Definition":
                return wrap(theme.fg("mdLinkUrl", node.data), width)
        return wrap(self._inline(node.children).removesuffix("\n"), width)

    def code(self, lines: list[str], width: int) -> list[str]:
        """Indented and unframed, so that it can be copied from the screen."""
        margin = self.theme.code_indent
        return [margin + row for line in lines for row in chop(line, width - width_of(margin))]

    def _blocks(self, nodes: list[MarkdownNode], width: int) -> list[str]:
        lines: list[str] = []
        for is_block, run in groupby(nodes, lambda node: node.kind in _BLOCKS):
            for node in run if is_block else [MarkdownNode("Paragraph", children=list(run))]:
                if lines and node.kind != "List":
                    lines.append("")
                lines += self.block(node, width)
        return lines

    def _inline(self, nodes: list[MarkdownNode]) -> str:
        return "".join(map(self._span, nodes))

    def _span(self, node: MarkdownNode) -> str:
        theme = self.theme
        match node.kind:
            case "Text" | "Html" | "InlineHtml":
                return node.text
            case "Code":
                return theme.fg("mdCode", node.data) if theme.capabilities.color else f"`{node.data}`"
            case "SoftBreak" | "HardBreak":
                return "\n"
            case "TaskListMarker":
                return theme.fg("success", "[x] ") if node.data else "[ ] "
            case "Emphasis":
                return theme.italic(self._inline(node.children))
            case "Strong":
                return theme.bold(self._inline(node.children))
            case "Strikethrough":
                return theme.strike(self._inline(node.children))
            case "Link" | "Image":
                return self._link(node.text, clean(node.data["dest_url"]))
        return self._inline(node.children)

    def _link(self, label: str, url: str) -> str:
        theme, label = self.theme, label or url
        text = theme.underline(theme.fg("mdLink", label))
        clickable = theme.capabilities.hyperlinks and url.startswith(("https://", "http://", "mailto:"))
        if clickable:
            text = link(text, url)
        if label == url or (clickable and not theme.show_urls):
            return text
        return f"{text} {theme.fg('mdLinkUrl', f'({url})')}"
