import random
import re

import pytest

from pith.term import MarkdownStream, Theme, diff_lines, markdown, width_of
from pith.term.capabilities import Capabilities
from pith.term.text import unstyled

THEME = Theme.built_in("dark", Capabilities(true_color=True))
PIECES = [
    "# Title", "Some *words* and `code` that go on for long enough to wrap, 日本語 👩‍💻 too.", "Setext\n---",
    "- one\n- two\n  - inner", "1. a\n1. b\n1. c", "- loose\n\n- items", "> quoted\n> more", "---",
    '```python\ndef f():\n    """doc\n\n    more"""\n    return 1\n```', "~~~\nplain\n\n```\n~~~",
    "```js\n/* a\n b */\nlet x\n```", "| a | b |\n|---|--:|\n| 1 | 22 |",
    "1. step\n\n   ```sh\n   ls\n   ```",
    "[site](https://example.org)", "<div>\nhtml\n</div>", "text\n#hashtag", "[n]: https://example.org/n",
    "Long prose with **bold words that span several rows of a narrow window** and a_name, " * 3 + "ends.",
    "> " + "quoted `code with spaces` and [a link](https://example.org/a) " * 3 + "\n>\n> second",
    "- " + "an item that runs on &amp; on, " * 5 + "\n  - " + "_inner words_ too " * 6,
]  # fmt: skip


def plain(text, width=40):
    return [unstyled(line).rstrip() for line in markdown(text, THEME, width)]


@pytest.mark.parametrize("seed", range(60))
def test_streaming_prints_what_the_whole_text_would(seed):
    rng = random.Random(seed)
    text, width = "\n\n".join(rng.sample(PIECES, k=9)), rng.choice([24, 40, 100])
    stream, printed, at = MarkdownStream(), [], 0
    while at < len(text):
        size = rng.choice([1, 2, 7, 40])
        stream.feed(text[at : at + size])
        at += size
        printed += stream.render(THEME, width)[0]
    printed += stream.render(THEME, width, final=True)[0]
    assert printed == markdown(text, THEME, width)
    assert max(map(width_of, printed)) <= width


@pytest.mark.parametrize(
    "opening, line",
    [
        ("```python\n", "x = 1\n"),
        ("", "- item\n"),
        ("", "words\n\n"),
        ("", "some *words* "),
        ("> ", "words "),
    ],
)
def test_the_live_part_stays_short(opening, line):
    stream = MarkdownStream()
    stream.feed(opening)
    for _ in range(100):
        stream.feed(line)
        assert len(stream.render(THEME, 40)[1]) <= 2


@pytest.mark.parametrize("seed", range(30))
def test_prose_is_printed_once_however_the_width_changes_meanwhile(seed):
    rng = random.Random(seed)
    text = "\n\n".join(rng.sample([*PIECES[-3:], "日本語の文、👩‍💻 é " * 30], k=4))
    stream, printed = MarkdownStream(), []
    for at in range(0, len(text), 9):
        stream.feed(text[at : at + 9])
        printed += stream.render(THEME, rng.choice([24, 31, 60]), final=at + 9 >= len(text))[0]
    said, whole = (re.sub("[ │]", "", unstyled("".join(lines))) for lines in (printed, plain(text)))
    assert said == whole


def test_lists_tables_and_links():
    assert plain("3. a\n3. b\n   - [x] c") == ["3. a", "4. b", "   • [x] c"]
    assert plain("| a | b |\n|---|--:|\n| xx | 123 |") == ["a     b", "──  ───", "xx  123"]
    assert plain("[docs](https://example.org)") == ["docs (https://example.org)"]


def test_a_table_too_wide_for_columns_becomes_records():
    assert plain("|a|b|c|\n|-|-|-|\n|first one|second one|third one|", 20)[1] == "b: second one"


def test_escapes_are_dropped_however_they_are_spelt():
    text = "a\x1b[2Jb &#27;[31mc \x9b1m \x1b]0;title\x07 [l](http://x/&#27;[2J)"
    assert plain(text, 80) == ["ab c 1m  l (http://x/)"]


def test_deep_nesting_is_drawn():
    assert "".join(plain("> " * 3000 + "x", 200)).count("x") == 1


@pytest.mark.parametrize(
    "diff", ["-7 a = old + 1\n+7 a = new + 1", "@@ -7 +7 @@\n-a = old + 1\n+a = new + 1\n"]
)
def test_a_diff_marks_the_changed_word(diff):
    removed, added = diff_lines(diff, THEME, 40)
    assert unstyled(removed).strip() == "7 - a = old + 1"
    assert f"a = {THEME.inverse('new')} + 1" in added


def test_each_file_of_a_diff_has_a_heading():
    one = "diff {0}\n--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-x\n+y\n@@ -9 +9 @@\n z\n"
    lines = [unstyled(line).strip() for line in diff_lines(one.format("a") + one.format("b"), THEME, 40)]
    assert lines == ["a", "1 - x", "1 + y", "…", "9   z", "", "b", "1 - x", "1 + y", "…", "9   z"]


def test_paths_flags_and_addresses_are_not_broken_if_they_fit_a_line():
    words = ["https://example.org/a/b", "--no-context-files", "src/pith/term/text.py"]
    assert plain("Please see " + " ".join(words), 30) == ["Please see", *words]


def test_a_break_in_a_table_cell():
    assert plain("| a | b |\n|---|---|\n| one<br>two | x |") == ["a    b", "───  ─", "one  x", "two"]


def test_a_bare_address_is_one_link_however_it_wraps():
    theme, url = (
        Theme({}, Capabilities(hyperlinks=True)),
        "https://example.org/wiki/" + "long_" * 8 + "(name)",
    )
    lines = markdown(f"(See {url}).", theme, 30)
    assert all(f";{url}\x1b" in line for line in lines[1:]) and len(lines) > 2
    assert "".join(map(unstyled, lines)).endswith("(name)).")
    assert url not in "".join(markdown(f"```\n{url}\n```", theme, 30))
