"""Markdown as HTML in which the author's text can be neither markup nor a request."""

import re
from functools import cache
from html import unescape
from typing import Any

import pyromark

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
)
_HIGHLIGHT_BUDGET = 150_000  # characters a page; colouring is a hundred times slower than all the rest
# The parser never sees a tag, so every tag in its output is its own and the patterns below are exact.
_LESS_THAN = "\ufdd0"
_TAG_START = re.compile("<(?!https?://)")
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINK = re.compile(r'<a href="([^"]*)"')
_CODE = re.compile(r'<pre><code class="language-([^"]*)">([^<]*)</code></pre>')


class Markdown:
    def __init__(self) -> None:
        self._parser = pyromark.Markdown(options=_OPTIONS)
        self._budget = _HIGHLIGHT_BUDGET

    def render(self, text: str) -> str:
        html = self._parser.html(_TAG_START.sub(_LESS_THAN, text)).replace(_LESS_THAN, "&lt;")
        if "<table>" in html:
            html = re.sub(r'<(t[hd]) style="text-align: (\w+)">', r'<\1 class="\2">', html)
        html = _IMAGE.sub(r'<a href="\1">[image: \2]</a>', html)
        return _CODE.sub(self._code, _LINK.sub(_link, html))

    def _code(self, match: re.Match[str]) -> str:
        if len(match[2]) > self._budget or not (lexer := _lexer(match[1])):
            return match[0]
        from pygments import highlight

        self._budget -= len(match[2])
        return f"<pre><code>{highlight(unescape(match[2]), lexer, _formatter())}</code></pre>"


def _link(match: re.Match[str]) -> str:
    if match[1].lower().startswith(("https://", "http://", "mailto:")):
        return f'<a target="_blank" rel="noreferrer" href="{match[1]}"'
    return f'<a title="{match[1]}"'


@cache
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@cache
def _formatter() -> Any:
    from pygments.formatters import HtmlFormatter

    return HtmlFormatter(nowrap=True)
