"""A session as one page that loads nothing. The active branch reads without scripts."""

import html
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from pith.api.session import Node, Session
from pith.bundled.export.blocks import Blocks, ends_turn
from pith.bundled.export.markdown import escape

_FIRST_SHOWN = 1000  # entries; a browser lays out many more than this slowly

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src '{style_hash}'; script-src '{script_hash}'; base-uri 'none'; form-action 'none'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="robots" content="noindex">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<nav hidden aria-label="Session tree">
<input type="search" placeholder="Search the tree" aria-label="Search the tree">
<div id="tree"></div>
</nav>
<main>
<header>
<h1>{title}</h1>
<p>{place}</p>
<ul>{figures}</ul>
<button id="unfold" hidden>Unfold all</button>
</header>
<button id="earlier" hidden></button>
"""


def page(session: Session, theme_rules: str) -> Iterator[bytes]:
    """The session is looked at now; the pieces can then be drawn on any thread."""
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    style += theme_rules
    stats = session.stats()
    figures = {
        "prompts": f"{stats.user_messages:,}",
        "tool calls": f"{stats.tool_calls:,}",
        "tokens": f"{stats.usage.prompt_tokens + stats.usage.output:,}",
        "cost": f"${stats.usage.cost.total:,.2f}",
    }
    place = [session.cwd, session.header.timestamp[:10], "/".join(session.context.model or ())]
    head = _PAGE.format(
        title=escape(session.name or "Session " + session.id),
        place=escape(" · ".join(filter(None, place))),
        figures="".join(f"<li><b>{value}</b> {name}</li>" for name, value in figures.items()),
        style=style,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )
    roots, shown = session.tree(), set(session.branch_ids()[-_FIRST_SHOWN:])

    def pieces() -> Iterator[str]:
        yield head
        yield from _articles(roots, shown)
        yield f'<button id="later" hidden></button>\n</main>\n<script>{script}</script>\n</body>\n</html>\n'

    return (piece.encode(errors="replace") for piece in pieces())


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()


def _articles(roots: list[Node], shown: set[str]) -> Iterator[str]:
    """Depth first, so that any one branch reads in order once the others are hidden."""
    blocks = Blocks()
    waiting = [(root, "") for root in reversed(roots)]
    previous = ""  # left open, in case a call that it made is never answered
    while waiting:
        node, parent = waiting.pop()
        entry = node.entry
        if parent != previous or ends_turn(entry):
            yield blocks.unanswered()
        if drawn := blocks.draw(entry) or (node.label and ("note", "")):
            kind, content = drawn
            id = "e-" + html.escape(node.id)
            when = f' data-time="{html.escape(entry.timestamp)}"' if kind == "user" else ""
            hidden = "" if node.id in shown else " hidden"
            label = f"<mark>{escape(node.label.label or '')}</mark>" if node.label else ""
            yield "</article>\n" if previous else ""
            yield f'<article id="{id}" data-parent="{parent}" class="{kind}"{when}{hidden}>{label}{content}'
            parent = previous = id
        waiting.extend((child, parent) for child in reversed(node.children))
    if previous:
        yield blocks.unanswered() + "</article>\n"
