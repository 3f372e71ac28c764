"""One rule, such as `bash(rm *)`, and what it matches."""

import os
import re
from fnmatch import fnmatchcase
from typing import Literal

from pith.api import PithError

Verdict = Literal["allow", "ask", "deny"]


class Rule:
    """A rule that restricts matches broadly, and one that allows matches narrowly."""

    def __init__(self, text: str, verdict: Verdict, *, from_project: bool = False) -> None:
        parts = re.fullmatch(r"(?s)\s*([\w*.:-]+)\s*(?:\((.*\S.*)\))?\s*", text)
        if not parts:
            raise PithError(
                f'pith.permissions.{verdict}: "{text}" is not a rule. Write `tool` or `tool(pattern)`.'
            )
        self.text, self.verdict, self.from_project = text, verdict, from_project
        self.tool = "write" if parts[1].lower() == "edit" else parts[1].lower()
        self.pattern = re.sub(r":\*$", " *", (parts[2] or "*").strip())

    def names(self, tool: str) -> bool:
        return fnmatchcase(tool.lower(), self.tool)

    def narrows(self, other: "Rule") -> bool:
        """Whether this is a special case of the other rule."""
        same = (self.tool, self.pattern) == (other.tool, other.pattern)
        return not same and other.names(self.tool) and other.matches_text(self.pattern)

    def matches_text(self, text: str) -> bool:
        """Only `*` is special. `git *` also matches a bare `git`."""
        pattern = re.sub(r"[?[]", r"[\g<0>]", " ".join(self.pattern.split()))
        return fnmatchcase(text, pattern) or (pattern.endswith(" *") and fnmatchcase(text, pattern[:-2]))

    def may_match_text(self, start: str) -> bool:
        """Whether some text that starts like this would match."""
        head, star, _ = " ".join(self.pattern.split()).partition("*")
        return head.startswith(start) or (bool(star) and start.startswith(head)) or head == start.rstrip()

    @property
    def clue(self) -> str:
        """A piece that every matching path has in it, in lower case."""
        return max((piece.strip(".") for piece in re.split(r"\[.*\]|[*?/~]", self.pattern.lower())), key=len)

    def matches_path(self, path: str, project: str) -> bool:
        """As in .gitignore. `path` is absolute, with any links in it still unresolved."""
        if not self.text.rstrip().endswith(")"):
            return True
        real, project = os.path.realpath(path), os.path.realpath(project)
        pattern = os.path.expanduser(self.pattern).rstrip("/") or "/"
        if self.verdict == "allow":
            return _matches(pattern, real, project, anywhere=False)
        # A name counts whether it is a link or what a link leads to.
        paths = {real, path, os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))}
        patterns = {pattern, "." + pattern} if pattern.startswith("/") else {pattern}
        return any(_matches(one, each, project, anywhere=True) for one in patterns for each in paths)


def _matches(pattern: str, path: str, project: str, *, anywhere: bool) -> bool:
    def parts(text: str) -> list[str]:
        return [part for part in (text.lower() if anywhere else text).split("/") if part]

    if "/" not in pattern or pattern.startswith("**/"):
        inside = os.path.commonpath([project, path]) == project
        relative = path[len(project) :] if inside else path
        if (inside or anywhere) and _parts_match(["**", *parts(pattern)], parts(relative)):
            return True
    # The pattern's own plain folders may be links too.
    plain = re.match(r"(?:[^*?[/]*(?:/|$))*", pattern)
    head = plain[0] if plain else ""
    start = os.path.join(project, head)
    rest = parts(pattern[len(head) :])
    bases = [parts(os.path.normpath(start))]
    if anywhere or head.startswith("/"):
        bases.append(parts(os.path.realpath(start)))
    return any(
        parts(path)[: len(base)] == base and _parts_match(rest, parts(path)[len(base) :]) for base in bases
    )


def _parts_match(pattern: list[str], path: list[str]) -> bool:
    """A pattern that matches a folder matches all that is in it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_parts_match(pattern[1:], path[skip:]) for skip in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and _parts_match(pattern[1:], path[1:])
