"""Bytes from a terminal in, keys out: the legacy, xterm and kitty encodings, pastes, and replies."""

import codecs

from msgspec import Struct

from pith.term.text import pattern

MODIFIERS = {"ctrl": 4, "alt": 2, "shift": 1, "super": 8}

_SEQUENCE = r"\x1b(?:\[([<=>?]?)([0-9;:]*)[ -/]*([@-~])|O([0-9]?)([A-Z])|[\]P_]([^\x07\x1b]*)(?:\x07|\x1b\\))"
_UNFINISHED = r"\x1b(?:\x1b\[?|\[[ -?]*|O[0-9]?|[\]P_][^\x07\x1b]*\x1b?)?"
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_CHARACTERS = {"\r": "enter", "\t": "tab", "\x1b": "escape", "\x7f": "backspace", "\b": "backspace"}
_CHARACTERS |= {" ": "space", "\ue046": "enter"}  # the second is kitty's code for Enter on the keypad
_CONTROLS = {"\0": "space", "\x1c": "\\", "\x1d": "]", "\x1e": "^", "\x1f": "-"}
_LETTERS = {"A": "up", "B": "down", "C": "right", "D": "left", "E": "clear", "F": "end", "H": "home"}
_LETTERS |= {"M": "enter", "P": "f1", "Q": "f2", "R": "f3", "S": "f4"}
_NUMBERS = {1: "home", 2: "insert", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end"}
_NUMBERS |= {code: f"f{n}" for n, code in enumerate((11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24), 1)}
NAMED_KEYS = {*_CHARACTERS.values(), *_LETTERS.values(), *_NUMBERS.values()}


class Key(Struct, frozen=True):
    """`name` is like "a", "ctrl+left" or "paste". `text` is what it would type, if anything."""

    name: str
    text: str = ""


class Reply(Struct, frozen=True):
    """Something that the terminal says of itself: "background", "version", "appearance" or "focus"."""

    topic: str
    value: str


def key_name(base: str, modifiers: int) -> str:
    return "".join(f"{name}+" for name, bit in MODIFIERS.items() if modifiers & bit) + base


class KeyDecoder:
    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""
        self._paste: list[str] | None = None

    @property
    def undecided(self) -> bool:
        """Input ended in what is either a key or the start of a sequence: `flush` if nothing follows."""
        return bool(self._held) and self._paste is None

    @property
    def mid_sequence(self) -> bool:
        """What is undecided is too long to be a key, so the rest is only late."""
        return len(self._held) > 2

    def feed(self, data: bytes) -> list[Key | Reply]:
        return self._decode(self._held + self._utf8.decode(data), wait=True)

    def flush(self) -> list[Key | Reply]:
        return self._decode(self._held, wait=False)

    def _decode(self, text: str, wait: bool) -> list[Key | Reply]:
        found: list[Key | Reply | None] = []
        at = 0
        while at < len(text):
            if self._paste is not None:
                end = text.find(_PASTE_END, at)
                stop = end if end >= 0 else max(at, len(text) - len(_PASTE_END))
                self._paste.append(text[at:stop])
                at = stop
                if end < 0:
                    break
                found.append(Key("paste", "".join(self._paste).replace("\r\n", "\n").replace("\r", "\n")))
                self._paste, at = None, end + len(_PASTE_END)
            elif text[at] != "\x1b":
                found.append(_character(text[at], 0))
                at += 1
            elif text.startswith(_PASTE_START, at):
                self._paste, at = [], at + len(_PASTE_START)
            elif wait and pattern(_UNFINISHED).fullmatch(text, at):
                break
            else:
                key, at = _escaped(text, at)
                found.append(key)
        self._held = text[at:]
        return [key for key in found if key]


def _escaped(text: str, at: int) -> tuple[Key | Reply | None, int]:
    """Decode from the ESC at `at`. Some terminals send Alt+Up as ESC and then the sequence for Up."""
    doubled = text.startswith(("\x1b\x1b[A", "\x1b\x1b[B", "\x1b\x1b[C", "\x1b\x1b[D"), at)
    if match := pattern(_SEQUENCE).match(text, at + doubled):
        private, parameters, final, ss3_modifiers, ss3_final, string = match.groups()
        if string is not None:
            return _string_reply(string), match.end()
        if private:
            return Reply("appearance", parameters[4:]) if parameters[:4] == "997;" else None, match.end()
        return _sequence(parameters or f"1;{ss3_modifiers or ''}", final or ss3_final, doubled), match.end()
    following = text[at + 1 : at + 2]
    if following in ("", "\x1b"):
        return Key("escape"), at + 1
    return _character(following, MODIFIERS["alt"]), at + 2


def _string_reply(body: str) -> Reply | None:
    if body.startswith("11;rgb:"):
        return Reply("background", body[7:])
    return Reply("version", body[2:]) if body.startswith(">|") else None


def _sequence(parameters: str, final: str, alt: bool) -> Key | Reply | None:
    code, modifiers, extra, *_ = (
        int(part.partition(":")[0][:8] or 1) for part in f"{parameters};;".split(";")
    )
    modifiers = (max(0, modifiers - 1) & 15) | alt * MODIFIERS["alt"]
    if final in "IO":
        return Reply("focus", "in" if final == "I" else "out")
    if final == "Z":
        return Key("shift+tab")
    if final == "u" or (final == "~" and code == 27):
        code = code if final == "u" else extra
        if code > 127 and (latin := pattern(r"\d+:\d*:(\d{2,3})\b").match(parameters)):
            code = int(latin[1])  # Ctrl+C is the same key on a Cyrillic or Greek layout
        return _character(chr(code), modifiers) if code < 0xD800 or code == 0xE046 else None
    base = _NUMBERS.get(code) if final == "~" else _LETTERS.get(final)
    return Key(key_name(base, modifiers)) if base else None


def _character(character: str, modifiers: int) -> Key:
    shift = MODIFIERS["shift"]
    if character < " " and character not in _CHARACTERS:
        base = _CONTROLS.get(character) or chr(ord(character) + 96)
        return Key(key_name(base, modifiers | MODIFIERS["ctrl"]))
    types = modifiers in (0, shift) and (character == " " or character not in _CHARACTERS)
    base = _CHARACTERS.get(character) or character.lower()
    return Key(key_name(base, modifiers | character.isupper() * shift), character if types else "")
