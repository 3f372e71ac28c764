"""Glob patterns as `find` and `grep` take them."""

import re
from collections.abc import Callable

from pith.api import ToolError

_TOKEN = r"\*\*/|\*\*|\[[!^]?\]?[^\]]*\]|\\.|."
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def glob_matcher(glob: str, *, ignore_case: bool = False) -> Callable[[str], object]:
    """A test for relative paths. A pattern matches at any depth, unless it starts with `./`."""
    anchored = glob.startswith(("./", "/"))
    parts, depth = [], 0
    for token in re.findall(_TOKEN, glob.removeprefix("./").strip("/"), re.DOTALL):
        if token == "{" or (token == "}" and depth):
            depth += 1 if token == "{" else -1
            parts.append("(?:" if token == "{" else ")")
        elif token == "," and depth:
            parts.append("|")
        elif token.startswith("[") and len(token) > 2:
            members = re.sub(r"[\[&~|]", r"\\\g<0>", token[1:])
            parts.append("[^" + members[1:] if members[0] == "!" else "[" + members)
        else:
            parts.append(_WILDCARDS.get(token) or re.escape(token[-1]))
    by_name = "/" not in glob
    try:
        prefix = "" if anchored or by_name or glob.startswith("**/") else "(?:.*/)?"
        match = re.compile(
            prefix + "".join(parts), re.DOTALL | (re.IGNORECASE if ignore_case else 0)
        ).fullmatch
    except re.error as error:
        raise ToolError(f"{glob!r} is not a valid glob: {error.msg}") from None
    return (lambda path: match(path, path.rfind("/") + 1)) if by_name else match
