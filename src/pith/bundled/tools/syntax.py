"""Noticing that a change broke a Python, JSON or TOML file."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from pith.bundled.tools.matching import Change, apply

_PARSED_WHOLE = 64_000  # of a longer file, the top-level blocks around the change are parsed first
_SLOW_PARSER_LIMIT = 4_000_000


class _Language(NamedTuple):
    name: str
    problem_in: Callable[[str], str | None]
    block_start: str | None = None  # of a part that is valid by itself; None if the parser is fast


def new_syntax_error(path: str, before: str, changes: Sequence[Change]) -> str | None:
    """The error that the changes bring into a text that had none."""
    language = _LANGUAGES.get(os.path.splitext(path)[1].lower())
    if language is None:
        return None
    name, problem_in, block_start = language
    size = len(before) + sum(len(change.new) - (change.end - change.start) for change in changes)
    after = None
    if block_start and size > _PARSED_WHOLE:
        start, end = _enclosing_blocks(block_start, before, changes[0].start, changes[-1].end)
        old, new = before[start:end], apply(before, changes, start, end)
        if max(len(old), len(new)) > _SLOW_PARSER_LIMIT:
            return None
        # A TOML table may clash with one that is far away.
        if not problem_in(old) and not problem_in(new) and _tables(new) == _tables(old):
            return None
        if size > _SLOW_PARSER_LIMIT:
            before, after = old, "\n" * before.count("\n", 0, start) + new
    problem = problem_in(apply(before, changes) if after is None else after)
    return f"{path} is not valid {name} now: {problem}" if problem and not problem_in(before) else None


def _enclosing_blocks(block_start: str, text: str, start: int, end: int) -> tuple[int, int]:
    """Where the blocks that hold a span start and end."""
    boundary = re.compile(block_start)
    starts = [match.end() for match in boundary.finditer(text, max(start - _PARSED_WHOLE, 0), start)]
    # A block whose first line changed may have become part of the one above.
    first = starts[-2] if len(starts) > 1 else 0
    following = boundary.search(text, end)
    return first, following.end() if following else len(text)


def _tables(text: str) -> list[str]:
    return re.findall(r"(?m)^\[.*", text)


def _python(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.encode(errors="replace").decode(), "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{type(error).__name__}: {error.msg} (line {error.lineno})"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error) or "it is nested too deeply"
    return None


def _json(text: str) -> str | None:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        import json

        try:
            json.loads(text)  # for its line numbers
        except (ValueError, RecursionError) as error:
            return str(error)
    return None


def _toml(text: str) -> str | None:
    import tomllib

    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


_PYTHON = _Language(
    f"Python {sys.version_info.major}.{sys.version_info.minor}",
    _python,
    r"\n(?!(?:else|elif|except|finally)\b)(?=[A-Za-z_@])",
)
_JSON = _Language("JSON", _json)
_LANGUAGES = {
    ".py": _PYTHON,
    ".pyi": _PYTHON,
    ".pyw": _PYTHON,
    ".json": _JSON,
    ".ipynb": _JSON,
    ".toml": _Language("TOML", _toml, r"\n(?=\[)"),
}
