import random

from pith.bundled.lsp.rename import unique_edits
from pith.bundled.lsp.source import Source
from pith.bundled.tools import Edit
from pith.bundled.tools.matching import apply, find_changes


def test_columns_count_utf16_units():
    source = Source("/a", "x\n😀é y")
    assert source.position(5) == {"line": 1, "character": 4}
    assert all(source.offset(source.position(offset)) == offset for offset in range(7))


def test_the_edit_tool_makes_exactly_the_changes_of_a_rename():
    chance = random.Random(1)
    for _ in range(1000):
        text = "".join(chance.choices(["old", "old", " ", "\n", "\n", "😀", "."], k=chance.randint(1, 40)))
        source, expected = Source("/a", text), text
        changes = [(at, at + 3, "newer") for at in source.occurrences("old") if chance.random() < 0.6]
        for start, end, new in reversed(changes):
            expected = expected[:start] + new + expected[end:]
        edits = [Edit(edit["oldText"], edit["newText"]) for edit in unique_edits(source, changes)]
        for ending in ("\n", "\r\n") if edits else ():
            saved = text.replace("\n", ending)
            assert apply(saved, find_changes(saved, edits)) == expected.replace("\n", ending)
