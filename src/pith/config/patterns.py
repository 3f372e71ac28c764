"""Pi's resource filters: `glob` selects, `!glob` excludes, `+path` and `-path` have the last word."""

import os
from collections.abc import Sequence

from pith.config.files import absolute


def is_override(entry: str) -> bool:
    return entry.startswith(("!", "+", "-"))


def is_glob(entry: str) -> bool:
    return "*" in entry or "?" in entry


def allowed(path: str, patterns: Sequence[str], base: str, default: bool = True) -> bool:
    if not patterns:
        return default
    # A skill also goes by its folder.
    names = (path, os.path.dirname(path)) if path.endswith("/SKILL.md") else (path,)
    for sign in "-+":
        if any(absolute(pattern[1:], base) in names for pattern in patterns if pattern.startswith(sign)):
            return sign == "+"
    if any(_matches(names, pattern[1:], base) for pattern in patterns if pattern.startswith("!")):
        return False
    selectors = [pattern for pattern in patterns if not is_override(pattern)]
    return any(_matches(names, pattern, base) for pattern in selectors) or (default and not selectors)


def _matches(paths: Sequence[str], pattern: str, base: str) -> bool:
    if "/" not in pattern:
        return any(_glob([os.path.basename(path)], [pattern]) for path in paths)
    pattern = os.path.normpath(os.path.expanduser(pattern))
    forms = paths if pattern.startswith(("/", "**")) else [os.path.relpath(path, base) for path in paths]
    return any(_glob(form.split("/"), pattern.split("/")) for form in forms)


def _glob(parts: list[str], pattern: list[str]) -> bool:
    from fnmatch import fnmatchcase

    reached = {0}
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)}
    return len(parts) in reached
