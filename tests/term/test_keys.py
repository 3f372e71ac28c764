import random

import pytest

from pith.term.bindings import Bindings
from pith.term.keys import Key, KeyDecoder, Reply

NAMES = {
    b"\r": "enter", b"\n": "ctrl+j", b"\x1b\r": "alt+enter", b"\x1b[13;2u": "shift+enter",
    b"\x1b[27;2;13~": "shift+enter", b"\x1b[57414u": "enter", b"\x1b[Z": "shift+tab",
    b"\x1b[1;3A": "alt+up", b"\x1b\x1b[A": "alt+up", b"\x1bOA": "up", b"\x1b[3;5~": "ctrl+delete",
    b"\x1b[112;6u": "ctrl+shift+p", b"\x1b[27;6;80~": "ctrl+shift+p", b"\x1b[99;133u": "ctrl+c",
    b"\x1b[27u": "escape", b"\x1f": "ctrl+-", b"\x1b\x1d": "ctrl+alt+]", b"\x1b\x7f": "alt+backspace",
    b"\x1bb": "alt+b", b"L": "shift+l", b"\x1b[15~": "f5", b"\x1bOP": "f1", "é".encode(): "é",
    b"\x1b[1089::99;5u": "ctrl+c",
}  # fmt: skip


@pytest.mark.parametrize(("data", "name"), NAMES.items())
def test_each_encoding_gives_the_same_name(data, name):
    assert [key.name for key in KeyDecoder().feed(data)] == [name]


def test_input_can_be_split_anywhere():
    data = b"".join(NAMES) + "\x1b[200~日本\r\n\x1b[A\x1b[201~\x1b]11;rgb:00/00/00\x07x".encode()
    whole = KeyDecoder().feed(data)
    assert whole[-3:] == [Key("paste", "日本\n\x1b[A"), Reply("background", "00/00/00"), Key("x", "x")]
    decoder = KeyDecoder()
    assert [key for byte in data for key in decoder.feed(bytes([byte]))] == whole


def test_escape_waits_to_see_if_a_sequence_follows():
    decoder = KeyDecoder()
    assert decoder.feed(b"\x1b\x1b") == []
    assert decoder.flush() == [Key("escape"), Key("escape")]


def test_noise_never_wedges_the_decoder():
    rng = random.Random(1)
    for _ in range(3000):
        decoder = KeyDecoder()
        decoder.feed(bytes(rng.choices(b"\x1b\x1b[[;:19999u~OP]?A\xff", k=14)))
        decoder.flush()
        assert decoder.feed(b"a")[-1] == Key("a", "a")


def test_configured_keys_replace_the_defaults():
    bindings = Bindings({"app.exit": "Shift+Ctrl+Q", "app.clear": [], "app.suspend": ["ctrl++", "esc"]})
    assert bindings.keys("app.exit") == ["ctrl+shift+q"]
    assert bindings.keys("app.clear") == []
    assert bindings.keys("app.suspend") == ["ctrl++", "escape"]
    assert bindings.warnings == []


def test_mistakes_are_named_and_leave_the_default():
    bindings = Bindings({"app.exitt": "f1", "app.exit": "control-q"})
    assert bindings.keys("app.exit") == ["ctrl+d"]
    assert "Did you mean app.exit" in bindings.warnings[0]
    assert "'control-q' is not a key" in bindings.warnings[1]
