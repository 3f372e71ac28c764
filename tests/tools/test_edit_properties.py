import random
import re

import pytest

from pith.api import ToolError
from pith.bundled.tools import Edit
from pith.bundled.tools.diff import Diff
from pith.bundled.tools.matching import Change, Mismatch, apply, find_changes


def noise(chance, pieces, most):
    return "".join(chance.choices(pieces, k=chance.randrange(most)))


def test_a_unique_exact_match_wins_and_a_repeated_one_is_refused():
    chance = random.Random(1)
    pieces = ["a", "b", " ", "\n", "'", "’", "-", "—", "\\", "é"]
    for _ in range(5000):
        text, new = noise(chance, pieces, 40) + "a", noise(chance, pieces, 6)
        old = text[chance.randrange(len(text)) :][: chance.randint(1, 8)]
        if len(re.findall(f"(?={re.escape(old)})", text)) == 1:
            assert apply(text, find_changes(text, [Edit(old, new)])) == text.replace(old, new)
        else:
            with pytest.raises(Mismatch):
                find_changes(text, [Edit(old, new)])


def test_a_crlf_file_is_edited_like_its_lf_twin():
    chance = random.Random(2)

    def outcome(text, edit):
        try:
            return apply(text, find_changes(text, [edit]))
        except ToolError:
            return "refused"

    for _ in range(5000):
        text = noise(chance, "abc \n'’", 20) + "\n" + noise(chance, "abc \n", 4)
        edit = Edit(noise(chance, "abc \n'", 5), noise(chance, "xa\n", 5))
        assert outcome(text.replace("\n", "\r\n"), edit) == outcome(text, edit).replace("\n", "\r\n"), (
            text,
            edit,
        )


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
async def test_no_byte_outside_the_matches_changes(home, use, codec):
    chance = random.Random(codec)
    for _ in range(25):
        parts = [
            noise(chance, ["日本語の表示", " ", "\n", "\r\n", "x", "“"], 30) + "です。" for _ in range(4)
        ]
        path = home.write("a.txt", "{}<0>{}<1>{}<2>{}".format(*parts).encode(codec))
        edits = [{"oldText": f"<{n}>", "newText": "新" * n} for n in chance.sample(range(3), 3)]
        await use("edit", path="a.txt", edits=edits)
        assert path.read_bytes() == "{}{}新{}新新{}".format(*parts).encode(codec)


def patched(text, patch):
    old, new, done = text.splitlines(keepends=True), [], 0
    for header in re.finditer(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@\n([^@]*)", patch):
        start, count, new_start, new_count = map(int, header.groups()[:4])
        new += old[done : start - bool(count)]
        rows = [
            row.removesuffix("\n\\ No newline at end of file\n")
            for row in re.findall(r".*\n(?:\\.*\n)?", header[5])
        ]
        done = start - bool(count) + count
        assert [row[1:] for row in rows if row[0] != "+"] == old[done - count : done]
        assert len(new) == new_start - bool(new_count)
        new += [row[1:] for row in rows if row[0] != "-"]
    return "".join(new + old[done:])


def test_the_patch_leads_from_the_old_text_to_the_new():
    chance = random.Random(3)
    for _ in range(4000):
        text = noise(chance, "ab\n\n", 90)
        cuts = sorted(chance.choices(range(len(text) + 1), k=2 * chance.randint(1, 3)))
        changes = [Change(a, b, noise(chance, "ab\n", 9)) for a, b in zip(cuts[::2], cuts[1::2], strict=True)]
        assert patched(text, Diff("a", text, changes).unified(str)) == apply(text, changes)
