"""Glob patterns as `find` and `grep` take them."""

import re
from collections.abc import Callable
from itertools import pairwise

from pith.api import ToolError

_TOKEN = r"(?:\*{2,}+/)++|\*++|\[[!^]?\]?[^\]]*\]|\\.|."
_ANY_NAME, _ANY_PATH, _ANY_FOLDERS = "[^/]*", ".*", "(?:.*/)?"
_BRANCHING = (_ANY_NAME, _ANY_PATH, _ANY_FOLDERS, "(?:", "|", ")")
_MOST_BRANCHING = 16  # stars and braces: each multiplies the ways in which a path can be tried


def glob_matcher(glob: str, *, ignore_case: bool = False) -> Callable[[str], object]:
    """A test for relative paths. A pattern matches at any depth, unless it starts with `./`."""
    parts = _translate(glob.removeprefix("./").strip("/"))
    if sum(map(parts.count, _BRANCHING[:4])) > _MOST_BRANCHING:
        raise ToolError(f"A glob can have {_MOST_BRANCHING} wildcards and groups at most")
    by_name = "/" not in glob
    prefix = "" if by_name or glob.startswith(("./", "/", "**/")) else _ANY_FOLDERS
    try:
        flags = re.DOTALL | (re.IGNORECASE if ignore_case else 0)
        match = re.compile(prefix + "".join(_without_backtracking(parts)), flags).fullmatch
    except re.error as error:
        raise ToolError(f"{glob!r} is not a valid glob: {error.msg}") from None
    return (lambda path: match(path, path.rfind("/") + 1)) if by_name else match


def _translate(glob: str) -> list[str]:
    parts, depth = [], 0
    for token in re.findall(_TOKEN, glob, re.DOTALL):
        if token == "{" or (token == "}" and depth):
            depth += 1 if token == "{" else -1
            parts.append("(?:" if token == "{" else ")")
        elif token == "," and depth:
            parts.append("|")
        elif token.startswith("[") and len(token) > 2:
            members = re.sub(r"[\[&~|]|(?<=-)-", r"\\\g<0>", token[1:])
            parts.append("(?!/)[" + ("^" + members[1:] if members[0] == "!" else members))
        elif token.startswith("*"):
            parts.append(_ANY_FOLDERS if token.endswith("/") else _ANY_NAME if token == "*" else _ANY_PATH)
        else:
            parts.append("[^/]" if token == "?" else re.escape(token[-1]))
    return parts


def _without_backtracking(parts: list[str]) -> list[str]:
    """Text between two stars can be taken where it first occurs, as long as the second covers as much."""
    parts = list(parts)
    branching = [at for at, part in enumerate(parts) if part in _BRANCHING]
    for first, second in pairwise(branching):
        if (parts[first], parts[second]) in (
            (_ANY_NAME, _ANY_NAME),
            (_ANY_NAME, _ANY_PATH),
            (_ANY_PATH, _ANY_PATH),
        ):
            parts[first] = f"(?>{parts[first]}?"
            parts[second - 1] += ")"
    return parts
