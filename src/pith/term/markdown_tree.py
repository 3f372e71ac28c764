"""pyromark's events as a tree."""

import re
from typing import Any

import pyromark
from msgspec import Struct

from pith.term.text import clean

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
)
_DEEPEST = 40  # anything nested deeper is drawn at this depth
_BARE_URL = r"(https?://(?:[^\s<>()]|\([^\s<>()]*\))+(?<![.,;:!?'\"]))"


class MarkdownNode(Struct):
    kind: str
    data: Any = None  # pyromark's; for an item, its number or None
    children: list["MarkdownNode"] = []
    start: int = 0  # of its first line, in bytes
    end: int = 0
    spaced: bool = False  # a blank line follows it

    @property
    def text(self) -> str:
        """What it says, without styles. Cleaned again, since an entity can spell a control character."""
        if self.kind in ("Text", "Code", "Html", "InlineHtml"):
            return clean(self.data)
        return " " if self.kind.endswith("Break") else "".join(child.text for child in self.children)

    @property
    def language(self) -> str:
        info: str = self.data["Fenced"] if isinstance(self.data, dict) else ""
        return "".join(info.replace(",", " ").split()[:1])


def parse_markdown(source: bytes) -> list[MarkdownNode]:
    """The top-level blocks. Each item of a list is one, so that a long list can stream."""
    text, root = source.decode(), MarkdownNode("Document")
    stack = [root]
    event: Any
    for event, span in pyromark.events_with_range(text, options=_OPTIONS, merge_text=True):
        kind, data = _split(event)
        if kind == "End":
            stack.pop()
            continue
        node = MarkdownNode(*_split(data)) if kind == "Start" else MarkdownNode(kind, data)
        node.start, node.end = span["start"], span["end"]
        parent = stack[min(len(stack) - 1, _DEEPEST)]
        if node.kind == "Item" and parent.kind == "List":
            node.data = None if parent.data is None else parent.data + len(parent.children)
        if node.kind == "InlineHtml" and re.fullmatch(r"(?i)<br */?>", data):
            node.kind = "HardBreak"
        if node.kind == "Text" and "://" in data and parent.kind not in ("CodeBlock", "Link", "Image"):
            parent.children += _with_links(data)
        else:
            parent.children.append(node)
        if kind == "Start":
            stack.append(node)
    blocks = [part for node in root.children for part in (node.children if node.kind == "List" else [node])]
    if "]:" in text:
        blocks = sorted(blocks + _definitions(source, blocks), key=lambda block: block.start)
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        body = source[block.start : following.start if following else None]
        block.spaced = body.count(b"\n", len(body.rstrip())) > 1
        block.start = source.rfind(b"\n", 0, block.start + (source[block.start] == 10)) + 1
    return blocks


def _split(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _with_links(text: str) -> list[MarkdownNode]:
    """Bare addresses become links, so that each stays whole when its text is wrapped."""
    nodes = [MarkdownNode("Text", part) for part in re.split(_BARE_URL, text)]
    nodes[1::2] = [MarkdownNode("Link", {"dest_url": url.data}, [url]) for url in nodes[1::2]]
    return nodes


def _definitions(source: bytes, blocks: list[MarkdownNode]) -> list[MarkdownNode]:
    """Links' definitions are shown, since the text that refers to them may be printed already."""
    spans = [definition["span"] for definition in pyromark.reference_definitions(source.decode()).values()]
    return [
        MarkdownNode("Definition", source[span["start"] : span["end"]].decode(), start=span["start"])
        for span in spans
        if not any(block.start <= span["start"] < block.end for block in blocks)
    ]
