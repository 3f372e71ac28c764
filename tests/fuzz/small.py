"""What must hold for the small languages: values, colours, rules, patterns, schemas and framing."""

import asyncio
import os
import re
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

import msgspec
from fuzz.typed import text_of
from fuzz.wire import pieces

from pith.api import PithError, Tool
from pith.bundled.codemode.typescript import signature
from pith.bundled.docs.passages import split, without_markup
from pith.bundled.lsp.rpc import Connection
from pith.bundled.permissions.rules import Rule
from pith.bundled.tools.matching import Change
from pith.bundled.tools.splicing import decode, splice
from pith.bundled.undo.ignore import Rules
from pith.llm.providers import Providers
from pith.llm.providers.values import expand_value
from pith.modes.records import _Splitter
from pith.term.fuzzy import Finder
from pith.term.theme import ROLES
from pith.term.theme_file import ThemeFile


def configured_value(data):
    """A variable's own text is never expanded, and escaping gives any text back."""
    text = text_of(data)
    assert expand_value("$A", {"A": text or "x"}) == (text or "x")
    assert expand_value(re.sub("[$!]", r"$\g<0>", text), {}) == text
    assert expand_value(text, {"A": "a"}) is not None or re.search("^!|[$]", text)


def colour(data):
    """A colour is refused by name, or is one that a terminal takes."""
    with suppress(PithError):
        found = ThemeFile("mine", dict.fromkeys(ROLES, "") | {"text": text_of(data)}).resolve()["text"]
        assert found is None or all(type(part) is int and 0 <= part <= 255 for part in found)


def permission_rule(data):
    """Whatever a rule would allow, it would also deny."""
    text, _, subject = text_of(data).replace("\0", "").partition("\n")
    with suppress(PithError):
        allow, deny = Rule(text, "allow"), Rule(text, "deny")
        path = os.path.normpath(f"/absent/project/{subject}")
        assert deny.matches_path(path, "/absent/project") or not allow.matches_path(path, "/absent/project")
        if deny.matches_text(subject):
            assert deny.may_match_text(subject[: len(subject) // 2])


def ignore_file(data):
    """The quick test for a clue never changes what the patterns say."""
    *lines, name = data.replace(b"\0", b"").splitlines() or [b""]
    # pathspec strips any kind of space from a line's ends, where git strips only blanks.
    plain = (line for line in lines if os.fsdecode(line).strip() == os.fsdecode(line).strip(" "))
    rules = Rules(b"/p", b"\n".join(line for line in plain if line.count(b"*") <= 6))
    assert rules._match(b"/p/" + name) == bool(rules._spec.check_file(os.fsdecode(name)).include)


@cache
def providers():
    return Providers(env={}, offline=True)


def model_pattern(data):
    """A pattern is refused by name, or gives a model."""
    pattern = text_of(data)
    with suppress(PithError):
        assert providers().resolve(pattern)[0].provider
    providers().scope([pattern])
    providers().warnings.clear()


def tool_schema(data):
    """Any schema that a server sends can be shown to a script's author."""
    try:
        schema = msgspec.json.decode(data, type=dict)
    except (ValueError, RecursionError):
        return
    tool = Tool("mcp__a__b", "", schema, None, output_schema=schema)
    assert signature(tool, whole=True).startswith("tools.mcp__a__b(")


def document(data):
    """Every word is in a passage that names its lines, and taking out markup moves no line."""
    text = text_of(data)
    passages = list(split(text))
    assert [*filter(str.isalnum, text)] == [c for each in passages for c in each.text if c.isalnum()]
    assert all(1 <= each.start <= each.end <= text.count("\n") + 1 for each in passages)
    assert without_markup(text).count("\n") == text.count("\n")


def fuzzy_query(data):
    """Typing a query letter by letter finds what pasting it does."""
    query, *texts = text_of(data).split("\n")
    finder = Finder(texts)
    for end in range(len(query[:20])):
        finder.find(query[:end], 3)
    assert finder.find(query, 3) == Finder(texts).find(query, 3)


def file_bytes(data):
    """However the encoding is guessed, adding a line changes no byte that was there."""
    if decoded := decode(data):
        text, encoding = decoded
        with suppress(PithError):
            assert splice("f", data, text, encoding, [Change(len(text), len(text), "\n")]).startswith(data)


def json_lines(data):
    """However they were split, the records are the lines that are not blank."""
    splitter = _Splitter()
    found = [line for chunk in [*pieces(data), b""] for line in splitter.feed(chunk)]
    assert found == [line for line in data.split(b"\n") if line.strip()]


def language_server(data):
    """Whatever a server writes before it exits, a request gets an answer or a named failure."""

    async def ask():
        stdout = asyncio.StreamReader()
        stdin = SimpleNamespace(is_closing=lambda: False, write=len)
        child = SimpleNamespace(
            stdin=stdin, stdout=stdout, last_words=b"", keep_last_words=lambda _: asyncio.sleep(0)
        )
        connection = Connection("server", child, {}.get)
        head, _, body = data.partition(b"\n")
        stdout.feed_data(head.replace(b"=", b"%d" % len(body)) + b"\r\n\r\n" + body)
        stdout.feed_eof()
        with suppress(PithError):
            async with asyncio.timeout(10):
                await connection.request("ask", None)

    asyncio.run(ask())
