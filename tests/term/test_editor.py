import random

import pytest

from pith.term import CURSOR, Bindings, Editor, Key, active_theme, width_of
from pith.term.fuzzy import Finder

BINDINGS = Bindings()


def press(editor, *keys):
    """A key's name in angle brackets, or text to type."""
    for key in keys:
        for one in [Key(key[1:-1])] if key.startswith("<") else [Key(letter, letter) for letter in key]:
            editor.handle(one, BINDINGS)
            editor.render(active_theme(), 20, 5)
    return editor.text


@pytest.mark.parametrize("cluster", ["e\u0301", "👩‍👩‍👧", "🇩🇪", "日", "❤️"])
def test_a_grapheme_is_one_step(cluster):
    assert press(Editor(), f"a{cluster}b", "<left>", "<backspace>") == "ab"
    assert press(Editor(), f"a{cluster}b", "<home>", "<right>", "<right>", "|") == f"a{cluster}|b"


def test_cuts_join_and_the_ring_turns():
    editor = Editor()
    assert press(editor, "one two three", "<ctrl+w>", "<ctrl+w>") == "one "
    assert press(editor, "<left>", "<ctrl+u>", "<ctrl+y>") == "one "
    assert press(editor, "<alt+y>") == "two three "


def test_undo_goes_back_a_word_at_a_time():
    assert press(Editor(), "one two", "<ctrl+->") == "one"


def test_a_folded_paste_survives_cutting_clearing_and_yanking():
    editor, pasted = Editor(), "line\n" * 50
    editor.handle(Key("paste", pasted), BINDINGS)
    assert editor.render(active_theme(), 40, 5) == [f"[pasted 50 lines]{CURSOR}"]
    assert press(editor, "<ctrl+u>", "other") == "other"
    editor.text = ""
    assert press(editor, "<ctrl+y>") == pasted


def test_history_keeps_the_draft():
    editor = Editor(history=lambda: ["new\nlines", "old"])
    assert press(editor, "draft", "<up>", "<up>") == "old"
    assert press(editor, "<down>", "<down>") == "draft"


def test_moving_down_keeps_the_column_and_jump_finds_a_character():
    editor = Editor("abcd\nx\n日本語")
    assert press(editor, "<up>", "<up>", "<down>", "<down>", "|") == "abcd\nx\n日本語|"
    assert press(editor, "<ctrl+alt+]>", "c", "^") == "ab^cd\nx\n日本語|"


def test_any_keys_leave_rows_that_fit_and_one_cursor():
    rng, editor = random.Random(2), Editor()
    named = ["left", "right", "up", "down", "backspace", "pageup", "alt+y", "alt+f", "alt+b"]
    named += [f"ctrl+{letter}" for letter in "wky-j"]
    for _ in range(1500):
        press(
            editor, rng.choice([f"<{rng.choice(named)}>", rng.choice(["日本", "word ", "👩‍💻", "\t", "x"])])
        )
        lines = editor.render(active_theme(), 20, 5)
        assert len(lines) <= 5 and max(map(width_of, lines)) < 20
        assert "".join(lines).count(CURSOR) == 1


def test_search_ranks_names_then_substrings_then_scattered_letters():
    finder = Finder(["m/a/i/n.c", "domain.py", "src/Main.py", "other"])
    assert finder.find("main") == [2, 1, 0]
    assert finder.find("main py") == [1, 2]
    assert finder.find("ot") == [3]
    assert finder.find("[^\\") == []
