"""What the rules say of a call. A call is split into its deeds, and the sternest verdict stands."""

import glob
import os
import re
from collections.abc import Callable, Container, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from pith.api import ToolCall
from pith.bundled.permissions.rules import Rule, Verdict

if TYPE_CHECKING:
    from pith.bundled.permissions.programs import Search
    from pith.bundled.permissions.shell import Simple, Word

_NO_FILE = r"/dev/(null|stdout|stderr|stdin|fd/\d+)"
_MAX_PLACES = 64


class Objection(Struct, frozen=True):
    """`subject` is what "always" would allow from then on."""

    verdict: Verdict
    subject: str
    reason: str = ""


class Judge:
    """With `review`, whatever changes something is asked about unless a rule allows it."""

    def __init__(
        self,
        rules: list[Rule],
        project: str,
        resolve: Callable[[str], str],
        rule_files: Container[str] = (),
        *,
        review: bool,
    ) -> None:
        self._rules, self._project, self._resolve = rules, project, resolve
        self._rule_files, self._review = rule_files, review

    def objections(self, call: ToolCall, *, delegates: bool = False) -> list[Objection]:
        command, path = call.arguments.get("command"), call.arguments.get("path")
        if call.name == "bash" and isinstance(command, str):
            found = list(self._of_script(command))
        elif call.name in ("write", "edit") and isinstance(path, str):
            found = [self._of_path(["write"], self._resolve(path), review=self._review)]
            if call.name == "edit":  # A failed edit quotes the nearest lines.
                found.append(self._of_path(["read"], self._resolve(path), review=False))
        elif call.name in ("read", "grep", "find", "ls"):
            found = [self._of_path([call.name, "read"], self._resolve(str(path or ".")), review=False)]
        else:
            texts = [value for value in call.arguments.values() if isinstance(value, str)]
            rules = [r for r in self._for(call.name) if r.pattern == "*" or any(map(r.matches_text, texts))]
            found = [
                _weigh(rules, call.name, review=self._review and call.effect != "read" and not delegates)
            ]
            if isinstance(path, str):
                kinds = ["read"] if call.effect == "read" else ["write", "read"]
                found += [self._of_path([kind], self._resolve(path), review=False) for kind in kinds]
        return [objection for objection in found if objection]

    def withholds(self, call: ToolCall, path: str) -> bool:
        """Whether a call that was let through must leave out a file that it came across."""
        start = self._resolve(str(call.arguments.get("path") or "."))
        rules = [
            rule
            for rule in self._for(call.name, "read")
            if rule.matches_path(path, self._project)
            and not (rule.verdict == "ask" and rule.matches_path(start, self._project))
        ]
        return _weigh(rules, path, review=False) is not None

    def _for(self, *tools: str) -> list[Rule]:
        return [rule for rule in self._rules if any(map(rule.names, tools))]

    def _restricting(self, *tools: str) -> list[Rule]:
        return [rule for rule in self._for(*tools) if rule.verdict != "allow"]

    def _of_path(self, tools: list[str], path: str, *, review: bool) -> Objection | None:
        rules = [rule for rule in self._for(*tools) if rule.matches_path(path, self._project)]
        real = os.path.realpath(path)
        name = real.removeprefix(os.path.join(os.path.realpath(self._project), ""))
        subject = f"{'changing' if 'write' in tools else 'reading'} {name}"
        objection = _weigh(rules, subject, review=review)
        if not objection and "write" in tools and real in self._rule_files:
            return Objection("ask", subject, "that file holds the rules")
        return objection

    def _of_script(self, source: str) -> Iterator[Objection | None]:
        rules = self._for("bash")
        restricted = bool(self._restricting("bash", "write", "read"))
        if not restricted and (not self._review or any(rule.pattern == "*" for rule in rules)):
            return
        from pith.bundled.permissions.programs import analyse

        doings = analyse(source)
        if doings.obscure:
            yield Objection("ask", source, f"it cannot be checked against the rules, as {doings.obscure}")
        if not doings.commands:
            yield _weigh([rule for rule in rules if rule.pattern == "*"], source, review=self._review)
        for command in doings.commands:
            yield self._of_command(command, rules, opaque=restricted and command in doings.opaque)
        for tool, words in (("write", doings.written), ("read", doings.read)):
            for word in words:
                paths = self._places(word, doings.folders)
                review = self._review and tool == "write" and word in doings.redirected
                if paths is None and (review or self._restricting(tool)):
                    yield Objection("ask", source, f"there is no telling which file `{word.text}` is")
                for path in paths or ():
                    if not re.fullmatch(_NO_FILE, path):
                        yield self._of_path([tool], path, review=review)
        for search in doings.searches if self._restricting("read") else ():
            yield self._of_search(search, doings.folders)

    def _of_search(self, search: "Search", folders: "list[Word]") -> Objection | None:
        from pith.bundled.permissions.shell import Word

        named = [path for word in search.operands for path in self._places(word, folders) or ()]
        # An operand that does not exist is the pattern, or an option's value.
        starts = list(filter(os.path.exists, named)) or self._places(Word.plain("."), folders)
        clues = [rule.clue for rule in self._restricting("read")]
        for start in starts or [self._project]:
            for path in _files_searched(os.path.realpath(start), search):
                suspect = any(clue in path.lower() for clue in clues)
                if suspect and (objection := self._of_path(["read"], path, review=False)):
                    advice = "narrow the search, or leave that out with --exclude=NAME or --glob=!NAME"
                    return Objection("ask", objection.subject, f"{objection.reason}: {advice}")
        return None

    def _of_command(self, command: "Simple", rules: list[Rule], *, opaque: bool) -> Objection | None:
        from pith.bundled.permissions.programs import spellings

        written = " ".join([*command.assignments, *(word.text for word in command.words)])
        texts = [written, *(" ".join(word.text for word in words) for words in spellings(command))]
        matching = [
            r for r in rules if any(map(r.matches_text, texts[:1] if r.verdict == "allow" else texts))
        ]
        if objection := _weigh(matching, written, review=self._review):
            return objection
        if opaque and not any(rule.pattern != "*" for rule in matching):
            return Objection(
                "ask", written, f"`{written}` runs code that cannot be checked against the rules"
            )
        starts = [start for words in spellings(command) if (start := _certain_start(words)) is not None]
        for rule in rules:
            if rule.verdict != "allow" and rule not in matching and any(map(rule.may_match_text, starts)):
                return Objection("ask", written, f"`{written}` may turn out to match `{rule.text}`")
        return None

    def _places(self, word: "Word", folders: "list[Word]") -> set[str] | None:
        """Every path that a word may stand for, or None if there is no telling."""
        if re.search(r"[$`{…(]", word.text[word.certain :]):
            return None
        bases = {self._project}
        for folder in folders if not os.path.isabs(word.text) else ():
            bases |= {os.path.join(base, folder.text) for base in bases}
            if not folder.is_certain or len(bases) > _MAX_PLACES:
                return None
        paths = {os.path.join(base, word.text) for base in bases}
        for base in bases if not word.is_certain else ():
            paths.update(
                os.path.join(base, name) for name in islice(glob.iglob(word.text, root_dir=base), 1000)
            )
        return paths


def _files_searched(start: str, search: "Search") -> Iterator[str]:
    def kept(names: list[str]) -> list[str]:
        return [name for name in names if not any(fnmatchcase(name, skip) for skip in search.skipped)]

    for folder, subfolders, files in os.walk(start):
        subfolders[:] = kept(subfolders)
        for name in kept(files):
            if any(fnmatchcase(name, pattern) for pattern in search.only or ["*"]):
                yield f"{folder}/{name}"


def _certain_start(words: "list[Word]") -> str | None:
    """The text up to the first thing that the shell fills in, if there is one."""
    for number, word in enumerate(words):
        if not word.is_certain:
            return " ".join([*(earlier.text for earlier in words[:number]), word.text[: word.certain]])
    return None


def _weigh(rules: list[Rule], subject: str, *, review: bool) -> Objection | None:
    """Deny wins, then ask, unless the user has allowed a special case of what they ask about."""
    allowing = [rule for rule in rules if rule.verdict == "allow"]
    for rule in sorted(rules, key=lambda rule: rule.verdict != "deny"):
        excepted = not rule.from_project and any(allowed.narrows(rule) for allowed in allowing)
        if rule.verdict == "deny" or (rule.verdict == "ask" and not excepted):
            return Objection(rule.verdict, subject, f"the rule `{rule.text}` matches `{subject}`")
    return Objection("ask", subject) if review and not allowing else None
