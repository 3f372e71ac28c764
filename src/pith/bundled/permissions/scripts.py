"""What the rules say of each command in a bash script, and of each file that it names."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from pith.bundled.permissions.judge import Judge, Objection, weigh
from pith.bundled.permissions.programs import Search, analyse, spellings
from pith.bundled.permissions.shell import Simple, Word

_NO_FILE = r"/dev/(null|stdout|stderr|stdin|fd/\d+)"
_MAX_PLACES = 64


class ScriptJudge:
    def __init__(self, judge: Judge, source: str) -> None:
        self._judge, self._source, self._doings = judge, source, analyse(source)
        self._rules = judge.rules_for("bash")

    def objections(self) -> Iterator[Objection | None]:
        judge, source, doings = self._judge, self._source, self._doings
        if doings.obscure:
            yield Objection("ask", source, f"it cannot be checked against the rules, as {doings.obscure}")
        if not doings.commands:
            yield weigh([rule for rule in self._rules if rule.pattern == "*"], source, review=judge.review)
        yield from map(self._of_command, doings.commands)
        for tool, words in (("write", doings.written), ("read", doings.read)):
            for word in words:
                paths = self._places(word)
                review = judge.review and tool == "write" and word in doings.redirected
                if paths is None and (review or judge.restricting(tool)):
                    yield Objection("ask", source, f"there is no telling which file `{word.text}` is")
                for path in paths or ():
                    if not re.fullmatch(_NO_FILE, path):
                        yield judge.of_path([tool], path, review=review)
        if judge.restricting("read"):
            yield from map(self._of_search, doings.searches)

    def _of_search(self, search: Search) -> Objection | None:
        named = [path for word in search.operands for path in self._places(word) or ()]
        # An operand that does not exist is the pattern, or an option's value.
        starts = list(filter(os.path.exists, named)) or self._places(Word.plain("."))
        clues = [rule.clue for rule in self._judge.restricting("read")]
        for start in starts or [self._judge.project]:
            for path in _files_searched(os.path.realpath(start), search):
                suspect = any(clue in path.lower() for clue in clues)
                if suspect and (objection := self._judge.of_path(["read"], path, review=False)):
                    advice = "narrow the search, or leave that out with --exclude=NAME or --glob=!NAME"
                    return Objection("ask", objection.subject, f"{objection.reason}: {advice}")
        return None

    def _of_command(self, command: Simple) -> Objection | None:
        written = " ".join([*command.assignments, *(word.text for word in command.words)])
        texts = [written, *(" ".join(word.text for word in words) for words in spellings(command))]
        matching = [
            r for r in self._rules if any(map(r.matches_text, texts[:1] if r.verdict == "allow" else texts))
        ]
        if objection := weigh(matching, written, review=self._judge.review):
            return objection
        opaque = command in self._doings.opaque and self._judge.restricting("bash", "write", "read")
        if opaque and all(rule.pattern == "*" for rule in matching):
            reason = f"`{written}` runs code that cannot be checked against the rules"
            return Objection("ask", written, reason)
        starts = [start for words in spellings(command) if (start := _certain_start(words)) is not None]
        for rule in self._judge.restricting("bash"):
            if rule not in matching and any(map(rule.may_match_text, starts)):
                return Objection("ask", written, f"`{written}` may turn out to match `{rule.text}`")
        return None

    def _places(self, word: Word) -> set[str] | None:
        """Every path that a word may stand for, or None if there is no telling."""
        if re.search(r"[$`{…(]", word.text[word.certain :]):
            return None
        bases = {self._judge.project}
        for folder in self._doings.folders if not os.path.isabs(word.text) else ():
            bases |= {os.path.join(base, folder.text) for base in bases}
            if not folder.is_certain or len(bases) > _MAX_PLACES:
                return None
        paths = {os.path.join(base, word.text) for base in bases}
        for base in bases if not word.is_certain else ():
            paths.update(
                os.path.join(base, name) for name in islice(glob.iglob(word.text, root_dir=base), 1000)
            )
        return paths


def _files_searched(start: str, search: Search) -> Iterator[str]:
    def kept(names: list[str]) -> list[str]:
        return [name for name in names if not any(fnmatchcase(name, skip) for skip in search.skipped)]

    for folder, subfolders, files in os.walk(start):
        subfolders[:] = kept(subfolders)
        for name in kept(files):
            if any(fnmatchcase(name, pattern) for pattern in search.only or ["*"]):
                yield f"{folder}/{name}"


def _certain_start(words: list[Word]) -> str | None:
    """The text up to the first thing that the shell fills in, if there is one."""
    for number, word in enumerate(words):
        if not word.is_certain:
            return " ".join([*(earlier.text for earlier in words[:number]), word.text[: word.certain]])
    return None
