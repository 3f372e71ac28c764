"""What must hold for any text that a user, a model or a command writes."""

import json
import os
import re
import shlex
from contextlib import suppress
from html.parser import HTMLParser

from fuzz.wire import pieces

from pith.agent.command import Command
from pith.api import PithError
from pith.bundled.export.markdown import Markdown
from pith.bundled.permissions.programs import analyse
from pith.bundled.templates import fill, split_arguments
from pith.bundled.tools import Edit
from pith.bundled.tools.globs import glob_matcher
from pith.bundled.tools.matching import apply, find_changes
from pith.cli import arguments
from pith.config import jsonc
from pith.config.frontmatter import parse_document
from pith.config.sources import parse_source
from pith.term import MarkdownStream, Theme, diff_lines, markdown, width_of
from pith.term.capabilities import Capabilities
from pith.term.keys import KeyDecoder
from pith.term.text import only_styles
from pith.workspace.scrub import Scrubber

THEME = Theme.built_in("dark", Capabilities(true_color=True))
TAGS = "p|a|h[1-6r]|br|em|strong|del|pre|code|span|blockquote|[ou]l|li|input|t(able|head|body|r|h|d)"
ATTRIBUTES = "href|target|rel|class|value|type|checked|disabled"
SECRET = "sk-secret-sk-1234"


def text_of(data):
    return data.decode(errors="replace")


def settings_file(data):
    """Setting or removing a value changes that value and no other."""

    def read(text):
        return json.loads(jsonc.to_plain_json(text.encode(encoding), "file") or "{}")

    try:
        text, encoding = jsonc.decode_text(data, "file")
        before = read(text)
    except PithError:
        return
    if isinstance(before, dict):
        for key in ["new", *before]:
            assert read(jsonc.edit(text, [key], {"a": [1]})) == before | {key: {"a": [1]}}
            assert read(jsonc.edit(text, [key], None)) == {k: v for k, v in before.items() if k != key}


def front_matter(data):
    """Every field can be read in every way, and the body is the end of the text."""
    text = text_of(data).replace("\r", "")
    with suppress(PithError):
        document = parse_document(text, "file")
        assert text.rstrip().endswith(document.body)
        for key in document.fields:
            assert isinstance(document.text(key), str) and all(document.names(key))


def template(data):
    """No typed character is dropped, and an argument is never expanded itself."""
    body, _, line = text_of(data).partition("\n")
    words = split_arguments(line)
    assert re.sub(r"""[\s"'\\]""", "", "".join(words)) == re.sub(r"""[\s"'\\]""", "", line)
    assert fill("<$@>", words) == f"<{' '.join(words)}>"
    fill(body, words)


def slash_line(data):
    """No typed word is dropped."""

    def command(first: str = "", rest: str = "", *, flag: bool = False, name: str = ""): ...

    line = text_of(data)
    with suppress(PithError):
        parsed = Command(command).parse(line)
        if "--" not in line:
            assert re.sub(r"""[\s"']""", "", "".join(parsed.values())) == re.sub(r"""[\s"']""", "", line)


def command_line(data):
    """Values have their option's type, and what follows `--` is only words."""
    argv = os.fsdecode(data).replace("\0", "").split("\n")
    assert arguments.parse(["--", *argv]) == ({}, argv, [])
    with suppress(arguments.UsageError):
        for value in arguments.parse(argv)[0].values():
            assert (
                all(isinstance(each, str) for each in value) if isinstance(value, list) else value is not None
            )


def keys(data):
    """The keys are the same however the bytes were split."""

    def read(chunks):
        decoder = KeyDecoder()
        return [key for chunk in chunks for key in decoder.feed(chunk)] + decoder.flush()

    assert read([data]) == read(pieces(data))


def streamed_markdown(data):
    """Lines fit the width, and hold nothing that commands the terminal."""
    text, stream = text_of(data), MarkdownStream()
    lines = markdown(text, THEME, 40)
    for piece in pieces(text):
        stream.feed(piece)
        finished, live = stream.render(THEME, 40)
        lines += finished + live
    for line in lines + stream.render(THEME, 40, final=True)[0]:
        assert only_styles(line) == line
        assert width_of(line) <= 40


def shown_diff(data):
    for line in diff_lines(text_of(data), THEME, 40):
        assert only_styles(line) == line
        assert width_of(line) <= 40


def exported_markdown(data):
    """The page gets no tag that runs or fetches anything."""

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert re.fullmatch(TAGS, tag)
            for name, value in attributes:
                assert re.fullmatch(ATTRIBUTES, name)
                assert name != "href" or value.lower().startswith(("https://", "http://", "mailto:"))

    Page().feed(Markdown().render(text_of(data)))


def output(data):
    """The text is the same however it was split, and has neither controls nor the secret."""

    def read(chunks):
        scrubber = Scrubber([SECRET])
        return "".join(map(scrubber.feed, chunks)) + scrubber.finish()

    text = read([data])
    assert text == read(pieces(data))
    assert SECRET not in text and not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)


def edit(data):
    """The span matches but for looks, and an exact edit of a file with LF is a plain replacement."""
    text, old, new, *_ = [*text_of(data).split("|"), "", ""]
    with suppress(PithError):
        (change,) = find_changes(text, [Edit(old, new)])
        if (text + old).isascii():
            assert "".join(text[change.start : change.end].split()) == "".join(old.split())
        if old and old in text and not re.search("[\r\ufeff]", text + old + new):
            assert apply(text, [change]) == text.replace(old, new, 1)


def shell_script(data):
    """Nothing is run. A command on a later line is seen, and plain words are read as a shell reads them."""
    source = text_of(data)
    doings = analyse(source + "\n\nrm x")
    seen = [[word.text for word in command.words] for command in doings.commands]
    assert doings.obscure or "<<" in source or any(words[-2:] == ["rm", "x"] for words in seen)
    if (
        re.fullmatch(r"""[\w '"\\./=-]*""", source, re.ASCII)
        and not (doings := analyse(f"ls {source}")).obscure
    ):
        with suppress(ValueError):
            assert [word.text for word in doings.commands[0].words] == shlex.split(f"ls {source}")


def glob(data):
    """A name with no wildcard finds itself."""
    pattern = text_of(data)
    with suppress(PithError):
        assert glob_matcher(pattern)(pattern) or re.search(r"[][{\\/]", pattern)


def package_source(data):
    """A package stays inside its folder, and its address is no option to the client that fetches it."""
    with suppress(PithError):
        source = parse_source(text_of(data).replace("\0", ""), "/base")
        if source.kind != "local":
            assert os.path.normpath(source.folder("/base")) == source.folder("/base")
            assert not source.spec.startswith("-")
