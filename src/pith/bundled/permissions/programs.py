"""What well-known programs do with their arguments: run them, read them or change them."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from pith.bundled.permissions.shell import Simple, Word, parse

# Programs that run the rest of their arguments: their options that take a value,
# and how many more words come before the command.
_RUNNERS = {
    "builtin": ("", 0),
    "busybox": ("", 0),
    "chrt": ("", 1),
    "command": ("", 0),
    "doas": ("uC", 0),
    "env": ("uCa", 0),
    "exec": ("a", 0),
    "flock": ("wE", 1),
    "ionice": ("cn", 0),
    "nice": ("n", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "stdbuf": ("ioe", 0),
    "strace": ("eopsu", 0),
    "sudo": ("CDghpRrTtUu", 0),
    "taskset": ("", 1),
    "time": ("fo", 0),
    "timeout": ("ks", 1),
    "xargs": ("adEILnPs", 0),
}
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
_OPAQUE = r"source|\.|alias|hash|enable|su|watch|parallel|script|mapfile|readarray"
_KEYWORDS = r"[{}!]|coproc|do|done|then|else|elif|fi|if|while|for|case"
_WRITERS = ("tee", "rm", "mv", "touch", "truncate", "chmod", "unlink", "shred")
_COPIERS = ("cp", "ln", "install")
_READERS = (
    r"cat|tac|nl|head|tail|less|more|[ef]?grep|rg|sed|awk|cut|sort|uniq|diff|jq"
    r"|strings|base64|xxd|od|hexdump|cp|mv|source|\."
)
_MAX_DEPTH = 12
_UNKNOWN = Word("…", 0)


class Search(Struct, frozen=True):
    """A search of whole folders, but for names that match none of `only` or one of `skipped`."""

    operands: list[Word]
    only: list[str]
    skipped: list[str]


class Doings(Struct):
    """`opaque` lists the commands that run code which is not in the script."""

    commands: list[Simple] = []
    opaque: list[Simple] = []
    written: list[Word] = []
    redirected: list[Word] = []  # those among `written` that the shell itself opens
    read: list[Word] = []
    searches: list[Search] = []
    folders: list[Word] = []  # that it changes into
    obscure: str = ""


def analyse(source: str) -> Doings:
    doings = Doings()
    _add_script(Word.plain(source), doings, 0)
    return doings


def spellings(command: Simple) -> Iterator[list[Word]]:
    """The command as written, then without the program's folder and git's leading options."""
    yield command.words
    if command.words and command.words[0].is_certain:
        name, rest = os.path.basename(command.words[0].text), command.words[1:]
        yield [Word.plain(name), *rest]
        while name == "git" and rest and rest[0].text.startswith("-"):
            rest = rest[2 if rest[0].text in ("-C", "-c", "--git-dir", "--work-tree", "--namespace") else 1 :]
            yield [Word.plain(name), *rest]


def _add_script(source: Word, doings: Doings, depth: int) -> None:
    script = parse(source.text)
    doings.obscure = doings.obscure or script.obscure
    if not source.is_certain:
        doings.obscure = "it runs code that is put together as it goes"
    doings.written += script.written
    doings.redirected += script.written
    doings.read += script.read
    for command in script.commands:
        _add_command(command, doings, depth + 1)


def _add_command(command: Simple, doings: Doings, depth: int) -> None:
    doings.commands.append(command)
    if not command.words:
        return
    name, rest = os.path.basename(command.words[0].text), command.words[1:]
    if not command.words[0].is_certain:
        doings.obscure = "the program's name is only known once it runs"
    elif depth > _MAX_DEPTH or re.fullmatch(_KEYWORDS, name):
        doings.obscure = "its syntax could not be followed"
    elif name in _RUNNERS:
        if (inner := _run_by(name, rest)) is None:
            doings.opaque.append(command)
        elif inner:
            _add_command(Simple(inner), doings, depth + 1)
    elif name == "find":
        for start, word in enumerate(rest, 1):
            if word.text in ("-exec", "-execdir", "-ok", "-okdir"):
                end = next((n for n in range(start, len(rest)) if rest[n].text in (";", "+")), len(rest))
                _add_command(Simple(_filled_in(rest[start:end], "{}")), doings, depth + 1)
    elif code := _code_run_by(name, rest):
        _add_script(code, doings, depth)
    elif name in _SHELLS or re.fullmatch(_OPAQUE, name):
        doings.opaque.append(command)
    _add_files(name, rest, doings)


def _run_by(name: str, words: list[Word]) -> list[Word] | None:
    """The command among a runner's arguments. None if there is no telling where it starts."""
    valued, skipped = _RUNNERS[name]
    placeholder, at = "{}", 0
    while at < len(words) and re.match(r"-|\w+=", text := words[at].text):
        at += 1
        if name == "command" and text in ("-v", "-V"):
            return []
        if re.fullmatch(r"--[^=]+|--split-string.*|-\w*S.*", text) or not words[at - 1].certain:
            return None
        if option := valued and re.match(rf"(?s)-[^-{valued}]*([{valued}])(.*)", text):
            value = option[2] or (words[at].text if at < len(words) else "")
            at += not option[2]
            placeholder = value if option[1] == "I" else placeholder
    inner = words[at + skipped :]
    if (inner and inner[0].text.startswith("-")) or (name == "sudo" and not inner):
        return None
    return [*_filled_in(inner, placeholder), _UNKNOWN] if name == "xargs" and inner else inner


def _filled_in(words: list[Word], placeholder: str) -> list[Word]:
    return [
        Word(w.text, min(w.certain, w.text.find(placeholder))) if placeholder in w.text else w for w in words
    ]


def _code_run_by(name: str, words: list[Word]) -> Word | None:
    if name == "eval" and words:
        text = " ".join(word.text for word in words if word.text != "--")
        return Word(text, len(text) if all(word.is_certain for word in words) else 0)
    if name == "trap":
        return next((word for word in words if not word.text.startswith("-")), None)
    if name in _SHELLS:
        options = next((n for n, word in enumerate(words) if not re.fullmatch("-[ceilux]+", word.text)), 0)
        has_code = any("c" in word.text for word in words[:options])
        if has_code and not words[options].text.startswith(("-", "+")):
            return words[options]
    return None


def _add_files(name: str, words: list[Word], doings: Doings) -> None:
    operands = [word for word in words if not word.text.startswith("-")]
    if name in ("cd", "pushd"):
        doings.folders.append(operands[0] if operands else _UNKNOWN)
    options = " ".join(word.text for word in words if word.text.startswith("-"))
    in_place = name in ("sed", "perl") and re.search(r"(^| )(-[a-z0E]*i|--in-place)", options)
    if name in _WRITERS or in_place:
        doings.written += operands
    elif name in _COPIERS:
        doings.written += operands[-1:]
    if name in (*_COPIERS, "mv"):  # The last operand may be a folder to put the others in.
        doings.written += [_inside(operands[-1], source) for source in operands[:-1]]
    if name == "dd":
        doings.written += [Word(w.text[3:], w.certain - 3) for w in words if w.text.startswith("of=")]
        doings.read += [Word(w.text[3:], w.certain - 3) for w in words if w.text.startswith("if=")]
    if re.fullmatch(_READERS, name):
        doings.read += operands
    if name == "rg" or (name.endswith("grep") and re.search(r"(^| )(-\w*[rR]|--\S*recursive)", options)):
        only = re.findall(r"--(?:include|glob)=([^!\s]\S*)", options)
        skipped = re.findall(r"--(?:exclude=|exclude-dir=|glob=!)(\S+)", options)
        skipped += [".*"] * (name == "rg" and not re.search(r"(^| )(-\w*[ug.]|--hidden|--i?glob)", options))
        doings.searches.append(Search(operands[1:], only, skipped))


def _inside(folder: Word, source: Word) -> Word:
    name = os.path.basename(source.text.rstrip("/"))
    text = f"{folder.text}/{name}"
    if not folder.is_certain:
        return Word(text, folder.certain)
    return Word(text, len(text) if source.is_certain else len(folder.text))
